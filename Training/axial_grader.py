"""Fit the network that scores the sac, the foramina and the disc on axial T1: a ridge on pretrained features."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from SpineCADLib.findings.stenosis_model import BOX_MM, MIRRORED, NAME, STEP_MM, t1_slice
from SpineCADLib.localize.axial import AxialSlice, axial_slices
from SpineCADLib.measure.disc_picture import standardise
from Training.axial_cases import AxialCase
from Training.datasets import FOLDS
from Training.export import export
from Training.resnet import EarlyLayers, ridge_heads

PENALTY = 3.0
GAIN = 6.0
"""Brings the scores to about the range of log odds."""
_DISC_TARGETS = {"normal": (0, 0), "mild_bulge": (0, 0.6), "bulge": (0, 1), "herniation": (1, 1), "unknown": (0.2, 0.5)}
"""For herniation, and for a bulge or worse."""


class Trunk(EarlyLayers):
    def forward(self, image: Tensor) -> Tensor:
        return functional.avg_pool2d(super().forward(image), 2).flatten(1).sqrt()


@torch.no_grad()
def train_grader(cases: list[AxialCase]) -> None:
    """One member for each fold, which never sees that fold. Each slice is also mirrored, with its sides swapped."""
    samples = []
    for case in cases:
        matched = axial_slices(case.spine, case.exam)
        for disc, label in case.labels.items():
            if isinstance(where := t1_slice(matched, disc), AxialSlice):
                picture = standardise(where.picture(BOX_MM, STEP_MM))
                signs = np.nan_to_num([np.minimum(label[0], 2.5) / 2, *label[1:]], nan=0.5)
                wanted = np.append(signs, _DISC_TARGETS[case.findings.get(disc, "unknown")])
                samples += [(picture, wanted, case.fold), (picture[:, ::-1], wanted[MIRRORED], case.fold)]
    pictures, targets, folds = (torch.from_numpy(np.array(each, np.float32)) for each in zip(*samples, strict=True))
    trunk = Trunk(1).eval()  # its later layers measured no better
    features = torch.cat([trunk(part[:, None]) for part in pictures.split(16)])
    heads = ridge_heads(features, GAIN * targets, [folds != own for own in range(FOLDS)], PENALTY)
    export(nn.Sequential(trunk, heads), NAME, pictures[:1, None], {0: "slices"})
