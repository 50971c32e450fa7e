"""Segmentation files and folders, as people and other tools save them."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from SpineCADLib.core import anatomy
from SpineCADLib.core.concerns import Concern, note
from SpineCADLib.core.errors import InputError
from SpineCADLib.core.exam import Origin
from SpineCADLib.core.geometry import Grid, to_sagittal
from SpineCADLib.core.outlines import Outlines
from SpineCADLib.io import files
from SpineCADLib.io.dicom.sources import is_dicom
from SpineCADLib.io.images.scans import grid_with_pixel_size, read_volume
from SpineCADLib.io.images.volume import Volume, lies_flat
from SpineCADLib.io.masks.seg_nrrd import OFFSET_FIELD, segments_in
from SpineCADLib.io.masks.segments import Segment, merged, outlines_from_segments, segment_name
from SpineCADLib.io.names import structure_of_file
from SpineCADLib.localize import schemes
from SpineCADLib.localize.lone_bodies import holds_several

_MAX_LABELS = 150
_SPINEPS_FILE = re.compile(r"seg-(vert|spine|subreg)(?![a-z-])")


def segmentation_files(path: Path) -> list[Path]:
    """The files that make up a segmentation: one, SPINEPS' two with seg-vert first, or a folder's masks."""
    if path.is_dir():
        inside = [file for file in sorted(path.iterdir()) if not files.is_hidden(file.name)]
        images = [file for file in inside if files.has_ending(file, files.IMAGES)]
        return [file for file in images if structure_of_file(file)] or _only_map(images or _dicom_files(inside))
    kinds = [path.with_name(_SPINEPS_FILE.sub(f"seg-{kind}", path.name)) for kind in ("vert", "spine", "subreg")]
    if path in kinds and kinds[0] != kinds[1] and kinds[0].exists():
        parts = [path] if path != kinds[0] else [file for file in kinds[1:] if file.exists()]
        return [kinds[0], *parts[:1]]
    return [path]


def _is_dicom_file(path: Path) -> bool:
    return path.is_file() and not files.has_ending(path, (*files.IMAGES, ".zip")) and is_dicom(path)


def _dicom_files(paths: list[Path]) -> list[Path]:
    return [path for path in paths if path.name == "seg.dcm"] or list(filter(_is_dicom_file, paths))


def _only_map(images: list[Path]) -> list[Path]:
    maps = [file for file in images if "seg-vert_" in file.name] or images
    return segmentation_files(maps[0]) if len(maps) == 1 else []


def read_segmentation(
    path: Path,
    scans: Sequence[Grid] = (),
    scheme: str | None = None,
    pixel_size: float | None = None,
    origins: Sequence[Origin] = (),
) -> tuple[Outlines, list[Concern]]:
    """The outlines on their own sagittal grid, and notes. A mask that has no place of its own takes one of `scans`."""
    paths = segmentation_files(path)
    if not paths:
        raise InputError(f"{path} holds no masks that are named after what they show, like vertebrae_L4.nii.gz.")
    if _is_dicom_file(paths[0]):
        from SpineCADLib.io.masks.dicom_seg import read_dicom_seg

        return read_dicom_seg(paths[0], scans, origins, scheme)
    if len(paths) == 2 and _SPINEPS_FILE.search(paths[0].name):
        levels, notes = _read_file(paths[0], scans, scheme or schemes.SPINEPS.tool, pixel_size)
        parts, _ = _read_file(paths[1], scans, schemes.SPINEPS.tool, pixel_size)
        return _bodies_only(levels, parts.on(levels.grid)), [
            *notes,
            _read_as("the bodies and the canal are from seg-spine"),
        ]
    if len(paths) == 1:
        return _read_file(paths[0], scans, scheme, pixel_size)
    outlines = None
    for file in paths:
        volume = read_volume(file)
        if volume.channels.any():  # TotalSegmentator writes a file for each structure, in view or not
            mask, _ = outlines_from_volume(volume, file, scans, None, pixel_size)
            outlines = merged(outlines, mask) if outlines else mask
    if not outlines:
        raise InputError(f"{path} is empty: nothing is outlined in its masks.")
    return outlines, [_read_as(f"{len(paths)} masks, each named by its file")]


def _read_file(
    path: Path, scans: Sequence[Grid], scheme: str | None, pixel_size: float | None
) -> tuple[Outlines, list[Concern]]:
    return outlines_from_volume(read_volume(path), path, scans, scheme, pixel_size)


def outlines_from_volume(
    volume: Volume, path: Path, scans: Sequence[Grid], scheme: str | None, pixel_size: float | None
) -> tuple[Outlines, list[Concern]]:
    try:
        segments = segments_in(volume.header)
    except ValueError as error:
        raise files.damaged(path, "its list of segments can't be read") from error
    if volume.channels[0].size == 1 or not volume.channels.any():  # Slicer saves no segments as one voxel
        raise InputError(f"{path} is empty: nothing is outlined in it.")
    notes: list[Concern] = []
    if segments:
        layers = [_whole_numbers(layer, path) for layer in volume.channels]
    else:
        layers = [_label_map(volume, path)]
        segments, notes = _segments_of_map(layers[0], volume, path, scheme)
    layers, grid = _place(layers, volume, path, scans, pixel_size)
    outlines, more = outlines_from_segments(layers, segments, grid, path, scheme)
    if outlines.bodies == [level := structure_of_file(path)] and holds_several(outlines, outlines.bodies[0]):
        counted = _read_as(f"the mask holds more bodies than {level}, so their levels are counted")
        return outlines.renamed({outlines.bodies[0]: anatomy.UNNAMED_BODIES}), [counted]
    return outlines, notes + more


def _read_as(how: str) -> Concern:
    return note("segmentation_read", f"Segmentation: {how}.")


def _label_map(volume: Volume, path: Path) -> NDArray[Any]:
    if not volume.is_picture:
        if len(volume.channels) > 1:
            raise InputError(f"{path} holds {len(volume.channels)} volumes and no names. Give one label map.")
        return _whole_numbers(volume.channels[0], path)
    pixels = volume.channels.max(axis=0)
    low, high = float(pixels.min()), float(pixels.max())
    white = pixels > (low + high) / 2
    greys = (np.abs(pixels - (low + high) / 2) < 0.4 * (high - low)).sum()
    if greys > 0.25 * min(white.sum(), (~white).sum()) or (high < 255 and len(np.unique(pixels)) > 2):
        return _whole_numbers(pixels, path)
    # Two tones, perhaps with soft edges. White is the background only if it fills most of the picture and its rim.
    rim = np.concatenate([white[:, [0, -1]].ravel(), white[..., [0, -1]].ravel()])
    return (white ^ (white.mean() > 0.5 and rim.mean() > 0.9)).astype(np.uint8)


def _whole_numbers(values: NDArray[Any], path: Path) -> NDArray[Any]:
    if values.dtype in (np.uint8, np.uint16):
        return values
    whole = np.empty(values.shape, np.uint16)
    for result, plane in zip(whole, values, strict=True):
        plane = np.nan_to_num(plane)
        result[...] = np.rint(np.clip(plane.astype(np.float32), 0, np.iinfo(np.uint16).max))
        if np.abs(plane - result.astype(np.float32)).max() > 0.05:
            raise InputError(
                f"{path} is not a label map: its values are not whole numbers from 0 to 65535. If it was resampled, "
                "do that again with nearest-neighbour interpolation."
            )
    return whole


def _segments_of_map(
    labels: NDArray[Any], volume: Volume, path: Path, scheme: str | None
) -> tuple[list[Segment], list[Concern]]:
    values = sorted({int(value) for plane in labels for value in np.unique(plane[plane > 0])})
    if len(values) > _MAX_LABELS:
        raise InputError(f"{path} has {len(values)} different values, so it is an image and not a segmentation.")
    if not scheme and any(map(segment_name, volume.label_names.values())):
        named = _read_as("the labels are named in the file's header, as TotalSegmentator does")
        return [Segment(volume.label_names.get(value, ""), value=value) for value in values], [named]
    if not scheme and len(values) == 1 and (name := structure_of_file(path)):
        return [Segment(name, value=values[0])], [_read_as(f"one mask, taken as {name} from the file's name")]
    return [Segment(value=value) for value in values], []


def _place(
    layers: list[NDArray[Any]], volume: Volume, path: Path, scans: Sequence[Grid], pixel_size: float | None
) -> tuple[list[NDArray[Any]], Grid]:
    """Where the mask or the image is a picture, there is no patient space to match in, and pixels are matched."""
    is_flat = volume.is_picture or lies_flat(volume.grid)
    if not scans or (not is_flat and scans[0].sized):
        return layers, grid_with_pixel_size(volume, pixel_size)
    if not is_flat:
        layers = [to_sagittal(layer, volume.grid)[0] for layer in layers]
    slices, rows, columns = layers[0].shape
    offset = re.match(r"(\d+) (\d+)", volume.header.get(OFFSET_FIELD, ""))
    left, top = map(int, offset.groups()) if offset else (0, 0)
    for scan in scans:
        below, right = scan.shape[1] - top - rows, scan.shape[2] - left - columns
        if scan.shape[0] == slices == 1 and (min(below, right) >= 0 if offset and is_flat else below == right == 0):
            return [np.pad(layer, ((0, 0), (top, below), (left, right))) for layer in layers], scan
    sizes = ("{2} x {1} x {0}".format(*shape) for shape in (layers[0].shape, scans[0].shape))
    raise InputError(
        "The mask {} has {} pixels and the image {}. A picture has no position in the patient, so both must be one "
        "slice of the same size.".format(path, *sizes)
    )


def _bodies_only(levels: Outlines, parts: Outlines) -> Outlines:
    """SPINEPS has the levels in one file, and the bodies, the canal and the sacrum in another."""
    whole = [
        name == anatomy.UNNAMED_BODIES or (anatomy.is_body(name) and name != anatomy.SACRUM) for name in levels.names
    ]
    arches = np.array([False, *whole])[levels.labels] & ~parts.mask(anatomy.UNNAMED_BODIES)
    cut = replace(levels, labels=np.where(arches, np.uint8(0), levels.labels))
    kept = {name: parts.mask(name) for name in (anatomy.CANAL, anatomy.SACRUM) if name in parts}
    return merged(cut, Outlines.from_masks(kept, levels.grid))
