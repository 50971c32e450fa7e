"""An exception as one message for the user."""

import traceback
from pathlib import Path

from SpineCADLib.core.errors import InputError


def describe(error: Exception) -> str:
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, MemoryError):
        return "There is not enough memory. Close other programs, or run fewer cases at once with --jobs."
    if isinstance(error, OSError):
        cause = error.strerror or error
        return f"{error.filename}: {cause}." if error.filename else f"A file could not be read or written: {cause}."
    place = traceback.extract_tb(error.__traceback__)[-1]
    return f"a fault in SpineCAD: {type(error).__name__}: {error} ({Path(place.filename).name}, line {place.lineno})"
