"""Synthetic faults of acquisition, on (slice, row, column) voxels."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import ndimage

from SpineCADLib.core.geometry import Points

Voxels = NDArray[Any]


def coarsened(voxels: Voxels, spacing: Points, pixel_mm: float) -> tuple[Voxels, Points]:
    """The voxels as if acquired with larger pixels, and their new spacing."""
    shape = np.round(voxels.shape[1:] * spacing / pixel_mm).astype(int)
    blurred = ndimage.gaussian_filter(voxels.astype(np.float32), (0, *(0.4 * pixel_mm / spacing)))
    return enlarged(blurred, shape, 1), spacing * voxels.shape[1:] / shape


def enlarged(voxels: Voxels, shape: ArrayLike, order: int) -> Voxels:
    zoom = np.divide(shape, voxels.shape[1:])
    return np.stack([ndimage.zoom(image, zoom, order=order, mode="nearest", grid_mode=True) for image in voxels])


def with_void(voxels: Voxels, spacing: Points, centre: Points, radius_mm: float, rng: np.random.Generator) -> Voxels:
    """An oval of noise alone, with the bright rim that metal piles up on one side."""
    offsets = np.moveaxis(np.indices(voxels.shape[1:]), 0, -1) * spacing - centre
    stretch = rng.uniform(0.85, 1.15)
    distance = np.linalg.norm(offsets * (stretch, 1 / stretch), axis=-1) - radius_mm
    bright = np.percentile(voxels, 99)
    rim = np.exp(-np.square(distance / 2 - 1)) * (offsets[..., 0] < 0) * rng.uniform(0, 0.6) * bright
    noise = rng.rayleigh(rng.uniform(0, 0.015) * bright, voxels.shape)
    kept = np.clip(distance / 2 + 0.5, 0, 1)
    return kept * (voxels + rim) + (1 - kept) * noise


def with_ghosts(voxels: Voxels, spacing: Points, share: float, rng: np.random.Generator) -> Voxels:
    """Periodic motion: copies to both sides, along rows or columns, that together hold `share` of the signal."""
    axis = rng.integers(2)
    shift = round(rng.uniform(6, 60) / spacing[axis])
    copies = sum(np.roll(voxels.astype(np.float32), side * shift, axis + 1) for side in (-1, 1))
    return (1 - share) * voxels + share * copies / 2


def shaken(voxels: Voxels, spacing: Points, reach_mm: float, rng: np.random.Generator) -> Voxels:
    """Restless motion: each of 24 interleaved shots of a fast spin echo sees the patient somewhere else."""
    axis = rng.integers(2)
    moves = rng.normal(0, reach_mm, (24, 2))[np.arange(voxels.shape[axis + 1]) % 24]
    moves = moves[:, None] if axis == 0 else moves[None]
    frequencies = np.stack(np.meshgrid(*map(np.fft.fftfreq, voxels.shape[1:], spacing), indexing="ij"), axis=-1)
    return np.abs(np.fft.ifft2(np.fft.fft2(voxels) * np.exp(-2j * np.pi * (frequencies * moves).sum(axis=-1))))


def faded(voxels: Voxels, spacing: Points, edge_mm: float, width_mm: float, rng: np.random.Generator) -> Voxels:
    """Nothing but faint noise above `edge_mm` from the top, and full signal from `width_mm` below that."""
    gain = np.clip((np.arange(voxels.shape[1]) * spacing[0] - edge_mm) / width_mm, 0, 1)[:, None]
    return gain * voxels + (1 - gain) * rng.rayleigh(0.005 * np.percentile(voxels, 99), voxels.shape)
