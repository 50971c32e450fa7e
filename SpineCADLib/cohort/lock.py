"""One batch at a time in a folder."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from SpineCADLib.core.errors import InputError

LOCK = ".spinecad-lock"


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Hold the system's lock on an empty file, which it releases however the process ends.

    The file stays, or two later batches could each lock a different file of that name.
    """
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / LOCK).open("ab") as file:
        try:
            _lock(file.fileno())
        except (BlockingIOError, PermissionError):
            raise InputError(
                f"Another batch is writing to {folder}. Wait for it to end, or choose another output folder."
            ) from None
        except OSError:
            print(f"{folder} is on a disk with no locks: start no other batch into it.", file=sys.stderr)
        yield


def _lock(descriptor: int) -> None:
    if sys.platform == "win32":
        import msvcrt

        msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
    else:
        import fcntl

        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
