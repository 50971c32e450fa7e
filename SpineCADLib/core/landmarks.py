"""Koh's landmarks: lists of points, by name.

| List | Points |
|---|---|
| `L4` | 12, counter-clockwise from the top front corner. Corners are 1, 4, 7 and 10 |
| `L4-L5 disc` | any number, along the disc's outer back edge from top to bottom |
| `L4-L5 ROI` | 4, clockwise from the top front corner |
"""

from collections.abc import Mapping

import numpy as np

from SpineCADLib.core.geometry import Grid, Points

Landmarks = Mapping[str, Points]
"""Each list is (n, 3) in LPS. In input, a row of NaN is a point that is to be derived from the outline."""

BODY_POINTS = 12
ROI_POINTS = 4
DERIVED_DISC_POINTS = 5
TOP_FRONT, BOTTOM_FRONT, BOTTOM_BACK, TOP_BACK = 0, 3, 6, 9
UPPER_ENDPLATE = [0, 11, 10, 9]
LOWER_ENDPLATE = [3, 4, 5, 6]
"""Both endplates run from front to back."""
BACK_WALL = [9, 8, 7, 6]
"""From top to bottom."""


def disc_list(disc: str) -> str:
    return f"{disc} disc"


def roi_list(disc: str) -> str:
    return f"{disc} ROI"


def level_of(list_name: str) -> str:
    return list_name.split(" ")[0]


def slice_index(points: Points, grid: Grid) -> int:
    """The slice that a list of points lies on."""
    return int(np.clip(np.floor(np.median(grid.to_index(points)[:, 0]) + 0.501), 0, grid.shape[0] - 1))
