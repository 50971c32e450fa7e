"""A child process that runs one call at a time, and may crash or hang without harm to its parent.

It is a plain subprocess with pickles on its pipes. Unlike `multiprocessing`, that also works inside Slicer, inside a
Dask worker and from a script with no main guard.
"""

import faulthandler
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import IO, Any

from SpineCADLib.cohort.failures import describe

Reply = tuple[Any, str | None]
"""A call's value, or else why it has none."""

# Ctrl-C reaches the whole process group, and is the parent's to act on.
_START = (
    "import sys; sys.path[:] = sys.argv[1:]; import signal; signal.signal(signal.SIGINT, signal.SIG_IGN); "
    f"import {__name__} as child; child.serve()"
)
_ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS"), "1"
)
_GRACE_S = 10
_LONGEST_S = 1e6  # timers overflow not far above


class ChildCrashedError(Exception):
    """The child ended without a reply. The message says how."""


class Child:
    def __init__(self) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-c", _START, *map(str, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | _ONE_THREAD,
        )
        self._timed_out = False

    @property
    def alive(self) -> bool:
        return not self._timed_out and self._process.poll() is None

    def call(self, request: bytes, timeout: float) -> Reply:
        """Run a pickled function of no arguments."""
        assert self._process.stdin
        assert self._process.stdout
        timeout = min(timeout, _LONGEST_S)
        watchdog = threading.Timer(timeout, self._time_out)
        watchdog.daemon = True
        watchdog.start()
        try:
            _send(self._process.stdin, (request, timeout))
            return pickle.load(self._process.stdout)
        except (EOFError, OSError, pickle.UnpicklingError):
            code = self._process.wait()
            if self._timed_out:
                return (
                    None,
                    f"stopped after {timeout:g} s with no result. If the case only needs longer, raise --timeout.",
                )
            raise ChildCrashedError(signal.strsignal(-code) if code < 0 else f"exit code {code}") from None
        finally:
            watchdog.cancel()

    def kill(self) -> None:
        """End the process, and so any call that another thread is waiting on."""
        self._process.kill()

    def close(self) -> None:
        with suppress(OSError), self._process:  # closes the pipes and waits
            self.kill()

    def _time_out(self) -> None:
        self._timed_out = True
        self.kill()


def serve() -> None:
    """The child's main loop."""
    # The pipes move off the standard streams, where any library may print or read.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    nowhere = os.open(os.devnull, os.O_RDWR)
    os.dup2(nowhere, 0)
    os.dup2(nowhere, 1)
    inbox: queue.SimpleQueue[tuple[bytes, float]] = queue.SimpleQueue()
    threading.Thread(target=_receive, args=(requests, inbox.put), daemon=True).start()
    while True:
        request, timeout = inbox.get()
        # Needs no GIL, so it ends even a child that is stuck in compiled code after its parent was killed.
        faulthandler.dump_traceback_later(timeout + _GRACE_S, file=nowhere, exit=True)
        try:
            _send(replies, (pickle.loads(request)(), None))
        except Exception as error:
            _send(replies, (None, describe(error)))
        faulthandler.cancel_dump_traceback_later()


def _receive(requests: IO[bytes], deliver: Callable[[Any], None]) -> None:
    try:
        while True:
            deliver(pickle.load(requests))
    finally:
        os._exit(0)  # the pipe has closed, so the parent is gone


def _send(pipe: IO[bytes], message: object) -> None:
    pipe.write(pickle.dumps(message))
    pipe.flush()
