"""NIfTI, through ITK. That is Slicer's reader too, so both make the same choice between the qform and the sform.

nibabel, which Slicer doesn't bundle, reads only what Slicer can't place either: NIfTI-2, a skewed sform with no
qform, and a 2-D file with an orientation.
"""

import gzip
import math
import re
import struct
import zlib
from collections.abc import Mapping
from dataclasses import replace
from io import BufferedIOBase
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from SpineCADLib.core.errors import InputError, MissingPackageError
from SpineCADLib.io import files
from SpineCADLib.io.images import itk
from SpineCADLib.io.images.volume import Volume, check_size, placed_volume

_LABEL = re.compile(r'<Label Key="(\d{1,9})"[^<>]*>(?:<!\[CDATA\[)?([^<\]]*)')
_QFAC = slice(76, 80)
_MM_PER_UNIT = {"meter": 1000.0, "micron": 0.001}
_SAME_FORM_MM = 0.05
"""Chosen to lie above the rounding of a stored quaternion, for voxels of up to 10 mm."""


def read_nifti(path: Path) -> Volume:
    (data,) = files.data_files(path) if files.has_ending(path, files.DETACHED) else (path,)
    files.require_file(data)
    try:
        with _opened(path) as stream:
            start = stream.read(files.MEGABYTE)
        with _opened(data) as stream:
            volume = _read_as_slicer(path, start, stream) or _read_with_nibabel(path, start, stream)
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise files.damaged(path, "its data ends early or fails its checksum") from error
    # TotalSegmentator names its labels in an extension of the header, which ITK hides.
    labels = _LABEL.findall(start.decode(errors="replace")) if b"<Label Key" in start else []
    return replace(volume, header={}, label_names={int(value): name for value, name in labels})


def _opened(path: Path) -> BufferedIOBase:
    return gzip.open(path) if files.start_of(path).startswith(b"\x1f\x8b") else path.open("rb")


def _require_length(stream: BufferedIOBase, length: int) -> None:
    """ITK pads a file that is cut short without a word. Reading past the end makes gzip compare its checksum."""
    stream.seek(length - 1)
    if not stream.read(2):
        raise EOFError


def _read_as_slicer(path: Path, start: bytes, data: BufferedIOBase) -> Volume | None:
    with itk.reader_of(path, "NiftiImageIO") as (reader, _):
        try:
            reader.ReadImageInformation()
        except RuntimeError:
            return None
        if reader.GetDimension() == 2 and reader.GetDirection() != (1, 0, 0, 1):
            return None
        itk.checked_bytes(reader, path)
        header = {key: reader.GetMetaData(key) for key in reader.GetMetaDataKeys()}
        count = math.prod(int(header[f"dim[{axis + 1}]"]) for axis in range(int(header["dim[0]"])))
        _require_length(data, int(float(header["vox_offset"])) + count * int(header["bitpix"]) // 8)
        return replace(itk.read_voxels(reader, path), forms_differ=_forms_differ(header, start))


def _forms_differ(header: Mapping[str, str], start: bytes) -> bool:
    if "0" in (header["qform_code"], header["sform_code"]):
        return False
    sform = np.array([header[f"srow_{axis}"].split() for axis in "xyz"], float)
    vector = np.array([header[f"quatern_{part}"] for part in "bcd"], float)
    rotation = sitk.VersorTransform([*vector, math.sqrt(max(1 - vector @ vector, 0))]).GetMatrix()
    spacing = np.array([header[f"pixdim[{axis}]"] for axis in (1, 2, 3)], float)
    if start[_QFAC] in (struct.pack("<f", -1), struct.pack(">f", -1)):  # ITK doesn't pass this field on
        spacing[2] *= -1
    origin = [float(header[f"qoffset_{axis}"]) for axis in "xyz"]
    qform = np.column_stack([np.reshape(rotation, (3, 3)) * spacing, origin])
    return not np.allclose(qform, sform, atol=_SAME_FORM_MM)


def _read_with_nibabel(path: Path, start: bytes, data: BufferedIOBase) -> Volume:
    try:
        import nibabel
    except ImportError as error:
        raise MissingPackageError(
            f"{path} is damaged, or of a kind that Slicer can't read, such as NIfTI-2. For that, install nibabel."
        ) from error
    kind = nibabel.Nifti2Header if nibabel.Nifti2Header.may_contain_header(start) else nibabel.Nifti1Header
    if not kind.may_contain_header(start):
        raise files.damaged(path, "it has no NIfTI header")
    header = kind(start[: kind.sizeof_hdr], check=False)
    try:
        shape, dtype = header.get_data_shape(), header.get_data_dtype()
        if dtype.kind not in "iuf":
            raise InputError(f"{path} holds neither integers nor floats. Export the magnitude image.")
        check_size(path, shape, dtype.itemsize)
        _require_length(data, header.get_data_offset() + math.prod(shape) * dtype.itemsize)
        values = header.data_from_fileobj(data)
        channels = values.T.astype(values.dtype.newbyteorder("=")).reshape(-1, *(*shape, 1, 1)[2::-1])
        mm = _MM_PER_UNIT.get(header.get_xyzt_units()[0], 1.0)
        to_lps = np.diag([-mm, -mm, mm, 1]) @ header.get_best_affine()
    except (LookupError, ValueError, nibabel.spatialimages.HeaderDataError) as error:
        raise files.damaged(path, "its header is not valid") from error
    return placed_volume(path, channels, to_lps[:, [2, 1, 0, 3]], planar=len(shape) == 2)
