"""The figures of the disc network's card."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import cohen_kappa_score

from SpineCADLib.core import anatomy
from SpineCADLib.findings.disc_network import DiscGrades, grade
from SpineCADLib.learning import metrics
from Training.calibrate_discs import MIDDLE_SLICES, calibrate, out_of_fold
from Training.cards import share, with_interval, write_table
from Training.datasets import FOLDS, disc_labels, fold, rows

CARD = "discs.md"


@dataclass(frozen=True)
class Judged:
    source: str
    case: str
    sequence: str
    level: str
    label: dict[str, str]
    grade: DiscGrades | None
    """None where the level was not assessed, which counts as an error."""

    @property
    def herniated(self) -> bool:
        return self.label["finding"] == "herniation"

    @property
    def chance(self) -> float:
        return self.grade.p_herniation if self.grade else float(not self.herniated)

    @property
    def called(self) -> bool:
        return self.grade.finding == "herniation" if self.grade else not self.herniated


def auroc(truth: NDArray[np.bool_], scores: NDArray[np.float64]) -> float:
    return float(metrics.auroc(scores, truth.astype(bool), np.ones((len(truth), 1)))[0])


def _balanced_accuracy(truth: NDArray[np.bool_], called: NDArray[np.bool_]) -> float:
    return auroc(truth, called.astype(float))  # the two are equal for a yes-or-no score


def judged_discs() -> list[Judged]:
    """Every labelled disc, judged by a member and a calibration that never saw its patient."""
    scored = out_of_fold()
    calibrations = [calibrate([scan for scan in scored if scan.fold != each]) for each in range(FOLDS)]
    grades = {(s.source, s.case, s.sequence): grade(s.seen, calibrations[s.fold]) for s in scored}
    return [
        Judged(name, case["case"], sequence, level, label, grades.get((name, case["case"], sequence), {}).get(level))
        for name, source in (
            *((each, each) for each in ("sudirman", "spider", "spider-slabs")),
            (MIDDLE_SLICES, "spider-slabs"),
        )
        for case in rows(source)
        for sequence in ("t1", "t2")
        for level, label in disc_labels(source).get(case["case"], {}).items()
        if case.get(sequence) and label["finding"] != "unknown"
    ]


def _row(name: str, discs: list[Judged]) -> list[str]:
    patients, truth = [disc.case for disc in discs], np.array([disc.herniated for disc in discs])
    counts = f"{truth.sum()} of {len(truth)}"
    if truth.sum() < 5:
        return [name, counts, "too few", "", "", ""]
    called, levels = np.array([disc.called for disc in discs]), np.array([disc.level for disc in discs])
    return [
        name,
        counts,
        with_interval(auroc, patients, truth, [disc.chance for disc in discs]),
        with_interval(_balanced_accuracy, patients, truth, called, form=".2f"),
        f"{called[truth].mean():.2f}, {1 - called[~truth].mean():.2f}",
        f"{auroc(truth, np.array([truth[levels == level].mean() for level in levels])):.2f}",
    ]


def write_figures() -> None:
    judged = judged_discs()

    def of(source: str, sequence: str = "t2") -> list[Judged]:
        return [disc for disc in judged if (disc.source, disc.sequence) == (source, sequence)]

    header = (
        "Discs",
        "Herniated",
        "AUROC",
        "Balanced accuracy",
        "Sensitivity, specificity",
        "AUROC of the level alone",
    )
    table = []
    for source in ("sudirman", "spider"):
        table += [
            _row(f"**{source}, T2**", of(source)),
            _row("fold 0 alone", [disc for disc in of(source) if fold(source, disc.case) == 0]),
            _row("T1 instead", of(source, "t1")),
            *(_row(level, [disc for disc in of(source) if disc.level == level]) for level in anatomy.LUMBAR_DISCS),
        ]
    write_table(CARD, "herniation", header, table)

    assessed = [disc for disc in of("sudirman") + of("spider") if disc.grade]
    chances, truth = np.array([(disc.chance, disc.herniated) for disc in assessed]).T
    edges = (0, 0.02, 0.06, 0.15, 0.35, 1)
    bins = [(low, high, (chances >= low) & (chances < high)) for low, high in pairwise(edges)]
    table = [
        [f"{low} to {high}", str(at.sum()), f"{chances[at].mean():.3f}", f"{truth[at].mean():.3f}"]
        for low, high, at in bins
    ]
    write_table(CARD, "calibration", ("`p_herniation`", "Discs", "Mean probability", "Share herniated"), table)

    graded = [(d.case, int(d.label["pfirrmann"]), d.grade.pfirrmann) for d in of("spider") if d.grade]
    kappa = with_interval(
        lambda a, b: cohen_kappa_score(a, b, weights="quadratic"), *zip(*graded, strict=True), form=".2f"
    )
    bulges = [
        (d.case, d.label["finding"] != "normal", d.grade.finding != "normal")
        for d in of("sudirman")
        if d.grade and d.label["finding"] != "mild_bulge"
    ]
    table = [
        ["Pfirrmann grade on SPIDER's T2, quadratic kappa", kappa],
        [
            "Bulge or herniation against normal on Sudirman's T2, balanced accuracy",
            with_interval(_balanced_accuracy, *zip(*bulges, strict=True), form=".2f"),
        ],
    ]
    for source in ("sudirman", "spider"):
        table.append(
            [
                f"Levels assessed on {source}'s T2",
                share([d.case for d in of(source)], [bool(d.grade) for d in of(source)]),
            ]
        )
    for source in ("spider-slabs", MIDDLE_SLICES):
        calls = [disc.herniated for disc in of(source) if disc.grade and disc.called]
        table.append(
            [
                f"False alarms, and herniations found, on the {source}",
                f"{calls.count(False)}, and {sum(calls)} of {sum(d.herniated for d in of(source))}",
            ]
        )
    write_table(CARD, "other", ("Figure", "Value"), table)
