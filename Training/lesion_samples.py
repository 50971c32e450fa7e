"""Crops for the last stage. The network of the stage before labels each crop, and then lesions are simulated on it."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import ndimage

from SpineCADLib.inference.contrast import standardise_locally
from SpineCADLib.localize.chain import find_chain
from SpineCADLib.localize.naming import count_levels
from SpineCADLib.localize.network import BODY, CANAL, DISC, RANK_STRIDE, nearest_pixels, resized
from Training.lesions import Scene, with_extrusion, with_ligament, with_plate
from Training.outline_labels import ANY, LabelledSlice
from Training.outline_samples import Sampler
from Training.scanner_variation import Image, vary_scanner
from Training.unet import RANKS, TISSUES, Probabilities

Maps = NDArray[np.float32]
TISSUE_BITS = (1 << np.arange(TISSUES)).astype(np.uint8)
_RIM_MM = 24
_BLOCKS = (slice(RANK_STRIDE // 2, None, RANK_STRIDE),) * 2


@dataclass(frozen=True)
class Lesson:
    """A crop with the probabilities to learn. Their sum at a pixel is its weight in the loss."""

    image: Image
    tissue: Maps
    rank: Maps


def opinion(teacher: Probabilities, image: Image) -> tuple[Maps, Maps]:
    rows, columns = image.shape
    padded = standardise_locally(np.pad(image, ((0, -rows % 32), (0, -columns % 32))))
    with torch.no_grad():
        tissue, rank = teacher(torch.from_numpy(padded)[None, None])
    return tissue[0, :, :rows, :columns].contiguous().numpy(), rank[0].contiguous().numpy()


def as_taught(labelled: LabelledSlice, teacher: Probabilities, *, with_rims: bool) -> LabelledSlice:
    """The slice with the teacher's outlines. The levels are the public ones, or else its own where it is sure."""
    native = labelled.image.shape
    shape = round(native[0] * labelled.pixel_mm), round(native[1] * labelled.pixel_mm)
    tissue, votes = opinion(teacher, resized(labelled.image, shape))
    kinds = np.argmax([resized(each, native) for each in tissue], axis=0)
    rank, chain = np.zeros(shape, np.uint8), find_chain(tissue)
    if len(chain) > 3 and (count := count_levels(chain, votes)).certainty > 0.95:
        for found in chain:
            rank[*found.pixels.T] = max(count.lowest + 1 + found.step, 0)
    rank = ndimage.maximum_filter(rank, 5)[np.ix_(*map(nearest_pixels, native, shape))]
    rank = np.where(labelled.rank > 0, labelled.rank, rank) * (kinds == BODY)
    near_disc, near_sac = (
        ndimage.maximum_filter(kinds == each, int(_RIM_MM / labelled.pixel_mm)) for each in (DISC, CANAL)
    )
    is_known = with_rims | (kinds == BODY) | ~(near_disc & near_sac)
    return replace(labelled, allowed=np.where(is_known, TISSUE_BITS[kinds], np.uint8(ANY)), rank=rank)


def rehearsal(sampler: Sampler, rng: np.random.Generator) -> Lesson:
    """A crop as the earlier rounds drew them, so that what they taught is kept."""
    image, allowed, rank = sampler.draw(rng)
    tissue = allowed == TISSUE_BITS[:, None, None]
    levels = rank[_BLOCKS] == np.arange(1, RANKS + 1)[:, None, None]
    return Lesson(image, tissue.astype(np.float32), (levels + 0.02 / RANKS * levels.any(axis=0)).astype(np.float32))


def lesson(sampler: Sampler, teacher: Probabilities, rng: np.random.Generator, *, diseased: bool) -> Lesson:
    image = ndimage.map_coordinates(sampler.slice.image, sampler.view(rng), order=1)
    if rng.random() < 0.6:
        image = vary_scanner(image, rng) * (image > 0)
    tissue, rank = opinion(teacher, image)
    scene = Scene.of(image, tissue)
    if diseased:
        scene = _with_lesions(scene, rng)
    blocks = (scene.source[:, *_BLOCKS] // RANK_STRIDE).astype(int)
    rank = rank[:, blocks[0].clip(0, rank.shape[1] - 1), blocks[1].clip(0, rank.shape[2] - 1)]
    # The edge between disc and sac counts more on all discs alike, or any dark patch there would become a lesion.
    behind = ndimage.maximum_filter(scene.tissue[DISC] > 0.5, 15) & ndimage.maximum_filter(scene.tissue[CANAL] > 0.5, 9)
    weight = np.where(behind | ndimage.maximum_filter(scene.lesion > 0.5, 9), np.float32(3), np.float32(1))
    return Lesson(standardise_locally(scene.image), scene.tissue * weight, rank * scene.tissue[BODY][_BLOCKS])


def _with_lesions(scene: Scene, rng: np.random.Generator) -> Scene:
    chain = find_chain(scene.tissue, may_be_merged=False)
    for index, (lower, upper) in enumerate(pairwise(chain)):
        if upper.step != lower.step + 1:
            continue
        if rng.random() < (0.4 if index < 3 else 0.15):
            scene = with_extrusion(scene, lower, upper, rng.uniform(5, 15), rng)
        elif rng.random() < 0.35:
            scene = with_ligament(scene, lower, upper, rng)
    whole = [found for found in chain[1:-1] if len(found.pixels) > 450]
    if whole and rng.random() < 0.7:
        # A lesser collapse teaches that a fragment of bone in the canal is no extrusion.
        loss = rng.uniform(0.65, 0.9) if rng.random() < 0.55 else rng.uniform(0.25, 0.65)
        scene = with_plate(scene, whole[rng.integers(len(whole))], loss, rng)
    return scene
