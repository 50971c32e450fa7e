"""Writing NRRD, through SimpleITK."""

import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from SpineCADLib.core.geometry import Grid, from_sagittal

UNSIZED_FIELD = "SpineCAD_CountsPixels"
"""Marks what came from a picture with no pixel size, whose lengths must not be read back as mm."""


def write_nrrd(sagittal: NDArray[Any], stored_grid: Grid, path: Path, fields: Mapping[str, object]) -> None:
    """Write in the voxel order of `stored_grid`. The same input always gives the same bytes."""
    import SimpleITK as sitk

    image = sitk.GetImageFromArray(from_sagittal(sagittal, stored_grid))
    image.SetSpacing(stored_grid.spacing[::-1].tolist())
    image.SetDirection((stored_grid.affine[:3, :3] / stored_grid.spacing)[:, ::-1].ravel().tolist())
    image.SetOrigin(stored_grid.affine[:3, 3].tolist())
    for key, value in fields.items():
        image.SetMetaData(key, str(value))
    if not stored_grid.sized:
        image.SetMetaData(UNSIZED_FIELD, "1")
    with tempfile.TemporaryDirectory() as folder:  # on Windows, ITK opens only names in the local code page
        written = Path(folder, "image.nrrd")
        sitk.WriteImage(image, str(written), useCompression=True, compressionLevel=1)
        shutil.copyfile(written, path)
