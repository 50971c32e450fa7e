"""Whether two series show the same person's spine.

Shape alone doesn't tell: some strangers' columns are as alike as two outlines of one. The fine detail in and round each
body does (endplates, veins, fat planes, spinous processes), and it moves with the body when the patient moves.
"""

from itertools import takewhile

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from SpineCADLib.core import anatomy
from SpineCADLib.core.landmarks import BACK_WALL
from SpineCADLib.core.spine import Spine
from SpineCADLib.localize.alignment import Edges, detail_correlations

Complex = NDArray[np.complex128]
"""Points in a slice are row + 1j * column, in mm."""

_LEAST_LIKENESS = 0.11
"""Chosen just over the most that two strangers reached, among 127 Sudirman and SPIDER patients."""
_MOST_BODIES, _ENOUGH_BODIES, FEWEST_BODIES = 7, 5, 3
PAIRINGS_TRIED = 2
"""Neighbouring levels are alike in shape, so the second best pairing may be the true one."""
_SEARCH_STEPS = 2
PATCH = 1.25 * (np.arange(-20, 21)[:, None] + 1j * np.arange(-24, 40))
"""Mm down and back from a body's centre: its discs, the great vessels, the canal and the spinous process's root."""


def is_same_spine(spine: Spine, other: Spine) -> bool:
    """Whatever the sequence, posture, pixel size and names of the levels. False if too little is in view to tell."""
    return likeness(spine, other) >= _LEAST_LIKENESS


def likeness(spine: Spine, other: Spine) -> float:
    """How well the fine detail agrees, from 0 to 1, once each body is laid on its counterpart."""
    scores = [0.0]
    by_shape = sorted(pairings(spine, other), key=lambda pairing: misfits(spine, other, *pairing).mean())
    for bodies, theirs in by_shape[:PAIRINGS_TRIED]:
        size = relative_size(spine, other, bodies, theirs)
        scores.append(edge_likeness(body_edges(spine, bodies), body_edges(other, theirs, size)))
    return max(scores)


def edge_likeness(own: Edges, theirs: Edges) -> float:
    """Of what `body_edges` gives, less what any vertebra has."""
    correlations = detail_correlations(own - own.mean(axis=0), theirs - theirs.mean(axis=0), _SEARCH_STEPS)
    # Each body takes its own best offset, since landmarks are not exact.
    return float(correlations.max(axis=(1, 2)).mean())


def column_of(spine: Spine) -> list[str]:
    """From the lowest body up, with those between that were not outlined, such as one that is flattened."""
    column = spine.bodies[-1:]
    for body in spine.bodies[-2::-1]:
        between = takewhile(body.__ne__, anatomy.bodies_upwards(column[-1])[1:])
        is_next = anatomy.disc_between(body, column[-1]) in spine.discs or body not in anatomy.USUAL_BODIES
        column += [body] if is_next else [*between, body]
    return column


def pairings(spine: Spine, other: Spine) -> list[tuple[list[str], list[str]]]:
    """The sound bodies that face each other, for each way of sliding one column along the other."""
    found, sound = [], [set(each.bodies) - set(each.blocked) for each in (spine, other)]
    for steps in range(-3, 4):
        facing = zip(column_of(spine)[max(steps, 0) :], column_of(other)[max(-steps, 0) :], strict=False)
        pairs = [(own, theirs) for own, theirs in facing if own in sound[0] and theirs in sound[1]][:_MOST_BODIES]
        found.append(([own for own, _ in pairs], [theirs for _, theirs in pairs]))
    # A short overlap fits by chance.
    fewest = max(FEWEST_BODIES, min(_ENOUGH_BODIES, max(len(bodies) for bodies, _ in found) - 1))
    return [pairing for pairing in found if len(pairing[0]) >= fewest]


def _points(spine: Spine, bodies: list[str]) -> Complex:
    return np.array([spine.points(body) @ (1, 1j) for body in bodies])


def relative_size(spine: Spine, other: Spine, bodies: list[str], their_bodies: list[str]) -> float:
    """The scale of one column against the other, by a median so that a collapsed body doesn't change it."""
    own, theirs = _points(spine, bodies), _points(other, their_bodies)
    return float(np.median(np.abs(np.diff(theirs.mean(axis=1)) / np.diff(own.mean(axis=1)))))


def misfits(spine: Spine, other: Spine, bodies: list[str], their_bodies: list[str]) -> NDArray[np.float64]:
    """Mm between the landmarks, for each two neighbouring bodies, after a rigid fit."""
    own, theirs = _points(spine, bodies), _points(other, their_bodies)
    size = relative_size(spine, other, bodies, their_bodies)
    segments = (np.hstack([points[:-1], points[1:]]) for points in (own, theirs / size))
    own, theirs = (points - points.mean(axis=1, keepdims=True) for points in segments)
    turn = np.angle((own * theirs.conj()).sum(axis=1, keepdims=True))
    return np.abs(own - theirs * np.exp(1j * turn)).mean(axis=1)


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
