"""Writing files into a folder: all or nothing, and never over a file that is the user's.

A hidden ledger holds the SHA-256 of each file written here. A file that doesn't match it is the user's.
"""

import hashlib
import json
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from SpineCADLib.core.errors import InputError
from SpineCADLib.io.files import LEDGER

_STAGING = ".spinecad-partial-"

Ledger = dict[str, list[str]]


@contextmanager
def replacing(folder: Path, outdated: Iterable[str] = ()) -> Iterator[Path]:
    """Give an empty folder to write in. If the block ends well, its files replace those of the same name in `folder`.

    The `outdated` files go with them, even if nothing takes their place.
    After any failure `folder` is as it was. Raises InputError if one of the user's files is in the way.
    """
    _check_folder(folder)
    created = [path for path in (folder, *folder.parents) if not path.exists()]
    staging = folder / f"{_STAGING}{os.urandom(4).hex()}"
    try:
        (staging / "new").mkdir(parents=True)
        yield staging / "new"
        _commit(staging, folder, outdated)
    except BaseException:
        shutil.rmtree(staging, ignore_errors=True)
        for path in created:
            with suppress(OSError):
                path.rmdir()
        raise
    for leftover in folder.glob(f"{_STAGING}*"):  # this one, and any that a killed run left
        shutil.rmtree(leftover, ignore_errors=True)


def check_replaceable(folder: Path, names: Iterable[str]) -> None:
    """Raise now what `replacing` would raise at the end of a long job."""
    _check_folder(folder)
    ledger = _read_ledger(folder)
    for name in names:
        _own_digests(folder, name, ledger)


def is_complete(folder: Path, names: Iterable[str]) -> bool:
    """Whether all these files are there, and no run was killed while it replaced them."""
    return all(_has_content(folder / name) for name in names) and not any(folder.glob(f"{_STAGING}*"))


def written_names(folder: Path) -> list[str]:
    """The files that were ever written here, by their paths from the folder."""
    return list(_read_ledger(folder)) if folder.is_dir() else []


def is_edited(path: Path) -> bool:
    """Whether a file has other content than was written there."""
    written = _read_ledger(path.parent).get(path.name)
    return written is not None and file_digest(path) not in written


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _check_folder(folder: Path) -> None:
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not nearest.is_dir():
        raise InputError(f"{nearest} is a file, and the output needs a folder. Choose another output folder.")
    if not os.access(nearest, os.W_OK):
        raise InputError(f"{nearest} can't be written to. Choose another output folder.")


def _has_content(path: Path) -> bool:
    return path.is_file() and path.stat().st_size > 0


def _read_ledger(folder: Path) -> Ledger:
    try:
        return json.loads((folder / LEDGER).read_bytes())
    except (FileNotFoundError, ValueError):
        return {}


def _own_digests(folder: Path, name: str, ledger: Ledger) -> list[str]:
    """The digest of the file that is about to be replaced, if there is one. Raises if it is the user's."""
    path = folder / name
    if not _has_content(path) and not path.is_dir():
        return []
    if name not in ledger or path.is_dir():
        raise InputError(
            f"{path} was not written by SpineCAD, so it is kept. Move it, or choose another output folder."
        )
    digest = file_digest(path)
    if digest not in ledger[name]:
        raise InputError(
            f"{path} was changed after SpineCAD wrote it, so it is kept. If it holds corrected outlines or landmarks, "
            "give it as input. Otherwise move it, or choose another output folder."
        )
    return [digest]


def _commit(staging: Path, folder: Path, outdated: Iterable[str]) -> None:
    new = staging / "new"
    names = sorted(path.relative_to(new).as_posix() for path in new.rglob("*") if path.is_file())
    ledger = _read_ledger(folder)
    # The ledger moves first and lists both versions, so that each file is known as ours wherever this stops.
    ledger |= {name: [file_digest(new / name), *_own_digests(folder, name, ledger)] for name in names}
    dropped = [name for name in outdated if name not in names and _own_digests(folder, name, ledger)]
    (new / LEDGER).write_text(json.dumps(ledger), encoding="utf-8")
    (new / LEDGER).replace(folder / LEDGER)
    moves = []
    try:
        for number, name in enumerate([*dropped, *names]):
            target = folder / name
            target.parent.mkdir(parents=True, exist_ok=True)
            for source, destination in ((target, staging / str(number)), (new / name, target)):
                if source.exists():
                    moves.append((source, destination))
                    source.replace(destination)
    except BaseException:  # such as a table that Excel holds open
        for source, destination in reversed(moves):
            if not source.exists():
                destination.replace(source)
        raise
    for name in dropped:
        with suppress(OSError):  # it holds other files
            (folder / name).parent.rmdir()
