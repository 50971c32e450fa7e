"""Fit what joins the sagittal and the axial evidence, and write its card's figures. Run it after `calibrate_discs`."""

import json
from dataclasses import asdict, dataclass, replace

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit

from SpineCADLib.findings import disc_network, stenosis_model
from SpineCADLib.findings.disc_network import Scores, level_index
from SpineCADLib.findings.disc_slices import disc_slices
from SpineCADLib.findings.stenosis_model import LEARNT_DISCS, NAME, SAC_GRADES, Calibration, Evidence
from SpineCADLib.localize.axial import AxialSlice, axial_slices
from Training.axial_cases import SOURCE, AxialCase, axial_cases
from Training.calibrate_discs import best_kappa_cut, logistic_weights
from Training.cards import share, with_interval, write_table
from Training.datasets import FOLDS, fold
from Training.disc_figures import auroc, kappa, level_auroc
from Training.shipping import ship

CARD = f"{NAME}.md"
_SIDES = {"left": 1, "right": 2}


@dataclass(frozen=True, eq=False)
class Disc:
    case: AxialCase
    level: str
    seen: Evidence

    @property
    def label(self) -> Scores:
        return self.case.labels[self.level]

    @property
    def sagittal_only(self) -> "Disc":
        return replace(self, seen=Evidence(self.seen.sagittal))


def out_of_fold(case: AxialCase) -> list[Disc]:
    """Scored by the members of both ensembles that never saw the patient."""
    own, matched, discs = fold(SOURCE, case.name), axial_slices(case.spine, case.exam), []
    scored = disc_network.score_discs(case.spine, "t2", disc_slices(case.spine), slice(own, own + 1))
    for level, grades in disc_network.grade(scored, disc_network.shipped_calibration()).items():
        sagittal, where = (
            stenosis_model.sagittal_evidence(case.spine, level, grades),
            stenosis_model.t1_slice(matched, level),
        )
        if level in case.labels and sagittal is not None:
            member = slice(case.fold, case.fold + 1)
            axial = stenosis_model.axial_scores(where, member) if isinstance(where, AxialSlice) else None
            discs.append(Disc(case, level, Evidence(sagittal, axial)))
    return discs


def calibrate(discs: list[Disc]) -> Calibration:
    fitted = Calibration({"sagittal": {}, "axial": {}}, {"sagittal": {}, "axial": {}})

    def fit(views: str, grade: str, least: int, samples: list[tuple[Scores, float]]) -> None:
        rows, labels = map(np.array, zip(*(each for each in samples if not np.isnan(each[1])), strict=True))
        *weights, intercept = fitted.weights[views][grade] = logistic_weights(rows, labels >= least, np.ones(len(rows)))
        fitted.cuts[views][grade] = best_kappa_cut(expit(rows @ weights + intercept))

    axial = [disc for disc in discs if disc.seen.axial is not None]
    for views, part in (("sagittal", [disc.sagittal_only for disc in discs]), ("axial", axial)):
        for least, grade in enumerate(SAC_GRADES, 1):
            fit(views, grade, least, [(disc.seen.predictors(), disc.label[0]) for disc in part])
    fit("axial", "narrowed", 1, [(d.seen.predictors(side), d.label[at]) for d in axial for side, at in _SIDES.items()])
    return fitted


def _figures(title: str, discs: list[Disc], truth: ArrayLike, chances: ArrayLike, called: ArrayLike) -> list[str]:
    truth, called, patients = np.array(truth), np.array(called), [disc.case.patient for disc in discs]
    return [
        title,
        f"{truth.sum()} of {len(truth)}",
        with_interval(auroc, patients, truth, chances),
        level_auroc(truth, [disc.level for disc in discs]),
        f"{kappa(truth, called):.2f}",
        f"{called[truth].mean():.2f}, {1 - called[~truth].mean():.2f}",
    ]


def write_figures(discs: list[Disc]) -> None:
    others = [calibrate([disc for disc in discs if disc.case.fold != own]) for own in range(FOLDS)]
    known = [disc for disc in discs if not np.isnan(disc.label[0])]
    low = [disc for disc in known if level_index(disc.level) < LEARNT_DISCS]
    axial, rows = [disc for disc in low if disc.seen.axial is not None], []
    for title, part in (
        ("Sac compressed, three lowest discs, with axial T1", axial),
        ("The same, sagittal images alone", [disc.sagittal_only for disc in low]),
        ("Sac compressed, L1-L2 and L2-L3, sagittal", [d for d in known if level_index(d.level) >= LEARNT_DISCS]),
    ):
        grades, chances = zip(*(disc.seen.sac(others[disc.case.fold]) for disc in part), strict=True)
        rows.append(_figures(title, part, [d.label[0] >= 2 for d in part], chances, np.isin(grades, SAC_GRADES[1:])))
    answers = [disc.seen.sac(others[disc.case.fold])[0] for disc in axial]
    counts = [[a for a, d in zip(answers, axial, strict=True) if d.label[0] == label] for label in range(4)]
    names = ("normal", *SAC_GRADES)
    write_table(
        CARD, "grades", ("Label", *names), ([n, *map(c.count, names)] for n, c in zip(names, counts, strict=True))
    )

    graded = [disc for disc in discs if disc.seen.axial is not None]
    for side, at in _SIDES.items():
        part = [disc for disc in graded if not np.isnan(disc.label[at])]
        grades, chances = zip(*(disc.seen.foramen(side, others[disc.case.fold]) for disc in part), strict=True)
        truth = [disc.label[at] == 1 for disc in part]
        rows.append(_figures(f"{side.capitalize()} foramen", part, truth, chances, np.equal(grades, "narrowed")))
    header = ("Finding", "Positive", "AUROC", "AUROC of the level alone", "Kappa", "Sensitivity, specificity")
    write_table(CARD, "figures", header, rows)

    lone = [disc for disc in graded if disc.label[1:].sum() == 1]
    sides = np.array([[disc.seen.foramen(side, others[disc.case.fold])[1] for side in _SIDES] for disc in lone])
    is_right = sides.argmax(axis=1) == [disc.label[2] for disc in lone]
    offered = [disc for disc in discs if disc.case.exam.axial and level_index(disc.level) < LEARNT_DISCS]
    shares = (
        ("One foramen is narrowed, and it has the higher chance", lone, is_right),
        ("A disc that has an axial slice is graded on it", offered, [disc.seen.axial is not None for disc in offered]),
    )
    write_table(CARD, "shares", ("", "Share"), ([t, share([d.case.patient for d in p], hits)] for t, p, hits in shares))


if __name__ == "__main__":
    everything = [disc for case in axial_cases() for disc in out_of_fold(case)]
    ship(f"{NAME}.json", json.dumps(asdict(calibrate(everything)), indent=1) + "\n")
    write_figures(everything)
