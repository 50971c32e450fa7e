"""NIfTI-1 and NIfTI-2.

ITK's reader won't do here: it refuses a slightly skewed matrix, pads a file that is cut short without a word, drops
the orientation of a 2-D file and hides the extension in which TotalSegmentator names its labels.
"""

import gzip
import math
import re
import zlib
from dataclasses import replace
from io import BufferedIOBase
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from SpineCADLib.core.errors import InputError
from SpineCADLib.io.files import MEGABYTE, damaged
from SpineCADLib.io.images.volume import Volume, check_size, placed_volume

# By header size: the type and the offset of each field that is used.
_LAYOUTS = {
    348: {
        "dim": ("8i2", 40),
        "datatype": ("i2", 70),
        "pixdim": ("8f4", 76),
        "vox_offset": ("f4", 108),
        "scale": ("2f4", 112),
        "units": ("u1", 123),
        "form_codes": ("2i2", 252),
        "quaternion": ("3f4", 256),
        "qoffset": ("3f4", 268),
        "srow": ("(3,4)f4", 280),
    },
    540: {
        "datatype": ("i2", 12),
        "dim": ("8i8", 16),
        "pixdim": ("8f8", 104),
        "vox_offset": ("i8", 168),
        "scale": ("2f8", 176),
        "form_codes": ("2i4", 344),
        "quaternion": ("3f8", 352),
        "qoffset": ("3f8", 376),
        "srow": ("(3,4)f8", 400),
        "units": ("i4", 500),
    },
}
_RGB = 128
_TYPES = {
    2: "u1",
    4: "i2",
    8: "i4",
    16: "f4",
    64: "f8",
    _RGB: "u1",
    256: "i1",
    512: "u2",
    768: "u4",
    1024: "i8",
    1280: "u8",
}
_MM_PER_UNIT = {1: 1000.0, 3: 0.001}
_MAX_EXTENSIONS = 16 * MEGABYTE
_LABEL = re.compile(r'<Label Key="(\d{1,9})"[^<>]*>(?:<!\[CDATA\[)?([^<\]]*)')


def read_nifti(path: Path) -> Volume:
    try:
        with path.open("rb") as file:
            return _read(gzip.GzipFile(fileobj=file) if file.peek(2)[:2] == b"\x1f\x8b" else file, path)
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise damaged(path, "its data ends early or fails its checksum") from error


def _read(stream: BufferedIOBase, path: Path) -> Volume:
    header, order = _read_header(stream, path)
    rank, code = int(header["dim"][0]), int(header["datatype"])
    if not 2 <= rank <= 7 or not 0 <= header["vox_offset"] <= _MAX_EXTENSIONS:
        raise damaged(path, "its header is not valid")
    if code not in _TYPES:
        raise InputError(f"{path} holds neither integers nor floats (NIfTI type {code}). Export the magnitude image.")
    dtype, colours = np.dtype(order + _TYPES[code]), 3 if code == _RGB else 1
    sizes = [*header["dim"][1 : rank + 1].tolist(), *[1] * (3 - rank)]
    check_size(path, sizes, dtype.itemsize * colours)

    extensions = _read_exactly(stream, int(header["vox_offset"]) - stream.tell())
    values = np.frombuffer(_read_exactly(stream, math.prod(sizes) * colours * dtype.itemsize), dtype)
    stream.read(1)  # gzip compares its checksum on reaching the end
    values = values.astype(dtype.newbyteorder("="), copy=False)
    slope, intercept = header["scale"].astype(np.float32)
    if np.isfinite([slope, intercept]).all() and slope and (slope, intercept) != (1, 0):
        values = values.astype(np.float32) * slope + intercept
    channels = np.moveaxis(values.reshape(-1, *sizes[2::-1], colours), -1, 0).reshape(-1, *sizes[2::-1])

    volume = placed_volume(path, channels, _affine(header), planar=rank == 2)
    labels = _LABEL.findall(extensions.decode(errors="replace"))
    return replace(volume, label_names={int(value): name for value, name in labels})


def _read_header(stream: BufferedIOBase, path: Path) -> tuple[Any, str]:
    """The header's fields, and the file's byte order."""
    start = _read_exactly(stream, 4)
    for order in "<>":
        size = int(np.frombuffer(start, order + "i4")[0])
        if size in _LAYOUTS:
            fields: Any = _LAYOUTS[size]
            return np.frombuffer(start + _read_exactly(stream, size - 4), np.dtype(fields).newbyteorder(order), 1)[
                0
            ], order
    raise InputError(f"{path} is not a NIfTI file, whatever its name says.")


def _read_exactly(stream: BufferedIOBase, size: int) -> bytearray:
    """In pieces, so that a header which promises more than the file holds takes no memory."""
    data = bytearray()
    while len(data) < size:
        piece = stream.read(min(size - len(data), 4 * MEGABYTE))
        if not piece:
            raise EOFError
        data += piece
    return data


def _affine(header: Any) -> NDArray[np.float64]:
    """From (k, j, i) to LPS: by the sform, or else the qform, or else the voxel size alone."""
    qform_code, sform_code = header["form_codes"]
    spacing = np.abs(header["pixdim"][1:4]).astype(float)
    if sform_code > 0:
        to_ras = header["srow"].astype(float)
    elif qform_code > 0:
        spacing[2] *= -1 if header["pixdim"][0] < 0 else 1
        to_ras = np.column_stack([_rotation(header["quaternion"].astype(float)) * spacing, header["qoffset"]])
    else:
        to_ras = np.column_stack([np.diag(spacing * [-1, -1, 1]), np.zeros(3)])
    to_lps = to_ras * [[-1], [-1], [1]] * _MM_PER_UNIT.get(int(header["units"]) & 7, 1.0)
    return np.vstack([to_lps[:, [2, 1, 0, 3]], [0, 0, 0, 1]])


def _rotation(vector: NDArray[np.float64]) -> NDArray[np.float64]:
    """The matrix of the unit quaternion that has this vector part."""
    rest = 1 - vector @ vector
    scalar = math.sqrt(rest) if rest > 1e-7 else 0.0  # the standard's rule for a half turn in single precision
    cross = np.cross(np.eye(3), vector)
    return np.eye(3) + 2 * (scalar * cross + cross @ cross) / (scalar**2 + vector @ vector)
