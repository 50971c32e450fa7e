"""What the training of the three axial networks shares. Each is small enough for a minute or two on one core."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from SpineCADLib.localize.axial import AxialSlice

BATCH = 32


def between(low: float, high: float) -> Tensor:
    """(batch, 1, 1): a random number for each picture."""
    return low + (high - low) * torch.rand(BATCH, 1, 1)


def offsets(size: int, step_mm: float) -> Tensor:
    """(2, row, column): each pixel's place from the middle of a square picture."""
    return torch.stack(torch.meshgrid(*[(torch.arange(size) - (size - 1) / 2) * step_mm] * 2, indexing="ij"))


def stored_pictures(slices: list[AxialSlice], size: int, step_mm: float) -> Tensor:
    """Squares with the disc's back edge in the middle, and the fat near it at about 1."""
    box = np.array([(-1, -1), (1, 1)]) * (size - 1) / 2 * step_mm
    pictures = np.stack([each.picture(box, step_mm) for each in slices])
    middles = pictures[:, size // 3 : -size // 5, size // 4 : -size // 4]
    return torch.from_numpy(pictures / np.percentile(middles, 99, (1, 2), keepdims=True)).float()


def sampled(stored: Tensor, back: Tensor, left: Tensor, step_mm: float) -> Tensor:
    grid = torch.stack([left, back], -1) / ((stored.shape[-1] - 1) / 2 * step_mm)
    return functional.grid_sample(stored[:, None], grid, padding_mode="border", align_corners=True)[:, 0]


def descend(network: nn.Module, loss: Callable[[], Tensor], steps: int, rate: float, decay: float) -> None:
    network.to(memory_format=torch.channels_last)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=decay)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, rate, total_steps=steps, pct_start=0.15)
    for _ in range(steps):
        optimiser.zero_grad()
        loss().backward()
        optimiser.step()
        schedule.step()
    network.eval()
