"""Wrapper feature selection with best-first search, with the defaults of WEKA's WrapperSubsetEval and BestFirst."""

from collections.abc import Callable

import numpy as np

from SpineCADLib.core.errors import InputError
from SpineCADLib.learning.folds import INNER_FOLDS, patient_folds
from SpineCADLib.learning.rbf_network import Floats
from SpineCADLib.learning.samples import Samples
from SpineCADLib.learning.scorers import make_scorer

REPEATS = 5
STEADY_ERROR = 0.01
PATIENCE = 5
LEAST_GAIN = 1e-5
MOST_ROWS_PER_CLASS = 200
"""The search runs on a sample of a larger table. That bounds its time, and stops a common class from ruling it."""

Subset = tuple[int, ...]


def select_features(samples: Samples, classifier: str, random: np.random.Generator) -> list[int]:
    """The columns with which the classifier makes the fewest errors, in folds that keep patients together."""
    rows = [np.flatnonzero(samples.classes == index) for index in range(len(samples.class_names))]
    samples = samples[np.sort(np.concatenate([random.permutation(each)[:MOST_ROWS_PER_CLASS] for each in rows]))]
    varying = np.flatnonzero(np.ptp(samples.values, axis=0) > 0)
    if not len(varying):
        raise InputError("Every feature has the same value in all bodies. Check that the cases are different scans.")
    folds = np.array([patient_folds(samples, INNER_FOLDS, random) for _ in range(REPEATS)])
    predict = make_scorer(classifier, samples.values[:, varying], samples.classes, folds)

    def merits(parent: Subset, added: list[int]) -> list[float]:
        return [-repeated_error(each) for each in (predict(list(parent), added) != samples.classes).mean(axis=2)]

    return varying[list(best_first(merits, len(varying)))].tolist()


def repeated_error(errors: Floats) -> float:
    """The mean of the repeats' error rates, up to the first repeat after which they agree to 1 %."""
    total = squares = 0.0
    for count, error in enumerate(errors.tolist(), 1):
        total, squares = total + error, squares + error**2
        if count > 1 and count * squares - total**2 <= (STEADY_ERROR * total) ** 2:
            break
    return total / count


def best_first(merits: Callable[[Subset, list[int]], list[float]], features: int) -> Subset:
    """Grow the best open subset by each feature in turn, until five such steps in a row bring no gain.

    `merits` rates a subset with each of some features added. Unlike in WEKA, the result has at least one feature.
    """
    seen: set[Subset] = set()
    open_subsets: dict[Subset, float] = {(): -np.inf}
    best: Subset = ()
    best_merit, stale = -np.inf, 0
    while open_subsets and stale < PATIENCE:
        parent = max(open_subsets, key=open_subsets.__getitem__)
        del open_subsets[parent]
        stale += 1
        grown = {feature: tuple(sorted({*parent, feature})) for feature in range(features)}
        grown = {feature: subset for feature, subset in grown.items() if subset not in seen}
        seen.update(grown.values())
        for subset, merit in zip(grown.values(), merits(parent, list(grown)) if grown else (), strict=True):
            open_subsets[subset] = merit
            if merit > best_merit + LEAST_GAIN:
                best, best_merit, stale = subset, merit, 0
    return best
