"""A scan together with the anatomy found on it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from SpineCADLib.core import anatomy
from SpineCADLib.core.errors import NotAssessableError
from SpineCADLib.core.exam import Scan
from SpineCADLib.core.geometry import Grid, Mask, Points
from SpineCADLib.core.landmarks import Landmarks, level_of, roi_list, slice_index
from SpineCADLib.core.outlines import Outlines


@dataclass(frozen=True, eq=False)
class Spine:
    scan: Scan | None
    outlines: Outlines
    """Bodies without their arches, discs and canal, on the scan's grid. The canal may be absent."""
    landmarks: Landmarks
    """Complete lists only."""
    faults: Mapping[str, str] = field(default_factory=dict)
    """Levels that can't be judged, and why."""
    doubts: Mapping[str, str] = field(default_factory=dict)
    """Levels that can be judged but that a reader should check, and why."""
    naming_doubt: str = ""
    """Why all the levels may be misnamed, if they may."""
    cropped: tuple[str, ...] = ()
    """The faulty bodies that go on beyond the edge of the user's segmentation, which only the network can see."""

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
        if level in self.faults:
            raise NotAssessableError(self.faults[level])
        if (level if anatomy.is_body(level) else roi_list(level)) not in self.landmarks:
            raise NotAssessableError(f"{level} is not in view or not outlined")

    def slice_of(self, level: str) -> int:
        """The midline slice of a body or disc: the one that its landmarks lie on."""
        return slice_index(self.landmarks[level if anatomy.is_body(level) else roi_list(level)], self.grid)

    def points(self, list_name: str) -> Points:
        """(n, 2): a list of landmarks within its slice, in mm."""
        return self._in_plane[list_name]

    @cached_property
    def _in_plane(self) -> dict[str, Points]:
        return {name: self.grid.to_plane(points) for name, points in self.landmarks.items()}

    def midline_mask(self, level: str) -> Mask:
        return self.outlines.mask(level, self.slice_of(level))

    def midline_image(self, level: str) -> NDArray[np.float32]:
        if self.scan is None:
            raise NotAssessableError("there is no image")
        return self.scan.plane(self.slice_of(level))


@dataclass(frozen=True, eq=False)
class Views:
    """The spine as each sequence shows it. Scans that line up share their outlines, each on its own grid."""

    primary: Spine
    """The one that is measured, shown and saved: T2 if there is one, unless the user's outlines fit only the T1."""
    t1: Spine | None = None
    t2: Spine | None = None
    aligned: bool = True
    """False when T1 and T2 don't line up, and each has its own outlines."""
    as_counted: Spine | None = None
    """The other scan's spine as the network named it, before its levels were matched to the primary's."""
    notes: tuple[str, ...] = ()
    models: tuple[str, ...] = ()
    """The outline network, if it was used."""
