"""Write a network as ONNX that older onnxruntime releases can load too."""

import io
import warnings

import onnx
import torch

from SpineCADLib.inference import runtime


def export(network: torch.nn.Module, name: str, example: torch.Tensor, free_axes: dict[int, str]) -> None:
    buffer = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        # The older exporter writes no source paths into the file.
        torch.onnx.export(
            network.eval(),
            (example,),
            buffer,
            dynamo=False,
            opset_version=17,
            input_names=["image"],
            dynamic_axes={"image": free_axes},
        )
    onnx.save(onnx.load_from_string(buffer.getvalue()), runtime.MODELS / f"{name}.onnx")
