"""The fracture paper's ten shape features, of a (row, column) mask."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from SpineCADLib.core.edges import edge_loops
from SpineCADLib.core.geometry import Mask, Points

NAMES = ("compactness", "fdf", "convex_deficiency", *(f"hu_{n}" for n in range(1, 8)))
SMOOTH_HARMONICS = 6
"""Enough to draw a rounded box with hollow sides. What lies above them is roughness."""
_OUTLINE_SAMPLES = 1024


def shape_features(mask: Mask, spacing: ArrayLike = (1, 1)) -> NDArray[np.float64]:
    """In the order of `NAMES`. None depends on position or size."""
    outline = outer_contour(mask) * np.asarray(spacing)
    return np.array([compactness(outline), fdf(outline), convex_deficiency(outline), *hu_moments(mask, spacing)])


def outer_contour(mask: Mask) -> Points:
    """(n, 2): the outline of the largest piece in pixels, with the staircase of the pixels' edges smoothed away."""
    midpoints = max(edge_loops(mask), key=_area)
    return (np.roll(midpoints, 1, axis=0) + midpoints + np.roll(midpoints, -1, axis=0)) / 3


def compactness(outline: Points) -> float:
    """1 - 4 pi A / P^2: 0 for a circle."""
    return 1 - 4 * np.pi * _area(outline) / float(_side_lengths(outline).sum()) ** 2


def convex_deficiency(outline: Points) -> float:
    """(hull - area) / area."""
    from scipy.spatial import ConvexHull

    return ConvexHull(outline).volume / _area(outline) - 1


def fdf(outline: Points) -> float:
    """The share of the outline's Fourier descriptors' energy that lies above the smooth harmonics.

    The outline is sampled evenly along its length and the constant term is left out, so position, size, rotation,
    direction and starting point don't matter.
    """
    distance = np.cumsum(_side_lengths(outline))
    perimeter = distance[-1]
    stations = np.arange(_OUTLINE_SAMPLES) * perimeter / _OUTLINE_SAMPLES
    even = np.interp(stations, distance, outline @ (1j, 1), period=perimeter)  # as column + i row
    energy = np.abs(np.fft.fft(even)) ** 2
    return float(energy[SMOOTH_HARMONICS + 1 : -SMOOTH_HARMONICS].sum() / energy[1:].sum())


def hu_moments(mask: Mask, spacing: ArrayLike = (1, 1)) -> NDArray[np.float64]:
    """Hu's seven invariants, from scale-normalised central moments with the row as first coordinate."""
    points = np.argwhere(mask) * np.asarray(spacing)
    # As complex moments, each invariant is one product.
    z = (points - points.mean(axis=0)) @ (1, 1j) / np.sqrt(len(points) * np.asarray(spacing).prod())
    square, radius = z * z, (z * z.conj()).real
    c11, c20, c30, c21 = radius.mean(), square.mean(), (square * z).mean(), (radius * z).mean()
    skew = c30 * c21.conj() ** 3
    return np.array(
        [c11, abs(c20) ** 2, abs(c30) ** 2, abs(c21) ** 2, skew.real, (c20 * c21.conj() ** 2).real, skew.imag]
    )


def _area(outline: Points) -> float:
    row, column = outline.T
    return abs(float(row @ np.roll(column, 1) - column @ np.roll(row, 1))) / 2


def _side_lengths(outline: Points) -> NDArray[np.float64]:
    """From the point before to each point."""
    return np.hypot(*(outline - np.roll(outline, 1, axis=0)).T)
