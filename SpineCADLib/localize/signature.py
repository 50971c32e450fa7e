"""Matching the bodies of two examinations when their images are no longer at hand.

Shape alone mistakes some strangers for each other, so a result keeps a signature: the directions of the edges in and
round each body, in nine coarse steps. It has no grey levels.
"""

import base64
import zlib
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from SpineCADLib.core.spine import Spine
from SpineCADLib.localize import identity
from SpineCADLib.localize.alignment import Edges

Signature = Mapping[str, str]
"""By body."""

_SIGNED_BODIES = 8
"""The lowest ones."""
_STEPS = 1.5
"""Rounds each part of an edge to -1, 0 or 1. With only its sign, one spine's likeness was half as great."""
SURE_LIKENESS = 0.115
"""Chosen just over the most that two strangers reached, in about 900 pairs of Sudirman and SPIDER patients."""
LIKENESS_PER_MM = 0.095
"""Less will do where the shapes fit closely. Chosen so that 1 % of those pairs pass."""
SHAPE_ALONE_MM = 1.0
"""The greatest misfit of one spine where there are no signatures. 2 % of those pairs pass."""


@dataclass(frozen=True)
class Match:
    bodies: dict[str, str]
    """Each of the other spine's bodies, with its name in the first."""
    misfit_mm: float
    likeness: float | None
    """None without both signatures."""

    @property
    def is_same_spine(self) -> bool:
        """Slices that lie a few mm apart share their shape but little of their detail."""
        if self.likeness is None:
            return self.misfit_mm <= SHAPE_ALONE_MM
        return self.is_sure or self.likeness >= LIKENESS_PER_MM * self.misfit_mm

    @property
    def is_sure(self) -> bool:
        return (self.likeness or 0) >= SURE_LIKENESS


def signature_of(spine: Spine) -> dict[str, str]:
    """Empty with no image."""
    bodies = [body for body in spine.bodies if body not in spine.blocked][-_SIGNED_BODIES:]
    if spine.series is None or not bodies:
        return {}
    steps = np.rint(_STEPS * identity.body_edges(spine, bodies).view(float)).astype(np.int8)
    packed = (base64.b64encode(zlib.compress(each.tobytes())).decode() for each in steps)
    return dict(zip(bodies, packed, strict=True))


def best_match(spine: Spine, other: Spine, own: Signature, theirs: Signature) -> Match | None:
    """None if too few sound bodies are in both. Raises ValueError for a damaged signature."""
    # A median, so that a new collapse, which spoils the fit with both its neighbours, doesn't count.
    fits = [(float(np.median(identity.misfits(spine, other, *pair))), pair) for pair in identity.pairings(spine, other)]
    matches = []
    for misfit, (bodies, their_bodies) in sorted(fits)[: identity.PAIRINGS_TRIED]:
        signed = [(a, b) for a, b in zip(bodies, their_bodies, strict=True) if a in own and b in theirs]
        likeness = None
        if len(signed) >= identity.FEWEST_BODIES:
            size = identity.relative_size(spine, other, bodies, their_bodies)
            edges = np.array([(_unpacked(own[a], 1), _unpacked(theirs[b], size)) for a, b in signed])
            likeness = identity.edge_likeness(edges[:, 0], edges[:, 1])
        column, their_column = identity.column_of(spine), identity.column_of(other)
        steps = column.index(bodies[0]) - their_column.index(their_bodies[0])
        names = {body: column[at] for at, body in enumerate(their_column, steps) if 0 <= at < len(column)}
        matches.append(Match(names, misfit, likeness))
    alike = [match for match in matches if match.is_sure]
    return max(alike, key=lambda match: match.likeness or 0, default=matches[0] if matches else None)


def _unpacked(text: str, size: float) -> Edges:
    """Shrunk by `size` about the body's centre."""
    try:
        packed = zlib.decompressobj().decompress(base64.b64decode(text), 2 * identity.PATCH.size)
    except zlib.error as error:
        raise ValueError(error) from error
    edges = np.frombuffer(packed, np.int8).astype(float).view(complex).reshape(identity.PATCH.shape)
    centre = np.argwhere(identity.PATCH == 0)[0]
    return ndimage.affine_transform(edges, np.eye(2) * size, centre * (1 - size), order=1)
