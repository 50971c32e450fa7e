"""A synthetic lumbar MRI, for the demo and for self-tests."""

from itertools import pairwise

import numpy as np
from scipy import ndimage

from SpineCADLib.core.concerns import note
from SpineCADLib.core.exam import Exam, Series
from SpineCADLib.core.geometry import Grid, Points
from SpineCADLib.core.roles import Plane, Weighting
from SpineCADLib.phantom.axial_slices import AxialBlock
from SpineCADLib.phantom.column import stack_column
from SpineCADLib.phantom.tissues import PIXEL_MM, Field, Painter

NOTE = note("synthetic", "This is a synthetic phantom, not a patient.")
SLICE_MM = 4.0
_AXIAL_STEPS = ((SLICE_MM, 0, 0), (0, 0, 0), (SLICE_MM, 1, 0), (SLICE_MM, 0, 1))
"""An axial block's first voxel, and its neighbours in the next slice, row and column."""


def generate_exam(slices: int = 15, seed: int = 0, herniation_left_mm: float = 3.0, *, axial: bool = False) -> Exam:
    """T1 and T2 with a herniation at L4-L5, a benign-looking fracture of L1 and a malignant-looking one of L3.

    `axial` adds a stenosis and a narrowed left foramen at L4-L5, and axial T1 and T2 through the three lowest discs.
    """
    rng = np.random.default_rng(seed)
    painter = Painter(stack_column(), herniation_left_mm, axial, rng)
    left_mm = (slices // 2 - np.arange(slices)) * SLICE_MM
    affine = np.array([[-SLICE_MM, 0, 0, left_mm[0]], [0, 0, PIXEL_MM, -90], [0, -PIXEL_MM, 0, 140], [0, 0, 0, 1]])
    series = _scanned([painter.paint(float(left)) for left in left_mm], affine, Plane.SAGITTAL, rng)
    for upper, lower in pairwise(painter.column):
        if axial and upper.name in ("L3", "L4", "L5"):
            block = AxialBlock(painter, upper, lower, rng)
            first, *steps = np.array([block.place(*at) for at in _AXIAL_STEPS])[:, ::-1] * (1, 1, -1) + (0, -90, 140)
            affine = np.vstack([np.column_stack([*(steps - first), first]), (0, 0, 0, 1)])
            series += _scanned([block.paint(down) for down in (SLICE_MM, 0, -SLICE_MM)], affine, Plane.AXIAL, rng)
    return Exam(series)


def _scanned(slices: list[Field], affine: Points, plane: Plane, rng: np.random.Generator) -> tuple[Series, ...]:
    """A T1 and a T2, with a scanner's blur and noise."""
    volumes = ndimage.gaussian_filter(np.stack(slices, axis=1), (0, 0, 0.6, 0.6), truncate=2.5)
    t1, t2 = np.abs(volumes + 9 * rng.standard_normal(volumes.shape, np.float32)).astype(np.uint16)
    grid = Grid(t1.shape, affine)
    return Series.from_array(t1, grid, Weighting.T1, plane), Series.from_array(t2, grid, Weighting.T2, plane)
