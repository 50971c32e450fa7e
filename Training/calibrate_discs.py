"""Fit what turns the disc network's scores into findings, on scores of patients that each member never saw."""

import json
from collections import Counter
from collections.abc import Collection
from dataclasses import asdict, dataclass, replace
from functools import cache
from itertools import product

import numpy as np
from numpy.typing import ArrayLike
from sklearn.linear_model import LogisticRegression

from SpineCADLib.core.errors import InputError
from SpineCADLib.core.exam import Exam, Series
from SpineCADLib.core.geometry import Grid
from SpineCADLib.core.inputs import Inputs
from SpineCADLib.core.roles import Weighting
from SpineCADLib.core.spine import Spine
from SpineCADLib.findings import disc_network
from SpineCADLib.findings.disc_network import (
    HERNIATION,
    PFIRRMANN,
    Calibration,
    DiscScores,
    grade,
    level_index,
    over_slices,
    predictors,
)
from SpineCADLib.findings.disc_slices import disc_slices
from SpineCADLib.learning.adjustment import best_kappa_cut
from SpineCADLib.localize.spines import locate
from Training.datasets import FOLDS, disc_labels, fold
from Training.disc_truth import LABELS, is_labelled, truth
from Training.shipping import ship
from Training.spines import outlined_spines

MIDDLE_SLICES = "middle slice of spider-slabs"
NORMAL_SHARE = 0.85
"""Of the discs labelled normal, this share stays under the cut of `p_bulge`. Each source counts equally."""
_SOURCE_WEIGHTS = {"sudirman": 1, "spider": 2}
"""SPIDER's four hospitals count about as much as Sudirman's one."""
_SPLIT_PAIRS = {("sudirman", case) for case in ("0035", "0036", "0183", "0184", "0372", "0373", "0475", "0476")}
"""Each two may be one person, and lie in different folds. So no member is sure never to have seen them."""


@dataclass(frozen=True, eq=False)
class Scored:
    source: str
    case: str
    sequence: str
    fold: int
    seen: dict[str, DiscScores]
    displacements: dict[str, float]
    labels: dict[str, dict[str, str]]


def is_unseen(source: str, case: str) -> bool:
    return (source, case) not in _SPLIT_PAIRS


def _middle_slice(spine: Spine) -> Spine | None:
    assert spine.series is not None
    middle = spine.grid.shape[0] // 2
    grid = Grid((1, *spine.grid.shape[1:]), spine.grid.affine)
    series = Series.from_array(spine.series.voxels[middle : middle + 1], grid, Weighting.T2)
    try:
        return locate(Inputs("", Exam((series,)))).primary
    except InputError:
        return None


@cache
def out_of_fold() -> list[Scored]:
    scored = []
    for (source, case, sequence), spine in outlined_spines().items():
        own, labels = fold(source, case), disc_labels(source).get(case, {})
        for name, each in (
            (source, spine),
            (MIDDLE_SLICES, _middle_slice(spine) if source == "spider-slabs" else None),
        ):
            if each and is_unseen(source, case):
                slices = disc_slices(each)
                seen = disc_network.score_discs(each, sequence, slices, slice(own, own + 1))
                reaches = {
                    disc: max(one.displacement.value if one.displacement else 0 for one in slices[disc])
                    for disc in seen
                }
                scored.append(Scored(name, case, sequence, own, seen, reaches, labels))
    return scored


def _labelled(scans: list[Scored]) -> list[tuple[Scored, str]]:
    return [
        (s, disc) for s in scans for disc in s.seen if s.labels.get(disc, {}).get("finding") not in (None, "unknown")
    ]


def logistic_weights(rows: ArrayLike, answers: ArrayLike, weights: ArrayLike, *, penalty: float = 1 / 3) -> list[float]:
    model = LogisticRegression(C=1 / penalty, solver="newton-cholesky").fit(rows, answers, weights)
    return np.append(model.coef_, model.intercept_).round(4).tolist()


