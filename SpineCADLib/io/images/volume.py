"""What every image format is read into, before it is taken as a scan or as a mask."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from SpineCADLib.core.errors import InputError
from SpineCADLib.core.geometry import Grid, unit

MAX_SIDE = 8192
MAX_VOXELS = 300_000_000
MAX_BYTES = 2**30
_LEAST_AXES_VOLUME = 0.5
"""Of the unit axes: 1 at right angles, and 0.5 with one of them leaning by 60 degrees."""
LONE_SLICE_MM = 4.0
"""The thickness of a single slice whose file gives none."""


@dataclass(frozen=True, eq=False)
class Volume:
    channels: NDArray[Any]
    """(channel, k, j, i) in the file's order. Channels are colours, layers of segments or repeated volumes."""
    grid: Grid
    is_picture: bool = False
    """One slice that the file doesn't place in the patient. Its grid is a `picture_grid`."""
    header: Mapping[str, str] = field(default_factory=dict)
    """The free fields of a NRRD file."""
    label_names: Mapping[int, str] = field(default_factory=dict)
    forms_differ: bool = False
    """A NIfTI file's qform and sform put it in different places. The grid is the one that Slicer takes."""


def picture_grid(rows: int, columns: int, pixel_size: ArrayLike | None = None) -> Grid:
    """The grid of a sagittal picture with the head up and the front on the left. The size is mm or (row, column) mm."""
    row, column = np.broadcast_to(1.0 if pixel_size is None else pixel_size, 2)
    affine = np.array([[-LONE_SLICE_MM, 0, 0, 0], [0, 0, column, 0], [0, -row, 0, 0], [0, 0, 0, 1]], float)
    return Grid((1, rows, columns), affine, sized=pixel_size is not None)


def check_size(name: object, shape: Sequence[int], bytes_per_value: int) -> None:
    """Refuse from the header alone, before any memory is taken."""
    size = " x ".join(map(str, shape))
    if min(shape) < 1:
        raise InputError(f"{name} holds no image: its header gives a size of {size}.")
    count = math.prod(shape)
    if max(shape) > MAX_SIDE or count > MAX_VOXELS or count * bytes_per_value > MAX_BYTES:
        raise InputError(
            f"{name} is too large: its header gives {size} voxels. The limits are {MAX_SIDE} a side, "
            f"{MAX_VOXELS // 10**6} million in all and {MAX_BYTES // 2**30} GB. Crop it to the lumbar spine."
        )


def checked_grid(name: object, shape: Sequence[int], affine: NDArray[np.float64]) -> Grid:
    """A grid from a header's matrix. Slight skew is kept as it is; a lone slice with no thickness is given one."""
    affine = affine.copy()
    axes = affine[:3, :3].T
    for axis in range(3):
        if shape[axis] == 1 and not axes[axis].any():
            axes[axis] = LONE_SLICE_MM * unit(np.cross(axes[axis - 1], axes[axis - 2]))
    if not np.isfinite(affine).all() or abs(np.linalg.det([unit(axis) for axis in axes])) < _LEAST_AXES_VOLUME:
        raise InputError(f"{name} has no valid voxel size or orientation in its header. Export it again.")
    return Grid((shape[0], shape[1], shape[2]), affine)


def lies_flat(grid: Grid) -> bool:
    """Whether this is one slice along the default axes, which is where ITK and Slicer put a picture."""
    directions = grid.affine[:3, 1:3] / grid.spacing[1:]
    return grid.shape[0] == 1 and np.allclose(directions, [[0, 1], [1, 0], [0, 0]], atol=1e-3)


def placed_volume(name: object, channels: NDArray[Any], affine: NDArray[np.float64], *, planar: bool) -> Volume:
    """Take a header at its word, unless it has only the defaults that a converted picture gets."""
    grid = checked_grid(name, channels.shape[1:], affine)
    default_size = bool((grid.spacing[1:] == 1).all())
    if lies_flat(grid) and (planar or (default_size and not affine[:3, 3].any())):
        return Volume(channels, picture_grid(*grid.shape[1:], None if default_size else grid.spacing[1:]), True)
    return Volume(channels, grid)
