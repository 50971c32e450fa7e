"""The outline network's last stage: learn large extrusions, plates and side slices, and keep the rest as it is."""

import time

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import ndimage
from torch import Tensor
from torch.utils.data import DataLoader

from SpineCADLib.inference import runtime
from Training.datasets import disc_labels, work_folder
from Training.lesion_samples import as_taught, lesson, rehearsal
from Training.optimiser import Optimiser
from Training.outline_labels import CANAL, DISC, LabelledSlice, labelled_slices
from Training.outline_samples import Sampler
from Training.side_slices import side_samplers
from Training.unet import Probabilities, UNet, read_exported

STEPS, PEAK_RATE = 10000, 4e-4
SOURCE_SHARES = {"sudirman": 0.5, "spider-slabs": 0.15, "spider": 0.35}


def soft_label_loss(logits: Tensor, target: Tensor) -> Tensor:
    """The divergence from weighted probabilities, summed over the pixels."""
    wanted = target / target.sum(1, keepdim=True).clamp(1e-6)
    return (torch.xlogy(target, wanted) - target * logits.float().contiguous().log_softmax(1)).sum()


def _has_herniation(source: str, case: str) -> bool:
    return any(disc["finding"] == "herniation" for disc in disc_labels(source).get(case, {}).values())


def _misses_sac(labelled: LabelledSlice) -> bool:
    """Whether some disc has no sac within 12 mm of it."""
    discs, _ = ndimage.label(labelled.allowed == DISC)
    sizes = np.bincount(discs.ravel())[1:] * labelled.pixel_mm**2
    near_sac = ndimage.maximum_filter(labelled.allowed == CANAL, int(24 / labelled.pixel_mm))
    return not set(np.flatnonzero(sizes > 120) + 1) <= set(discs[near_sac])


def _chances(samplers: list[Sampler]) -> NDArray[np.float64]:
    sources = [sampler.slice.source for sampler in samplers]
    chance = np.array([SOURCE_SHARES[source] / sources.count(source) for source in sources])
    chance *= [2 if sampler.slice.sequence == "t2" else 1 for sampler in samplers]
    chance *= [3 if _misses_sac(sampler.slice) else 1 for sampler in samplers]
    return chance / chance.sum()


def train_lesions() -> UNet:
    """Go on from the exported network, which is also the teacher."""
    network, frozen = (read_exported(runtime.MODELS / "outlines.onnx") for _ in range(2))
    network, teacher = network.to(memory_format=torch.channels_last), Probabilities(frozen)
    teacher.to(memory_format=torch.channels_last)
    # The teacher is wrong about real extrusions, so patients who may have one teach nothing of their discs' rims.
    slices = [(each, _has_herniation(each.source, each.case)) for each in labelled_slices()]
    taught = [(Sampler(as_taught(each, teacher, with_rims=not herniated)), herniated) for each, herniated in slices]
    every = [sampler for sampler, _ in taught if len(sampler.spine)]
    sound = [sampler for sampler, herniated in taught if len(sampler.spine) and not herniated]
    sides, of_every, of_sound = side_samplers(), _chances(every), _chances(sound)

    def batch(step: int) -> list[Tensor]:
        """Half is rehearsal. With less, it forgets the sacrum under a thin disc."""
        rng = np.random.default_rng(step)
        new = [sound[index] for index in rng.choice(len(sound), 3, p=of_sound)]
        old = [every[index] for index in rng.choice(len(every), 3, p=of_every)]
        old[0] = sides[rng.integers(len(sides))] if rng.random() < 0.4 else old[0]
        lessons = [lesson(sampler, teacher, rng, diseased=index > 0) for index, sampler in enumerate(new)]
        lessons += [rehearsal(sampler, rng) for sampler in old]
        parts = zip(*((each.image, each.tissue, each.rank) for each in lessons), strict=True)
        return [torch.from_numpy(np.stack(part).astype(np.float32)) for part in parts]

    checkpoint, first = work_folder() / "outlines-lesions.pt", 0
    if checkpoint.exists():
        saved = torch.load(checkpoint)
        network.load_state_dict(saved["weights"])
        first = saved["step"]
    optimiser, losses, start = Optimiser(network, weight_decay=0), [], time.monotonic()
    batches = DataLoader(range(first, STEPS), None, collate_fn=batch, num_workers=1)
    for step, (image, tissue, rank) in enumerate(batches, first):
        with torch.autocast("cpu", torch.bfloat16):
            tissue_logits, rank_logits = network(image[:, None].contiguous(memory_format=torch.channels_last))
        naming = soft_label_loss(rank_logits, rank) / rank.sum().clamp(1)
        loss = 2 * soft_label_loss(tissue_logits, tissue) / image.numel() + 0.4 * naming
        optimiser.step(loss, PEAK_RATE, step / STEPS)
        losses.append(loss.item())
        if (step + 1) % 50 == 0:
            print(f"{step + 1} steps, {time.monotonic() - start:.0f} s, loss {np.mean(losses[-50:]):.4f}", flush=True)
            torch.save({"weights": network.state_dict(), "step": step + 1}, checkpoint)
    return network
