"""The shipped model files, and their networks in onnxruntime."""

import hashlib
import importlib.util
import json
import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from SpineCADLib.core.errors import InputError, MissingPackageError

MODELS = Path(__file__).parents[1] / "models"
CHECKSUMS = "checksums.json"
"""The SHA-256 of each file that is read here. A changed weight would still load, and give wrong findings."""

Content = TypeVar("Content")
Part = TypeVar("Part")
Answer = TypeVar("Answer")


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


_threads = min(usable_cores(), 4)  # the networks are too small to gain from more
_loading = threading.Lock()


def set_threads(count: int) -> None:
    """Limit the threads of the networks and of decoding, for a process that shares the machine with other workers."""
    global _threads
    _threads = count


def in_parallel(work: Callable[[Part], Answer], parts: Iterable[Part]) -> list[Answer]:
    """For work that is mostly spent in a network, a decoder or a filter, which all let other threads run."""
    if len(parts := list(parts)) < 2 or _threads == 1:
        return list(map(work, parts))
    with ThreadPoolExecutor(_threads) as pool:
        return list(pool.map(lambda context, part: context.run(work, part), [copy_context() for _ in parts], parts))


def is_installed() -> bool:
    """Whether onnxruntime is there and loads."""
    try:
        _onnxruntime()
    except MissingPackageError:
        return False
    return True


def run(network: str, batch: NDArray[np.float32]) -> list[NDArray[np.float32]]:
    """The outputs of `models/<network>.onnx` for a (sample, channel, row, column) batch."""
    with _loading:
        session = _session(MODELS / f"{network}.onnx", _threads)
    return session.run(None, {"image": np.ascontiguousarray(batch, np.float32)})


def read_json(file_name: str, build: Callable[[Any], Content]) -> Content:
    """What `build` makes of a shipped JSON file. If it fails, the file counts as damaged."""
    with _shipped(MODELS / file_name) as content:
        return build(json.loads(content))


@cache
def describe(file_name: str) -> str:
    """A shipped model's name with the start of its SHA-256, for the record of a result."""
    with _shipped(MODELS / file_name) as content:
        return f"{Path(file_name).stem} {hashlib.sha256(content).hexdigest()[:12]}"


@contextmanager
def _shipped(file: Path) -> Iterator[bytes]:
    """A shipped file's content, for a block that parses it."""
    try:
        content = file.read_bytes()
        if hashlib.sha256(content).hexdigest() != json.loads(file.with_name(CHECKSUMS).read_bytes())[file.name]:
            raise ValueError("its checksum differs")
        yield content
    except MemoryError:
        raise
    except Exception as error:  # onnxruntime's errors share no narrower class
        raise InputError(f"SpineCAD's own file {file.name} is missing or damaged. Install SpineCAD again.") from error


def _onnxruntime() -> Any:
    otherwise = "or give a segmentation or landmarks."
    if importlib.util.find_spec("onnxruntime") is None:
        raise MissingPackageError(f"Automatic outlines need the package onnxruntime. Install it, {otherwise}")
    try:
        import onnxruntime

        onnxruntime.disable_telemetry_events()  # Windows' event tracing ignores ORT_DISABLE_TELEMETRY
    except Exception as error:  # a broken compiled package may raise anything
        raise MissingPackageError(
            f"Automatic outlines need onnxruntime, which is installed but can't be loaded ({error}). "
            f"Install it again (on Windows, with the latest Microsoft Visual C++ Redistributable), {otherwise}"
        ) from error
    return onnxruntime


@cache
def _session(file: Path, thread_count: int) -> Any:
    onnxruntime = _onnxruntime()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = thread_count
    options.log_severity_level = 3
    options.enable_mem_pattern = False  # a plan is kept for each size of input, which would grow with a cohort
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    with _shipped(file) as content:
        return onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])
