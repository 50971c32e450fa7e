"""A stack's voxels."""

import tempfile
from collections import defaultdict
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
from numpy.typing import NDArray
from pydicom.encaps import encapsulate, generate_frames
from pydicom.uid import (
    UID,
    ImplicitVRLittleEndian,
    JPEG2000TransferSyntaxes,
    JPEGLSTransferSyntaxes,
    JPEGTransferSyntaxes,
    SecondaryCaptureImageStorage,
    UncompressedTransferSyntaxes,
)

from SpineCADLib.core.errors import InputError
from SpineCADLib.core.geometry import Grid
from SpineCADLib.inference import runtime
from SpineCADLib.io import files
from SpineCADLib.io.dicom.frames import Frame
from SpineCADLib.io.dicom.stacks import Stack
from SpineCADLib.io.images.volume import MAX_BYTES, check_size
from SpineCADLib.io.native import captured_stderr

_PIXEL_FIELDS = (
    *("SamplesPerPixel", "PlanarConfiguration", "Rows", "Columns", "BitsAllocated"),
    *("BitsStored", "HighBit", "PixelRepresentation", "PhotometricInterpretation"),
)
_JPEG_SYNTAXES = (*JPEGTransferSyntaxes, *JPEGLSTransferSyntaxes, *JPEG2000TransferSyntaxes)


def read_voxels(stack: Stack, grid: Grid, slots: list[int]) -> NDArray[Any]:
    """Brighter is more signal, and the slices that no frame fills are blank."""
    check_size(f"DICOM {stack}", grid.shape, 4)
    by_file = defaultdict(list)
    for slot, frame in zip(slots, stack.frames, strict=True):
        by_file[frame.source].append((slot, frame))
    planes, ceiling = {}, 0.0
    with captured_stderr():
        held = ([frame for _, frame in frames] for frames in by_file.values())
        decoded = runtime.in_parallel(partial(_decode, f"A file of DICOM {stack}"), held)
    for frames, stored in zip(by_file.values(), decoded, strict=True):
        for slot, frame in frames:
            slope, intercept = frame.header.number("RescaleSlope") or 1.0, frame.header.number("RescaleIntercept")
            plane = stored[frame.index]
            planes[slot] = plane if (slope, intercept) == (1, 0) else plane.astype(np.float32) * slope + intercept
            ceiling = (2 ** min(frame.header.number("BitsStored"), 32) - 1) * slope + intercept
    voxels = np.stack([planes[slot] for slot in slots])
    if stack.header.text("PhotometricInterpretation") == "MONOCHROME1":
        voxels = _inverted(voxels, ceiling)
    if len(slots) == grid.shape[0]:
        return voxels
    filled = np.full(grid.shape, voxels.min())
    filled[slots] = voxels
    return filled


def _inverted(voxels: NDArray[Any], ceiling: float) -> NDArray[Any]:
    """No signal must come back as 0, for the sake of signal ratios. It is at the top of the scale, or of the data."""
    low, high = float(voxels.min()), float(voxels.max())
    return np.float32(ceiling if 0 <= ceiling - high < 0.05 * (high - low) else high) - voxels.astype(np.float32)


def _decode(name: str, wanted: list[Frame]) -> NDArray[Any]:
    """(frame, row, column) of the one file that holds these frames, as stored."""
    source, shape, last_frame = wanted[0].source, wanted[0].shape, max(frame.index for frame in wanted)
    if source.size > MAX_BYTES:
        raise InputError(f"{name} is too large: the limit is {MAX_BYTES // 2**30} GB.")
    syntax = ImplicitVRLittleEndian
    try:
        with source.open() as stream:
            dataset = pydicom.dcmread(stream, force=True)
        if "PixelData" not in dataset:  # pydicom drops compressed pixels that end early
            raise files.damaged(name, "its pixels are missing")
        count = int(dataset.get("NumberOfFrames") or 1)
        check_size(name, (count, *shape), 4)
        syntax = dataset.file_meta.setdefault("TransferSyntaxUID", syntax).value
        if syntax in _JPEG_SYNTAXES:
            frames = generate_frames(dataset.PixelData, number_of_frames=count)
            pixels = np.stack([_decode_with_gdcm(dataset, frame) for frame in frames])
        else:
            pixels = pydicom.pixels.pixel_array(dataset)
        return pixels.reshape(-1, *shape, dataset.get("SamplesPerPixel", 1))[range(last_frame + 1), ..., 0]
    except (InputError, MemoryError):
        raise
    except Exception as error:  # pydicom and its decoders raise many kinds
        if syntax in UncompressedTransferSyntaxes or not (isinstance(syntax, UID) and syntax.is_valid):
            raise files.damaged(name, "its pixels can't be decoded") from error
        # A decoder's failure doesn't tell a damaged file from a valid one that is beyond it.
        raise InputError(
            f"{name} has pixels that can't be decoded. Its transfer syntax is {syntax.name}. "
            "Export the study again, uncompressed."
        ) from error


def _decode_with_gdcm(dataset: pydicom.Dataset, frame: bytes) -> NDArray[Any]:
    """SimpleITK has every JPEG decoder, but reads only from disk and applies rules of its own to the values.

    So it gets a copy that has one frame and nothing else, which also keeps the patient's identity off the disk.
    The frame is in one fragment, since GDCM fails on some that are in several.
    """
    import SimpleITK as sitk

    bare = pydicom.Dataset({dataset[field].tag: dataset[field] for field in _PIXEL_FIELDS if field in dataset})
    bare.SOPClassUID, bare.SOPInstanceUID = SecondaryCaptureImageStorage, "1.2.3"
    bare.add_new("PixelData", "OB", encapsulate([frame]))
    if bare.PhotometricInterpretation == "MONOCHROME1":
        bare.PhotometricInterpretation = "MONOCHROME2"
    bare.file_meta = pydicom.FileMetaDataset()
    bare.file_meta.TransferSyntaxUID = dataset.file_meta.TransferSyntaxUID
    with tempfile.TemporaryDirectory() as folder:
        bare.save_as(path := Path(folder, "pixels.dcm"), enforce_file_format=True)
        return sitk.GetArrayFromImage(sitk.ReadImage(str(path), imageIO="GDCMImageIO"))
