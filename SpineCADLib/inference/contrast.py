"""The contrast normalisation that the networks are trained on and fed with."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage


def standardise_locally(image: NDArray[np.float32], window: int = 65) -> NDArray[np.float32]:
    """Give each pixel of a (row, column) image as a z-score within its neighbourhood.

    A local mean and spread cancel the scanner's scale, uneven coil brightness and the size of the view.
    """
    low, high = np.percentile(image[::2, ::2], (1, 99))
    if high <= low:
        return np.zeros_like(image)
    scaled = np.clip((image - np.float32(low)) / np.float32(high - low), 0, 1.5)
    centred = scaled - ndimage.uniform_filter(scaled, window)
    spread = ndimage.uniform_filter(np.abs(centred), window)
    # The floor keeps the noise of empty air from being blown up into texture.
    return np.clip(centred / (1.25 * spread + np.float32(0.015)), -4, 4)
