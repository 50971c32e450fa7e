"""WEKA's RBF network, for a whole batch of training sets at once.

Each class is split in two by k-means. Each part becomes a Gaussian unit, and a logistic regression reads the units'
normalised outputs. Values are standardised and laid out (..., feature, row); `used` marks each set's rows.
"""

import itertools
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from SpineCADLib.core.geometry import Mask

Floats = NDArray[np.float64]

LEAST_DEVIATION = 0.1
RIDGE = 1e-8
NEWTON_STEPS = 10
KMEANS_STEPS = 500
_SETTLED_STEP = 0.01
"""In log odds. Newton's method squares its error, so the step after one this small would change nothing."""
_LEAST_LOG_SHARE, _MOST_LOG_ODDS = -200, 700
# The first two draws of Java's generator from WEKA's default seed. With them, k-means starts where WEKA's does.
_DRAWS = (1569548985, 215764588)


class Network(NamedTuple):
    means: Floats
    """(..., unit, feature)"""
    variances: Floats
    priors: Floats
    """(..., unit). 0 for the spare unit of a class that can't be split."""
    weights: Floats
    """(..., class - 1, unit): the log odds of each class against the last."""

    def probabilities(self, values: Floats) -> Floats:
        """(..., class, row)"""
        return _outputs(self.weights, unit_outputs(values, self.means, self.variances, self.priors))


def fit_networks(values: Floats, classes: NDArray[np.intp], used: Mask) -> tuple[Network, Floats]:
    """One network for each of (batch, feature, row) values, and its probabilities for all rows, used or not."""
    members = classes == np.arange(classes.max() + 1)[:, None]
    units = [_class_units(values[..., rows], used[:, rows]) for rows in members]
    means, variances, priors = (np.concatenate(arrays, axis=1) for arrays in zip(*units, strict=True))
    outputs = unit_outputs(values, means, variances, priors)
    weights = fit_logistic(outputs * used[:, None], members)
    return Network(means, variances, priors, weights), _outputs(weights, outputs)


def unit_outputs(values: Floats, means: Floats, variances: Floats, priors: Floats) -> Floats:
    """(..., unit, row): how likely each row is to come from each of several axis-aligned Gaussians."""
    constant = np.log(np.maximum(priors, 1e-300)) - (means**2 / variances + np.log(variances)).sum(axis=-1) / 2
    logs = (means / variances) @ values - (0.5 / variances) @ values**2 + constant[..., None]
    return _softmax(logs)


def fit_logistic(inputs: Floats, members: Mask) -> Floats:
    """Newton's method on (batch, unit, row) inputs, which sum to 1 and so need no intercept. Unused rows are 0."""
    batch, units, _ = inputs.shape
    free = len(members) - 1
    fitted, going_on = np.empty((batch, free, units)), np.arange(batch)
    best = weights = np.zeros_like(fitted)
    least_loss = np.full((batch, 1, 1), np.inf)
    ridge, chosen = 2 * RIDGE * np.eye(free * units), members[:-1].astype(float)
    for _ in range(NEWTON_STEPS):
        logs = (weights @ inputs).clip(_LEAST_LOG_SHARE, _MOST_LOG_ODDS)
        odds = np.exp(logs)
        total = 1 + odds.sum(axis=1, keepdims=True)
        shares = odds / total
        loss = (np.log(total) - (logs * chosen).sum(axis=1, keepdims=True)).sum(axis=2, keepdims=True)
        improved = loss <= least_loss
        best, least_loss = np.where(improved, weights, best), np.where(improved, loss, least_loss)
        gradient = (shares - chosen) @ inputs.mT + 2 * RIDGE * weights
        hessian = np.empty((len(inputs), free, units, free, units))
        for i, j in itertools.combinations_with_replacement(range(free), 2):
            curvature = shares[:, i] * ((i == j) - shares[:, j])
            hessian[:, i, :, j] = hessian[:, j, :, i] = (inputs * curvature[:, None]) @ inputs.mT
        step = np.linalg.solve(hessian.reshape(-1, *ridge.shape) + ridge, gradient.reshape(len(inputs), -1, 1))
        # Nearly separable classes can make a step overshoot. It is then taken back by half.
        weights = np.where(improved, weights - step.reshape(weights.shape), (weights + best) / 2)
        is_moving = np.abs(weights - best).max(axis=(1, 2)) > _SETTLED_STEP
        fitted[going_on] = np.where(is_moving[:, None, None], best, weights)
        if not is_moving.all():
            state = going_on, inputs, weights, best, least_loss
            going_on, inputs, weights, best, least_loss = (each[is_moving] for each in state)
        if not len(going_on):
            break
    return fitted


