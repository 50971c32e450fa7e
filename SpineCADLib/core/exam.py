"""An examination: its series, in patient space."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from SpineCADLib.core.geometry import Grid, turned_to
from SpineCADLib.core.roles import AXIAL, ROLES, STIR, T1, T2, Plane, Role, Weighting


@dataclass(frozen=True, repr=False)
class Origin:
    """Whose DICOM series this is. It is only compared with others', and never shown."""

    patient: str
    study: str
    frame_of_reference: str
    instances: tuple[str, ...]
    references: Any = field(default=None, compare=False)
    """For writing DICOM: `io.dicom.references.References`."""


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
    key: str = field(default="", repr=False)
    """Which of its study's series it is, if SpineCAD picked it. It is never shown."""
    false_colour: bool = False
    """It was a picture in a colour map, so its brightness is not the signal."""

    @classmethod
    def from_array(
        cls, voxels: NDArray[Any], grid: Grid, weighting: Weighting = Weighting.UNSTATED, plane: Plane = Plane.SAGITTAL
    ) -> "Series":
        return cls(*turned_to(plane, voxels, grid), grid, weighting, plane)

    @property
    def role(self) -> Role | None:
        if self.plane is Plane.AXIAL:
            return AXIAL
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
        """That of `ROLES`. A series with no role may yet prove a T2 or T1, so it comes before a STIR."""
        order = [T2, T1, None, *ROLES]
        return tuple(sorted(self.series, key=lambda each: order.index(each.role)))

    @property
    def handed_in(self) -> list[tuple[Role, Series]]:
        """How to hand these series in again. One with no role, such as a T1 with contrast, takes a free one."""
        free = (role for role in (T1, T2, STIR) if not self.find(role.weighting))
        roles = [(role, each) for each in self.series if (role := each.role or next(free, None))]
        return sorted(roles, key=lambda pair: ROLES.index(pair[0]))

    @property
    def axial(self) -> list[Series]:
        """One for each block of parallel slices."""
        return [each for each in self.series if each.plane is Plane.AXIAL]

    @property
    def axial_by_name(self) -> dict[str, Series]:
        """`axial`, `axial_2` and so on, as markers and written files call them."""
        return {AXIAL.name + f"_{number}" * (number > 1): each for number, each in enumerate(self.axial, 1)}

    @property
    def sagittal(self) -> list[Series]:
        return [each for each in self.in_order if each.plane is Plane.SAGITTAL]

    @property
    def primary(self) -> Series | None:
        """The series that is outlined and shown."""
        return next(iter(self.sagittal), None)
