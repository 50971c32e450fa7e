"""One function over many cases, on this machine's cores or on a Dask cluster.

Either way a thread hands each case to a child process and waits, so crashes and hangs end the same way on both.
"""

import logging
import pickle
import sys
import threading
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any, Generic, TypeVar

from SpineCADLib.cohort import DEFAULT_TIMEOUT_S
from SpineCADLib.cohort.child import Child, ChildCrashedError, Reply
from SpineCADLib.core.errors import InputError, MissingPackageError
from SpineCADLib.inference.runtime import set_threads, usable_cores

_CLUSTER_BACKLOG = 1000

CaseLike = TypeVar("CaseLike")
Submit = Callable[[bytes, float], Future[Reply]]
Runner = tuple[Submit, Callable[[], None]]
"""How to start a case, and what to check while none finishes."""


@dataclass(frozen=True)
class Outcome(Generic[CaseLike]):
    case: CaseLike
    value: Any
    error: str | None
    """Why there is no value, for the user."""


def run_each(
    work: Callable[[CaseLike], Any],
    cases: Iterable[CaseLike],
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    timeout: float = DEFAULT_TIMEOUT_S,
) -> Generator[Outcome[CaseLike], None, None]:
    """Yield the outcome of `work(case)` for every case, in the order that they finish.

    `work` must pickle: a module's function, or a `functools.partial` of one. A cluster needs absolute paths.
    At most `jobs` cases run at once. Closing the iterator stops the work.
    """
    if scheduler:
        runner, backlog = _cluster(scheduler, timeout), jobs or _CLUSTER_BACKLOG
    else:
        jobs = jobs or usable_cores()
        runner, backlog = _this_machine(jobs), 2 * jobs
    waiting = iter(cases)
    running: dict[Future[Reply], CaseLike] = {}
    with runner as (submit, check):
        while True:
            for case in islice(waiting, backlog - len(running)):
                running[submit(pickle.dumps(partial(_single_threaded, work, case)), timeout)] = case
            if not running:
                return
            # The time limit lets Ctrl-C through on Windows.
            done = wait(running, 0.5, FIRST_COMPLETED).done
            if not done:
                check()
            for future in done:
                yield Outcome(running.pop(future), *_reply(future))


def _single_threaded(work: Callable[[CaseLike], Any], case: CaseLike) -> Any:
    set_threads(1)
    return work(case)


def _reply(future: Future[Reply]) -> Reply:
    error = future.exception()
    return (None, f"no worker could run it: {error}") if error else future.result()


class _Children:
    """Child processes, started when needed and used again."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._idle: list[Child] = []
        self._busy: set[Child] = set()
        self._stopped = False

    def run(self, request: bytes, timeout: float) -> Reply:
        # A second try clears a case whose process was killed for another's sake, as when memory runs out.
        for _ in range(2):
            try:
                with self._borrowed() as child:
                    return child.call(request, timeout)
            except ChildCrashedError as crash:
                cause = str(crash)
        return None, f"its worker crashed twice ({cause}). The file may be damaged, or memory may have run out."

    def stop(self) -> None:
        with self._lock:
            self._stopped = True
            for child in self._busy:
                child.kill()
        self.close_idle()

    def close_idle(self) -> None:
        with self._lock:
            while self._idle:
                self._idle.pop().close()

    @contextmanager
    def _borrowed(self) -> Iterator[Child]:
        with self._lock:
            if self._stopped:
                raise ChildCrashedError("stopped")
            child = self._idle.pop() if self._idle else Child()
            self._busy.add(child)
        try:
            yield child
        finally:
            with self._lock:
                self._busy.remove(child)
                if child.alive and not self._stopped:
                    self._idle.append(child)
                else:
                    child.close()


@contextmanager
def _this_machine(jobs: int) -> Iterator[Runner]:
    children = _Children()
    with ThreadPoolExecutor(jobs) as threads:
        try:
            yield (lambda request, timeout: threads.submit(children.run, request, timeout)), lambda: None
        finally:
            children.stop()


_on_dask_worker = _Children()


def _run_on_dask_worker(request: bytes, timeout: float) -> Reply:
    return _on_dask_worker.run(request, timeout)


def _tidy_dask_worker() -> None:
    _on_dask_worker.close_idle()


class _WorkerWatch:
    """Tells when a cluster has no worker. The first may be long in a queue; lost ones get `patience` seconds."""

    def __init__(self, client: Any, address: str, patience: float) -> None:
        self._client, self._address, self._patience = client, address, patience
        self._had_workers = bool(client.nthreads())
        self._lost_at: float | None = None
        if not self._had_workers:
            print(f"Waiting for workers to join {address}.", file=sys.stderr, flush=True)

    def check(self) -> None:
        if self._client.status != "running":
            raise CancelledError
        if self._client.nthreads():
            self._had_workers, self._lost_at = True, None
        elif self._had_workers and self._lost_at is None:
            self._lost_at = time.monotonic()
            print(f"The last Dask worker has gone. Waiting {self._patience:g} s for another.", file=sys.stderr)
        elif self._lost_at is not None and time.monotonic() - self._lost_at > self._patience:
            raise InputError(
                f"No Dask worker is left at {self._address}. Finished cases are kept: run the command again."
            )


@contextmanager
def _cluster(address: str, timeout: float) -> Iterator[Runner]:
    try:
        from distributed.client import Client, ClosedClientError
    except ImportError:
        raise MissingPackageError("--scheduler needs Dask. Install it with: pip install distributed") from None
    logging.getLogger("distributed.client").setLevel(logging.CRITICAL)  # it logs tracebacks of what is told below
    try:
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:  # the last two: TLS settings that don't fit
        raise InputError(f"No Dask scheduler answers at {address}: {error}") from None
    with client:
        watch = _WorkerWatch(client, address, timeout)
        try:
            yield partial(client.get_executor(pure=False).submit, _run_on_dask_worker), watch.check
        except (CancelledError, ClosedClientError, OSError):
            raise InputError(
                f"The Dask scheduler at {address} went away. Finished cases are kept: run the command again."
            ) from None
        client.run(_tidy_dask_worker, on_error="ignore")
