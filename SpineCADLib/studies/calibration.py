"""`spinecad calibrate`: refit the default probabilities and cuts to a site's labels, where that helps."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from SpineCADLib import __version__
from SpineCADLib.core.errors import InputError
from SpineCADLib.core.geometry import Mask
from SpineCADLib.learning.adjustment import Adjustment
from SpineCADLib.learning.metrics import Figure, bootstrap, confusions, kappa
from SpineCADLib.learning.model import CALIBRATION, Model
from SpineCADLib.learning.model_file import model_text
from SpineCADLib.learning.rbf_network import Floats
from SpineCADLib.report.folders import check_replaceable, replacing
from SpineCADLib.studies.ratings import Ratings, listed, read_ratings

FOLDS = 10
FEWEST_PATIENTS = 5
"""With the finding, and without it."""
LEAST_GAIN = 0.03
"""In kappa. Below this, a gain is a level or two that happen to lie at the cut."""
_ERRORS_IN_AN_INTERVAL = 2 * 1.96
_FIGURES = ("kappa_before", "kappa_after", "kappa_gain", "brier_before", "brier_after")


@dataclass(frozen=True)
class Trial:
    """What refitting one probability does for patients that it was not fitted to."""

    figures: dict[str, Figure]
    adjustment: Adjustment | None
    """None unless kappa gains more than its standard error and `LEAST_GAIN`."""

    @classmethod
    def of(cls, chances: Floats, called: Mask, truth: Mask, patients: np.ndarray) -> "Trial":
        names, patient = np.unique(patients, return_inverse=True)
        # Patients are dealt out in the order of their counts of the finding, so that each fold has its share.
        order = np.lexsort([np.random.default_rng(0).permutation(len(names)), np.bincount(patient, truth)])
        folds = order.argsort()[patient] % FOLDS
        adjusted, recalled = np.empty_like(chances), np.empty_like(called)
        for test in (folds == fold for fold in np.unique(folds)):
            fitted = Adjustment.fit(chances[~test], truth[~test])
            adjusted[test] = fitted(chances[test])
            recalled[test] = adjusted[test] >= fitted.cut

        def statistics(weights: np.ndarray) -> Floats:
            before, after = (kappa(confusions(truth, each, 2, weights)) for each in (called, recalled))
            errors = [(each - truth) ** 2 @ weights / weights.sum(axis=0) for each in (chances, adjusted)]
            return np.array([before, after, after - before, *errors])

        figures = dict(zip(_FIGURES, bootstrap(statistics, patients), strict=True))
        gain = figures["kappa_gain"]
        helps = gain.value > max(LEAST_GAIN, (gain.high - gain.low) / _ERRORS_IN_AN_INTERVAL)
        return cls(figures, Adjustment.fit(chances, truth) if helps else None)


def run_calibration(results: Path, labels_file: Path, out: Path) -> list[str]:
    """Gives what the user should be told."""
    if out.is_dir():
        raise InputError(f"{out} is a folder. Give the model a file name, such as {out / 'site.json'}.")
    check_replaceable(out.parent, [out.name])
    rated = read_ratings(results, labels_file)
    if altered := [name for name, case in rated.cases.items() if case.used_model_files]:
        raise InputError(
            f"These cases were judged by other models than the default: {listed(altered)}. "
            "Run 'spinecad batch' on their images with no --model, or leave them out of the labels."
        )
    lines, trials = list(rated.notes), {}
    if others := sorted({case.version for case in rated.cases.values()} - {__version__}):
        lines.append(f"Some results are from SpineCAD {', '.join(others)}. For the best fit, run the batch again.")
    usable = [given for each in rated.ratings if len((given := each[~np.isnan(each.chances)]).cases)]
    if not usable:
        raise InputError(f"{labels_file} labels no finding that has a probability in {results}.")
    for ratings in usable:
        question = ratings.question
        lines.append(f"{question.event.column} is {question.positive_words}: {_counts(ratings)}")
        if min(len(set(ratings.patients[ratings.truth == each])) for each in (False, True)) < FEWEST_PATIENTS or (
            len(set(ratings.patients)) < FOLDS
        ):
            needed = f"{FOLDS} patients, {FEWEST_PATIENTS} with it and {FEWEST_PATIENTS} without"
            lines.append(f"  Too few cases, so the default is kept. It takes {needed}.")
            continue
        trials[question.probability] = trial = Trial.of(
            ratings.chances, ratings.called, ratings.truth, ratings.patients
        )
        lines += _trial_lines(trial)
    adjustments = {column: trial.adjustment for column, trial in trials.items() if trial.adjustment}
    about = {
        "patients": len({patient for each in usable for patient in each.patients}),
        "default_models": sorted({model for case in rated.cases.values() for model in case.models}),
        "cross_validated": {column: trial.figures for column, trial in trials.items()},
    }
    with replacing(out.parent) as staging:
        text = model_text(Model(CALIBRATION, (), about, adjustments=adjustments))
        (staging / out.name).write_text(text, encoding="utf-8")
    effect = f"It refits {', '.join(adjustments)}." if adjustments else "It changes nothing: calibration did not help."
    return [*lines, f"Model: {out}", effect]


def _counts(ratings: Ratings) -> str:
    return (
        f"labelled so at {ratings.truth.sum()} of {len(ratings.truth)} assessed levels, "
        f"and found by default at {ratings.called.sum()}"
    )


def _trial_lines(trial: Trial) -> list[str]:
    before, after, _, error_before, error_after = trial.figures.values()
    return [
        f"  Cross-validated kappa {before} before, {after} after; "
        f"Brier score {error_before.value:.3f} before, {error_after.value:.3f} after.",
        f"  Calibrated, with the cut at {trial.adjustment.cut:.0%}."
        if trial.adjustment
        else "  Calibration does not help beyond chance, so the default is kept.",
    ]
