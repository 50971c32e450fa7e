"""Fit what joins the sagittal and the axial evidence. Run it after `calibrate_discs`."""

import json
from dataclasses import asdict, dataclass, replace
from functools import cache

import numpy as np
from scipy.special import expit

from SpineCADLib.findings import disc_network, stenosis_model
from SpineCADLib.findings.disc_network import Scores
from SpineCADLib.findings.disc_slices import disc_slices
from SpineCADLib.findings.stenosis_model import NAME, SAC_GRADES, Calibration, Evidence
from SpineCADLib.localize.axial import AxialSlice, axial_slices
from Training.axial_cases import SOURCE, AxialCase, axial_cases
from Training.calibrate_discs import best_kappa_cut, logistic_weights
from Training.datasets import FOLDS, fold
from Training.shipping import ship

_PENALTIES = {"sagittal": 1 / 3, "axial": 3}
"""The axial scores overlap, and large weights of opposite sign would not carry to another scanner."""
SIDE_LABELS = {"left": 1, "right": 2}
"""Where each foramen stands in a disc's label."""


@dataclass(frozen=True, eq=False)
class Disc:
    case: AxialCase
    level: str
    seen: Evidence

    @property
    def label(self) -> Scores:
        return self.case.labels[self.level]

    @property
    def herniated(self) -> float:
        """NaN is unknown."""
        finding = self.case.findings.get(self.level, "unknown")
        return np.nan if finding == "unknown" else float(finding == "herniation")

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
        fitted.weights[views][grade] = logistic_weights(
            rows, labels >= least, np.ones(len(rows)), penalty=_PENALTIES[views]
        )
        *weights, intercept = fitted.weights[views][grade]
        fitted.cuts[views][grade] = best_kappa_cut(expit(rows @ weights + intercept))

    axial = [disc for disc in discs if disc.seen.axial is not None]
    for views, part in (("sagittal", [disc.sagittal_only for disc in discs]), ("axial", axial)):
        for least, grade in enumerate(SAC_GRADES, 1):
            fit(views, grade, least, [(disc.seen.predictors(), disc.label[0]) for disc in part])
    sides = [(disc.seen.predictors(side), disc.label[at]) for disc in axial for side, at in SIDE_LABELS.items()]
    fit("axial", "narrowed", 1, sides)
    fit("axial", "herniation", 1, [(disc.seen.predictors(), disc.herniated) for disc in axial])
    return fitted


@cache
def every_disc() -> list[Disc]:
    return [disc for case in axial_cases() for disc in out_of_fold(case)]


@cache
def fold_calibrations() -> list[Calibration]:
    """For each fold, the one that is fitted to the others."""
    return [calibrate([disc for disc in every_disc() if disc.case.fold != own]) for own in range(FOLDS)]


if __name__ == "__main__":
    ship(f"{NAME}.json", json.dumps(asdict(calibrate(every_disc())), indent=1) + "\n")
