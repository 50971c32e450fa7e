"""Paths as users type or paste them."""

import os.path
from pathlib import Path
from typing import Any


def typed_path(edit: Any) -> Path | None:
    """Windows' "Copy as path" adds quotes. pathlib's own expanduser raises on a half-typed `~name`."""
    text = edit.text.strip().strip('"')
    return Path(os.path.expanduser(text)).absolute() if text else None  # noqa: PTH111
