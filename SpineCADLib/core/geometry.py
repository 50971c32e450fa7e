"""Voxel grids in patient space.

Patient space is LPS, in mm. Arrays are (slice, row, column). On a sagittal grid, rows run from head to foot,
columns from front to back, and slices from the patient's left to right. On an axial grid, rows run from front to back,
columns from the patient's right to left, and slices from foot to head. Points within a slice are (row, column),
in mm from the centre of its first pixel.
"""

import itertools
import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from SpineCADLib.core.roles import Plane

Points = NDArray[np.float64]
Mask = NDArray[np.bool_]
Voxel = TypeVar("Voxel", bound=np.generic)

_COS, _SIN = math.cos(math.radians(15)), math.sin(math.radians(15))
_AXES = {
    Plane.SAGITTAL: np.array([[-1.0, 0, 0], [0, 0, -1], [0, 1, 0]]),
    Plane.CORONAL: np.array([[0, _COS, _SIN], [0, _SIN, -_COS], [1, 0, 0]]),
    Plane.AXIAL: np.array([[0, -_SIN, _COS], [0, _COS, _SIN], [1, 0, 0]]),
}
"""LPS directions of slice, row and column. Axial leans, so that slices along an L5-S1 of up to 60 degrees count."""


@dataclass(frozen=True, eq=False)
class Grid:
    shape: tuple[int, int, int]
    affine: NDArray[np.float64]
    """4 x 4, from (slice, row, column, 1) to LPS."""
    sized: bool = True
    """False for a picture with no pixel size. Its affine then counts pixels, and no length is reported."""
    scale: float = 1.0
    """Estimated mm for each unit of the affine; 1 on a sized grid."""

    @cached_property
    def spacing(self) -> Points:
        """Mm between slices, rows and columns, without the noise of a header stored in single precision."""
        return np.round(np.linalg.norm(self.affine[:3, :3], axis=0) * self.scale, 4)

    def to_patient(self, indices: ArrayLike) -> Points:
        return np.asarray(indices, float) @ self.affine[:3, :3].T + self.affine[:3, 3]

    def to_index(self, points: ArrayLike) -> Points:
        return (np.asarray(points, float) - self.affine[:3, 3]) @ self._inverse.T

    @cached_property
    def _inverse(self) -> Points:
        return np.asarray(np.linalg.inv(self.affine[:3, :3]), float)

    def to_plane(self, points: ArrayLike) -> Points:
        """Project patient points (..., 3) along the slice axis, to (..., 2) points within a slice."""
        return np.round(self.to_index(points)[..., 1:] * self.spacing[1:], 6)

    def from_plane(self, slice_index: int, points: ArrayLike) -> Points:
        pixels = np.asarray(points, float) / self.spacing[1:]
        return self.to_patient(np.insert(pixels, 0, slice_index, axis=-1))

    def bounds(self) -> Points:
        """(2, 3): the lowest and highest LPS coordinates of the voxels' edges."""
        corners = self.to_patient(list(itertools.product(*((-0.5, size - 0.5) for size in self.shape))))
        return np.stack([corners.min(axis=0), corners.max(axis=0)])

    def matches(self, other: "Grid") -> bool:
        """Whether the voxels are the same ones, but for rounding."""
        corners = np.array(list(itertools.product(*((0, size - 1) for size in self.shape))))
        return self.shape == other.shape and np.allclose(other.to_index(self.to_patient(corners)), corners, atol=0.05)

    def index_map(self, source: "Grid") -> NDArray[np.float64]:
        """4 x 4, from this grid's indices to those of `source`."""
        return np.linalg.inv(source.affine) @ self.affine


def plane_across(normal: Points) -> Plane:
    return max(Plane, key=lambda plane: abs(_AXES[plane][0] @ normal))


def _order(grid: Grid, plane: Plane = Plane.SAGITTAL) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """The transposition, and then the axes to flip, that bring a grid nearest to a plane."""
    directions = grid.affine[:3, :3] / np.linalg.norm(grid.affine[:3, :3], axis=0)
    cosines = _AXES[plane] @ directions
    order = max(itertools.permutations(range(3)), key=lambda axes: np.abs(cosines[range(3), axes]).sum())
    return order, tuple(axis for axis in range(3) if cosines[axis, order[axis]] < 0)


def to_sagittal(voxels: NDArray[Voxel], grid: Grid) -> tuple[NDArray[Voxel], Grid]:
    """Transpose and flip, with no interpolation, so that the head is up and the front is on the left."""
    return turned_to(Plane.SAGITTAL, voxels, grid)


def turned_to(plane: Plane, voxels: NDArray[Voxel], grid: Grid) -> tuple[NDArray[Voxel], Grid]:
    order, flips = _order(grid, plane)
    turned = np.flip(voxels.transpose(order), flips)
    affine = grid.affine[:, [*order, 3]].copy()
    for axis in flips:
        affine[:, 3] += affine[:, axis] * (turned.shape[axis] - 1)
        affine[:, axis] *= -1
    return turned, replace(grid, shape=turned.shape, affine=affine)


def from_sagittal(voxels: NDArray[Voxel], stored: Grid) -> NDArray[Voxel]:
    """Undo `to_sagittal`, giving the array in the order of the grid that it was stored on."""
    order, flips = _order(stored)
    return np.flip(voxels, flips).transpose(np.argsort(order))


def unit(vector: Points) -> Points:
    return vector / max(math.hypot(*vector), 1e-9)


def downward(backward: Points) -> Points:
    """The direction towards the feet that is square to an in-plane direction towards the back."""
    return np.array([backward[1], -backward[0]])


def axes_along(down: Points) -> Points:
    """(2, 2): an in-plane direction towards the feet, and the one towards the back that is square to it."""
    return np.array([down, (-down[1], down[0])])


def polygon_mask(corners: Points, shape: tuple[int, ...]) -> tuple[tuple[slice, ...], Mask]:
    """The pixels whose centres lie in a polygon of (row, column) indices: a box of the image, and the mask in it."""
    start = np.clip(np.ceil(corners.min(axis=0)), 0, shape).astype(int)
    stop = np.clip(np.floor(corners.max(axis=0)) + 1, start, shape).astype(int)
    rows, columns = np.arange(start[0], stop[0])[:, None], np.arange(start[1], stop[1])
    sides = np.hstack([corners, np.roll(corners, -1, axis=0)])
    row, column, next_row, next_column = sides[sides[:, 0] != sides[:, 2]].T[..., None, None]
    crossing = column + (rows - row) * (next_column - column) / (next_row - row)
    crossed = ((row > rows) != (next_row > rows)) & (columns < crossing)
    return tuple(map(slice, start, stop)), np.logical_xor.reduce(crossed)
