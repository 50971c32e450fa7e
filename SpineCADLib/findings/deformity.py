"""How much height a body has lost and where, against what is normal for its level and for this patient."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from SpineCADLib.core import anatomy
from SpineCADLib.core.spine import Spine
from SpineCADLib.findings.declaration import Context
from SpineCADLib.findings.normals import FILE_NAME, normal_for
from SpineCADLib.measure.endplates import PLACES, Endplates
from SpineCADLib.measure.morphometry import body_depth, body_heights

GENANT_LOSSES = (0.20, 0.25, 0.40)
"""The least loss of height for grades 1, 2 and 3."""
_NEIGHBOURS = 4
_EVEN_LOSS = 0.7
"""In a crush, the back has lost this share of the greatest loss."""
_NODE = 0.07
"""The least depth of a Schmorl's node: about 2 mm."""
_ALONG_ENDPLATE = np.vander(PLACES, 3) @ np.linalg.inv(np.vander([0, 0.5, 1], 3))
"""From the three heights to the parabola through them."""
_LOW_SPINE = 0.76
"""Of the height that the bodies' depth foretells."""

Sizes = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Deformity:
    """All are shares of the height that the body would have if whole."""

    losses: Sizes
    """Of the anterior, middle and posterior heights."""
    thirds: Sizes
    """The mean loss over each third of the endplates, with their focal pits filled."""
    depressions: Sizes
    """How much deeper than its neighbours' the upper and the lower endplate are hollowed, pits apart."""
    pit: float
    """The depth of the deepest focal pit."""
    loss_at_pit: float
    """The loss at that pit."""
    could_hide_collapse: bool
    """The other bodies are too few or too low to show that this one has its full height."""

    @property
    def loss(self) -> float:
        return max(float(self.losses.max()), 0.0)

    @property
    def genant(self) -> int:
        return sum(self.loss >= least for least in GENANT_LOSSES)

    @property
    def shape(self) -> Literal["wedge", "biconcave", "crush"]:
        front, middle, back = self.losses
        if back >= max(GENANT_LOSSES[0], _EVEN_LOSS * self.loss) or back >= max(front, middle):
            return "crush"
        return "wedge" if front >= middle else "biconcave"

    @property
    def look_alike(self) -> Literal["schmorl", "mild_wedge"] | None:
        """What makes the body low, if it is low but not fractured."""
        if self.pit >= _NODE and self.loss_at_pit >= max(GENANT_LOSSES[0], *self.losses[[0, 2]]):
            return "schmorl"
        return "mild_wedge" if self.genant else None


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
    endplates = [Endplates.of(spine, body) for body in bodies]
    sags = np.array([each.broad_sags.max(axis=1) for each in endplates])
    found = {}
    for index, body in enumerate(bodies):
        others = np.argsort(np.linalg.norm(places - places[index], axis=1), kind="stable")[1 : _NEIGHBOURS + 1]
        expected = _expected_sizes(sizes[index], sizes[others], depths[index])
        unsure = len(others) < 2 or np.median(_walls(sizes[others]) / depths[others]) < _LOW_SPINE
        own, profile = endplates[index], _ALONG_ENDPLATE @ (expected * normals[index].heights)
        filled = 1 - own.heights_without_pits / profile
        depressions = sags[index] - (np.median(sags[others], axis=0) if len(others) else 0)
        found[body] = Deformity(
            1 - sizes[index] / expected,
            np.array([third.mean() for third in np.array_split(filled, 3)]),
            depressions.clip(0) / profile.mean(),
            float(own.pits.max() / profile.mean()),
            float((1 - own.heights / profile)[own.pits.argmax()]),
            bool(unsure),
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
