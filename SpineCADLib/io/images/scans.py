"""Image files and arrays to scans, with the checks that the header and the values allow."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from SpineCADLib.core.errors import InputError
from SpineCADLib.core.exam import Series
from SpineCADLib.core.geometry import Grid, to_sagittal
from SpineCADLib.core.roles import Plane, Role
from SpineCADLib.io import files
from SpineCADLib.io.images.nrrd_writer import write_nrrd
from SpineCADLib.io.images.volume import Volume, check_size, checked_grid, picture_grid

THIN_SLICE_MM = 2.05
"""Axial or coronal slices up to this thickness can be cut sagittally."""
WEIGHTING_FIELD = "SpineCAD_Weighting"
"""Keeps what a header said, in a NRRD file or a node that has no such header."""
_MIN_PIXELS = 16
_VIEW_MM = (20, 2500)
_SAMPLES = 100_000
_MOST_MASK_VALUES = 32
_STRONG_CHROMA, _COLOURED_SHARE = 0.2, 0.25
_WIDEST_GAP = 4096
"""Between two measured values: the whole range of a 12-bit scanner."""


def read_volume(path: Path) -> Volume:
    """Read any image file but DICOM. Each format's library is imported only when it is needed."""
    files.require_file(path := files.header_of(path))
    if files.has_ending(path, files.NIFTI):
        from SpineCADLib.io.images.nifti import read_nifti

        return read_nifti(path)
    if files.has_ending(path, files.ITK):
        from SpineCADLib.io.images.itk import read_itk

        return read_itk(path)
    if files.has_ending(path, files.PICTURES):
        from SpineCADLib.io.images.pictures import read_picture

        return read_picture(path)
    if files.has_ending(path, ".img"):
        raise InputError(f"{path} holds only voxels. Put the .hdr file of the same name beside it.")
    if files.has_ending(path, (".csv", ".xlsx")):
        raise InputError(f"{path} is a table, not an image. For a cohort, use `spinecad batch`.")
    raise InputError(f"{path} is not in a format that SpineCAD reads. Give DICOM, NRRD, NIfTI, MetaImage, TIFF or PNG.")


def is_mask(volume: Volume) -> bool:
    """Mostly background, with a few values. A scan has hundreds."""
    sample = _sample(volume.channels[0])
    return bool(0 < np.count_nonzero(sample) < sample.size / 2 and len(np.unique(sample)) <= _MOST_MASK_VALUES)


def write_series(scan: Series, path: Path) -> None:
    write_nrrd(to_sagittal(scan.voxels, scan.grid)[0], scan.stored_grid, path, {WEIGHTING_FIELD: scan.weighting})


def grid_with_pixel_size(volume: Volume, pixel_size: float | None) -> Grid:
    """The user's pixel size counts only where the file places nothing in the patient."""
    return picture_grid(*volume.grid.shape[1:], pixel_size) if volume.is_picture and pixel_size else volume.grid


def series_from_volume(
    volume: Volume, name: object, pixel_size: float | None = None, role: Role | None = None
) -> Series:
    if volume.is_picture and role and role.plane is Plane.AXIAL:
        raise InputError(f"{name} has no place in the patient, which an axial series needs. Give DICOM, NRRD or NIfTI.")
    voxels, in_colour = volume.channels[0], False
    if len(volume.channels) > 1:
        colours = volume.channels[:3]
        if not (colours == voxels).all():
            if len(colours) < 3 or not volume.is_picture:
                raise InputError(f"{name} holds {len(volume.channels)} volumes or colours. Save the one to analyse.")
            voxels, in_colour = colours.mean(axis=0, dtype=np.float32), _is_false_colour(colours)
    series = series_from_array(voxels, grid_with_pixel_size(volume, pixel_size), name, role)
    return replace(series, false_colour=in_colour)


def _is_false_colour(colours: NDArray[Any]) -> bool:
    """Whether much of the picture is strongly coloured. A tint, or a few coloured marks, leave the signal readable."""
    red_green_blue = np.array([_sample(channel) for channel in colours], float)
    brightest = red_green_blue.max(axis=0)
    chroma = np.ptp(red_green_blue, axis=0)[brightest > 0.1 * brightest.max()]
    return bool(chroma.size and np.mean(chroma > _STRONG_CHROMA * brightest.max()) > _COLOURED_SHARE)


