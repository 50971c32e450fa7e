"""Scripts that rebuild the shipped models and their figures. Not installed."""

import SpineCADLib  # noqa: F401 (turns onnxruntime's telemetry off before torch or onnx can import it)
