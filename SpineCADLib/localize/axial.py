"""Find each disc on the axial series: in patient space first, and then by its looks, since patients move."""

import bisect
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from SpineCADLib.core import anatomy
from SpineCADLib.core.exam import Exam, Series
from SpineCADLib.core.geometry import Points, unit
from SpineCADLib.core.memory import remembered
from SpineCADLib.core.roles import Weighting
from SpineCADLib.core.spine import Spine
from SpineCADLib.inference import runtime
from SpineCADLib.inference.contrast import standardise_locally
from SpineCADLib.measure.disc_picture import resampled
from SpineCADLib.measure.roi import DiscFrame, wall_axes

Picture = NDArray[np.float32]

THROUGH_MM = 7.0
"""A slice this near the disc's back edge passes through the disc or its rim: half its height, and some movement."""
MAX_TILT_DEGREES = 50.0
"""Against the disc. It lets a straight stack pass through a steep L5-S1."""
FINDER = "axial_finder"
SEARCH_STEP_MM = 1.5
SEARCH_BOX_MM = np.array([(-41.25, -41.25), (41.25, 41.25)])
"""Behind and to the left of the disc's back edge, as are all offsets here. The network searches its middle half."""
SEARCH_WINDOW = 21
_COST_PER_MM = 0.1
"""Of movement, in log odds. Chosen so that it only settles near ties."""
_WANTED_MM = (-4.5, 0, 4.5)
_FLUID = {
    Weighting.UNSTATED: {Weighting.T1: (-np.inf, 0.12), Weighting.T2: (0.2, np.inf)},
    Weighting.T1: {Weighting.T1: (-np.inf, 0.4), Weighting.T2: (0.4, np.inf)},
    Weighting.T2: {Weighting.T2: (0.05, np.inf)},
}
"""By what a series is said to be: the range of `fluid_signal` in which it is taken as each weighting.

Measured: 98 % of real T1 slices are under 0.12, and 98 % of real T2 slices over 0.2.
"""
_DARK_FLUID = 0.03
"""Measured: 95 % of real T1 slices are under this. A proton-density image of a small sac can be just over it."""


@dataclass(frozen=True, eq=False)
class AxialSlice:
    series: Series
    index: int
    origin: Points
    """The middle of the disc's back edge within the slice, as (row, column) in mm."""
    from_disc_mm: float = 0.0
    slant: float = 1.0
    """The cosine of the angle between the slice's normal and the canal."""
    is_recognised: bool = False

    @property
    def axes(self) -> Points:
        """(2, 2): the directions towards the patient's back and left, however the scanner turned the view."""
        down, across = unit(self.series.grid.affine[0, 1:3] / self.series.grid.spacing[1:])
        return np.array([(across, -down), (down, across)])

    def in_plane(self, offsets: Points) -> Points:
        return self.origin + offsets @ self.axes

    def to_patient(self, offsets: Points) -> Points:
        return self.series.grid.from_plane(self.index, self.in_plane(offsets))

    def shows(self, offsets: Points) -> bool:
        pixels = self.in_plane(offsets) / self.series.grid.spacing[1:]
        return bool(((pixels >= 0) & (pixels <= np.array(self.series.grid.shape[1:]) - 1)).all())

    def picture(self, box: Points, step_mm: float) -> Picture:
        """The offsets between two corners, as radiologists view them: front up, and the patient's left on the right."""
        shape = np.rint((box[1] - box[0]) / step_mm).astype(int) + 1
        places = self.in_plane(box[0] + step_mm * np.moveaxis(np.indices(shape), 0, -1))
        return resampled(self.series.voxels[self.index], self.series.grid.spacing[1:], places, step_mm)


Matched = dict[str, dict[Weighting, list[AxialSlice]]]
"""For each disc, the slices through it by their weighting, nearest first."""


