"""The shipped networks in onnxruntime."""

import hashlib
import importlib.util
import os
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from SpineCADLib.core.errors import MissingPackageError

MODELS = Path(__file__).parents[1] / "models"


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


_threads = min(usable_cores(), 4)  # the networks are too small to gain from more


def set_threads(count: int) -> None:
    """Limit the threads of each network, for a process that shares the machine with other workers."""
    global _threads
    _threads = count


def is_installed() -> bool:
    return importlib.util.find_spec("onnxruntime") is not None


def run(network: str, batch: NDArray[np.float32]) -> list[NDArray[np.float32]]:
    """The outputs of `models/<network>.onnx` for a (sample, channel, row, column) batch."""
    return _session(MODELS / f"{network}.onnx", _threads).run(None, {"image": np.ascontiguousarray(batch, np.float32)})


@cache
def describe(file_name: str) -> str:
    """A shipped model's name with the start of its SHA-256, for the record of a result."""
    return f"{Path(file_name).stem} {hashlib.sha256((MODELS / file_name).read_bytes()).hexdigest()[:12]}"


@cache
def _session(file: Path, threads: int) -> Any:
    if not is_installed():
        raise MissingPackageError(
            "Automatic outlines need the package onnxruntime. Install it, or give a segmentation or landmarks."
        )
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    options.enable_mem_pattern = False  # a plan is kept for each size of input, which would grow with a cohort
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return onnxruntime.InferenceSession(file.read_bytes(), options, ["CPUExecutionProvider"])
