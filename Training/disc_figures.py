"""The figures of the disc network's card."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from SpineCADLib.core import anatomy
from SpineCADLib.findings.disc_network import Calibration, grade
from SpineCADLib.findings.herniation import disc_class
from SpineCADLib.findings.narrowing import is_narrowed
from SpineCADLib.findings.stenosis_model import log_odds
from SpineCADLib.learning import metrics
from Training import calibrate_stenosis
from Training.calibrate_discs import MIDDLE_SLICES, fold_calibrations, is_unseen, out_of_fold, refitted
from Training.cards import share, with_interval, write_table
from Training.datasets import FOLDS, disc_labels, fold, rows
from Training.disc_truth import truth

CARD = "discs.md"
_FIGURES = ("AUROC", "Of the level alone", "Kappa", "Sensitivity, specificity")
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
            called = {column: row[column] >= cut for column, cut in calibration.cuts.items()}
            cells[scan.source, scan.case, scan.sequence, level] = row | {
                "finding": disc_class(row, calibration.cuts),
                "called": called | {"p_narrowing": is_narrowed(row, calibration.cuts)},
            }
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


def with_axial_t1() -> list[Judged]:
    """Sudirman's discs on T2, as they are read when the patient's axial slices are given too."""
    axial = {(d.case.name, d.level): d for d in calibrate_stenosis.every_disc() if d.seen.axial is not None}

    def joined(disc: Judged) -> Judged:
        if not (disc.cells and (both := axial.get((disc.case, disc.level)))):
            return disc
        sagittal = np.append(log_odds(disc.cells["p_herniation"], disc.cells["p_bulge"]), both.seen.sagittal[2:])
        seen = replace(both.seen, sagittal=sagittal)
        chance = seen.herniation(calibrate_stenosis.fold_calibrations()[both.case.fold])
        cells = disc.cells | {"p_herniation": chance, "p_bulge": max(disc.cells["p_bulge"], chance)}
        cuts = fold_calibrations()[fold(disc.source, disc.case)].cuts
        return replace(disc, cells=cells | {"finding": disc_class(cells, cuts)})

    return list(map(joined, _of(judged_discs(lambda _, own: fold_calibrations()[own]), "sudirman")))


def _of(discs: list[Judged], source: str, sequence: str = "t2") -> list[Judged]:
    return [disc for disc in discs if (disc.source, disc.sequence) == (source, sequence)]


def _ranking(column: str, discs: list[Judged]) -> list[str]:
    answers = np.array([truth(column, disc.label) for disc in discs])
    return [
        f"{answers.sum()} of {len(answers)}",
        with_interval(auroc, [disc.case for disc in discs], answers, [disc.chance(column) for disc in discs]),
        level_auroc(answers, [disc.level for disc in discs]),
    ]


def _agreement(discs: list[Judged], answers: NDArray[np.bool_], called: NDArray[np.bool_]) -> list[str]:
    return [
        with_interval(kappa, [disc.case for disc in discs], answers, called, form=".2f"),
        f"{called[answers].mean():.2f}, {1 - called[~answers].mean():.2f}",
    ]


def _herniation_row(name: str, discs: list[Judged]) -> list[str]:
    answers, called = np.array([(disc.herniated, disc.finding == "herniation") for disc in discs]).T
    return [name, *_ranking("p_herniation", discs), *_agreement(discs, answers, called)]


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
    whole = "**sudirman, T2 and axial T1**", with_axial_t1()
    fold_0 = [disc for disc in whole[1] if fold(disc.source, disc.case) == 0]
    herniation, scale = [_herniation_row(*whole), _herniation_row("fold 0 alone", fold_0)], [_scale_row(*whole)]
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
    write_table(CARD, "herniation", ("Discs", "Herniated", *_FIGURES), herniation)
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


def _grade_row(column: str, name: str, discs: list[Judged]) -> list[str]:
    answers = np.array([truth(column, disc.label) for disc in discs])
    called = np.array([d.cells["called"][column] if d.cells else not truth(column, d.label) for d in discs])
    return [f"`{column}`, {name}", *_ranking(column, discs), *_agreement(discs, answers, called)]


def _write_grades(judged: list[Judged]) -> None:
    table = [_grade_row(column, source, _of(judged, source)) for column in ("p_bulge", "p_slip") for source in _OTHER]
    table += [
        _grade_row(column, f"spider's {sequence.upper()}", _of(judged, "spider", sequence))
        for column in ("p_narrowing", "p_modic", "p_endplate_defect")
        for sequence in ("t2", "t1")
    ]
    write_table(CARD, "grades", ("On T2 unless stated", "Positive", *_FIGURES), table)


def _write_others(judged: list[Judged]) -> None:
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
    single = [d for d in _of(judged, "spider") if d.cells and d.label["upper_endplate"] != d.label["lower_endplate"]]
    rightly = [
        (d.cells["p_upper_endplate"] > d.cells["p_lower_endplate"]) == truth("p_upper_endplate", d.label)
        for d in single
    ]
    table.append(["Of one defective endplate, the right one is likelier", share([d.case for d in single], rightly)])
    discs = [d for d in _of(judged, "sudirman") if d.cells]
    for column in ("p_narrowing", "p_modic", "p_endplate_defect"):
        calls = [d.cells["called"][column] for d in discs]
        table.append([f"Sudirman's discs that are given `{column[2:]}`", share([d.case for d in discs], calls)])
    write_table(CARD, "other", ("Figure", "Value"), table)


def write_figures() -> None:
    rests = [[scan for scan in out_of_fold() if scan.fold != each] for each in range(FOLDS)]
    on_both = fold_calibrations()
    on_other = {
        source: [
            refitted(calibration, [scan for scan in rest if scan.source == other], ("p_herniation", "p_bulge"))
            for calibration, rest in zip(on_both, rests, strict=True)
        ]
        for source, other in _OTHER.items()
    }
    judged = judged_discs(lambda _, own: on_both[own])
    _write_classes(judged, judged_discs(lambda source, own: on_other.get(source, on_both)[own]))
    _write_calibration(_of(judged, "sudirman") + _of(judged, "spider"))
    _write_grades(judged)
    _write_others(judged)
