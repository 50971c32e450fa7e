"""Writing NRRD: a text header and gzip. Doing that here spares a DICOM study the import of SimpleITK."""

import gzip
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from SpineCADLib.core.geometry import Grid, from_sagittal

UNSIZED_FIELD = "SpineCAD_CountsPixels"
"""Marks what came from a picture with no pixel size, whose lengths must not be read back as mm."""


def write_nrrd(sagittal: NDArray[Any], stored_grid: Grid, path: Path, fields: Mapping[str, object]) -> None:
    """Write in the voxel order of `stored_grid`. The same input always gives the same bytes."""
    voxels = np.ascontiguousarray(from_sagittal(sagittal, stored_grid), sagittal.dtype.newbyteorder("<"))
    lines = [
        "NRRD0004",
        "type: " + {"float32": "float", "float64": "double"}.get(voxels.dtype.name, voxels.dtype.name),
        "dimension: 3",
        "space: left-posterior-superior",
        "sizes: {} {} {}".format(*voxels.shape[::-1]),
        "space directions: " + " ".join(_vector(stored_grid.affine[:3, axis]) for axis in (2, 1, 0)),
        "kinds: domain domain domain",
        "endian: little",
        "encoding: gzip",
        f"space origin: {_vector(stored_grid.affine[:3, 3])}",
        *(f"{key}:={value}" for key, value in fields.items()),
        *([] if stored_grid.sized else [f"{UNSIZED_FIELD}:=1"]),
    ]
    path.write_bytes("\n".join([*lines, "", ""]).encode() + gzip.compress(voxels.data, compresslevel=1, mtime=0))


def _vector(values: ArrayLike) -> str:
    return "({!r},{!r},{!r})".format(*np.asarray(values, float).tolist())
