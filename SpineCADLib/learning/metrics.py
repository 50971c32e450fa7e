"""Figures of merit, with intervals from a bootstrap over patients.

scikit-learn's metrics take one resample a call, which is far too slow here. These take all of them as columns of
weights, and are tested against scikit-learn's.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from SpineCADLib.core.geometry import Mask
from SpineCADLib.learning.rbf_network import Floats
from SpineCADLib.learning.validation import HeldOut

METRICS = ("auroc", "balanced_accuracy", "accuracy", "sensitivity", "specificity")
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


def summarise(held_out: HeldOut, seed: int = 0) -> dict[str, Figure]:
    """Each of `METRICS`. With three classes, AUROC is the mean of each against the rest, weighted by their sizes.

    Sensitivity and specificity are those of the gravest class.
    """
    names, patient = np.unique(held_out.samples.patients, return_inverse=True)
    random = np.random.default_rng(seed)
    batch_count = min(RESAMPLES, 1 + RESAMPLES * len(patient) // _MOST_CELLS)
    chances = np.full(len(names), 1 / len(names))
    batches = []
    for batch in np.array_split(range(RESAMPLES), batch_count):
        times_drawn = random.multinomial(len(names), chances, len(batch))
        batches.append(_metrics(held_out, times_drawn.T[patient]))
    observed = _metrics(held_out, np.ones((len(patient), 1)))[:, 0]
    figures = {}
    for name, value, resampled in zip(METRICS, observed, np.hstack(batches), strict=True):
        low, high = np.nanpercentile(resampled, _INTERVAL_PERCENTILES) if np.isfinite(value) else (np.nan, np.nan)
        figures[name] = Figure(float(value), float(low), float(high))
    return figures


def auroc(scores: Floats, positive: Mask, weights: np.ndarray) -> Floats:
    """The chance that a positive outscores a negative, ties counting half, for each column of (row, n) weights."""
    distinct, rank = np.unique(scores, return_inverse=True)
    negatives = _totals(rank[~positive], len(distinct), weights[~positive])
    positives = _totals(rank[positive], len(distinct), weights[positive])
    outscored = negatives.cumsum(axis=0) - negatives / 2
    with np.errstate(invalid="ignore"):
        return (positives * outscored).sum(axis=0) / (positives.sum(axis=0) * negatives.sum(axis=0))


def _metrics(held_out: HeldOut, weights: np.ndarray) -> Floats:
    """(metric, n), for each column of (row, n) weights."""
    classes, count = held_out.samples.classes, len(held_out.samples.class_names)
    confusion = _totals(classes * count + held_out.decisions, count**2, weights).reshape(count, count, -1)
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
