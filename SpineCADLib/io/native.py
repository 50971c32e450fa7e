"""Calls into C libraries, which print their complaints instead of raising them."""

import os
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress

_STDERR = 2
_ONE_AT_A_TIME = threading.RLock()


@contextmanager
def captured_stderr() -> Iterator[Callable[[], bytes]]:
    """Keep what is written to the process's stderr from the user, and yield a function that returns it."""
    with _ONE_AT_A_TIME, tempfile.TemporaryFile(buffering=0) as log, ExitStack() as restore:
        with suppress(OSError):  # a windowed application may have no stderr
            original = os.dup(_STDERR)
            restore.callback(os.close, original)
            restore.callback(os.dup2, original, _STDERR)
            os.dup2(log.fileno(), _STDERR)

        def text() -> bytes:
            log.seek(0)
            return log.read()

        yield text
