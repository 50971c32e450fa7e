"""The early layers of an ImageNet ResNet-18, for grey pictures. They are used frozen, under a ridge regression."""

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

PRETRAINED = "timm/resnet18.a1_in1k"
CONTRAST = 0.8
"""Brings a standardised picture to about the spread of ImageNet's."""
_WIDTHS = (64, 64, 128)


class Block(nn.Module):
    """ResNet's basic block, with the names that the pretrained weights have."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = outputs // inputs
        self.conv1, self.bn1 = nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False), nn.BatchNorm2d(outputs)
        self.conv2, self.bn2 = nn.Conv2d(outputs, outputs, 3, 1, 1, bias=False), nn.BatchNorm2d(outputs)
        self.downsample = nn.Sequential()
        if stride > 1:
            self.downsample.extend([nn.Conv2d(inputs, outputs, 1, stride, bias=False), nn.BatchNorm2d(outputs)])

    def forward(self, features: Tensor) -> Tensor:
        inner = self.bn2(self.conv2(self.bn1(self.conv1(features)).relu()))
        return (inner + self.downsample(features)).relu()


class EarlyLayers(nn.Module):
    """The stem and the first `stages` of four layers each. The picture is multiplied by `contrast`."""

    def __init__(self, stages: int, contrast: float = 1) -> None:
        super().__init__()
        self.conv1, self.bn1 = nn.Conv2d(1, 64, 7, 2, 3, bias=False), nn.BatchNorm2d(64)
        self.stages = nn.Sequential()
        for stage in range(1, stages + 1):
            inputs, outputs = _WIDTHS[stage - 1 : stage + 1]
            self.stages.add_module(f"layer{stage}", nn.Sequential(Block(inputs, outputs), Block(outputs, outputs)))
        weights = load_file(hf_hub_download(PRETRAINED, "model.safetensors"))
        weights["conv1.weight"] = contrast * weights["conv1.weight"].sum(1, keepdim=True)  # grey in all three colours
        self.load_state_dict({name: weights[name.removeprefix("stages.")] for name in self.state_dict()})

    def forward(self, image: Tensor) -> Tensor:
        return self.stages(functional.max_pool2d(self.bn1(self.conv1(image)).relu(), 3, 2, 1))


def ridge_heads(features: Tensor, targets: Tensor, taught: list[Tensor], penalty: float) -> nn.Sequential:
    """One regression for each mask of samples in `taught`. It gives (sample, member, target), with a mean of 0."""
    weights, biases = [], []
    for chosen in taught:
        own, wanted = features[chosen], targets[chosen] - targets[chosen].mean(0)
        mean, spread = own.mean(0), own.std(0)
        spread = (spread + 0.3 * spread.mean()) * own.shape[1] ** 0.5
        scaled = (own - mean) / spread
        dual = torch.linalg.solve(scaled @ scaled.T + penalty * torch.eye(len(scaled)), wanted)
        weights.append(dual.T @ scaled / spread)
        biases.append(-weights[-1] @ mean)
    heads = nn.Linear(features.shape[1], len(taught) * targets.shape[1])
    heads.load_state_dict({"weight": torch.cat(weights), "bias": torch.cat(biases)})
    return nn.Sequential(heads, nn.Unflatten(1, (len(taught), targets.shape[1])))
