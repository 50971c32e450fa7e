"""Images in patient space."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from SpineCADLib.core.geometry import Grid, to_sagittal


@dataclass(frozen=True, eq=False)
class Scan:
    """One series as a sagittal stack."""

    voxels: NDArray[Any]
    """(slice, row, column), in the type that was stored: a large volume is never copied as floats."""
    grid: Grid
    stored_grid: Grid
    """The same voxels in the file's own order, which outputs are written in."""

    @classmethod
    def from_array(cls, voxels: NDArray[Any], grid: Grid) -> "Scan":
        return cls(*to_sagittal(voxels, grid), stored_grid=grid)

    @cached_property
    def missing_slices(self) -> tuple[int, ...]:
        """The blank slices, which is how readers and converters fill those that a series lacks."""
        flat = (index for index, plane in enumerate(self.voxels) if (plane[::16, ::16] == plane[0, 0]).all())
        return tuple(index for index in flat if (self.voxels[index] == self.voxels[index, 0, 0]).all())

    def plane(self, index: int) -> NDArray[np.float32]:
        return np.ascontiguousarray(self.voxels[index], np.float32)


@dataclass(frozen=True)
class Study:
    t1: Scan | None = None
    t2: Scan | None = None
    unsorted: Scan | None = None
    """A scan whose file doesn't say if it is T1 or T2. The analysis tells from the spinal fluid."""

    @property
    def primary(self) -> Scan | None:
        """The scan that is outlined and shown."""
        return self.t2 or self.t1 or self.unsorted
