"""Reading through SimpleITK: NRRD and MetaImage, and the steps that NIfTI shares with them."""

import math
import re
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from SpineCADLib.core.errors import InputError
from SpineCADLib.io.files import DETACHED, damaged, has_ending, start_of, stem
from SpineCADLib.io.images.nrrd_writer import UNSIZED_FIELD
from SpineCADLib.io.images.volume import Volume, check_size, placed_volume
from SpineCADLib.io.native import captured_stderr

_BEST_DEFLATE_RATIO = 1032
_METAIMAGE_RANK = re.compile(rb"^\s*NDims\s*=\s*[2-5]\s", re.M)
_METAIMAGE_FAILURE = re.compile(rb"Uncompress failed|not read completely")


def read_itk(path: Path) -> Volume:
    is_metaimage = has_ending(path, (".mha", ".mhd"))
    if is_metaimage and not _METAIMAGE_RANK.search(start_of(path)):  # MetaIO would end the process
        raise damaged(path, "its header gives no valid number of dimensions")
    with reader_of(path, "MetaImageIO" if is_metaimage else "NrrdImageIO") as (reader, complaints):
        try:
            reader.ReadImageInformation()
        except RuntimeError as error:
            raise damaged(path, "its header can't be read, or names a data file that is missing") from error
        if checked_bytes(reader, path) > path.stat().st_size * _BEST_DEFLATE_RATIO and not has_ending(path, DETACHED):
            raise damaged(path, "it holds less data than its header gives")
        volume = read_voxels(reader, path)
        if _METAIMAGE_FAILURE.search(complaints()):
            raise damaged(path, "its data can't be unpacked")
    return volume


@contextmanager
def reader_of(path: Path, image_io: str) -> Iterator[tuple[sitk.ImageFileReader, Callable[[], bytes]]]:
    """A reader that has read nothing yet, and a function that returns what it has printed."""
    with tempfile.TemporaryDirectory() as folder, captured_stderr() as complaints:
        if not (str(path).isascii() or has_ending(path, DETACHED)):  # on Windows, ITK opens only the local code page
            path = shutil.copyfile(path, Path(folder, "image" + path.name.removeprefix(stem(path))))
        reader = sitk.ImageFileReader()
        reader.SetImageIO(image_io)
        reader.SetFileName(str(path))
        yield reader, complaints


def checked_bytes(reader: sitk.ImageFileReader, name: Path) -> int:
    """The memory that the voxels will take, by the header. Refuses what is past the limits."""
    kind = sitk.GetPixelIDValueAsString(reader.GetPixelID())
    bits = re.search(r"(\d+)-bit", kind)
    if not bits or "complex" in kind:
        raise InputError(f"{name} holds neither integers nor floats. Export the magnitude image.")
    components, value_bytes = reader.GetNumberOfComponents(), int(bits[1]) // 8
    shape = (*reader.GetSize(), components) if components > 1 else reader.GetSize()
    check_size(name, shape, value_bytes)
    return math.prod(shape) * value_bytes


def read_voxels(reader: sitk.ImageFileReader, name: Path) -> Volume:
    try:
        image = reader.Execute()
    except RuntimeError as error:
        raise damaged(name, "it holds less data than its header gives") from error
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
