"""SpineCAD: disc herniation and vertebral fracture findings from lumbar MRI. Research software."""

import importlib
import os

# onnxruntime starts its telemetry as it is imported, unless this is set by then. Child processes inherit it.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

__version__ = "0.2.0"
__all__ = ["InputError", "__version__", "analyze"]

_HOMES = {"analyze": "api", "InputError": "core.errors"}


def __getattr__(name: str) -> object:
    # Loaded at first use, so that Slicer's start and `spinecad --help` don't pay for numpy.
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
