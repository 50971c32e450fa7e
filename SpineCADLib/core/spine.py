"""A series together with the anatomy found on it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from SpineCADLib.core import anatomy
from SpineCADLib.core.concerns import Concern, Effect
from SpineCADLib.core.errors import NotAssessableError
from SpineCADLib.core.exam import Exam, Series
from SpineCADLib.core.geometry import Grid, Mask, Points
from SpineCADLib.core.landmarks import Landmarks, level_of, roi_list, slice_index
from SpineCADLib.core.outlines import Outlines
from SpineCADLib.core.roles import ROLES, Weighting


@dataclass(frozen=True, eq=False)
class Spine:
    series: Series | None
    outlines: Outlines
    """Bodies without their arches, discs and canal, on the series' grid. The canal may be absent."""
    landmarks: Landmarks
    """Complete lists only."""
    concerns: tuple[Concern, ...] = ()

    @cached_property
    def blocked(self) -> dict[str, Concern]:
        """The levels that no finding can be judged at."""
        return {each.level: each for each in self.concerns if each.effect is Effect.BLOCK and not each.finding}

    @property
    def weighting(self) -> Weighting | None:
        return self.series.weighting if self.series else None

    @property
    def grid(self) -> Grid:
        return self.outlines.grid

    @cached_property
    def bodies(self) -> list[str]:
        """Those that have landmarks, head to foot, S1 included."""
        return anatomy.head_to_foot(filter(anatomy.is_body, self.landmarks))

    @cached_property
    def discs(self) -> list[str]:
        """Those that have an ROI, head to foot."""
        return anatomy.head_to_foot(level_of(name) for name in self.landmarks if name == roi_list(level_of(name)))

    def require(self, level: str) -> None:
        """Raise, with the reason, unless the level can be judged."""
        if level in self.blocked:
            raise NotAssessableError(self.blocked[level].sentence)
        if (level if anatomy.is_body(level) else roi_list(level)) not in self.landmarks:
            raise NotAssessableError(f"{level} is not in view or not outlined")

    def slice_of(self, level: str) -> int:
        """The midline slice of a body or disc: the one that its landmarks lie on."""
        return self._slices[level if anatomy.is_body(level) else roi_list(level)]

    @cached_property
    def _slices(self) -> dict[str, int]:
        lists = (*self.bodies, *map(roi_list, self.discs))
        return {name: slice_index(self.landmarks[name], self.grid) for name in lists}

    def points(self, list_name: str) -> Points:
        """(n, 2): a list of landmarks within its slice, in mm."""
        return self._in_plane[list_name]

    @cached_property
    def _in_plane(self) -> dict[str, Points]:
        return {name: self.grid.to_plane(points) for name, points in self.landmarks.items()}

    def midline_mask(self, level: str) -> Mask:
        return self.outlines.mask(level, self.slice_of(level))

    def midline_image(self, level: str) -> NDArray[np.float32]:
        if self.series is None:
            raise NotAssessableError("there is no image")
        return self.series.image(self.slice_of(level))


@dataclass(frozen=True, eq=False)
class Spines:
    """The spine as each sagittal series shows it. Series that line up share their outlines, each on its own grid."""

    exam: Exam
    """With each series' weighting as its pixels show it."""
    primary: Spine
    """The one that is measured, shown and saved: the exam's primary, unless the user's outlines fit only another."""
    others: tuple[Spine, ...] = ()
    apart: Mapping[Series, Spine | None] = field(default_factory=dict)
    """The series that don't line up with it: each one's spine as the network counted it, or None if it is left out."""
    concerns: tuple[Concern, ...] = ()
    """About the series."""
    by_network: bool = False

    def on(self, weighting: Weighting) -> Spine | None:
        return next((spine for spine in (self.primary, *self.others) if spine.weighting is weighting), None)

    def named(self, sequence: str) -> Spine | None:
        """By the name of its series' `Role`; any other name gives the primary one."""
        return next((self.on(role.weighting) for role in ROLES if role.name == sequence), self.primary)

    def series_named(self, sequence: str) -> Series | None:
        """The series that a `Marker.sequence` stands for."""
        spine = self.named(sequence)
        return self.exam.axial_by_name.get(sequence, spine.series if spine else None)
