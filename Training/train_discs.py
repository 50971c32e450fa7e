"""Train the disc ensemble: one member for each fold, which never sees that fold's patients."""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from SpineCADLib.findings.disc_network import NAME
from SpineCADLib.measure.disc_picture import SHAPE, standardise
from Training.cards import with_interval, write_table
from Training.datasets import FOLDS
from Training.disc_figures import auroc
from Training.disc_net import train_member
from Training.disc_samples import TARGETS, DiscSample, disc_samples
from Training.export import export
from Training.resnet import CONTRAST, EarlyLayers, ridge_heads

_RIM = slice(32, 72)
"""The picture's columns within 16 mm of the disc's back edge."""
_PENALTY = 5.0
_GAINS = (25, 9)
"""They give the ridge's scores for herniation and bulge the spread of the network's."""
_RIDGE_SHARE = 0.4


class RimFeatures(EarlyLayers):
    def forward(self, image: Tensor) -> Tensor:
        return super().forward(image[..., _RIM]).flatten(1).sqrt()


class Ensemble(nn.Module):
    """Gives (disc, member, output): the scores for herniation, bulge, Pfirrmann grade, Modic change and defects.

    A member is a small network and a ridge on pretrained features, which carries better to other hospitals.
    """

    def __init__(self, samples: list[DiscSample], taught: list[Callable[[DiscSample], bool]]) -> None:
        super().__init__()
        self.members = nn.ModuleList(train_member([*filter(each, samples)], seed) for seed, each in enumerate(taught))
        self.features = RimFeatures(2, CONTRAST).eval()
        labelled = [sample for sample in samples if "herniation" in sample.targets and not sample.sideways_mm]
        with torch.no_grad():
            features = torch.cat([self.features(part) for part in centres(labelled).split(64)])
        targets = torch.tensor([sample.contour_targets for sample in labelled]) * torch.tensor(_GAINS)
        self.ridge = ridge_heads(features, targets, [torch.tensor([*map(each, labelled)]) for each in taught], _PENALTY)

    def forward(self, image: Tensor) -> Tensor:
        outputs = [TARGETS.index(name) for name in ("herniation", "bulge", "pfirrmann", "modic", "defect")]
        scores = torch.stack([member(image)[:, outputs] for member in self.members], 1)
        contour = (1 - _RIDGE_SHARE) * scores[..., :2] + _RIDGE_SHARE * self.ridge(self.features(image))
        return torch.cat([contour, scores[..., 2:]], 2)


def centres(samples: list[DiscSample]) -> Tensor:
    return torch.from_numpy(standardise(np.stack([sample.centre for sample in samples])))[:, None]


def transfer_row(samples: list[DiscSample], taught: str, tested: str) -> list[str]:
    """How a member that knows one source does on the other: an estimate for hospitals that it has never seen."""
    member = Ensemble(samples, [lambda sample: sample.source.startswith(taught)])
    test = [s for s in samples if s.source == tested and s.sequence == "t2" and "herniation" in s.targets]
    truth = np.array([sample.targets["herniation"] for sample in test])
    with torch.no_grad():
        scores = torch.cat([member(part)[:, 0, 0] for part in centres(test).split(64)])
    return [taught, tested, with_interval(auroc, [sample.case for sample in test], truth, scores.numpy())]


def _outside(fold: int, sample: DiscSample) -> bool:
    return sample.fold != fold


if __name__ == "__main__":
    everything = disc_samples()
    ensemble = Ensemble(everything, [partial(_outside, fold) for fold in range(FOLDS)])
    export(ensemble, NAME, torch.zeros(1, 1, *SHAPE), {0: "discs"})
    transfers = [transfer_row(everything, *pair) for pair in (("sudirman", "spider"), ("spider", "sudirman"))]
    write_table("discs.md", "transfer", ("Trained on", "Tested on", "AUROC"), transfers)
