"""Telling whether a case would give the result that it gave before."""

import hashlib
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from SpineCADLib import __version__
from SpineCADLib.core.case import Case
from SpineCADLib.inference.runtime import MODELS
from SpineCADLib.io.cases import input_files
from SpineCADLib.report.folders import file_digest


def fingerprint(case: Case, settings: Iterable[str] = ()) -> str:
    """A digest of the case's options and files' contents, the product and its shipped weights, and `settings`."""
    return _digest(case, settings, [file_digest(path) for path in _files(case)])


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
def _product() -> list[str]:
    weights = [path for path in sorted(MODELS.iterdir()) if path.is_file() and path.suffix != ".md"]
    return [__version__, *map(file_digest, weights)]
