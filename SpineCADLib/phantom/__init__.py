"""A synthetic lumbar MRI, for the demo and for self-tests."""

import numpy as np
from scipy import ndimage

from SpineCADLib.core.concerns import note
from SpineCADLib.core.exam import Exam, Series
from SpineCADLib.core.geometry import Grid
from SpineCADLib.core.roles import Weighting
from SpineCADLib.phantom.column import stack_column
from SpineCADLib.phantom.tissues import PIXEL_MM, SHAPE, Painter

NOTE = note("synthetic", "This is a synthetic phantom, not a patient.")
SLICE_MM = 4.0


def generate_exam(slices: int = 15, seed: int = 0, herniation_left_mm: float = 3.0) -> Exam:
    """T1 and T2 with a herniation at L4-L5, a benign-looking fracture of L1 and a malignant-looking one of L3."""
    rng = np.random.default_rng(seed)
    painter = Painter(stack_column(), herniation_left_mm, rng)
    left_mm = (slices // 2 - np.arange(slices)) * SLICE_MM
    volumes = np.stack([painter.paint(float(left)) for left in left_mm], axis=1)
    volumes = ndimage.gaussian_filter(volumes, (0, 0, 0.6, 0.6), truncate=2.5)
    volumes = np.abs(volumes + 9 * rng.standard_normal(volumes.shape, np.float32)).astype(np.uint16)
    affine = np.array([[-SLICE_MM, 0, 0, left_mm[0]], [0, 0, PIXEL_MM, -90], [0, -PIXEL_MM, 0, 140], [0, 0, 0, 1]])
    grid = Grid((slices, *SHAPE), affine)
    return Exam(tuple(map(Series.from_array, volumes, (grid, grid), (Weighting.T1, Weighting.T2))))
