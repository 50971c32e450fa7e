"""Muon for the convolutions and AdamW for the rest: on a CPU budget it needs far fewer steps than AdamW alone."""

import torch
from torch import nn


class Muon(torch.optim.Optimizer):
    """Jordan et al. (2024), in float32: PyTorch's own takes bfloat16, which many CPUs emulate slowly."""

    def __init__(self, matrices: list[torch.Tensor], weight_decay: float) -> None:
        super().__init__(matrices, {"lr": 0.0, "weight_decay": weight_decay})

    def step(self) -> None:
        (group,) = self.param_groups
        for matrix in group["params"]:
            momentum = self.state[matrix].setdefault("momentum", torch.zeros_like(matrix)).lerp_(matrix.grad, 0.05)
            update = matrix.grad.lerp(momentum, 0.95)
            update /= update.norm() + 1e-7
            for _ in range(5):  # Newton-Schulz steps, which bring all singular values near 1
                gram = update @ update.T
                update = 3.4445 * update + (2.0315 * gram @ gram - 4.775 * gram) @ update
            matrix *= 1 - group["lr"] * group["weight_decay"]
            matrix -= group["lr"] * 0.2 * max(matrix.shape) ** 0.5 * update  # as large a step as AdamW's


class Optimiser:
    def __init__(self, network: nn.Module, weight_decay: float) -> None:
        weights = list(network.parameters())
        self.kernels = [w for w in weights if w.ndim == 4 and min(w.shape[:2]) > 16]
        others = [w for w in weights if not any(w is kernel for kernel in self.kernels)]
        # Muon takes matrices, so it steps views of the channels-last kernels.
        self.matrices = [w.detach().permute(0, 2, 3, 1).view(len(w), -1) for w in self.kernels]
        self.parts = (
            Muon(self.matrices, weight_decay),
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