def series_from_array(voxels: NDArray[Any], grid: Grid, name: object, role: Role | None = None) -> Series:
    """Check (k, j, i) voxels and turn them to the role's plane, or sagittal. `name` is what messages call them."""
    check_size(name, voxels.shape, voxels.itemsize)
    checked_grid(name, grid.shape, grid.affine)
    if voxels.dtype.kind == "f" and not (finite := np.isfinite(voxels)).all():
        voxels = np.where(finite, voxels, voxels[finite].min() if finite.any() else 0)
    voxels = _without_fill(voxels)
    scan = Series.from_array(voxels, grid, role.weighting, role.plane) if role else Series.from_array(voxels, grid)
    plane = unsuitable_plane(scan.grid)
    if plane and scan.plane is Plane.AXIAL:
        raise InputError(f"{name} was given as axial, but its slices are not, by its header.")
    if plane:
        raise InputError(
            f"{name} has {plane} slices, by its header. SpineCAD needs sagittal slices, or a volume whose slices are "
            f"at most {THIN_SLICE_MM:.0f} mm apart."
        )
    _check_view(scan.grid, name)
    if voxels.min() == voxels.max():
        raise InputError(f"{name} is blank: every voxel has the same value.")
    if _is_hounsfield(scan.voxels):
        raise InputError(f"{name} is a CT scan: its values are Hounsfield units. SpineCAD reads MRI only.")
    return scan


def _without_fill(voxels: NDArray[Any]) -> NDArray[Any]:
    """A value such as -32767, far below all others, marks voxels that were not measured. They become background."""
    if (fill := voxels.min()) >= 0:
        return voxels
    measured, top = voxels != fill, voxels.max()
    darkest = voxels.min(where=measured, initial=top)
    # Among values that go below zero, a smaller gap may be that between a CT's air and its fat.
    if float(darkest) - float(fill) <= min(float(top) - float(darkest) if darkest >= 0 else np.inf, _WIDEST_GAP):
        return voxels
    return np.where(measured, voxels, min(darkest, 0))


def unsuitable_plane(sagittal: Grid) -> str | None:
    """`axial` or `coronal` for a stack whose sagittal cuts would be too coarse or too few to show anything."""
    for axis, plane in ((1, "axial"), (2, "coronal")):
        thick = sagittal.spacing[axis] > max(THIN_SLICE_MM, 1.5 * sagittal.spacing.min())
        stacked = sagittal.spacing[axis] == sagittal.spacing.max()
        if (thick and stacked) or sagittal.shape[axis] < min(_MIN_PIXELS, sagittal.shape[0]):
            return plane
    return None


def _check_view(grid: Grid, name: object) -> None:
    _, rows, columns = grid.shape
    if min(rows, columns) < _MIN_PIXELS:
        raise InputError(f"{name} has only {rows} x {columns} pixels, too few to show a spine.")
    height, depth = grid.spacing[1:] * (rows, columns)
    if grid.sized and not _VIEW_MM[0] <= min(height, depth) <= max(height, depth) <= _VIEW_MM[1]:
        raise InputError(f"{name} would be {height:.4g} x {depth:.4g} mm. Check its pixel size, which must be in mm.")


def _is_hounsfield(voxels: NDArray[Any]) -> bool:
    """CT has air near -1000, soft tissue near 0 and little between. MRI has no such gap, however it is rescaled."""
    sample = _sample(voxels).astype(np.float32)
    air, between, _, soft, dense = np.histogram(sample, [-np.inf, -750, -250, -200, 200, np.inf])[0] / sample.size
    return bool(air > 0.002 and soft > dense and soft > 5 * between and soft > 0.05)


def _sample(voxels: NDArray[Any]) -> NDArray[Any]:
    step = max(1, round((voxels.size / _SAMPLES) ** 0.5))
    return voxels[:, ::step, ::step]
