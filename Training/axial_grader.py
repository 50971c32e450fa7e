"""Fit the network that scores the sac and the foramina on axial T1: ridge regression on pretrained features."""

import numpy as np
import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import Tensor, nn

from SpineCADLib.findings.stenosis_model import BOX_MM, NAME, STEP_MM, t1_slice
from SpineCADLib.localize.axial import AxialSlice, axial_slices
from SpineCADLib.measure.disc_picture import standardise
from Training.axial_cases import AxialCase
from Training.datasets import FOLDS
from Training.export import export

PRETRAINED = "timm/resnet18.a1_in1k"
PENALTY = 3.0
GAIN = 6.0
"""Brings the scores to about the range of log odds."""


class Block(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.conv1, self.conv2 = (nn.Conv2d(64, 64, 3, padding=1, bias=False) for _ in range(2))
        self.bn1, self.bn2 = nn.BatchNorm2d(64), nn.BatchNorm2d(64)

    def forward(self, features: Tensor) -> Tensor:
        return (features + self.bn2(self.conv2(self.bn1(self.conv1(features)).relu()))).relu()


class Trunk(nn.Module):
    """The first five layers of ResNet-18, for one channel. Its later layers measured no better."""

    def __init__(self) -> None:
        super().__init__()
        self.conv1, self.bn1 = nn.Conv2d(1, 64, 7, 2, 3, bias=False), nn.BatchNorm2d(64)
        self.shrink, self.layer1, self.pool = nn.MaxPool2d(3, 2, 1), nn.Sequential(Block(), Block()), nn.AvgPool2d(2)
        weights = load_file(hf_hub_download(PRETRAINED, "model.safetensors"))
        weights["conv1.weight"] = weights["conv1.weight"].sum(1, keepdim=True)
        self.load_state_dict({name: weights[name] for name in self.state_dict()})

    def forward(self, image: Tensor) -> Tensor:
        return self.pool(self.layer1(self.shrink(self.bn1(self.conv1(image)).relu()))).flatten(1).sqrt()


def _ridge(features: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
    """The weights and the bias for the raw features."""
    mean, spread = features.mean(0), features.std(0)
    spread = (spread + 0.3 * spread.mean()) * features.shape[1] ** 0.5
    scaled = (features - mean) / spread
    dual = torch.linalg.solve(scaled @ scaled.T + PENALTY * torch.eye(len(scaled)), targets - targets.mean(0))
    weights = GAIN * dual.T @ scaled / spread
    return weights, -weights @ mean


@torch.no_grad()
def train_grader(cases: list[AxialCase]) -> None:
    """One member for each fold, which never sees that fold. Each slice is also mirrored, with its sides swapped."""
    samples = []
    for case in cases:
        matched = axial_slices(case.spine, case.exam)
        for disc, label in case.labels.items():
            if isinstance(where := t1_slice(matched, disc), AxialSlice):
                picture = standardise(where.picture(BOX_MM, STEP_MM))
                sac, left, right = np.nan_to_num([np.minimum(label[0], 2.5) / 2, *label[1:]], nan=0.5)
                samples += [(picture, (sac, left, right), case.fold), (picture[:, ::-1], (sac, right, left), case.fold)]
    pictures, targets, folds = (torch.from_numpy(np.array(each, np.float32)) for each in zip(*samples, strict=True))
    trunk = Trunk().eval()
    features = torch.cat([trunk(part[:, None]) for part in pictures.split(16)])
    weights, biases = zip(*(_ridge(features[folds != own], targets[folds != own]) for own in range(FOLDS)), strict=True)
    heads = nn.Linear(features.shape[1], 3 * FOLDS)
    heads.load_state_dict({"weight": torch.cat(weights), "bias": torch.cat(biases)})
    export(nn.Sequential(trunk, heads, nn.Unflatten(1, (FOLDS, 3))), NAME, pictures[:1, None], {0: "slices"})
