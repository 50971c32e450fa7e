"""Fit what turns the disc network's scores into findings, on scores of patients that each member never saw."""

import json
from dataclasses import asdict, dataclass, replace
from functools import cache

import numpy as np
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
    predictors,
)
from SpineCADLib.findings.disc_slices import disc_slices
from SpineCADLib.inference.runtime import MODELS
from SpineCADLib.localize.spines import locate
from Training.datasets import disc_labels, fold
from Training.spines import outlined_spines

MIDDLE_SLICES = "middle slice of spider-slabs"
_FEWER_FALSE_ALARMS = 0.85
"""A stack is held to this share of its middle slice's false alarms, to leave room for chance on new patients."""


@dataclass(frozen=True)
class Scored:
    source: str
    case: str
    sequence: str
    fold: int
    seen: dict[str, DiscScores]
    labels: dict[str, dict[str, str]]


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
            if each:
                seen = disc_network.score_discs(each, sequence, disc_slices(each), slice(own, own + 1))
                scored.append(Scored(name, case, sequence, own, seen, labels))
    return scored


def _fit(scans: list[Scored], usual: list[float], positive: tuple[str, ...]) -> list[float]:
    rows, truth, weights = [], [], []
    for scan in scans:
        for disc, row in predictors(scan.seen, usual, 0).items():
            if (finding := scan.labels.get(disc, {}).get("finding", "unknown")) != "unknown":
                rows.append(row)
                truth.append(finding in positive)
                weights.append(
                    2 if scan.source == "spider" else 1
                )  # its four hospitals count as much as Sudirman's one
    model = LogisticRegression(C=0.3, max_iter=1000).fit(rows, truth, weights)
    return [*model.coef_[0, :-5].round(4).tolist(), *(model.coef_[0, -5:] + model.intercept_).round(4).tolist()]


def false_alarms(scans: list[Scored], calibration: Calibration) -> int:
    return sum(
        result.finding == "herniation" and scan.labels.get(disc, {}).get("finding") in ("normal", "bulge")
        for scan in scans
        for disc, result in grade(scan.seen, calibration).items()
    )


def calibrate(scored: list[Scored]) -> Calibration:
    single = [scan for scan in scored if scan.source in ("sudirman", "spider")]
    midline = [
        (scan, disc, scored.scores[0]) for scan in single for disc, scored in scan.seen.items() if disc in scan.labels
    ]
    usual = [round(float(np.mean([s[HERNIATION] for _, d, s in midline if level_index(d) == i])), 4) for i in range(5)]
    herniation, bulge = {}, {}
    for sequence in ("t1", "t2"):
        scans = [scan for scan in single if scan.sequence == sequence]
        herniation[sequence] = _fit(scans, usual, ("herniation",))
        bulge[sequence] = _fit([scan for scan in scans if scan.source == "sudirman"], usual, ("bulge", "herniation"))
    findings = [scan.labels[disc]["finding"] for scan, disc, _ in midline]
    # For calibrated probabilities, balanced accuracy peaks where the threshold is the prevalence.
    threshold = round(findings.count("herniation") / (len(findings) - findings.count("unknown")), 3)
    graded = np.array(
        [
            (s[PFIRRMANN], int(scan.labels[d]["pfirrmann"]))
            for scan, d, s in midline
            if (scan.source, scan.sequence) == ("spider", "t2")
        ]
    )
    cuts = np.quantile(graded[:, 0], [(graded[:, 1] <= each).mean() for each in range(1, 5)]).round(4).tolist()
    calibration = Calibration(herniation, bulge, usual, threshold, 0, cuts)
    stacks, middles = ([scan for scan in scored if scan.source == name] for name in ("spider-slabs", MIDDLE_SLICES))
    allowed = _FEWER_FALSE_ALARMS * false_alarms(middles, calibration)
    while false_alarms(stacks, calibration) > allowed:
        calibration = replace(calibration, stack_margin=round(calibration.stack_margin + 0.05, 2))
    return calibration


if __name__ == "__main__":
    text = json.dumps(asdict(calibrate(out_of_fold())), indent=1)
    (MODELS / f"{disc_network.NAME}.json").write_text(text + "\n", encoding="utf-8")
