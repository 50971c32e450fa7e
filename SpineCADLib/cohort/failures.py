"""An exception as one message for the user."""

import traceback
from pathlib import Path

from SpineCADLib.errors import InputError


def describe(error: Exception) -> str:
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, MemoryError):
        return "There is not enough memory. Close other programs, or run fewer cases at once with --jobs."
    if isinstance(error, OSError):
        path = error.filename2 or error.filename
        return f"{path}: {error.strerror}" if path else error.strerror or str(error)
    place = traceback.extract_tb(error.__traceback__)[-1]
    return f"a fault in SpineCAD: {type(error).__name__}: {error} ({Path(place.filename).name}, line {place.lineno})"
