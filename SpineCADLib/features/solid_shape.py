"""Shape features of a (slice, row, column) mask."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import ndimage

from SpineCADLib.core.geometry import Mask

NAMES = ("volume_ml", "sphericity", "elongation", "flatness", "convex_deficiency")
_BLUR_VOXELS = 0.6
_MARGIN_VOXELS = 4
_ON_FACE_VOXELS = 1e-5


def solid_shape_features(mask: Mask, spacing: ArrayLike) -> NDArray[np.float64]:
    """In the order of `NAMES`. Elongation and flatness are the IBSI's: the shorter axes over the longest."""
    size = np.asarray(spacing, float)
    volume = mask.sum() * size.prod()
    least, minor, major = np.sqrt(np.linalg.eigvalsh(np.cov((np.argwhere(mask) * size).T)).clip(0))
    sphericity = (36 * np.pi * volume**2) ** (1 / 3) / _surface_area(mask, size)
    return np.array([volume / 1000, sphericity, minor / major, least / major, _hull_voxels(mask) / mask.sum() - 1])


def _surface_area(mask: Mask, size: NDArray[np.float64]) -> float:
    """The integral of the gradient of the slightly blurred mask. Counting voxels' faces overstates a ball by half."""
    blurred = ndimage.gaussian_filter(np.pad(mask, _MARGIN_VOXELS).astype(float), _BLUR_VOXELS)
    return float(np.linalg.norm(np.gradient(blurred, *size), axis=0).sum() * size.prod())


def _hull_voxels(mask: Mask) -> int:
    """How many voxels have their centres in the convex hull of the mask's centres."""
    from scipy.spatial import ConvexHull

    faces = ConvexHull(np.argwhere(mask & ~ndimage.binary_erosion(mask)), qhull_options="QJ").equations
    outside = np.argwhere(~mask)
    for face in faces:
        outside = outside[outside @ face[:3] + face[3] < _ON_FACE_VOXELS]
    return int(mask.sum()) + len(outside)
