"""Haralick's 14 texture features."""

import itertools

import numpy as np
from numpy.typing import NDArray

from SpineCADLib.core.errors import NotAssessableError
from SpineCADLib.core.geometry import Mask

NAMES = (
    "energy",
    "contrast",
    "correlation",
    "variance",
    "inverse_difference_moment",
    "sum_average",
    "sum_variance",
    "sum_entropy",
    "entropy",
    "difference_variance",
    "difference_entropy",
    "information_correlation_1",
    "information_correlation_2",
    "maximal_correlation",
)

_LEVELS = 256
_SUMS = 2 * _LEVELS - 1
_TINY = 1e-12
_BLOCK, _BY_RANK = 8, 2
"""For LAPACK: the fastest width of block at these sizes, and its code for eigenvalues that are chosen by rank."""

Floats = NDArray[np.float64]


def haralick(levels: NDArray[np.uint8], mask: Mask) -> Floats:
    """The features in the order of `NAMES`, each averaged over the 4 directions of a slice or the 13 of a volume.

    Pairs are symmetric, at distance 1, and lie wholly inside the mask. Entropies are in bits.
    """
    present = np.flatnonzero(np.bincount(levels[mask]))
    size = len(present)
    # Only the grey levels that occur get a row and a column, which keeps the matrices small.
    rank = np.zeros(_LEVELS, np.intp)
    rank[present] = np.arange(size)
    direction, first, second = _pairs(rank[levels], mask)
    directions = int(direction[-1]) + 1
    pairs = np.bincount(direction)[:, None]

    def histogram(values: NDArray[np.intp], length: int) -> NDArray[np.intp]:
        return np.bincount(direction * length + values, minlength=directions * length).reshape(directions, length)

    counts = np.zeros((directions, size, size), np.float32)  # whole numbers, exact up to 16 million
    cells = (direction * size + first) * size + second
    np.add.at(counts.ravel(), np.concatenate([cells, (direction * size + second) * size + first]), np.float32(1))
    row_sums = counts.sum(axis=1).astype(float)
    marginal = row_sums / (2 * pairs)
    one, other = present[first], present[second]
    sums, differences = histogram(one + other, _SUMS) / pairs, histogram(np.abs(one - other), _LEVELS) / pairs

    # A sum over cells of p f(p) is a mean over pairs of f(p), and there are far fewer pairs than cells.
    cell_counts, starts = counts.ravel()[cells].astype(float), pairs.cumsum() - pairs[:, 0]
    energy = np.add.reduceat(cell_counts, starts) / (2 * pairs[:, 0] ** 2)
    entropy = np.log2(2 * pairs[:, 0]) - np.add.reduceat(np.log2(cell_counts), starts) / pairs[:, 0]

    _, variance = _mean_and_variance(marginal, present)
    sum_average, sum_variance = _mean_and_variance(sums, np.arange(_SUMS))
    mean_difference, difference_variance = _mean_and_variance(differences, np.arange(_LEVELS))
    contrast = difference_variance + mean_difference**2
    marginal_entropy = _entropy(marginal)
    information = np.maximum(2 * marginal_entropy - entropy, 0)  # HXY1 and HXY2 both equal HX + HY
    features = (
        energy,
        contrast,
        1 - contrast / np.maximum(2 * variance, _TINY),
        variance,
        differences @ (1 / (1 + np.arange(_LEVELS) ** 2)),
        sum_average,
        sum_variance,
        _entropy(sums),
        entropy,
        difference_variance,
        _entropy(differences),
        -information / np.maximum(marginal_entropy, _TINY),
        np.sqrt(1 - np.exp(-2 * information)),
        _maximal_correlation(counts, row_sums),
    )
    return np.mean(features, axis=1)


def _pairs(values: NDArray[np.intp], mask: Mask) -> tuple[NDArray[np.intp], NDArray[np.intp], NDArray[np.intp]]:
    """The direction's number and the two values of each pair of neighbours. Directions with no pair are skipped."""
    padded = np.full(np.add(mask.shape, 2), -1)
    padded[(slice(1, -1),) * mask.ndim] = np.where(mask, values, -1)
    steps = np.array(list(itertools.product((-1, 0, 1), repeat=mask.ndim))) @ padded.strides // padded.itemsize
    flat = padded.ravel()
    inside = np.flatnonzero(flat >= 0)
    neighbours = flat[inside + steps[steps > 0, None]]
    neighbours = neighbours[(neighbours >= 0).any(axis=1)]
    if not len(neighbours):
        raise NotAssessableError("the outline is too small to have a texture")
    is_pair = neighbours >= 0
    direction = np.repeat(np.arange(len(neighbours)), is_pair.sum(axis=1))
    return direction, np.broadcast_to(flat[inside], is_pair.shape)[is_pair], neighbours[is_pair]


def _mean_and_variance(shares: Floats, values: NDArray[np.intp]) -> tuple[Floats, Floats]:
    mean = shares @ values
    return mean, (shares * (values - mean[:, None]) ** 2).sum(axis=1)


def _entropy(shares: Floats) -> Floats:
    return -(shares * np.log2(np.maximum(shares, _TINY))).sum(axis=1)


def _maximal_correlation(counts: NDArray[np.float32], row_sums: Floats) -> Floats:
    """The root of Q's second eigenvalue. Q's are the squares of a symmetric matrix's, of which the largest is 1."""
    from scipy.linalg.lapack import sstebz, ssytrd

    size = counts.shape[1]
    if size == 1:
        return np.ones(len(counts))
    scale = (1 / np.sqrt(np.maximum(row_sums, 1))).astype(np.float32)
    matrices = counts * scale[:, :, None]
    matrices *= scale[:, None, :]
    found = []
    for matrix in matrices:
        # Transposed, it is in the order that LAPACK works on in place. Bisection finds just the two candidates.
        _, diagonal, beside, _, _ = ssytrd(matrix.T, lower=1, lwork=_BLOCK * size, overwrite_a=1)
        ends = (sstebz(diagonal, beside, _BY_RANK, 0, 0, rank, rank, 1e-7, "E")[1][0] for rank in (1, size - 1))
        found.append(max(map(abs, ends)))
    return np.minimum(np.array(found, float), 1)
