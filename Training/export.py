"""Write a network as ONNX that older onnxruntime releases can load too."""

import io
import warnings

import torch

from Training.shipping import ship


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
    ship(f"{name}.onnx", buffer.getvalue())
