"""How near `spinecad calibrate` comes to the best possible cut, from the labels of few patients."""

import numpy as np

from SpineCADLib.core.geometry import Mask
from SpineCADLib.learning.metrics import confusions, kappa
from SpineCADLib.learning.rbf_network import Floats
from SpineCADLib.studies.calibration import Trial
from Training.calibrate_discs import calibrate, out_of_fold
from Training.cards import write_table
from Training.datasets import FOLDS
from Training.disc_figures import Judged, judged_discs
from Training.follow_up import PAGE

DRAWS = 50
SITES = {
    "SPIDER, with bulges as herniations": ("spider", ("bulge", "herniation"), (20, 50)),
    "Sudirman, with clear bulges as herniations": ("sudirman", ("bulge", "herniation"), (20, 50)),
    "Sudirman, as labelled": ("sudirman", ("herniation",), (50,)),
}


def _kappa(truth: Mask, called: Mask) -> float:
    return float(kappa(confusions(truth, called, 2, np.ones((len(truth), 1))))[0])


def _best_kappa(truth: Mask, chances: Floats) -> float:
    called = chances[:, None] >= np.unique(chances)
    cells = np.array([[(truth == label) * 1.0 @ (called == answer) for answer in (0, 1)] for label in (0, 1)])
    return float(np.nanmax(kappa(cells)))


def _row(discs: list[Judged], positive: tuple[str, ...], count: int) -> list[str]:
    patients = np.array([disc.case for disc in discs])
    truth = np.array([disc.label["finding"] in positive for disc in discs])
    chances = np.array([disc.cells["p_herniation"] for disc in discs])
    called = np.array([disc.finding == "herniation" for disc in discs])
    random, draws = np.random.default_rng(0), []
    for _ in range(DRAWS):
        own = np.isin(patients, random.choice(np.unique(patients), count, replace=False))
        fitted = Trial.of(chances[own], called[own], truth[own], patients[own]).adjustment
        after = fitted(chances) >= fitted.cut if fitted else called
        kappas = [_kappa(truth[~own], each[~own]) for each in (called, after)]
        draws.append((bool(fitted), *kappas, _best_kappa(truth[~own], chances[~own])))
    adopted, before, after, best = np.array(draws).T
    means = [f"{each.mean():.3f}" for each in (before, after, best)]
    return [f"{truth.mean():.0%}", str(count), f"{adopted.mean():.0%}", *means, f"{(best - after <= 0.03).mean():.0%}"]


def write_figures() -> None:
    calibrations = [calibrate([scan for scan in out_of_fold() if scan.fold != each]) for each in range(FOLDS)]
    judged = [disc for disc in judged_discs(lambda _, own: calibrations[own]) if disc.cells and disc.sequence == "t2"]
    rows = [
        [name, *_row([disc for disc in judged if disc.source == source], positive, count)]
        for name, (source, positive, counts) in SITES.items()
        for count in counts
    ]
    header = ("Labels", "Positive", "Patients", "Refitted", "Kappa before", "After", "Best cut", "Within 0.03 of it")
    write_table(PAGE, "calibration", header, rows)


if __name__ == "__main__":
    write_figures()
