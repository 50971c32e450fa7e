"""Fit the endplate network: the first half of an ImageNet ResNet-18, frozen, and a linear head for each fold."""

import numpy as np
import torch
from sklearn.linear_model import Ridge
from torch import Tensor, nn
from torch.nn import functional

from SpineCADLib.findings.disc_network import ENDPLATES, endplate_pictures, usual_depth
from SpineCADLib.findings.disc_slices import disc_slices
from SpineCADLib.measure.disc_picture import standardise
from SpineCADLib.measure.endplate_picture import SHAPE
from Training.datasets import FOLDS, disc_labels, fold
from Training.disc_truth import truth
from Training.export import export
from Training.resnet import CONTRAST, EarlyLayers
from Training.spines import outlined_spines

OUTPUTS = ("p_modic", "p_endplate_defect")
FEATURES = 256
RIDGE = 1500
LOG_ODDS = 4
"""The step from no to yes, which puts the scores on about the scale of log odds."""


class Trunk(EarlyLayers):
    """Gives the mean and the maximum of each of its last layer's channels."""

    def forward(self, image: Tensor) -> Tensor:
        features = super().forward(functional.interpolate(image, scale_factor=2.0, mode="bilinear"))
        return torch.cat([features.mean((2, 3)), features.amax((2, 3))], 1)


class Heads(nn.Linear):
    """Gives (endplate, member, output)."""

    def forward(self, features: Tensor) -> Tensor:
        return super().forward(features).view(-1, FOLDS, len(OUTPUTS))


def labelled_endplates() -> tuple[Tensor, np.ndarray, np.ndarray]:
    """For each of SPIDER's discs on T1 and on T2: the pictures of its two endplates, its answers and its fold."""
    pictures, answers, folds = [], [], []
    for (source, case, _), spine in outlined_spines().items():
        labels = disc_labels(source).get(case, {})
        for disc, slices in disc_slices(spine).items() if source == "spider" else ():
            if disc in labels and spine.series:
                pictures.append(endplate_pictures(spine.series, slices[0], usual_depth(spine)))
                answers.append([LOG_ODDS * (truth(column, labels[disc]) - 0.5) for column in OUTPUTS])
                folds.append(fold(source, case))
    return torch.from_numpy(standardise(np.array(pictures))), np.array(answers), np.array(folds)


def fitted_heads(features: np.ndarray, answers: np.ndarray, folds: np.ndarray) -> Heads:
    """From (disc, endplate, feature). They are fitted to the mean of a disc's two endplates, and judge each alone."""
    weights, biases = [], []
    for own in range(FOLDS):
        spread = features[folds != own].std(axis=(0, 1)) + 1e-3
        ridge = Ridge(RIDGE).fit(features[folds != own].mean(axis=1) / spread, answers[folds != own])
        weights.append(torch.tensor(ridge.coef_ / spread))
        biases.append(torch.tensor(ridge.intercept_))
    heads = Heads(FEATURES, FOLDS * len(OUTPUTS))
    heads.load_state_dict({"weight": torch.cat(weights), "bias": torch.cat(biases)})
    return heads


if __name__ == "__main__":
    pairs, *labels = labelled_endplates()
    trunk = Trunk(2, CONTRAST).eval()
    with torch.no_grad():
        seen = torch.cat([trunk(part) for part in pairs.reshape(-1, 1, *SHAPE).split(32)]).view(-1, 2, FEATURES)
    network = nn.Sequential(trunk, fitted_heads(seen.numpy(), *labels))
    export(network, ENDPLATES, torch.zeros(1, 1, *SHAPE), {0: "endplates"})
