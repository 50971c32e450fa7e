"""The picture of a disc that the disc network judges: level, at a standard size, with its back edge in one place."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from SpineCADLib.core.anatomy import USUAL_DEPTH_MM
from SpineCADLib.core.geometry import Points
from SpineCADLib.measure.roi import DiscFrame

SHAPE = (48, 80)
ORIGIN = (23.5, 51.5)
STEP_MM = 0.8


def offsets_mm(shape: tuple[int, int], origin: tuple[float, float]) -> Points:
    """(row, column, 2): each pixel's distance down and back from the disc's back edge, in a spine of usual size."""
    return (np.moveaxis(np.indices(shape), 0, -1) - origin) * STEP_MM


_OFFSETS = offsets_mm(SHAPE, ORIGIN)


def cut_out(
    image: NDArray[np.float32], spacing: Points, frame: DiscFrame, depth_mm: float, offsets: Points = _OFFSETS
) -> NDArray[np.float32]:
    """Resample a slice round a disc. `depth_mm` is the usual depth of this patient's discs."""
    return resampled(image, spacing, frame.origin + offsets @ frame.axes * (depth_mm / USUAL_DEPTH_MM), STEP_MM)


def resampled(image: NDArray[np.float32], spacing: Points, places_mm: Points, step_mm: float) -> NDArray[np.float32]:
    """A slice's values at (row, column, 2) places that lie about `step_mm` apart."""
    places = np.ascontiguousarray(np.moveaxis(places_mm, -1, 0)) / spacing[:, None, None]
    start = np.clip(places.min(axis=(1, 2)) - 4, 0, np.array(image.shape) - 1).astype(int)
    stop = np.maximum(places.max(axis=(1, 2)).astype(int) + 6, start + 1)
    part = image[start[0] : stop[0], start[1] : stop[1]].astype(np.float32)
    # Fine pixels are averaged down, or their noise would alias into the picture.
    part = ndimage.gaussian_filter(part, 0.45 * np.sqrt(((step_mm / spacing) ** 2 - 1).clip(0)), truncate=2.5)
    return ndimage.map_coordinates(part, places - start[:, None, None], order=1, mode="nearest")


def standardise(pictures: NDArray[np.float32]) -> NDArray[np.float32]:
    """Bring each of (..., row, column) pictures to the same range."""
    low, high = np.percentile(pictures[..., ::2, ::2], (2, 98), axis=(-2, -1), keepdims=True).astype(np.float32)
    return np.clip((pictures - low) / np.maximum(high - low, 1e-20), -0.2, 1.3) * 4 - 1.5
