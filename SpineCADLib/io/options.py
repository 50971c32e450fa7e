"""A case's options as people type them, on the command line or in a table."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from SpineCADLib.core import anatomy
from SpineCADLib.core.errors import InputError
from SpineCADLib.io import files
from SpineCADLib.localize.schemes import parse_tool

PIXEL_SIZE_MM = (0.05, 5.0)


def default_name(path: Path) -> str:
    """From the file or folder alone, never from a header."""
    path = path.resolve() if path.name in ("", "..") else path
    return (path.name if path.is_dir() else files.stem(path)) or "case"


def parse_options(
    series: str | int | Iterable[str | int] | None,
    scheme: str | None,
    lowest_level: str | None,
    pixel_size: float | str | None,
) -> dict[str, Any]:
    """The reading options, checked, by the names of a `Case`'s fields."""
    return {
        "series": split_series(series),
        "scheme": scheme and parse_tool(scheme),
        "lowest_level": parse_lowest_level(lowest_level),
        "pixel_size": parse_pixel_size(pixel_size),
    }


def parse_pixel_size(value: float | str | None) -> float | None:
    if value is None or value == "":
        return None
    try:
        size = float(str(value).lower().removesuffix("mm").replace(",", "."))
    except ValueError:
        size = 0
    if not PIXEL_SIZE_MM[0] <= size <= PIXEL_SIZE_MM[1]:
        raise InputError("The pixel size '{}' is not a number of mm from {} to {:g}.".format(value, *PIXEL_SIZE_MM))
    return size


def parse_lowest_level(text: str | None) -> str | None:
    if not text:
        return None
    level = anatomy.parse_level(text)
    if not level or not anatomy.is_body(level) or level == anatomy.SACRUM:
        raise InputError(f"The lowest level '{text}' is not a vertebra above the sacrum. Write it like L5.")
    return level


def split_series(series: str | int | Iterable[str | int] | None) -> tuple[str, ...]:
    """`3,4`, `3 4` and `3;4` are two series. A description may have spaces."""
    texts = [series] if isinstance(series, str | int) else series or ()
    parts = (part.strip() for text in texts for part in re.split(r"[,;|]|(?<=\d) +(?=[\d. ]+$)", str(text)))
    return tuple(filter(None, parts))
