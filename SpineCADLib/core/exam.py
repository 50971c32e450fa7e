"""An examination: its series, in patient space."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from SpineCADLib.core.geometry import Grid, to_sagittal
from SpineCADLib.core.roles import ROLES, Plane, Role, Weighting


@dataclass(frozen=True, repr=False)
class Origin:
    """Whose DICOM series this is. It is only compared with others', and never shown."""

    patient: str
    study: str
    frame_of_reference: str
    instances: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Series:
    voxels: NDArray[Any]
    """(slice, row, column), in the type that was stored: a large volume is never copied as floats."""
    grid: Grid
    stored_grid: Grid
    """The same voxels in the file's own order, which outputs are written in."""
    weighting: Weighting = Weighting.UNSTATED
    plane: Plane = Plane.SAGITTAL
    origin: Origin | None = field(default=None, repr=False)

    @classmethod
    def from_array(cls, voxels: NDArray[Any], grid: Grid, weighting: Weighting = Weighting.UNSTATED) -> "Series":
        return cls(*to_sagittal(voxels, grid), grid, weighting)

    @property
    def role(self) -> Role | None:
        return next((role for role in ROLES if (role.weighting, role.plane) == (self.weighting, self.plane)), None)

    @cached_property
    def missing_slices(self) -> tuple[int, ...]:
        """The blank slices, which is how readers and converters fill those that a series lacks."""
        flat = (index for index, image in enumerate(self.voxels) if (image[::16, ::16] == image[0, 0]).all())
        return tuple(index for index in flat if (self.voxels[index] == self.voxels[index, 0, 0]).all())

    def image(self, index: int) -> NDArray[np.float32]:
        return np.ascontiguousarray(self.voxels[index], np.float32)


@dataclass(frozen=True)
class Exam:
    series: tuple[Series, ...] = ()

    def find(self, weighting: Weighting, plane: Plane = Plane.SAGITTAL) -> Series | None:
        return next((each for each in self.series if (each.weighting, each.plane) == (weighting, plane)), None)

    @property
    def in_order(self) -> tuple[Series, ...]:
        """That of `ROLES`."""
        return tuple(sorted(self.series, key=lambda each: ROLES.index(each.role) if each.role else len(ROLES)))

    @property
    def sagittal(self) -> list[Series]:
        return [each for each in self.in_order if each.plane is Plane.SAGITTAL]

    @property
    def primary(self) -> Series | None:
        """The series that is outlined and shown."""
        return next(iter(self.sagittal), None)
