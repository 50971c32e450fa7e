"""The default disc model: a small ensemble that grades the picture of each disc."""

import json
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from SpineCADLib.analysis.disc_slices import DiscSlice, disc_slices
from SpineCADLib.features.disc_picture import cut_out, standardise
from SpineCADLib.features.roi import DiscFrame
from SpineCADLib.segmentation import runtime
from SpineCADLib.values.findings import DiscClass
from SpineCADLib.values.spine import Spine, Views

NAME = "discs"
HERNIATION, BULGE, PFIRRMANN = range(3)
LEVELS_ABOVE_SACRUM = {"L5": 1, "L4": 2, "L3": 3, "L2": 4}
Scores = NDArray[np.float64]


@dataclass(frozen=True)
class Grade:
    finding: DiscClass
    p_herniation: float
    borderline: bool
    pfirrmann: int | None


@cache
def calibration() -> dict:
    return json.loads((runtime.MODELS / f"{NAME}.json").read_text(encoding="utf-8"))


def usual_depth(spine: Spine) -> float:
    return float(np.median([DiscFrame.of(spine, disc).depth for disc in spine.discs[-6:]]))


def level_index(disc: str) -> int:
    """0 for the disc on the sacrum, up to 4 for L1-L2 and all above it."""
    lower = disc.split("-")[1]
    return 0 if lower == "S1" else LEVELS_ABOVE_SACRUM.get(lower, 1 if lower == "L6" else 4)


def pictures(spine: Spine, slices: list[DiscSlice]) -> NDArray[np.float32]:
    assert spine.scan is not None
    spacing, depth = spine.grid.spacing[1:], usual_depth(spine)
    return standardise(np.stack([[cut_out(spine.scan.voxels[s.index], spacing, s.frame, depth)] for s in slices]))


def over_slices(scores: Scores, sideways_mm: Scores) -> float:
    """One herniation score from those of a disc's slices, the midline first.

    The best of several slices would raise more false alarms than one slice does, so a slice beside the midline counts
    together with its better neighbour, and must beat the midline by a margin.
    """
    if len(scores) == 1:
        return float(scores[0])
    ordered = scores[np.argsort(sideways_mm)]
    pairs = (ordered[1:] + ordered[:-1]) / 2
    return float(pairs.max() - calibration()["stack_margin"])


def combine(disc: str, t1: Scores | None, t2: Scores | None, table: dict | None = None) -> Grade:
    """A grade from the network's scores on each sequence."""
    table = table or calibration()
    sequences = "both" if t1 is not None and t2 is not None else "t1" if t2 is None else "t2"
    scores = np.array([each for each in (t1, t2) if each is not None])
    chances = {}
    for name, output in (("herniation", HERNIATION), ("bulge", BULGE)):
        fit = table[name][sequences]
        chances[name] = float(
            1 / (1 + np.exp(-(scores[:, output] @ fit["weights"] + fit["levels"][level_index(disc)])))
        )
    threshold = table["herniation_threshold"]
    finding: DiscClass = "bulge" if chances["bulge"] >= 0.5 else "normal"
    return Grade(
        "herniation" if chances["herniation"] >= threshold else finding,
        chances["herniation"],
        threshold <= chances["herniation"] < 2 * threshold,
        None if t2 is None else 1 + int(np.searchsorted(table["pfirrmann_cuts"], t2[PFIRRMANN])),
    )


def grade_discs(views: Views, slices: dict[str, list[DiscSlice]]) -> dict[str, Grade]:
    """`slices` are those of the primary view, for each disc that can be judged."""
    scores: dict[str, dict[str, Scores]] = {disc: {} for disc in slices}
    for sequence, spine in (("t1", views.t1), ("t2", views.t2)):
        chosen = {disc: own for disc in slices if spine and (own := _slices_on(spine, views, disc, slices[disc]))}
        if spine is None or not chosen:
            continue
        batch = np.concatenate([pictures(spine, each) for each in chosen.values()])
        outputs = runtime.run(NAME, batch)[0].astype(float)
        ends = np.cumsum([len(each) for each in chosen.values()])[:-1]
        for (disc, each), part in zip(chosen.items(), np.split(outputs, ends), strict=True):
            sideways = np.array([one.sideways_mm for one in each])
            scores[disc][sequence] = np.array([over_slices(part[:, HERNIATION], sideways), *part[0, BULGE:]])
    return {disc: combine(disc, each.get("t1"), each.get("t2")) for disc, each in scores.items() if each}


def _slices_on(spine: Spine, views: Views, disc: str, primary: list[DiscSlice]) -> list[DiscSlice]:
    if spine is views.primary or (views.aligned and spine.grid.matches(views.primary.grid)):
        return [] if spine.scan and primary[0].index in spine.scan.missing_slices else primary
    in_view = disc in spine.discs and disc not in spine.faults and spine.midline_mask(disc).any()
    return disc_slices(spine, disc) if in_view else []
