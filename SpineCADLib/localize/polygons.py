"""Outlines from landmarks, for the bodies and discs that have none."""

from itertools import pairwise

import numpy as np

from SpineCADLib.core import anatomy
from SpineCADLib.core.geometry import Grid, polygon_mask
from SpineCADLib.core.landmarks import Landmarks, disc_list, roi_list, slice_index
from SpineCADLib.core.outlines import Outlines
from SpineCADLib.localize.derivation import is_placed
from SpineCADLib.measure.roi import disc_polygon

_PIXEL_MM, _MARGIN_MM, _MOST_PIXELS = 0.5, 20, 4000


def grid_around(landmarks: Landmarks) -> Grid:
    """One sagittal slice, for landmarks that come with neither image nor segmentation."""
    points = np.concatenate(list(landmarks.values()))
    low, high = np.nanmin(points, axis=0) - _MARGIN_MM, np.nanmax(points, axis=0) + _MARGIN_MM
    affine = [
        [low[0] - high[0], 0, 0, np.nanmedian(points[:, 0])],
        [0, 0, _PIXEL_MM, low[1]],
        [0, -_PIXEL_MM, 0, high[2]],
    ]
    rows, columns = ((high - low)[[2, 1]] / _PIXEL_MM).astype(int).clip(1, _MOST_PIXELS)
    return Grid((1, int(rows), int(columns)), np.array([*affine, [0, 0, 0, 1]]))


def with_polygons(outlines: Outlines, landmarks: Landmarks, own: Landmarks) -> Outlines:
    """Add each body that has only its 12 points, and Koh's polygon for each disc that has only the user's points."""
    grid = outlines.grid
    bodies = anatomy.head_to_foot(filter(anatomy.is_body, landmarks))
    shapes = {body: (body, grid.to_plane(landmarks[body])) for body in bodies if body not in outlines}
    for upper, lower in pairwise(bodies):
        disc = anatomy.disc_between(upper, lower)
        if roi_list(disc) in landmarks and disc not in outlines and (disc_list(disc) in own or is_placed(disc, own)):
            lists = [name for name in (upper, lower, disc_list(disc)) if name in landmarks]
            shapes[disc] = roi_list(disc), disc_polygon(*(grid.to_plane(landmarks[name]) for name in lists))
    if not shapes:
        return outlines
    labels = outlines.labels.copy()
    names = (*outlines.names, *(name for name in shapes if name not in outlines.names))
    canal = names.index(anatomy.CANAL) + 1 if anatomy.CANAL in names else 0
    for name, (list_name, polygon) in shapes.items():
        plane = labels[slice_index(landmarks[list_name], grid)]
        box, inside = polygon_mask(polygon / grid.spacing[1:], plane.shape)
        plane[box][inside & np.isin(plane[box], (0, canal))] = names.index(name) + 1
    return Outlines(labels, grid, names)
