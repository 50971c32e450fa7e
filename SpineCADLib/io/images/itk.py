"""NRRD and MetaImage, through SimpleITK."""

import math
import re
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from SpineCADLib.core.errors import InputError
from SpineCADLib.io.files import DETACHED, damaged, has_ending, start_of
from SpineCADLib.io.images.nrrd_writer import UNSIZED_FIELD
from SpineCADLib.io.images.volume import Volume, check_size, placed_volume
from SpineCADLib.io.native import captured_stderr

_BEST_DEFLATE_RATIO = 1032
_METAIMAGE_RANK = re.compile(rb"^\s*NDims\s*=\s*[2-5]\s", re.M)
_METAIMAGE_FAILURE = re.compile(rb"Uncompress failed|not read completely")


def read_itk(path: Path) -> Volume:
    if str(path).isascii() or has_ending(path, DETACHED):
        return _read(path, path)
    with tempfile.TemporaryDirectory() as folder:  # on Windows, ITK opens only names in the local code page
        return _read(Path(shutil.copyfile(path, Path(folder, "image" + path.suffix))), path)


def _read(file: Path, name: Path) -> Volume:
    reader = sitk.ImageFileReader()
    is_metaimage = has_ending(file, (".mha", ".mhd"))
    if is_metaimage and not _METAIMAGE_RANK.search(start_of(file)):  # MetaIO would end the process
        raise damaged(name, "its header gives no valid number of dimensions")
    reader.SetImageIO("MetaImageIO" if is_metaimage else "NrrdImageIO")
    reader.SetFileName(str(file))
    with captured_stderr() as complaints:
        try:
            reader.ReadImageInformation()
        except RuntimeError as error:
            raise damaged(name, "its header can't be read, or names a data file that is missing") from error
        _check_claim(reader, file, name)
        try:
            image = reader.Execute()
        except RuntimeError as error:
            raise damaged(name, "it holds less data than its header gives") from error
        if _METAIMAGE_FAILURE.search(complaints()):
            raise damaged(name, "its data can't be unpacked")

    rank = min(image.GetDimension(), 3)
    affine = np.eye(4)
    directions = np.reshape(image.GetDirection(), (image.GetDimension(), -1))
    affine[:rank, :rank] = (directions * image.GetSpacing())[:rank, :rank]
    affine[:rank, 3] = image.GetOrigin()[:rank]
    shape = (*image.GetSize(), 1)[2::-1]
    values = sitk.GetArrayFromImage(image).reshape(-1, *shape, image.GetNumberOfComponentsPerPixel())
    channels = np.moveaxis(values, -1, 0).reshape(-1, *shape)
    volume = placed_volume(name, channels, affine[:, [2, 1, 0, 3]], planar=rank == 2)
    if image.HasMetaDataKey(UNSIZED_FIELD):
        volume = replace(volume, grid=replace(volume.grid, sized=False), is_picture=True)
    return replace(volume, header={key: image.GetMetaData(key) for key in image.GetMetaDataKeys() if key.isascii()})


def _check_claim(reader: sitk.ImageFileReader, file: Path, name: Path) -> None:
    kind = sitk.GetPixelIDValueAsString(reader.GetPixelID())
    bits = re.search(r"(\d+)-bit", kind)
    if not bits or "complex" in kind:
        raise InputError(f"{name} holds neither integers nor floats. Export the magnitude image.")
    components = reader.GetNumberOfComponents()
    shape, value_bytes = [*reader.GetSize(), *[components] * (components > 1)], int(bits[1]) // 8
    check_size(name, shape, value_bytes)
    if not has_ending(file, DETACHED) and math.prod(shape) * value_bytes > file.stat().st_size * _BEST_DEFLATE_RATIO:
        raise damaged(name, "it holds less data than its header gives")
