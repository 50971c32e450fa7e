"""Train the disc ensemble: one member for each fold, which never sees that fold's patients."""

import numpy as np
import torch
from torch import Tensor, nn

from SpineCADLib.findings.disc_network import NAME
from SpineCADLib.measure.disc_picture import SHAPE
from Training.cards import with_interval, write_table
from Training.datasets import FOLDS
from Training.disc_figures import auroc
from Training.disc_net import DiscNet, score, train_member
from Training.disc_samples import TARGETS, DiscSample, disc_samples
from Training.export import export


class Ensemble(nn.Module):
    """Gives (disc, member, output): the herniation score, the bulge score and the Pfirrmann score."""

    def __init__(self, members: list[DiscNet]) -> None:
        super().__init__()
        self.members = nn.ModuleList(members)

    def forward(self, image: Tensor) -> Tensor:
        outputs = [TARGETS.index(name) for name in ("herniation", "bulge", "pfirrmann")]
        return torch.stack([member(image)[:, outputs] for member in self.members], 1)


def transfer_row(samples: list[DiscSample], taught: str, tested: str) -> list[str]:
    """How a network that knows one source does on the other: an estimate for hospitals that it has never seen."""
    network = train_member([sample for sample in samples if sample.source.startswith(taught)], 0)
    test = [s for s in samples if s.source == tested and s.sequence == "t2" and "herniation" in s.targets]
    truth = np.array([sample.targets["herniation"] for sample in test])
    return [taught, tested, with_interval(auroc, [sample.case for sample in test], truth, score(network, test)[:, 0])]


if __name__ == "__main__":
    everything = disc_samples()
    trained = [train_member([sample for sample in everything if sample.fold != fold], fold) for fold in range(FOLDS)]
    export(Ensemble(trained), NAME, torch.zeros(1, 1, *SHAPE), {0: "discs"})
    transfers = [transfer_row(everything, *pair) for pair in (("sudirman", "spider"), ("spider", "sudirman"))]
    write_table("discs.md", "transfer", ("Trained on", "Tested on", "AUROC"), transfers)
