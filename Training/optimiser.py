"""Muon for the convolutions and AdamW for the rest: on a CPU budget it needs far fewer steps than AdamW alone."""

import torch
from torch import nn


class Optimiser:
    def __init__(self, network: nn.Module, weight_decay: float) -> None:
        weights = list(network.parameters())
        self.kernels = [w for w in weights if w.ndim == 4 and min(w.shape[:2]) > 16]
        others = [w for w in weights if not any(w is kernel for kernel in self.kernels)]
        # Muon takes matrices, so it steps views of the channels-last kernels.
        self.matrices = [w.detach().permute(0, 2, 3, 1).view(len(w), -1) for w in self.kernels]
        self.parts = (
            torch.optim.Muon(self.matrices, weight_decay=weight_decay, adjust_lr_fn="match_rms_adamw"),
            torch.optim.AdamW(others, weight_decay=0, betas=(0.9, 0.98)),
        )
        self.network = network

    def step(self, loss: torch.Tensor, peak_rate: float, progress: float) -> None:
        """Descend once. The rate warms up, holds, and falls to zero as `progress` reaches 1."""
        self.network.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(self.network.parameters(), 2)
        for matrix, kernel in zip(self.matrices, self.kernels, strict=True):
            assert kernel.grad is not None
            matrix.grad = kernel.grad.permute(0, 2, 3, 1).reshape(matrix.shape)
        for part in self.parts:
            part.param_groups[0]["lr"] = peak_rate * min(0.05 + progress / 0.03, 1, (1 - progress) / 0.7)
            part.step()
