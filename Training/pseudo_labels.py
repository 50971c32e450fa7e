"""Fill in what the public labels leave open with the teacher's opinion. These labels are model-labelled."""

from collections import defaultdict

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import ndimage

from SpineCADLib.core.geometry import Grid
from SpineCADLib.inference.contrast import standardise_locally
from SpineCADLib.localize.chain import find_chain
from SpineCADLib.localize.naming import count_levels
from SpineCADLib.localize.network import RANK_STRIDE, millimetre_shape, nearest_pixels, resized
from Training.outline_labels import ANY, BACKGROUND, BODY, LabelledSlice
from Training.unet import Probabilities, UNet

_BITS = np.array([1, 2, 4, 8], np.uint8)[:, None, None]
_ALIGNED_DICE = 0.965
_AUGMENTATIONS = ((1.0, 1.0), (1.15, 0.7), (0.9, 1.4))
"""The zoom and gamma of each copy of a slice that the teacher is shown."""


def _opinion(teacher: Probabilities, labelled: LabelledSlice, shape: tuple[int, int]) -> NDArray[np.float32]:
    """Tissue and then rank probabilities on 1 mm pixels, averaged over the augmentations."""
    predictions = []
    for zoom, gamma in _AUGMENTATIONS:
        rows, columns = (round(size * zoom) for size in shape)
        image = np.pad(resized(labelled.image, (rows, columns)) ** gamma, ((0, -rows % 32), (0, -columns % 32)))
        with torch.no_grad(), torch.autocast("cpu", torch.bfloat16):
            tissue, rank = teacher(torch.from_numpy(standardise_locally(image))[None, None])
        predictions.append(
            [resized(each, shape, (0, 0, columns, rows)) for each in tissue[0].float().contiguous().numpy()]
            + [resized(each, shape, (0, 0, columns / 4, rows / 4)) for each in rank[0].float().contiguous().numpy()]
        )
    return np.mean(predictions, axis=0)


def _relabel(labelled: LabelledSlice, opinion: NDArray[np.float32]) -> None:
    native = labelled.image.shape
    tissue = np.stack([resized(each, native) for each in opinion[:4]]) + 1e-4
    tissue *= (labelled.allowed & _BITS) > 0
    tissue /= tissue.sum(axis=0)
    sure = tissue.max(axis=0) > 0.7
    allowed = np.where(sure, _BITS[tissue.argmax(axis=0), 0, 0], ((tissue > 0.12) * _BITS).sum(axis=0)).astype(np.uint8)
    chain = find_chain(opinion[:4])
    if len(chain) < 4:
        return
    steps = np.zeros(opinion.shape[1:], np.float32)
    for body in chain:
        steps[*body.pixels.T] = body.step + 1
    distance, nearest = ndimage.distance_transform_edt(steps == 0, return_indices=True)
    pixels = np.ix_(*map(nearest_pixels, native, steps.shape))
    steps, distance = steps[*nearest][pixels].astype(int) - 1, distance[pixels]
    allowed[(distance > 45) & (labelled.allowed & BACKGROUND > 0)] = BACKGROUND
    on_body = (allowed == BODY) & (distance < 4)
    known = on_body & (labelled.rank > 0)
    count = count_levels(chain, opinion[4:, ::RANK_STRIDE, ::RANK_STRIDE])
    ranks = steps + (int(np.median((labelled.rank - steps)[known])) if known.any() else count.lowest + 1)
    if known.any() or (count.certainty > 0.95 and count.lowest <= 0):
        allowed[(ranks < 1) & (distance < 4) & (labelled.allowed == ANY)] = BACKGROUND
        labelled.rank = np.where(labelled.rank > 0, labelled.rank, ranks.clip(0) * on_body).astype(np.uint8)
    # Where the chain breaks or ends, the teacher may have missed a body: its silence there teaches nothing.
    if chain[-1].step >= len(chain):
        allowed[(allowed == BACKGROUND) & (distance < 30) & (labelled.allowed == ANY)] = ANY
    top = chain[-1].pixels * np.array(native) / opinion.shape[1:]
    row, column = np.indices(native)
    beyond = (row < top[:, 0].min()) & (np.abs(column - top[:, 1].mean()) * labelled.pixel_mm < 50)
    allowed[beyond & (allowed == BACKGROUND) & (labelled.allowed == ANY)] = ANY
    labelled.allowed = allowed


def add_pseudo_labels(slices: list[LabelledSlice], network: UNet, *, knows_t1_canal: bool) -> None:
    """Narrow each pixel's set of tissues, and name bodies. A public label is never overruled."""
    teacher = Probabilities(network).eval()
    groups = defaultdict(list)
    for index, labelled in enumerate(slices):
        # Sudirman's T1 and T2 line up, so the T2, where the canal is plain, teaches the T1.
        groups[labelled.case if labelled.source == "sudirman" else index].append(labelled)
    for group in groups.values():
        first = group[0]
        grid = Grid((1, len(first.image), first.image.shape[1]), np.diag([1, first.pixel_mm, first.pixel_mm, 1]))
        shape = millimetre_shape(grid.shape, grid.spacing)
        opinions = [_opinion(teacher, each, shape) for each in group]
        if len(group) == 2 and knows_t1_canal and _body_agreement(*opinions) < _ALIGNED_DICE:
            # The patient moved, and the public outlines were drawn on the T1.
            group[1].allowed, group[1].rank = np.full_like(first.allowed, ANY), np.zeros_like(first.rank)
        else:
            weights = [2 if each.sequence == "t2" else 1 if knows_t1_canal else 1e-3 for each in group]
            opinions = [np.average(opinions, 0, weights).astype(np.float32)] * len(group)
        for labelled, opinion in zip(group, opinions, strict=True):
            if not knows_t1_canal and group[-1].sequence == "t1":
                opinion[0] = opinion[3] = (opinion[0] + opinion[3]) / 2
            _relabel(labelled, opinion)


def _body_agreement(first: NDArray[np.float32], second: NDArray[np.float32]) -> float:
    one, other = (opinion[1] * (opinion[4:10].sum(axis=0) > 0.5) > 0.5 for opinion in (first, second))
    return float(2 * (one & other).sum() / max(one.sum() + other.sum(), 1))
