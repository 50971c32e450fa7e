"""Figures of merit, with intervals from a bootstrap over patients.

scikit-learn's metrics take one resample a call, which is far too slow here. These take all of them as columns of
weights, and are tested against scikit-learn's.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from SpineCADLib.core.geometry import Mask
from SpineCADLib.learning.rbf_network import Floats

if TYPE_CHECKING:  # it imports scikit-learn, which `score` does without
    from SpineCADLib.learning.validation import HeldOut

METRICS = ("auroc", "balanced_accuracy", "accuracy", "sensitivity", "specificity")
ALL_LEVELS = "all"
RESAMPLES = 1000
_INTERVAL_PERCENTILES = (2.5, 97.5)
_MOST_CELLS = 2_000_000
"""Rows times resamples in one batch, which bounds the memory."""


class Figure(NamedTuple):
    """A value and its 95 % interval. NaN where a class is missing."""

    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return "" if np.isnan(self.value) else f"{self.value:.2f} ({self.low:.2f}-{self.high:.2f})"


def summarise(held_out: "HeldOut", seed: int = 0) -> dict[str, Figure]:
    """Each of `METRICS`. With three classes, AUROC is the mean of each against the rest, weighted by their sizes.

    Sensitivity and specificity are those of the gravest class.
    """
    figures = bootstrap(lambda weights: _metrics(held_out, weights), held_out.samples.patients, seed)
    return dict(zip(METRICS, figures, strict=True))


def auroc_gain(one: "HeldOut", other: "HeldOut") -> Figure:
    """The first's AUROC less the second's. Both have judged the same rows."""
    gains = bootstrap(lambda weights: _metrics(one, weights) - _metrics(other, weights), one.samples.patients)
    return gains[METRICS.index("auroc")]


def bootstrap(statistics: Callable[[np.ndarray], Floats], patients: np.ndarray, seed: int = 0) -> list[Figure]:
    """`statistics` gives (statistic, n) for (row, n) weights, and `patients` has each row's patient."""
    names, patient = np.unique(patients, return_inverse=True)
    random = np.random.default_rng(seed)
    batch_count = min(RESAMPLES, 1 + RESAMPLES * len(patient) // _MOST_CELLS)
    chances = np.full(len(names), 1 / len(names))
    batches = []
    for batch in np.array_split(range(RESAMPLES), batch_count):
        times_drawn = random.multinomial(len(names), chances, len(batch))
        batches.append(statistics(times_drawn.T[patient]))
    observed = statistics(np.ones((len(patient), 1)))[:, 0]
    figures = []
    for value, resampled in zip(observed, np.hstack(batches), strict=True):
        low, high = np.nanpercentile(resampled, _INTERVAL_PERCENTILES) if np.isfinite(value) else (np.nan, np.nan)
        figures.append(Figure(float(value), float(low), float(high)))
    return figures


def confusions(labels: np.ndarray, answers: np.ndarray, count: int, weights: np.ndarray) -> np.ndarray:
    """(label, answer, n), for classes below `count` and each column of (row, n) weights."""
    return _totals(labels.astype(np.intp) * count + answers, count**2, weights).reshape(count, count, -1)


def kappa(confusion: np.ndarray) -> Floats:
    """Cohen's kappa of each of (label, answer, n) tables. A disagreement weighs as much as its classes lie apart."""
    apart = np.abs(np.subtract(*np.indices(confusion.shape[:2])))
    by_chance = np.einsum("la,ln,an->n", apart, confusion.sum(axis=1), confusion.sum(axis=0))
    with np.errstate(invalid="ignore"):
        return 1 - np.einsum("la,lan->n", apart, confusion) * confusion.sum(axis=(0, 1)) / by_chance


def auroc(scores: Floats, positive: Mask, weights: np.ndarray) -> Floats:
    """The chance that a positive outscores a negative, ties counting half, for each column of (row, n) weights."""
    # Only a score's place among the positives' scores matters: below one, or equal to it.
    distinct = np.unique(scores[positive])
    rank, count = distinct.searchsorted(scores, "left") + distinct.searchsorted(scores, "right"), 2 * len(distinct) + 1
    negatives, positives = _totals(positive * count + rank, 2 * count, weights).reshape(2, count, -1)
    outscored = negatives.cumsum(axis=0) - negatives / 2
    with np.errstate(invalid="ignore"):
        return (positives * outscored).sum(axis=0) / (positives.sum(axis=0) * negatives.sum(axis=0))


def _metrics(held_out: "HeldOut", weights: np.ndarray) -> Floats:
    """(metric, n), for each column of (row, n) weights."""
    classes, count = held_out.samples.classes, len(held_out.samples.class_names)
    confusion = confusions(classes, held_out.decisions, count, weights)
    sizes, right = confusion.sum(axis=1), confusion.diagonal().T
    judged = [1] if count == 2 else list(range(count))
    areas = np.array([auroc(held_out.probabilities[:, index], classes == index, weights) for index in judged])
    with np.errstate(invalid="ignore"):
        mean_area = (areas * sizes[judged]).sum(axis=0) / sizes[judged].sum(axis=0)
        recalls = right / sizes
        accuracy = right.sum(axis=0) / sizes.sum(axis=0)
        specificity = confusion[:-1, :-1].sum(axis=(0, 1)) / sizes[:-1].sum(axis=0)
    return np.array([mean_area, recalls.mean(axis=0), accuracy, recalls[-1], specificity])


def _totals(bins: NDArray[np.intp], count: int, weights: np.ndarray) -> np.ndarray:
    """(bin, n): the sum of the (row, n) weights in each bin."""
    return sparse.csr_array((np.ones_like(bins), (bins, np.arange(len(bins)))), (count, len(bins))) @ weights
