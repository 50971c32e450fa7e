"""The outline network: a U-Net that works at half resolution, where a CPU is four times as fast."""

from itertools import pairwise
from pathlib import Path

import onnx
import torch
from torch import Tensor, nn
from torch.nn import functional

TISSUES = 4
RANKS = 8
_KERNEL_SPREAD = 0.05


def convolution(inputs: int, outputs: int, stride: int = 1, kernel: int = 3) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, (kernel - 1) // 2, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


class Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.inner = convolution(width, width)

    def forward(self, features: Tensor) -> Tensor:
        return features + self.inner(features)


class UNet(nn.Module):
    """Gives tissue logits for each pixel, and level logits for each 4 x 4 block."""

    def __init__(self) -> None:
        super().__init__()
        widths = (32, 48, 64, 96, 128)
        self.down = nn.ModuleList([nn.Sequential(convolution(1, widths[0], 2, 6), convolution(widths[0], widths[0]))])
        for finer, coarser in pairwise(widths):
            blocks = [Residual(coarser) for _ in range(1 if coarser < 64 else 2)]
            self.down.append(nn.Sequential(convolution(finer, coarser, 2), *blocks))
        pairs = list(pairwise(widths[::-1]))
        self.narrow = nn.ModuleList(nn.Conv2d(coarser, finer, 1) for coarser, finer in pairs)
        self.up = nn.ModuleList(nn.Sequential(convolution(finer, finer), Residual(finer)) for _, finer in pairs[:-1])
        self.up.append(convolution(widths[0], widths[0]))
        self.tissue = nn.Conv2d(widths[0], TISSUES * 4, 3, padding=1)
        self.rank = nn.Conv2d(widths[1], RANKS, 1)

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor]:
        features, skips = image, []
        for stage in self.down:
            features = stage(features)
            skips.append(features)
        for narrow, stage, skip in zip(self.narrow, self.up, skips[-2::-1], strict=True):
            quarter = features
            features = stage(skip + functional.interpolate(narrow(features), scale_factor=2.0))
        return functional.pixel_shuffle(self.tissue(features), 2), self.rank(quarter)


class Probabilities(nn.Module):
    """The form that is exported."""

    def __init__(self, network: UNet) -> None:
        super().__init__()
        self.network = network

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor]:
        tissue, rank = self.network(image)
        return torch.softmax(tissue, 1), torch.softmax(rank, 1)


def read_exported(file: Path) -> UNet:
    """An exported network, to be trained further in `eval` mode: the export folded its batch statistics away."""
    graph = onnx.load(file).graph
    stored = {each.name: torch.tensor(onnx.numpy_helper.to_array(each)) for each in graph.initializer}
    network = UNet().eval()
    decoder = [stage for pair in zip(network.narrow, network.up, strict=True) for stage in pair]
    layers = list(nn.Sequential(network.down, *decoder, network.tissue, network.rank).modules())
    convolutions = [pair for pair in pairwise([*layers, None]) if isinstance(pair[0], nn.Conv2d)]
    nodes = [node for node in graph.node if node.op_type == "Conv"]
    for (layer, following), node in zip(convolutions, nodes, strict=True):
        assert isinstance(layer, nn.Conv2d)
        kernel, bias = (stored[name] for name in node.input[1:])
        if isinstance(following, nn.BatchNorm2d):
            # Kernels of one size let one learning rate suit them all. The norm gives each its size back.
            gain = _KERNEL_SPREAD / kernel.square().mean((1, 2, 3)).sqrt().clamp(1e-3)
            following.running_var, following.bias.data = gain**2 - following.eps, bias
            layer.load_state_dict({"weight": kernel * gain.view(-1, 1, 1, 1)})
        else:
            layer.load_state_dict({"weight": kernel, "bias": bias})
    return network
