"""The slices on which a disc is examined: its midline, and in a stack those beside it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from SpineCADLib.core import anatomy
from SpineCADLib.core.geometry import Points, unit
from SpineCADLib.core.landmarks import LOWER_ENDPLATE, UPPER_ENDPLATE, disc_list
from SpineCADLib.core.spine import Spine
from SpineCADLib.findings.declaration import Context
from SpineCADLib.localize.corners import body_points, disc_points
from SpineCADLib.localize.derivation import body_edge
from SpineCADLib.localize.network import slice_step
from SpineCADLib.measure.morphometry import Measurement, body_depth, disc_height, displacement
from SpineCADLib.measure.roi import DiscFrame

SIDE_REACH_MM = 10.0
"""Far enough for the subarticular zone. Further out the pedicles begin, which the networks were not taught."""


@dataclass(frozen=True, eq=False)
class DiscSlice:
    index: int
    sideways_mm: float
    """From the level's midline; positive towards the patient's right."""
    frame: DiscFrame
    displacement: Measurement | None
    height: Measurement
    bodies: tuple[Points, Points]
    """The 12 points of the body above and of the body below."""

    @classmethod
    def measured(cls, index: int, sideways_mm: float, upper: Points, lower: Points, rim: Points | None) -> "DiscSlice":
        reach = None if rim is None else displacement(rim, upper, lower)
        return cls(
            index, sideways_mm, DiscFrame.between(upper, lower), reach, disc_height(upper, lower), (upper, lower)
        )


def examined_slices(context: Context) -> dict[str, list[DiscSlice]]:
    return disc_slices(context.spine)


def disc_slices(spine: Spine) -> dict[str, list[DiscSlice]]:
    """For each disc that can be judged. The midline comes first and is measured on landmarks, the rest on outlines."""
    points_beside = cache(partial(_points_beside, spine))
    return {disc: _slices(spine, disc, points_beside) for disc in spine.discs if disc not in spine.blocked}


def slices_in_reach(spine: Spine, level: str) -> list[int]:
    """A level's midline slice and those beside it, from the patient's left."""
    midline, step = spine.slice_of(level), slice_step(spine.grid)
    reach = int(SIDE_REACH_MM / float(spine.grid.spacing[0]) / step + 0.01) * step
    indices = range(max(midline - reach, midline % step), min(midline + reach + 1, spine.grid.shape[0]), step)
    return [index for index in indices if not (spine.series and index in spine.series.missing_slices)]


def _slices(spine: Spine, disc: str, points_beside: Callable[[str, int], Points | None]) -> list[DiscSlice]:
    midline, slice_mm = spine.slice_of(disc), float(spine.grid.spacing[0])
    bodies = anatomy.bodies_beside(disc)
    rim = spine.points(disc_list(disc)) if disc_list(disc) in spine.landmarks else None
    slices = [DiscSlice.measured(midline, 0, spine.points(bodies[0]), spine.points(bodies[1]), rim)]
    for index in slices_in_reach(spine, disc):
        if index == midline:
            continue
        upper, lower = (points_beside(body, index) for body in bodies)
        if upper is not None and lower is not None:
            rim = disc_points(spine.outlines.mask(disc, index), spine.grid.spacing[1:], upper, lower)
            if rim is not None:
                slices.append(DiscSlice.measured(index, (index - midline) * slice_mm, upper, lower, rim))
    return slices


def _points_beside(spine: Spine, body: str, index: int) -> Points | None:
    """A body's 12 points on another slice, unless that slice only grazes it."""
    edge = body_edge(spine.outlines, body, index) if body in spine.outlines else np.empty((0, 2))
    if len(edge) < 12:
        return None
    midline = spine.points(body)
    points = body_points(
        edge, unit(midline[LOWER_ENDPLATE].mean(axis=0) - midline[UPPER_ENDPLATE].mean(axis=0)), midline[::3]
    )
    return points if 0.75 < body_depth(points) / body_depth(midline) < 1.25 else None
