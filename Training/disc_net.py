"""The disc network, and how one member of its ensemble is trained."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from Training.disc_samples import TARGETS, YES_OR_NO, DiscSample, augment
from Training.optimiser import Optimiser
from Training.unet import Residual, convolution

BATCH = 64
STEPS = 750
SIMULATED_SHARE = 0.1
RATE = 3e-3
DECAY = 0.3
WIDTH = 24
_WEIGHTS = torch.tensor([2, 1, 0.5, 0.5, 0.5, 0.7, 0.3, 0.7, 0.7, 1, 0.5, 0.5])


class DiscNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        w = WIDTH
        self.features = nn.Sequential(
            convolution(1, w, 2, 5),
            Residual(w),
            convolution(w, 2 * w, 2),
            Residual(2 * w),
            convolution(2 * w, 64, 2),
            Residual(64),
            convolution(64, 64, 2),
        )
        self.head = nn.Sequential(nn.Flatten(), nn.Dropout(0.3), nn.Linear(64 * 3 * 5, len(TARGETS)))

    def forward(self, image: Tensor) -> Tensor:
        return self.head(self.features(image))


def train_member(samples: list[DiscSample], seed: int) -> DiscNet:
    torch.manual_seed(seed)
    pictures = torch.from_numpy(np.stack([sample.picture for sample in samples]))[:, None]
    targets = torch.tensor([[sample.targets.get(name, np.nan) for name in TARGETS] for sample in samples]).float()
    lowest = torch.tensor([sample.level_index < 3 for sample in samples])
    # Herniations, the lower levels, T2 and the smaller source are drawn more often; calibration undoes the bias.
    often = torch.tensor(
        [{"sudirman": 1, "spider": 2, "spider-slabs": 0.8}[s.source] * (1 + (s.sequence == "t2")) for s in samples]
    )
    often = often * (1 + 2 * targets[:, 0].nan_to_num()) * (1 + 0.7 * lowest)
    network = DiscNet().to(memory_format=torch.channels_last)
    optimiser = Optimiser(network, DECAY)
    for step in range(STEPS):
        chosen = torch.multinomial(often, BATCH, replacement=True)
        wanted, simulated = targets[chosen], torch.rand(BATCH) < SIMULATED_SHARE
        wanted[simulated] = torch.nan
        wanted[simulated, 0] = 0.9
        images = augment(pictures[chosen], simulated * (3 + 3 * torch.rand(BATCH)))
        with torch.autocast("cpu", torch.bfloat16):
            scores = network(images.contiguous(memory_format=torch.channels_last)).float()
        known, split = ~wanted.isnan(), len(YES_OR_NO)
        wanted = wanted.nan_to_num()
        losses = torch.cat(
            [
                functional.binary_cross_entropy_with_logits(scores[:, :split], wanted[:, :split], reduction="none"),
                functional.smooth_l1_loss(scores[:, split:], wanted[:, split:], reduction="none"),
            ],
            dim=1,
        )
        optimiser.step((losses * known * _WEIGHTS).sum(1).mean(), RATE, step / STEPS)
    return network.eval()
