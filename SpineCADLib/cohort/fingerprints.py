"""Telling whether a case would give the result that it gave before."""

import hashlib
from collections.abc import Iterable
from functools import cache
from importlib import metadata
from pathlib import Path

from SpineCADLib.core.case import Case
from SpineCADLib.io.cases import input_files
from SpineCADLib.report.folders import file_digest

LIBRARY = Path(__file__).parents[1]
_SLICER_ONLY = {"panel", "scene"}
_PACKAGES = ("numpy", "scipy", "SimpleITK", "pydicom", "pillow", "onnxruntime", "pyradiomics")


def contents(case: Case) -> str:
    """A digest of what the case's files hold, wherever their folder lies."""
    return hashlib.sha256("".join(map(file_digest, _files(case))).encode()).hexdigest()


def fingerprint(case: Case, settings: Iterable[str], held: str) -> str:
    """A digest of the case's options and `contents`, the code and the shipped models, and `settings`."""
    return _digest(case, settings, (held, _files(case)))


def stamp(case: Case, settings: Iterable[str] = ()) -> str:
    """Like `fingerprint` but from sizes and times, with no file read. While it stays the same, so does that."""
    stats = [(str(path), path.stat()) for path in _files(case)]
    return _digest(case, settings, [(path, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns) for path, stat in stats])


def _files(case: Case) -> list[Path]:
    # A file that is missing is for the reader to report.
    return sorted(path for path in input_files(case) if path.is_file())


def _digest(case: Case, settings: Iterable[str], files: object) -> str:
    return hashlib.sha256(ascii((_product(), case, list(settings), files)).encode()).hexdigest()


@cache
def _product() -> list[tuple[str, str]]:
    """The library's code, templates and models, and the versions of the packages that compute for it."""
    files = {path.relative_to(LIBRARY).as_posix(): path for path in LIBRARY.rglob("[!.]*") if path.is_file()}
    return [
        (name, file_digest(path))
        for name, path in sorted(files.items())
        if path.suffix != ".md" and "__pycache__" not in name and name.split("/")[0] not in _SLICER_ONLY
    ] + [(name, found.version) for name in _PACKAGES for found in metadata.distributions(name=name)]