def slices_through(spine: Spine, disc: str, series: Series) -> Iterator[AxialSlice]:
    """Those that the headers put through a disc, each with the disc where the sagittal outlines have it."""
    frame, walls = DiscFrame.of(spine, disc), wall_axes(*map(spine.points, anatomy.bodies_beside(disc)))
    edge, *ends = spine.grid.from_plane(
        spine.slice_of(disc), frame.origin + np.array([(0, 0), frame.axes[0], walls[0]])
    )
    normal = unit(np.cross(*series.grid.affine[:3, 1:3].T))
    facing, slant = (abs(float(unit(end - edge) @ normal)) for end in ends)
    if facing < np.cos(np.radians(MAX_TILT_DEGREES)):
        return
    heights = (series.grid.to_patient(np.outer(range(series.grid.shape[0]), (1, 0, 0))) - edge) @ normal
    heights[list(series.missing_slices)] = np.inf
    # Thin slices are too many to read them all.
    for index in sorted({int(np.abs(heights - wanted).argmin()) for wanted in _WANTED_MM}):
        if abs(height := float(heights[index])) <= THROUGH_MM:
            found = AxialSlice(series, index, series.grid.to_plane(edge + height * normal), abs(height), slant)
            if found.shows(np.zeros(2)):
                yield found


@remembered
def recognised(expected: AxialSlice) -> AxialSlice:
    """With the disc where the network sees it. If it sees none within reach, the headers' place stands, unconfirmed."""
    picture = standardise_locally(expected.picture(SEARCH_BOX_MM, SEARCH_STEP_MM), SEARCH_WINDOW)
    scores = runtime.run(FINDER, picture[None, None])[0][0]
    shifts = (np.moveaxis(np.indices(scores.shape), 0, -1) - (len(scores) - 1) / 2) * SEARCH_STEP_MM
    peak = shifts.reshape(-1, 2)[np.argmax(scores - _COST_PER_MM * np.linalg.norm(shifts, axis=-1))]
    odds = np.exp(scores.astype(float)) * (np.linalg.norm(shifts - peak, axis=-1) < 3 * SEARCH_STEP_MM)
    if odds.sum() < 1:
        return expected
    shift = np.tensordot(odds, shifts) / odds.sum()
    return replace(expected, origin=expected.in_plane(shift), is_recognised=True)


@remembered
def fluid_signal(where: AxialSlice) -> float:
    """The darker part of the sac's middle, from 0 for muscle to 1 for fat. Roots and fat beside a small sac mislead."""
    picture = where.picture(np.array([(-12.0, -24.0), (30.0, 24.0)]), 1.5)
    muscle, fat = np.percentile(picture, (20, 98))
    return float((np.percentile(picture[10:16, 15:18], 25) - muscle) / (fat - muscle or 1))


def seen_weighting(stated: Weighting, fluid: float) -> Weighting:
    """T1, T2 or neither. A stated weighting holds unless the fluid clearly denies it."""
    fitting = (each for each, (low, high) in _FLUID.get(stated, {}).items() if low <= fluid <= high)
    return next(fitting, Weighting.OTHER)


def axial_slices(spine: Spine, exam: Exam) -> Matched:
    found: Matched = {disc: {} for disc in spine.discs}
    cuts = {
        series: [(disc, recognised(each)) for disc in spine.discs for each in slices_through(spine, disc, series)]
        for series in exam.axial
    }
    fluids = {series: float(np.median([fluid_signal(each) for _, each in own])) for series, own in cuts.items() if own}
    unstated = [fluid for series, fluid in fluids.items() if series.weighting is Weighting.UNSTATED]
    for series, fluid in fluids.items():
        weighting = seen_weighting(series.weighting, fluid)
        # Grey fluid is a T1's only if the other blocks bear that out.
        is_unsure = series.weighting is Weighting.UNSTATED and weighting is Weighting.T1 and fluid > _DARK_FLUID
        if is_unsure and seen_weighting(series.weighting, float(np.median(unstated))) is not Weighting.T1:
            weighting = Weighting.OTHER
        for disc, each in cuts[series]:
            bisect.insort(found[disc].setdefault(weighting, []), each, key=lambda one: one.from_disc_mm)
    return found