def _stack_margins(scored: list[Scored]) -> list[float]:
    middles = {scan.case: scan.seen for scan in scored if scan.source == MIDDLE_SLICES}
    rises = [
        over_slices(scan.seen[disc], [0, 0]) - over_slices(middles[scan.case][disc], [0, 0])
        for scan, disc in _labelled([scan for scan in scored if scan.source == "spider-slabs"])
        if disc in middles.get(scan.case, {}) and not truth("p_herniation", scan.labels[disc])
    ]
    return np.mean(rises, axis=0).round(2).tolist()


def _cuts(scans: list[Scored], calibration: Calibration, columns: Collection[str]) -> dict[str, float]:
    grades = {scan: grade(scan.seen, calibration) for scan in scans}
    discs = [(scan.source, scan.labels[disc], grades[scan][disc]) for scan, disc in _labelled(scans)]
    sources, chances = zip(
        *((source, g.p_bulge) for source, label, g in discs if label["finding"] == "normal"), strict=True
    )
    counts = Counter(sources)
    bulge = np.quantile(chances, NORMAL_SHARE, weights=[1 / counts[each] for each in sources], method="inverted_cdf")
    cuts = {
        column: round(best_kappa_cut([getattr(g, column) for _, label, g in discs if is_labelled(column, label)]), 3)
        for column in columns
    }
    return cuts | {"p_bulge": round(float(bulge), 3)}


def refitted(calibration: Calibration, scans: list[Scored], columns: Collection[str]) -> Calibration:
    """With the weights and the cuts of some probabilities fitted to single slices."""
    rows = {scan: predictors(scan.seen, calibration) for scan in scans}
    weights: dict[str, dict[str, list[float]]] = {column: {} for column in columns}
    for column, sequence in product(columns, ("t1", "t2")):
        samples = [
            (rows[scan][disc][column], truth(column, scan.labels[disc]), _SOURCE_WEIGHTS[scan.source])
            for scan, disc in _labelled(scans)
            if scan.sequence == sequence and is_labelled(column, scan.labels[disc])
        ]
        weights[column][sequence] = logistic_weights(*zip(*samples, strict=True))
    calibration = replace(calibration, weights=calibration.weights | weights)
    cuts = _cuts([scan for scan in scans if scan.sequence == "t2"], calibration, columns)
    return replace(calibration, cuts=calibration.cuts | cuts)


def calibrate(scored: list[Scored]) -> Calibration:
    single = [scan for scan in scored if scan.source in _SOURCE_WEIGHTS]
    midline = [(scan, disc, scan.seen[disc].scores[0]) for scan, disc in _labelled(single)]
    usual = [round(float(np.mean([s[HERNIATION] for _, d, s in midline if level_index(d) == i])), 4) for i in range(5)]
    graded = np.array(
        [
            (s[PFIRRMANN], int(scan.labels[d]["pfirrmann"]))
            for scan, d, s in midline
            if (scan.source, scan.sequence) == ("spider", "t2")
        ]
    )
    pfirrmann = np.quantile(graded[:, 0], [(graded[:, 1] <= each).mean() for each in range(1, 5)]).round(4).tolist()
    tall = [(scan, d) for scan, d, _ in midline if scan.labels[d].get("narrowing") == "0"]
    heights = [np.median([scan.seen[d].sizes[1] for scan, d in tall if level_index(d) == i]) for i in range(5)]
    return refitted(
        Calibration({}, {}, usual, np.round(heights, 4).tolist(), _stack_margins(scored), pfirrmann), single, LABELS
    )


@cache
def fold_calibrations() -> list[Calibration]:
    """For each fold, the one that is fitted to the others."""
    return [calibrate([scan for scan in out_of_fold() if scan.fold != own]) for own in range(FOLDS)]


if __name__ == "__main__":
    text = json.dumps(asdict(calibrate(out_of_fold())), indent=1)
    ship(f"{disc_network.NAME}.json", text + "\n")
