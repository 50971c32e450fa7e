"""Train the network that finds a disc's back edge on an axial slice, or says that there is none."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from SpineCADLib.inference.contrast import standardise_locally
from SpineCADLib.localize.axial import FINDER, SEARCH_STEP_MM, SEARCH_WINDOW, AxialSlice
from Training.axial_batches import BATCH, between, descend, offsets, sampled, stored_pictures
from Training.export import export
from Training.unet import Residual, convolution

STEPS, WIDTH = 2000, 24
SEEN, SEARCHED, STORED = 56, 32, 97
"""Pixels across the network's input, its output, and the pictures that inputs are cut from."""
ABSENT_SHARE = 0.25


class Finder(nn.Sequential):
    """Gives (slice, row, column): the log odds of each place against there being no disc."""

    def __init__(self) -> None:
        blocks = [Residual(WIDTH) for _ in range(4)]
        super().__init__(
            convolution(1, 16, 2, 6), convolution(16, WIDTH, 2, 4), *blocks, nn.Conv2d(WIDTH, 16, 1), nn.PixelShuffle(4)
        )

    def forward(self, image: Tensor) -> Tensor:
        margin = (SEEN - SEARCHED) // 2
        return super().forward(image)[:, 0, margin:-margin, margin:-margin] - 6


def _repainted(pictures: Tensor, back: Tensor, left: Tensor) -> Tensor:
    """There is no axial T2 to learn from. So muscle is darkened, and a sac and a nucleus are painted in."""
    half_depth = between(2.5, 8)
    sac = 4 * (1 - torch.hypot((back - half_depth - between(-1, 1)) / half_depth, left / between(5, 12)))
    nucleus = 2 * (1 - torch.hypot((back + 17) / 11, left / 16))
    darker = pictures.clamp(0) ** between(1, 2.2) * between(0.5, 1.1) + nucleus.clamp(0, 1) * between(-0.3, 0.5).clamp(
        0
    )
    return torch.lerp(darker, between(0, 1.2) + between(0, 0.15) * torch.randn_like(darker), sac.clamp(0, 1))


def _batch(stored: Tensor) -> tuple[Tensor, Tensor]:
    """Pictures, and for each the share of belief that each place deserves, and last that of no disc."""
    absent, is_turned = between(0, 1) < ABSENT_SHARE, between(0, 1) < 0.5
    shift = torch.stack([between(-20, 20), between(-20, 20)], 1)
    aside = shift / shift.abs().amax(1, keepdim=True) * between(30, 50)[:, None]
    shift = torch.where((absent & ~is_turned)[:, None], aside, shift)
    angle = between(-0.3, 0.3) + (absent & is_turned) * between(1.4, 4.9)
    down, across = ((offsets(SEEN, SEARCH_STEP_MM) - shift) * between(0.82, 1.2)[:, None]).unbind(1)
    back = down * angle.cos() - across * angle.sin()
    left = (down * angle.sin() + across * angle.cos()) * between(-1, 1).sign()
    pictures = sampled(stored[torch.randint(len(stored), (BATCH,))], back, left, SEARCH_STEP_MM)
    pictures = torch.where(between(0, 1) < 0.6, _repainted(pictures, back, left), pictures)
    pictures = pictures.clamp(0, 1.2).minimum(between(0.6, 1.6)) ** between(0.6, 1.3)
    pictures = pictures * (back * between(-0.004, 0.015)).exp() * (between(0, 1) > 0.15 * absent)
    pictures += between(0.04, 0.22) ** 2 * torch.randn_like(pictures)
    near = (
        (-(offsets(SEARCHED, SEARCH_STEP_MM) - shift).square().sum(1) / (2 * SEARCH_STEP_MM**2)).flatten(1).softmax(1)
    )
    inputs = np.stack([standardise_locally(each, SEARCH_WINDOW) for each in pictures.numpy()])
    return torch.from_numpy(inputs)[:, None], torch.cat([near * ~absent[:, 0], absent[:, 0]], 1)


def train_finder(slices: list[AxialSlice]) -> None:
    torch.manual_seed(0)
    stored, network = stored_pictures(slices, STORED, SEARCH_STEP_MM), Finder()

    def loss() -> Tensor:
        images, wanted = _batch(stored)
        return functional.cross_entropy(functional.pad(network(images).flatten(1), (0, 1)), wanted)

    descend(network, loss, STEPS, rate=0.015, decay=0.05)
    export(network, FINDER, torch.zeros(1, 1, SEEN, SEEN), {0: "slices"})
