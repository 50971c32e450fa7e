"""Held-out predictions of a method, and of the trivial baselines that it must beat."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics.cluster import contingency_matrix

from SpineCADLib.learning.fitting import Method, class_weights
from SpineCADLib.learning.folds import Split
from SpineCADLib.learning.model import decide
from SpineCADLib.learning.rbf_network import Floats
from SpineCADLib.learning.samples import Samples

LEVEL_ALONE = "baseline-level"
COMMONEST_CLASS = "baseline-commonest"


@dataclass(frozen=True, eq=False)
class HeldOut:
    """What was said of rows while their patients were kept from training. Repeated splits repeat rows."""

    name: str
    samples: Samples
    probabilities: Floats
    """(row, class)"""
    decisions: NDArray[np.intp]
    selected: tuple[tuple[str, ...], ...] = ()
    """The features that each split's classifier used."""

    def __getitem__(self, rows: np.ndarray) -> "HeldOut":
        return HeldOut(self.name, self.samples[rows], self.probabilities[rows], self.decisions[rows], self.selected)


def cross_validate(samples: Samples, method: Method, splits: Iterable[Split]) -> HeldOut:
    results, selected = [], []
    for training, test in splits:
        fit = method.fit(samples[training])
        columns = [samples.features.index(name) for name in fit.features]
        probabilities = fit.probabilities(samples.values[test][:, columns], samples.levels[test])
        results.append((test, probabilities, fit.class_weights))
        selected.append(fit.features)
    return _gathered(method.classifier, samples, results, tuple(selected))


def level_alone(samples: Samples, splits: Iterable[Split]) -> HeldOut:
    """Each class's share at the row's level, with no look at the image.

    The shares are the whole cohort's. Those of the training folds alone would run against each test fold's, and make
    the baseline of a small cohort worse than chance and so too easy to beat.
    """
    level = np.unique(samples.levels, return_inverse=True)[1]
    counts = contingency_matrix(level, samples.classes)
    shares = (counts / counts.sum(axis=1, keepdims=True))[level]
    return _gathered(LEVEL_ALONE, samples, [(test, shares[test], class_weights(samples)) for _, test in splits])


def commonest_class(samples: Samples, splits: Iterable[Split]) -> HeldOut:
    """Always the same answer, which shows how high accuracy can be with no skill."""
    shares = samples.class_counts() / len(samples)
    results = [(test, np.tile(shares, (test.sum(), 1)), np.ones_like(shares)) for _, test in splits]
    return _gathered(COMMONEST_CLASS, samples, results)


def _gathered(
    name: str,
    samples: Samples,
    results: list[tuple[np.ndarray, Floats, Floats]],
    selected: tuple[tuple[str, ...], ...] = (),
) -> HeldOut:
    """Join each split's test rows, probabilities and class weights."""
    rows = np.concatenate([np.flatnonzero(test) for test, _, _ in results])
    probabilities = np.concatenate([shares for _, shares, _ in results])
    decisions = np.concatenate([decide(shares, weights) for _, shares, weights in results])
    # A split whose training patients lack a class at some level has no classifier there.
    return HeldOut(name, samples[rows], probabilities, decisions, selected)[np.isfinite(probabilities[:, 0])]
