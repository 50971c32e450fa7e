"""Reading a DICOM Segmentation: binary, fractional or a label map."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
from numpy.typing import NDArray

from SpineCADLib.core.concerns import Concern
from SpineCADLib.core.errors import InputError
from SpineCADLib.core.exam import Origin
from SpineCADLib.core.geometry import Grid
from SpineCADLib.core.outlines import Outlines
from SpineCADLib.io import files
from SpineCADLib.io.dicom.frames import Frame, Header, read_frames
from SpineCADLib.io.dicom.quiet import quietly
from SpineCADLib.io.dicom.sources import file_source
from SpineCADLib.io.images.volume import LONE_SLICE_MM, MAX_BYTES, check_size
from SpineCADLib.io.masks.segments import Segment, outlines_from_segments

CONCERNS_ELEMENT = (0x0063, 0x01, "SpineCAD")
"""The group, offset and creator of the private element in which a segment keeps its lasting concerns."""

_SAME_PLACE_MM = 0.05
_OFF_GRID = 0.2
"""Of a voxel: how far a frame may lie from its place in a regular stack."""


def read_dicom_seg(
    path: Path, scans: Sequence[Grid], origins: Sequence[Origin], scheme: str | None
) -> tuple[Outlines, list[Concern]]:
    """`origins` are those of the series that the outlines are meant for."""
    files.require_file(path, MAX_BYTES // files.MEGABYTE)
    with quietly():
        try:
            dataset = pydicom.dcmread(path, force=True)
            _check_kind(dataset, path)
            frames = read_frames(file_source(path))
            _check_owner(frames[0], origins, path)
            grid, slots = _layout(frames, path)
            layers, segments = _layers(dataset, grid, slots, path)
        except (InputError, MemoryError):
            raise
        except Exception as error:  # pydicom and its decoders raise many kinds
            raise files.damaged(path, "it can't be read as a DICOM Segmentation") from error
    outlines, concerns = outlines_from_segments(layers, segments, grid, path, scheme)
    # A SEG leaves out its empty slices. With them back, it is known which series it was drawn on.
    return outlines.on(next((scan for scan in scans if _is_part(outlines.grid, scan)), outlines.grid)), concerns


def _check_kind(dataset: pydicom.Dataset, path: Path) -> None:
    modality = dataset.Modality
    if modality == "RTSTRUCT":
        raise InputError(
            f"{path} is an RT Structure Set (RTSTRUCT), which SpineCAD doesn't read. Convert its contours to a DICOM "
            "Segmentation or a .seg.nrrd, as Slicer does with SlicerRT."
        )
    if modality != "SEG":
        raise InputError(f"{path} is a DICOM file, but not a Segmentation (SEG).")


def _check_owner(frame: Frame, origins: Sequence[Origin], path: Path) -> None:
    if frame.patient and any(origin.patient not in ("", frame.patient) for origin in origins):
        raise InputError(f"{path} belongs to another patient than the images, by their ids.")
    study, space = map(frame.header.text, ("StudyInstanceUID", "FrameOfReferenceUID"))
    if origins and not any(study == origin.study or space == origin.frame_of_reference for origin in origins):
        raise InputError(f"{path} was drawn on another study, so its outlines have no place on these images.")


def _layout(frames: Sequence[Frame], path: Path) -> tuple[Grid, list[int]]:
    """The grid, and the slice of it that each frame lies on."""
    positions, normal = np.array([frame.position for frame in frames]), frames[0].normal
    depths = positions @ normal
    first, last = positions[depths.argmin()], positions[depths.argmax()]
    stated = abs(frames[0].header.number("SpacingBetweenSlices"))
    gaps = np.diff(np.sort(depths))
    if len(gaps := gaps[gaps > _SAME_PLACE_MM]):
        # No two slices that hold anything need be neighbours. But some tools state the thickness as the spacing.
        is_borne_out = stated > _SAME_PLACE_MM and abs(gaps.min() - stated * round(gaps.min() / stated)) < 0.05 * stated
        step = (last - first) / np.rint(gaps / (min(stated, gaps.min()) if is_borne_out else gaps.min())).sum()
    else:
        step = normal * (stated or frames[0].header.number("SliceThickness") or LONE_SLICE_MM)
    affine = np.vstack([np.column_stack([step, *frames[0].steps, first]), [0, 0, 0, 1]])
    grid = Grid((round((last - first) @ normal / (step @ normal)) + 1, *frames[0].shape), affine)
    indices = grid.to_index(positions)
    slots = np.rint(indices[:, 0])
    is_parallel = all(np.allclose(frame.steps, frames[0].steps, atol=1e-3) for frame in frames)
    if not is_parallel or np.abs(indices - np.outer(slots, (1, 0, 0))).max() > _OFF_GRID:
        raise InputError(f"The frames of {path} don't form one regular stack. Save it on the grid of its images.")
    return grid, slots.astype(int).tolist()


def _layers(
    dataset: pydicom.Dataset, grid: Grid, slots: list[int], path: Path
) -> tuple[list[NDArray[Any]], list[Segment]]:
    for shape in (grid.shape, (len(slots), *grid.shape[1:])):
        check_size(path, shape, 2)
    planes = pydicom.pixels.pixel_array(dataset).reshape(len(slots), *grid.shape[1:])
    items = {int(item.SegmentNumber): item for item in dataset.SegmentSequence if item.SegmentNumber}
    layers = [np.zeros(grid.shape, np.uint16)]
    if dataset.SegmentationType == "LABELMAP":
        layers[0][slots] = planes
        return layers, [_segment(item, 0) for item in items.values()]
    half = dataset.MaximumFractionalValue / 2 if dataset.SegmentationType == "FRACTIONAL" else 0
    frames_of = defaultdict(list)
    for index, group in enumerate(dataset.PerFrameFunctionalGroupsSequence):
        identified = Header(group, *dataset.get("SharedFunctionalGroupsSequence", ()))
        frames_of[identified.values("SegmentIdentificationSequence")[0].ReferencedSegmentNumber].append(index)
    segments = []
    for number, indices in sorted(frames_of.items()):
        masks = [(slots[index], planes[index] > half) for index in indices]
        if any(layers[-1][slot][mask].any() for slot, mask in masks):  # which wins is settled by their names
            check_size(path, grid.shape, 2 * (len(layers) + 1))
            layers.append(np.zeros(grid.shape, np.uint16))
        for slot, mask in masks:
            layers[-1][slot][mask] = number
        segments.append(_segment(items[number], len(layers) - 1))
    return layers, segments


def _segment(item: pydicom.Dataset, layer: int) -> Segment:
    code = Header(*item.get("SegmentedPropertyTypeCodeSequence", ()))
    entry = "~~" + "^".join(map(code.text, ("CodingSchemeDesignator", "CodeValue", "CodeMeaning")))
    try:
        concerns = item.get_private_item(*CONCERNS_ELEMENT).value
    except KeyError:
        concerns = ""
    if isinstance(concerns, bytes):  # an archive that stores implicit VR forgets that it is text
        concerns = concerns.decode()
    return Segment(Header(item).text("SegmentLabel"), entry, int(item.SegmentNumber), layer, concerns)


def _is_part(part: Grid, whole: Grid) -> bool:
    """Whether one grid is some of the other's slices."""
    start = round(whole.to_index(part.to_patient([0, 0, 0]))[0])
    affine = whole.affine.copy()
    affine[:3, 3] = whole.to_patient([start, 0, 0])
    is_inside = 0 <= start <= whole.shape[0] - part.shape[0]
    return is_inside and part.matches(Grid((part.shape[0], *whole.shape[1:]), affine))
