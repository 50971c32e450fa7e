"""The outline network: a U-Net that works at half resolution, where a CPU is four times as fast."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

TISSUES = 4
RANKS = 8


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
