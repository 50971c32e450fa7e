"""The figures of the disc network's card."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from SpineCADLib.core import anatomy
from SpineCADLib.findings.disc_network import Calibration, grade
from SpineCADLib.findings.herniation import disc_class
from SpineCADLib.learning import metrics
from Training.calibrate_discs import MIDDLE_SLICES, calibrate, is_unseen, out_of_fold, truth
from Training.cards import share, with_interval, write_table
from Training.datasets import FOLDS, disc_labels, fold, rows

CARD = "discs.md"
_OTHER = {"sudirman": "spider", "spider": "sudirman"}


@dataclass(frozen=True)
class Judged:
    source: str
    case: str
    sequence: str
    level: str
    label: dict[str, str]
    cells: dict[str, Any]
    """Empty where the level was not assessed, which counts as an error."""

    @property
    def herniated(self) -> bool:
        return truth("p_herniation", self.label)

    def chance(self, column: str) -> float:
        return self.cells.get(column, float(not truth(column, self.label)))

    @property
    def finding(self) -> str:
        return self.cells.get("finding", "normal" if self.herniated else "herniation")


def auroc(truth: NDArray[np.bool_], scores: NDArray[np.float64]) -> float:
    return float(metrics.auroc(scores, truth.astype(bool), np.ones((len(truth), 1)))[0])


def level_auroc(answers: NDArray[np.bool_], levels: list[str]) -> str:
    """Of each level's own share of positives, which flatters it."""
    return f"{auroc(answers, np.array([answers[np.equal(levels, level)].mean() for level in levels])):.2f}"


def kappa(one: NDArray[Any], other: NDArray[Any]) -> float:
    """With quadratic weights, which for yes or no is Cohen's plain kappa."""
    one, other = one.astype(float), other.astype(float)
    return float(1 - np.mean((one - other) ** 2) / (one.var() + other.var() + (one.mean() - other.mean()) ** 2))


def judged_discs(calibration_of: Callable[[str, int], Calibration]) -> list[Judged]:
    """Every labelled disc, by the member that never saw its patient and the calibration of its source and fold."""
    cells = {}
    for scan in out_of_fold():
        calibration = calibration_of(scan.source, scan.fold)
        for level, grades in grade(scan.seen, calibration).items():
            row = vars(grades) | {"displacement_mm": scan.displacements[level]}
            cells[scan.source, scan.case, scan.sequence, level] = row | {"finding": disc_class(row, calibration.cuts)}
    return [
        Judged(name, case["case"], sequence, level, label, cells.get((name, case["case"], sequence, level), {}))
        for name, source in (
            *((each, each) for each in ("sudirman", "spider", "spider-slabs")),
            (MIDDLE_SLICES, "spider-slabs"),
        )
        for case in rows(source)
        for sequence in ("t1", "t2")
        for level, label in disc_labels(source).get(case["case"], {}).items()
        if case.get(sequence) and label["finding"] != "unknown" and is_unseen(source, case["case"])
    ]


def _of(discs: list[Judged], source: str, sequence: str = "t2") -> list[Judged]:
    return [disc for disc in discs if (disc.source, disc.sequence) == (source, sequence)]


def _ranking(column: str, discs: list[Judged]) -> list[str]:
    answers = np.array([truth(column, disc.label) for disc in discs])
    return [
        f"{answers.sum()} of {len(answers)}",
        with_interval(auroc, [disc.case for disc in discs], answers, [disc.chance(column) for disc in discs]),
        level_auroc(answers, [disc.level for disc in discs]),
    ]


def _herniation_row(name: str, discs: list[Judged]) -> list[str]:
    answers, called = np.array([(disc.herniated, disc.finding == "herniation") for disc in discs]).T
    return [
        name,
        *_ranking("p_herniation", discs),
        with_interval(kappa, [disc.case for disc in discs], answers, called, form=".2f"),
        f"{called[answers].mean():.2f}, {1 - called[~answers].mean():.2f}",
    ]


