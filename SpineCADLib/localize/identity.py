"""Whether two series show the same person's spine.

Shape alone doesn't tell: some strangers' columns are as alike as two outlines of one. The fine detail in and round each
body does (endplates, veins, fat planes, spinous processes), and it moves with the body when the patient moves.
"""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from SpineCADLib.core.landmarks import BACK_WALL
from SpineCADLib.core.spine import Spine
from SpineCADLib.localize.alignment import Edges, detail_correlations

Complex = NDArray[np.complex128]
"""Points in a slice are row + 1j * column, in mm."""

_LEAST_LIKENESS = 0.11
"""Chosen just over the most that two strangers reached, among 127 Sudirman and SPIDER patients."""
_MOST_BODIES, _ENOUGH_BODIES, _FEWEST_BODIES = 7, 5, 3
_SEARCH_STEPS = 2
PATCH = 1.25 * (np.arange(-20, 21)[:, None] + 1j * np.arange(-24, 40))
"""Mm down and back from a body's centre: its discs, the great vessels, the canal and the spinous process's root."""


def is_same_spine(spine: Spine, other: Spine) -> bool:
    """Whatever the sequence, posture, pixel size and names of the levels. False if too little is in view to tell."""
    return likeness(spine, other) >= _LEAST_LIKENESS


def likeness(spine: Spine, other: Spine) -> float:
    """How well the fine detail agrees, from 0 to 1, once each body is laid on its counterpart."""
    scores = [0.0]
    # Neighbouring levels are alike in shape, so the second best pairing may be the true one.
    for bodies, theirs in sorted(pairings_of(spine, other), key=lambda pairing: misfit(spine, other, *pairing))[:2]:
        size = relative_size(spine, other, bodies, theirs)
        scores.append(edge_likeness(body_edges(spine, bodies), body_edges(other, theirs, size)))
    return max(scores)


def edge_likeness(own: Edges, theirs: Edges) -> float:
    """Of what `body_edges` gives, less what any vertebra has."""
    correlations = detail_correlations(own - own.mean(axis=0), theirs - theirs.mean(axis=0), _SEARCH_STEPS)
    # Each body takes its own best offset, since landmarks are not exact.
    return float(correlations.max(axis=(1, 2)).mean())


def pairings_of(spine: Spine, other: Spine) -> list[tuple[list[str], list[str]]]:
    """The sound bodies that face each other, for each way of sliding one column along the other."""
    pairings = []
    for steps in range(-3, 4):
        facing = zip(spine.bodies[::-1][max(steps, 0) :], other.bodies[::-1][max(-steps, 0) :], strict=False)
        pairs = [(own, theirs) for own, theirs in facing if own not in spine.blocked and theirs not in other.blocked]
        pairs = pairs[:_MOST_BODIES]
        pairings.append(([own for own, _ in pairs], [theirs for _, theirs in pairs]))
    # A short overlap fits by chance.
    fewest = max(_FEWEST_BODIES, min(_ENOUGH_BODIES, max(len(bodies) for bodies, _ in pairings) - 1))
    return [pairing for pairing in pairings if len(pairing[0]) >= fewest]


def _points(spine: Spine, bodies: list[str]) -> Complex:
    return np.array([spine.points(body) @ (1, 1j) for body in bodies])


def relative_size(spine: Spine, other: Spine, bodies: list[str], their_bodies: list[str]) -> float:
    """The scale of one column against the other, by a median so that a collapsed body doesn't change it."""
    own, theirs = _points(spine, bodies), _points(other, their_bodies)
    return float(np.median(np.abs(np.diff(theirs.mean(axis=1)) / np.diff(own.mean(axis=1)))))


def misfit(spine: Spine, other: Spine, bodies: list[str], their_bodies: list[str]) -> float:
    """Mm between the landmarks, after a rigid fit of each two neighbouring bodies."""
    own, theirs = _points(spine, bodies), _points(other, their_bodies)
    size = relative_size(spine, other, bodies, their_bodies)
    segments = (np.hstack([points[:-1], points[1:]]) for points in (own, theirs / size))
    own, theirs = (points - points.mean(axis=1, keepdims=True) for points in segments)
    turn = np.angle((own * theirs.conj()).sum(axis=1, keepdims=True))
    return float(np.abs(own - theirs * np.exp(1j * turn)).mean())


def body_edges(spine: Spine, bodies: list[str], size: float = 1) -> Edges:
    """(body, down, back): edge directions in each body's own frame."""
    patches = []
    for body, points in zip(bodies, _points(spine, bodies), strict=True):
        back = points[BACK_WALL].mean() - points[:4].mean()
        places = points.mean() + size * PATCH * np.exp(1j * np.angle(back)) / 1j
        pixels = [places.real / spine.grid.spacing[1], places.imag / spine.grid.spacing[2]]
        patches.append(ndimage.map_coordinates(spine.midline_image(body), pixels, float, order=1, mode="nearest"))
    down, back = np.gradient(np.array(patches), axis=(1, 2))
    # A doubled angle is the same whichever side of the edge is the brighter, so T1 can be compared with T2.
    edges = (down + 1j * back) ** 2
    return np.asarray(edges / (np.abs(edges) + np.median(np.abs(edges), axis=(1, 2), keepdims=True) + 1e-30))
