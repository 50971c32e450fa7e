"""One slice as TIFF, PNG, BMP or JPEG."""

import warnings
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from SpineCADLib.core.errors import InputError
from SpineCADLib.io.files import damaged
from SpineCADLib.io.images.volume import MAX_SIDE, Volume, check_size, picture_grid
from SpineCADLib.io.native import captured_stderr


def read_picture(path: Path) -> Volume:
    """A picture's dots per inch describe paper, not the patient, so the grid has no size."""
    try:
        with (
            captured_stderr(),
            warnings.catch_warnings(action="ignore"),
            Image.open(path, formats=("TIFF", "PNG", "BMP", "JPEG")) as opened,
        ):
            check_size(path, opened.size, 4)
            if getattr(opened, "is_animated", False):
                raise InputError(f"{path} has several pages and no slice positions. Give one slice, or a DICOM series.")
            picture = ImageOps.exif_transpose(opened)
            is_grey = len(picture.getbands()) == 1 and picture.mode not in ("P", "1")
            pixels = np.atleast_3d(np.asarray(picture if is_grey else picture.convert("RGB")))
    except Image.DecompressionBombError as error:
        raise InputError(f"{path} is too large: the limit is {MAX_SIDE} pixels a side.") from error
    except (OSError, SyntaxError, ValueError, TypeError) as error:  # Pillow's plug-ins raise all of these
        raise damaged(path, "it can't be read as a picture") from error
    channels = np.moveaxis(pixels.astype(pixels.dtype.newbyteorder("=")), -1, 0)[:, None]
    return Volume(channels, picture_grid(*pixels.shape[:2]), is_picture=True)
