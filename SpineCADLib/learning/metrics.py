"""Figures of merit, with intervals from a bootstrap over patients."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from SpineCADLib.core.geometry import Mask
from SpineCADLib.learning.rbf_network import Floats
from SpineCADLib.learning.validation import HeldOut

METRICS = ("auroc", "balanced_accuracy", "accuracy", "sensitivity", "specificity")
RESAMPLES = 1000
_MOST_CELLS = 2_000_000


class Figure(NamedTuple):
    """A value and its 95 % interval. NaN where a class is missing."""

    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return "" if np.isnan(self.value) else f"{self.value:.2f} ({self.low:.2f}-{self.high:.2f})"


def summarise(held_out: HeldOut, seed: int = 0) -> dict[str, Figure]:
    """Each of `METRICS`. With three classes, AUROC is the mean of each against the rest, weighted by their sizes.

    Sensitivity and specificity are those of the gravest class.
    """
    names, patient = np.unique(held_out.samples.patients, return_inverse=True)
    random = np.random.default_rng(seed)
    batches = min(RESAMPLES, 1 + RESAMPLES * len(patient) // _MOST_CELLS)
    resampled = np.concatenate(
        [
            _metrics(
                held_out, random.multinomial(len(names), np.full(len(names), 1 / len(names)), len(batch)).T[patient]
            )
            for batch in np.array_split(range(RESAMPLES), batches)
        ],
        axis=1,
    )
    figures = {}
    for name, (value,), values in zip(METRICS, _metrics(held_out, np.ones((len(patient), 1))), resampled, strict=True):
        low, high = np.nanpercentile(values, (2.5, 97.5)) if np.isfinite(value) else (np.nan, np.nan)
        figures[name] = Figure(float(value), float(low), float(high))
    return figures


def confusion_matrix(held_out: HeldOut) -> NDArray[np.intp]:
    """(true class, decided class)"""
    return _confusion(held_out, np.ones((len(held_out.decisions), 1), np.intp))[..., 0]


def auroc(scores: Floats, positive: Mask, weights: np.ndarray) -> Floats:
    """The chance that a positive outscores a negative, ties counting half, for each column of (row, n) weights."""
    distinct, rank = np.unique(scores, return_inverse=True)
    negatives, positives = _totals(rank + len(distinct) * positive, 2 * len(distinct), weights).reshape(
        2, len(distinct), -1
    )
    with np.errstate(invalid="ignore"):
        return (positives * (negatives.cumsum(axis=0) - negatives / 2)).sum(axis=0) / (
            positives.sum(axis=0) * negatives.sum(axis=0)
        )


def _metrics(held_out: HeldOut, weights: np.ndarray) -> Floats:
    """(metric, n), for each column of (row, n) weights."""
    confusion = _confusion(held_out, weights)
    sizes, right = confusion.sum(axis=1), confusion.diagonal().T
    classes, gravest = held_out.samples.classes, len(sizes) - 1
    judged = [gravest] if gravest == 1 else list(range(len(sizes)))
    areas = np.array([auroc(held_out.probabilities[:, index], classes == index, weights) for index in judged])
    with np.errstate(invalid="ignore"):
        return np.array(
            [
                (areas * sizes[judged]).sum(axis=0) / sizes[judged].sum(axis=0),
                (right / sizes).mean(axis=0),
                right.sum(axis=0) / sizes.sum(axis=0),
                right[-1] / sizes[-1],
                confusion[:-1, :-1].sum(axis=(0, 1)) / sizes[:-1].sum(axis=0),
            ]
        )


def _confusion(held_out: HeldOut, weights: np.ndarray) -> np.ndarray:
    count = len(held_out.samples.class_names)
    return _totals(held_out.samples.classes * count + held_out.decisions, count**2, weights).reshape(count, count, -1)


def _totals(bins: NDArray[np.intp], count: int, weights: np.ndarray) -> np.ndarray:
    """(bin, n): the sum of the (row, n) weights in each bin."""
    return sparse.csr_array((np.ones_like(bins), (bins, np.arange(len(bins)))), (count, len(bins))) @ weights
