"""Make a slice look as if another scanner had taken it."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

Image = NDArray[np.float32]


def smooth_noise(shape: tuple[int, ...], cells: int, rng: np.random.Generator) -> Image:
    """A random field with about `cells` bumps along each side and a spread of about 1."""
    rows, columns = (
        np.exp(-((np.linspace(0, cells - 1, size)[:, None] - np.arange(cells)) ** 2)) for size in shape[-2:]
    )
    return (rows @ rng.standard_normal((cells, cells)) @ columns.T).astype(np.float32)


def vary_scanner(image: Image, rng: np.random.Generator) -> Image:
    """Change coil brightness, contrast, window, sharpness and noise, each at random."""
    image = image.clip(0) / (float(np.percentile(image[::3, ::3], 99)) + 1e-6)
    if rng.random() < 0.7:
        image *= np.exp(smooth_noise(image.shape, 3, rng) * rng.uniform(0, 0.5))
    if rng.random() < 0.8:
        image = np.power(image, np.exp(rng.uniform(-0.7, 0.45)), dtype=np.float32)
    if rng.random() < 0.3:
        steps = np.cumsum(rng.uniform(0.1, 1, 7))
        image = np.interp(image, np.linspace(0, 1.5, 8), np.append(0, steps / steps[-1])).astype(np.float32)
    if rng.random() < 0.25:
        image = np.minimum(image, np.percentile(image[::3, ::3], 100 - rng.uniform(0, 28)))
    sharpness = rng.random()
    if sharpness < 0.35:
        image = ndimage.gaussian_filter(image, rng.uniform(0.2, 1.1, 2))
    elif sharpness < 0.5:
        image = image + rng.uniform(0.3, 1.2) * (image - ndimage.gaussian_filter(image, 1.2))
    if rng.random() < 0.5:
        noise = rng.standard_normal(image.shape, np.float32) * (rng.uniform(0, 0.2) * image.mean())
        image = np.abs(image + noise)
    return image.astype(np.float32)
