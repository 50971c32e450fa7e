"""Outlines and landmarks must lie on the image that they are given with."""

import numpy as np

from SpineCADLib.core.errors import InputError
from SpineCADLib.core.geometry import Grid, Points
from SpineCADLib.core.inputs import Inputs
from SpineCADLib.core.landmarks import Landmarks
from SpineCADLib.core.outlines import Outlines

_SIDEWAYS_MM = 15
"""Points that were placed on a stack may be used with one of its slices."""


def require_overlap(inputs: Inputs, segmentation: object = "The segmentation") -> None:
    """`segmentation` is what a message calls the outlines."""
    grids = [series.grid for series in inputs.exam.sagittal]
    if inputs.outlines and grids:
        _require_outlines_inside(inputs.outlines, grids, segmentation)
    elif inputs.outlines:
        grids = [inputs.outlines.grid]
    if inputs.landmarks and grids:
        _require_landmarks_inside(inputs.landmarks, grids)


def _require_outlines_inside(outlines: Outlines, scans: list[Grid], source: object) -> None:
    if any(grid.matches(outlines.grid) or outlines.on(grid).labels.any() for grid in scans):
        return
    raise InputError(
        f"{source} lies outside the image. It covers {_extent(outlines.corners())}; the image covers "
        f"{_extent(scans[0].bounds())}. Check that it belongs to this scan and that its header was kept."
    )


def _require_landmarks_inside(landmarks: Landmarks, scans: list[Grid]) -> None:
    """A list that is partly in view is let through, for the analysis to judge."""
    placed = np.concatenate(list(landmarks.values()))
    placed = placed[~np.isnan(placed[:, 0])]
    if all(_inside(placed, grid).mean() < 0.5 for grid in scans):
        raise InputError(
            f"The landmarks lie outside the image. They cover {_extent(placed)}; the image covers "
            f"{_extent(scans[0].bounds())}. Check that they belong to this scan, and their LPS or RAS."
        )


def _inside(points: Points, grid: Grid) -> np.ndarray:
    margin = np.array([0.5 + _SIDEWAYS_MM / grid.spacing[0], 0.5, 0.5])
    indices = grid.to_index(points)
    return ((indices >= -margin) & (indices <= np.array(grid.shape) - 1 + margin)).all(axis=1)


def _extent(points: Points) -> str:
    spans = zip("LPS", points.min(axis=0), points.max(axis=0), strict=True)
    return ", ".join(f"{axis} {round(low)} to {round(high)}" for axis, low, high in spans) + " mm"