def _scale_row(name: str, discs: list[Judged]) -> list[str]:
    def reading_normal(finding: str) -> str:
        chosen = [disc for disc in discs if disc.label["finding"] == finding]
        return share([disc.case for disc in chosen], [disc.finding == "normal" for disc in chosen])

    sound = sorted({disc.case for disc in discs} - {disc.case for disc in discs if disc.herniated})
    told = {disc.case for disc in discs if disc.finding == "herniation"}
    return [
        name,
        reading_normal("normal"),
        reading_normal("herniation"),
        share(sound, [case in told for case in sound]),
    ]


def _write_classes(judged: list[Judged], abroad: list[Judged]) -> None:
    herniation, scale = [], []
    for source, other in _OTHER.items():
        discs, elsewhere = _of(judged, source), (f"calibrated on {other} alone", _of(abroad, source))
        herniation += [
            _herniation_row(f"**{source}, T2**", discs),
            _herniation_row("fold 0 alone", [disc for disc in discs if fold(source, disc.case) == 0]),
            _herniation_row("T1 instead", _of(judged, source, "t1")),
            _herniation_row(*elsewhere),
            *(_herniation_row(at, [disc for disc in discs if disc.level == at]) for at in anatomy.LUMBAR_DISCS[-3:]),
        ]
        scale += [_scale_row(f"**{source}, T2**", discs), _scale_row(*elsewhere)]
    scale += [_scale_row(f"**{source}**", _of(judged, source)) for source in ("spider-slabs", MIDDLE_SLICES)]
    header = ("Discs", "Herniated", "AUROC", "Of the level alone", "Kappa", "Sensitivity, specificity")
    write_table(CARD, "herniation", header, herniation)
    header = (
        "Normal discs that read `normal`",
        "Herniations that do",
        "Patients with no herniation who are told of one",
    )
    write_table(CARD, "scale", ("Discs", *header), scale)


def _write_calibration(discs: list[Judged]) -> None:
    chances, answers = np.array([(disc.chance("p_herniation"), disc.herniated) for disc in discs if disc.cells]).T
    bins = [(low, high, (chances >= low) & (chances < high)) for low, high in pairwise((0, 0.02, 0.1, 0.25, 0.5, 1))]
    table = [
        [f"{low} to {high}", str(at.sum()), f"{chances[at].mean():.3f}", f"{answers[at].mean():.3f}"]
        for low, high, at in bins
    ]
    write_table(CARD, "calibration", ("`p_herniation`", "Discs", "Mean probability", "Share herniated"), table)


def _write_others(judged: list[Judged]) -> None:
    table = [
        [f"`{column}` on {source}", *_ranking(column, _of(judged, source))]
        for column in ("p_bulge", "p_slip")
        for source in _OTHER
    ]
    write_table(CARD, "probabilities", ("On T2", "Positive", "AUROC", "Of the level alone"), table)
    graded = [(d.case, int(d.label["pfirrmann"]), d.cells["pfirrmann"]) for d in _of(judged, "spider") if d.cells]
    table = [
        [
            "Pfirrmann grade on SPIDER's T2, quadratic kappa",
            with_interval(kappa, *zip(*graded, strict=True), form=".2f"),
        ]
    ]
    for source in _OTHER:
        discs = _of(judged, source)
        table.append(
            [f"Levels assessed on {source}'s T2", share([d.case for d in discs], [bool(d.cells) for d in discs])]
        )
    write_table(CARD, "other", ("Figure", "Value"), table)


def write_figures() -> None:
    rests = [[scan for scan in out_of_fold() if scan.fold != each] for each in range(FOLDS)]
    on_both = [calibrate(rest) for rest in rests]
    on_other = {source: [calibrate(rest, [other]) for rest in rests] for source, other in _OTHER.items()}
    judged = judged_discs(lambda _, own: on_both[own])
    _write_classes(judged, judged_discs(lambda source, own: on_other.get(source, on_both)[own]))
    _write_calibration(_of(judged, "sudirman") + _of(judged, "spider"))
    _write_others(judged)