def _outputs(weights: Floats, inputs: Floats) -> Floats:
    return _softmax(np.concatenate([weights, np.zeros_like(weights[..., :1, :])], axis=-2) @ inputs)


def _softmax(logs: Floats) -> Floats:
    """Over the last axis but one, in place. The floor keeps out denormal numbers, which are slow."""
    logs -= logs.max(axis=-2, keepdims=True)
    np.exp(np.maximum(logs, _LEAST_LOG_SHARE, out=logs), out=logs)
    logs /= logs.sum(axis=-2, keepdims=True)
    return logs


def _class_units(values: Floats, used: Mask) -> tuple[Floats, Floats, Floats]:
    """The means, variances and priors of one class's two units."""
    second = _two_means(values, used)
    groups = np.stack([used & ~second, second, used], axis=1).astype(float)
    counts = groups.sum(axis=2, keepdims=True)
    means = groups @ values.mT / np.maximum(counts, 1)
    variances = groups @ (values**2).mT / np.maximum(counts, 1) - means**2
    # A unit that is too narrow takes the spread of its whole class.
    whole = np.maximum(variances[:, 2:] * counts[:, 2:] / np.maximum(counts[:, 2:] - 1, 1), LEAST_DEVIATION**2)
    variances = np.where(variances > LEAST_DEVIATION**2, variances, whole)
    priors = np.where(counts > 0, counts + 1, 0) * counts[:, 2:] / (counts[:, 2:] + 2)
    return means[:, :2], variances[:, :2], priors[:, :2, 0]


def _two_means(values: Floats, used: Mask) -> Mask:
    """(batch, row): the rows of the second cluster, by distances in units of each feature's range."""
    count = used.sum(axis=1, keepdims=True)
    batch = np.arange(len(used))
    first, last = (values[batch, :, row[:, 0], None] for row in _starting_rows(used, count))
    # A row that is not used is put on the first centre, where it widens no range.
    moved = np.where(used[:, None], values - first, 0)
    extent = np.maximum(np.ptp(moved, axis=2, keepdims=True), 1e-12)
    moved /= extent
    first, last, total = np.zeros_like(first), (last - first) / extent, moved.sum(axis=2, keepdims=True)
    found, second = np.zeros_like(used), np.zeros_like(used)
    for _ in range(KMEANS_STEPS):
        direction = (last - first).mT
        nearer = used & (direction @ moved > direction @ (first + last) / 2)[:, 0]
        is_moving, second = (nearer != second).any(axis=1), nearer
        if is_moving.mean() < 0.5:  # copying pays only when it leaves out many
            found[batch] = second
            state = batch, moved, used, second, count, total
            batch, moved, used, second, count, total = (each[is_moving] for each in state)
            if not len(batch):
                break
        members = second[..., None].astype(float)
        size, part = members.sum(axis=1, keepdims=True), moved @ members
        first = (total - part) / np.maximum(count[..., None] - size, 1)
        last = np.where(size > 0, part / np.maximum(size, 1), first)
    found[batch] = second
    return found


def _starting_rows(used: Mask, count: NDArray[np.intp]) -> list[NDArray[np.intp]]:
    first = _java_next_int(_DRAWS[0], np.maximum(count, 1))
    second = _java_next_int(_DRAWS[1], np.maximum(count - 1, 1))
    second = np.where(second == first, count - 1, second)
    position = used.cumsum(axis=1)
    return [(position > n).argmax(axis=1, keepdims=True) for n in (first, second)]


def _java_next_int(draw: int, bound: NDArray[np.intp]) -> NDArray[np.intp]:
    is_power_of_two = bound & (bound - 1) == 0
    return np.where(is_power_of_two, (draw * bound) >> 31, draw % bound)
