"""Train the outline network: the first round on the public labels, later ones on the last round's too."""

import argparse
import time

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from Training.datasets import work_folder
from Training.export import export
from Training.optimiser import Optimiser
from Training.outline_labels import ANY, LabelledSlice, labelled_slices
from Training.outline_samples import CROP, Sampler
from Training.pseudo_labels import add_pseudo_labels
from Training.train_lesions import train_lesions
from Training.unet import TISSUES, Probabilities, UNet

BATCH = 12
ROUNDS = {1: (4000, 4e-3), 2: (3000, 3e-3), 3: (16000, 2e-3), 4: (4000, 1e-3)}
"""The steps and the peak learning rate of each round."""
LESION_ROUND = 5
"""It goes on from the exported network, so it needs no checkpoint of the rounds before."""
SOURCE_SHARES = {"sudirman": 0.52, "spider-slabs": 0.24, "spider": 0.24}


def partial_label_loss(tissue: Tensor, rank_logits: Tensor, allowed: Tensor, rank: Tensor) -> Tensor:
    """Cross-entropy of the allowed set, Dice where a tissue is known to be there or not, and the level."""
    bits = (1 << torch.arange(TISSUES, dtype=torch.uint8)).view(1, -1, 1, 1)
    may_be = ((allowed[:, None] & bits) > 0).float()
    probability = tissue.float().contiguous().softmax(1)
    entropy = -((probability * may_be).sum(1) + 1e-6).log().mean()
    certain = (allowed[:, None] == bits[:, 1:]).float()
    judged = probability[:, 1:] * (certain + 1 - may_be[:, 1:])
    dice = 2 * (judged * certain).sum((0, 2, 3)) / ((judged + certain).sum((0, 2, 3)) + 1)
    levels = rank[:, 2::4, 2::4].long() - 1
    naming = functional.cross_entropy(rank_logits.float(), levels, ignore_index=-1, label_smoothing=0.02)
    return 2 * entropy + 1 - dice.mean() + 0.15 * naming.nan_to_num()


def train(name: str, slices: list[LabelledSlice], round_number: int) -> UNet:
    torch.manual_seed(0)
    network = UNet().to(memory_format=torch.channels_last)
    steps, rate = ROUNDS[round_number]
    if round_number > 1:
        network.load_state_dict(torch.load(work_folder() / f"{name}-{round_number - 1}.pt")["weights"])
        add_pseudo_labels(slices, network, knows_t1_canal=round_number > 2)
    samplers = [Sampler(each) for each in slices if (each.allowed != ANY).any()]
    samplers = [sampler for sampler in samplers if len(sampler.spine)]
    sources = [sampler.slice.source for sampler in samplers]
    chance = np.array([SOURCE_SHARES[source] / sources.count(source) for source in sources])
    checkpoint, first = work_folder() / f"{name}-{round_number}.pt", 0
    if checkpoint.exists():
        saved = torch.load(checkpoint)
        network.load_state_dict(saved["weights"])
        first = saved["step"]
    network.train()
    optimiser, rng = Optimiser(network, weight_decay=0.05), np.random.default_rng(first)
    losses, start = [], time.monotonic()
    for step in range(first, steps):
        crops = [samplers[i].draw(rng) for i in rng.choice(len(samplers), BATCH, p=chance / chance.sum())]
        image, allowed, rank = (torch.from_numpy(np.stack(part)) for part in zip(*crops, strict=True))
        with torch.autocast("cpu", torch.bfloat16):
            tissue, rank_logits = network(image[:, None].contiguous(memory_format=torch.channels_last))
        loss = partial_label_loss(tissue, rank_logits, allowed, rank)
        optimiser.step(loss, rate, step / steps)
        losses.append(loss.item())
        if (step + 1) % 100 == 0:
            print(f"{step + 1} steps, {time.monotonic() - start:.0f} s, loss {np.mean(losses[-100:]):.4f}", flush=True)
            torch.save({"weights": network.state_dict(), "step": step + 1}, checkpoint)
    return network


def export_outlines(network: UNet) -> None:
    export(Probabilities(network), "outlines", torch.zeros(1, 1, *CROP), {2: "rows", 3: "columns"})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rounds", nargs="*", type=int, default=[*ROUNDS, LESION_ROUND], help="each resumes")
    for number in parser.parse_args().rounds:
        trained = train_lesions() if number == LESION_ROUND else train("outlines", labelled_slices(), number)
        if number >= max(ROUNDS):
            export_outlines(trained)
