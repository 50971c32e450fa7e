"""How much height a body has lost, against what is normal for its level and for this patient."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from SpineCADLib.core import anatomy
from SpineCADLib.core.spine import Spine
from SpineCADLib.findings.declaration import Context
from SpineCADLib.findings.normals import FILE_NAME, normal_for
from SpineCADLib.measure.morphometry import body_depth, body_heights

GENANT_LOSSES = (0.20, 0.25, 0.40)
"""The least loss of height for grades 1, 2 and 3."""
MEASURING_ERROR = 0.035
_NEIGHBOURS = 4
_CORNER_ALLOWANCE = 0.07
"""A wedge lowers the middle by half as much as its thin end. Beyond that, this much may be a blunt corner."""
_LOW_SPINE = 0.76
"""Of the height that the bodies' depth foretells."""

Sizes = NDArray[np.float64]


@dataclass(frozen=True)
class Deformity:
    loss: float
    shape: Literal["wedge", "biconcave", "crush"]
    could_hide_collapse: bool
    """The other bodies are too few or too low to show that this one has its full height."""
    only_a_corner_is_low: bool

    @property
    def genant(self) -> int:
        return sum(self.loss >= least for least in GENANT_LOSSES)

    @property
    def probability(self) -> float:
        """That the true loss reaches grade 1, given the error of measuring it."""
        return 0.5 * math.erfc((GENANT_LOSSES[0] - self.loss) / MEASURING_ERROR / math.sqrt(2))


def deformities(context: Context) -> dict[str, Deformity]:
    context.used[FILE_NAME] = None
    return measure_deformities(context.spine)


def measure_deformities(spine: Spine) -> dict[str, Deformity]:
    bodies = [body for body in spine.bodies if body != anatomy.SACRUM and body not in spine.blocked]
    normals = [normal_for(spine, body) for body in bodies]
    points = [spine.points(body) for body in bodies]
    sizes = np.array([[h.value for h in body_heights(p)] / n.heights for p, n in zip(points, normals, strict=True)])
    places = np.array([body_points.mean(axis=0) for body_points in points])
    depths = np.array([body_depth(p) / n.depth for p, n in zip(points, normals, strict=True)])
    found = {}
    for index, body in enumerate(bodies):
        others = np.argsort(np.linalg.norm(places - places[index], axis=1), kind="stable")[1 : _NEIGHBOURS + 1]
        measured = 1 - sizes[index] / _expected_sizes(sizes[index], sizes[others], depths[index])
        unsure = len(others) < 2 or np.median(_walls(sizes[others]) / depths[others]) < _LOW_SPINE
        losses = measured - np.clip(measured - 2 * max(measured[1], 0) - _CORNER_ALLOWANCE, 0, _CORNER_ALLOWANCE)
        front, middle, back = losses
        shape: Literal["wedge", "biconcave", "crush"] = "wedge" if front >= middle else "biconcave"
        if back >= max(GENANT_LOSSES[0], 0.7 * losses.max()) or back >= losses.max():
            shape = "crush"
        found[body] = Deformity(
            max(float(losses.max()), 0.0), shape, bool(unsure), bool(measured.max() >= GENANT_LOSSES[0] > losses.max())
        )
    return found


def _expected_sizes(own: Sizes, others: Sizes, by_depth: float) -> Sizes:
    """The front, middle and back heights that the body would have if whole, as multiples of its level's normal ones."""
    # Depth foretells height only roughly, so it sets just a floor, and a lower one when neighbours can tell.
    least = by_depth * (0.88 if len(others) < 3 else 0.8)
    if not len(others):
        return np.full(3, max(own[2], least))
    others = others[np.argsort(_walls(others))]
    if len(others) > 1 and _walls(others)[-1] > 1.25 * max(_walls(others)[-2], by_depth):
        others = others[:-1]  # an outline that is too tall would make all its neighbours look collapsed
    whole = others[_walls(others) >= 0.85 * _walls(others)[-2:].mean()]  # collapsed ones would hide a collapse
    neighbours = np.median(_walls(whole))
    size = max(neighbours, (neighbours + own[2]) / 2, least)
    return np.array([size, max(size, np.median(whole[:, 1])), size])


def _walls(sizes: Sizes) -> Sizes:
    """The mean of each body's front and back, which keep their height when the endplates sink."""
    return sizes[:, [0, 2]].mean(axis=1)
