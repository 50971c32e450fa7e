"""How coarse, ghosted, blacked out or faded an image is. These only measure; `quality.py` has the limits."""

from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from SpineCADLib.core.geometry import Points, downward, unit
from SpineCADLib.localize.network import resized

Image = NDArray[np.float32]

_BANDS = np.array([0.12, 0.28, 0.34, 0.4])[:, None] + np.linspace(-0.03, 0.03, 12)
"""Cycles per mm: one of broad detail, and three that are beyond what pixels of 2 mm can hold."""
_GHOST_PIXEL_MM = 1.5
_NEAREST_GHOST_MM = 6
_BEYOND_AND_WITHIN_MM = np.array([3, 6, -10, -14, -18])
_LINE_MM = np.arange(-45, 60, 1.5)
_PATCH = np.array([at for at in product(np.linspace(-0.5, 0.5, 5), repeat=2) if np.hypot(*at) < 0.6])
"""Points that fill a circle of width 1."""


def true_pixel_mm(image: Image, spacing: Points) -> float:
    """The longer side of a pixel, once repeated rows and columns are counted as one."""
    changes = [np.diff(image, axis=axis).any(axis=1 - axis).mean() for axis in (0, 1)]
    return float(np.max(spacing / np.maximum(changes, 1e-3)))


def fine_detail(image: Image, spacing: Points) -> float:
    """The amplitude of fine detail over that of broad detail, along the axis that has less. Enlarging adds none."""
    ratios = []
    for lines, step in zip((image.T[::2], image[::4]), spacing, strict=True):
        length = lines.shape[1]
        tapered = (lines - lines.mean(axis=1, keepdims=True)) * np.hanning(length)
        power, frequency = np.square(np.abs(np.fft.rfft(tapered))).mean(axis=0), np.fft.rfftfreq(length, step)
        broad, *fine = (np.interp(_BANDS, frequency, power) * _BANDS**2).mean(axis=1)  # edges fall as 1 / frequency
        ratios.append(np.sqrt(min(fine) / broad) if broad else 1.0)
    return float(min(ratios))


def ghosting(image: Image, spacing: Points) -> float:
    """How strongly the image repeats itself along its rows or its columns.

    A shifted copy is a peak in the cepstrum. Motion shifts along one axis only, while anatomy gives as much beside the
    axis as on it.
    """
    rows, columns = np.maximum(np.round(image.shape * spacing / _GHOST_PIXEL_MM), 32).astype(int)
    small = resized(image, (rows, columns))
    spectrum = np.abs(np.fft.rfft2(small - small.mean()))
    cepstrum = np.fft.irfft2(np.log(spectrum + 1e-3 * spectrum.mean() + 1e-12), small.shape)
    strengths = []
    for lags in (cepstrum, cepstrum.T):
        lags = lags[round(_NEAREST_GHOST_MM / _GHOST_PIXEL_MM) : len(lags) // 2 + 1]
        excess = lags[:, 0] + lags[:, [-1, 1]].mean(axis=1) - 2 * lags[:, [-3, -2, 2, 3]].mean(axis=1)
        strengths.append(np.linalg.norm(excess - ndimage.median_filter(excess, 7)))
    return float(max(strengths))


def has_dark_patch(images: Sequence[NDArray[Any]], spacing: Points, places: Points, width: float, limit: float) -> bool:
    """Whether a round patch about one of the `places` is nearly all under the `limit`. Lengths are in mm."""
    for image in images:
        centres = places[_values(image, places / spacing) < limit]
        if (np.mean(_values(image, (centres[:, None] + width * _PATCH) / spacing) < limit, axis=1) > 0.9).any():
            return True
    return False


def _values(image: NDArray[Any], pixels: Points) -> NDArray[np.float64]:
    """Beyond the view they are infinite."""
    return ndimage.map_coordinates(image, np.moveaxis(pixels, -1, 0), float, order=0, cval=np.inf)


def contrast_beyond(image: Image, spacing: Points, endplate: Points, outward: Points) -> float:
    """The least contrast on lines just beyond an endplate, over that of lines further in. It is 0 on padding.

    The edge of the signal runs along the rows or, in a turned image, along the cut that passes for an endplate.
    """
    ratios = []
    for along in (np.array([0.0, 1]), unit(endplate[-1] - endplate[0])):
        across = downward(along) * np.sign(downward(along) @ outward)
        lines = endplate.mean(axis=0) + _BEYOND_AND_WITHIN_MM[:, None, None] * across + _LINE_MM[:, None] * along
        values = ndimage.map_coordinates(image, np.moveaxis(lines / spacing, -1, 0), order=1, mode="nearest")
        contrast = np.ptp(np.percentile(values, (10, 90), axis=1), axis=0)
        beyond, within = contrast[_BEYOND_AND_WITHIN_MM > 0].min(), contrast[_BEYOND_AND_WITHIN_MM < 0].mean()
        ratios.append(beyond / within if within else 1.0)
    return float(min(ratios))
