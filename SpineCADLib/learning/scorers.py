"""Cross-validated predictions from any subset of the features, for all folds of all repeats at once.

They equal the estimators' own, without the cost of fitting 25 estimators for each subset that the wrapper tries.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from SpineCADLib.core.geometry import Mask
from SpineCADLib.learning.rbf_network import Floats, fit_networks

Indices = NDArray[np.intp]
Scorer = Callable[[list[int], list[int]], Indices]
"""From some columns, and others to add one at a time, to the (added, repeat, row) class of each held-out row."""

VARIANCE_FLOOR = 1e-4
"""Added to naive Bayes' variances, as a share of the feature's. WEKA's rounding of values adds about as much."""
_NETWORKS_AT_ONCE = 100
"""Measured: enough to spread numpy's overhead, and few enough to stay in the processor's cache."""
_CLASS_BITS = 0b11
_FURTHEST = np.iinfo(np.int32).max


def neighbour_count(name: str) -> int:
    return int(name.removeprefix("knn-"))


def make_scorer(name: str, values: Floats, classes: Indices, folds: Indices) -> Scorer:
    """`folds` is (repeat, row): the fold that holds each row out."""
    fold_count = int(folds.max()) + 1
    training = (folds[:, None] != np.arange(fold_count)[:, None]).reshape(-1, len(classes))
    split_of = folds + fold_count * np.arange(len(folds))[:, None]
    if name.startswith("knn-"):
        return _neighbours(neighbour_count(name), values, classes, training, split_of)
    build = {"naive-bayes": _naive_bayes, "rbf-network": _rbf_network}[name]
    return build(values, classes, training, split_of)


def _neighbours(k: int, values: Floats, classes: Indices, training: Mask, split_of: Indices) -> Scorer:
    k = min(k, int(training.sum(axis=1).min()))
    extents = np.array([np.ptp(values[rows], axis=0) for rows in training])
    unit = _usable_scale(np.ptp(values, axis=0))
    weights = ((unit / _usable_scale(extents)) ** 2).astype(np.float32)[split_of.T]  # (row, repeat, feature)
    squares = np.stack([np.square(column[:, None] - column).astype(np.float32) for column in (values / unit).T], axis=1)
    # Positive floats sort as their bits do. With each row's class in the last two bits of its distance, and rows of
    # the same fold made the furthest, one partition finds the votes.
    marks = np.where(training[split_of.T], classes, _FURTHEST).astype(np.int32)
    class_numbers = np.arange(classes.max() + 1)[:, None, None, None, None]

    def predict(columns: list[int], added: list[int]) -> Indices:
        shared = weights[..., columns] @ squares[:, columns]
        keys, nearest = np.empty(shared.shape, np.int32), np.empty((len(added), *shared.shape[:2], k), np.int32)
        distances = keys.view(np.float32)
        for position, column in enumerate(added):
            np.einsum("rp,ro->rpo", weights[..., column], squares[:, column], out=distances)
            distances += shared
            keys &= ~_CLASS_BITS
            keys |= marks
            keys.partition(k - 1)
            nearest[position] = keys[..., :k]
        votes = np.ascontiguousarray(nearest.transpose(3, 0, 2, 1)) & _CLASS_BITS
        return (votes == class_numbers).sum(axis=1).argmax(axis=0)

    return predict


def _naive_bayes(values: Floats, classes: Indices, training: Mask, split_of: Indices) -> Scorer:
    standard = _standardised(values, training)
    members = (training[:, None] & (classes == np.arange(classes.max() + 1)[:, None])).astype(float)
    counts = np.maximum(members.sum(axis=2, keepdims=True), 1e-30)
    means = members @ standard.mT / counts
    variances = members @ (standard**2).mT / counts - means**2 + VARIANCE_FLOOR
    held_out = standard[split_of, :, np.arange(len(classes))][:, :, None]
    logs = -((held_out - means[split_of]) ** 2 / variances[split_of] + np.log(variances)[split_of]) / 2
    evidence, priors = np.ascontiguousarray(np.moveaxis(logs, -1, 0)), np.log(counts)[split_of, :, 0]
    return lambda columns, added: (priors + evidence[columns].sum(axis=0) + evidence[added]).argmax(axis=-1)


def _rbf_network(values: Floats, classes: Indices, training: Mask, split_of: Indices) -> Scorer:
    standard = _standardised(values, training)

    def held_out(subsets: Indices) -> Indices:
        batch = standard[np.arange(len(training))[:, None], subsets[:, None]].reshape(
            -1, subsets.shape[1], len(classes)
        )
        _, probabilities = fit_networks(batch, classes, np.tile(training, (len(subsets), 1)))
        by_subset = probabilities.reshape(len(subsets), len(training), -1, len(classes))
        return by_subset.transpose(0, 1, 3, 2)[:, split_of, np.arange(len(classes))].argmax(axis=-1)

    def predict(columns: list[int], added: list[int]) -> Indices:
        subsets = np.array([sorted([*columns, column]) for column in added])
        parts = np.array_split(subsets, -(-len(added) * len(training) // _NETWORKS_AT_ONCE))
        return np.concatenate([held_out(part) for part in parts])

    return predict


def _standardised(values: Floats, training: Mask) -> Floats:
    """(split, feature, row): every row on the scale of each training set."""
    scaled = [(values - values[rows].mean(axis=0)) / _usable_scale(values[rows].std(axis=0)) for rows in training]
    return np.ascontiguousarray(np.array(scaled).mT)


def _usable_scale(scale: Floats) -> Floats:
    """As in scikit-learn's scalers, a constant feature is left as it is."""
    return np.where(scale > 10 * np.finfo(float).eps, scale, 1)
