"""Koh's points from an outline, to a fraction of a pixel."""

import numpy as np

from SpineCADLib.core.geometry import Mask, Points, axes_along, unit
from SpineCADLib.core.landmarks import BOTTOM_BACK, DERIVED_DISC_POINTS, TOP_BACK
from SpineCADLib.core.memory import remembered
from SpineCADLib.measure.roi import DiscFrame, wall_axes

# Set by hand.
_ROUNDING_MM = 0.7
"""The stretch next to a corner that is left out when a side is fitted, since real corners are rounded or spurred."""
_FITTED_SHARE = 0.85
_STIFFNESS = (10, 0.1, 0)
"""Against bending and tilting: a curve through few pixels is mostly their steps."""
_CORNER_SHIFT_MM = 1.3
_ANCHOR_PULL = 0.35
"""Too weak to move a square corner, whose sides fall away at 0.7, but enough to settle a blunt one."""
_HIDDEN_MM, _STEEPEST_SLOPE = 1.5, 4
_FEWEST_POINTS = 4
_SHALLOWEST_CORNER_SINE = 0.3
_SMOOTHING_SHARE, _LEAST_SMOOTHING_MM = 0.05, 0.8
_REAR_OF_DISC = 0.3
"""In disc depths, from the back walls."""
_DISC_HALF_HEIGHT_MM = 16
_TIP_PIXELS, _SAME_HEIGHT_MM = 0.6, 0.6
_RIM_PLACES = np.linspace(0.15, 1.85, DERIVED_DISC_POINTS)
"""From the corner above (0) by the apex (1) to the corner below (2)."""


def edge_points(mask: Mask, spacing: Points) -> Points:
    """(n, 2) in mm: the middle of each pixel edge that parts the inside from the outside."""
    rows, columns = np.flatnonzero(mask.any(axis=1)), np.flatnonzero(mask.any(axis=0))
    if not len(rows):
        return np.empty((0, 2))
    padded = np.zeros((rows[-1] - rows[0] + 3, columns[-1] - columns[0] + 3), bool)
    padded[1:-1, 1:-1] = mask[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
    between_rows = np.argwhere(padded[1:] != padded[:-1]) + np.array([0.5, 0])
    between_columns = np.argwhere(padded[:, 1:] != padded[:, :-1]) + np.array([0, 0.5])
    return (np.concatenate([between_rows, between_columns]) + np.array([rows[0] - 1, columns[0] - 1])) * spacing


@remembered
def body_points(edge: Points, down: Points, anchors: Points | None = None) -> Points:
    """The 12 points of a body from its edge points. `down` need only be right to about 30 degrees."""
    corners = find_corners(edge, down, anchors)
    centre = corners.mean(axis=0)
    angles = np.arctan2(*(np.concatenate([corners, edge]) - centre).T[::-1])
    turned = (angles - angles[0]) % (2 * np.pi)
    side_of = np.searchsorted(turned[:4], turned[4:], side="right") - 1
    sides = [_in_sight(corners[side], corners[(side + 1) % 4], edge[side_of == side]) for side in range(4)]
    corners = np.array([_sharpened(corners, sides, corner) for corner in range(4)])
    return np.concatenate([_thirds(corners[side], corners[(side + 1) % 4], sides[side]) for side in range(4)])


def find_corners(edge: Points, down: Points, anchors: Points | None = None) -> Points:
    """Top front, bottom front, bottom back and top back: the largest quadrilateral in the outline.

    A corner that is blunt or spurred is drawn towards its row of `anchors`, unless that is NaN.
    """
    local = edge @ axes_along(down).T
    local /= local.std(axis=0) + 1e-9
    corners = _spread(edge[(local @ np.array([(-1, 1, 1, -1), (-1, -1, 1, 1)])).argmax(axis=0)], edge, np.zeros(4))
    if anchors is None:
        return corners
    # A steep sacrum can be taken a quarter turn round, which its anchors show.
    turns = corners[(np.arange(4) + np.arange(4)[:, None]) % 4]
    corners = turns[np.nansum(np.linalg.norm(turns - anchors, axis=-1), axis=1).argmin()]
    return _spread(corners, edge, _ANCHOR_PULL * np.nan_to_num(np.linalg.norm(edge - anchors[:, None], axis=-1)))


def _spread(corners: Points, edge: Points, costs: Points) -> Points:
    """Move each corner in turn as far as it goes from the diagonal between its two neighbours."""
    for corner in (0, 2, 1, 3) * 2:
        diagonal = unit(corners[(corner + 1) % 4] - corners[corner - 1])
        corners[corner] = edge[np.argmax(edge @ (diagonal[1], -diagonal[0]) - costs[corner])]
    return corners


def _along_side(start: Points, end: Points, side: Points) -> tuple[Points, Points, Points]:
    """Each point's distance along the chord and from it, and the chord's two axes."""
    forward = unit(end - start)
    axes = np.array([forward, (forward[1], -forward[0])])
    along, off = ((side - start) @ axes.T).T
    return along, off, axes


def _in_sight(start: Points, end: Points, side: Points) -> Points:
    """Without the points that others hide from outside. Seen from its centre, a sunken endplate can pass for a wall."""
    along, off, _ = _along_side(start, end, side)
    # Each point hides a cone beneath it. The highest cone over a place is a running maximum from either end.
    order = along.argsort()
    rise, height = _STEEPEST_SLOPE * along[order], off[order]
    from_start = np.maximum.accumulate(height + rise) - rise
    from_end = np.maximum.accumulate((height - rise)[::-1])[::-1] + rise
    return np.delete(side, order[np.maximum(from_start, from_end) - height > _HIDDEN_MM], axis=0)


def _sharpened(corners: Points, sides: list[Points], corner: int) -> Points:
    """Where parabolas through the two sides that meet at a corner cross."""
    start, normals, offsets = corners[corner], [], []
    for end, side in ((corners[(corner + 1) % 4], sides[corner]), (corners[corner - 1], sides[corner - 1])):
        along, off, axes = _along_side(start, end, side)
        near = (along > _ROUNDING_MM) & (along < _FITTED_SHARE * np.linalg.norm(end - start))
        if near.sum() < _FEWEST_POINTS:
            return start
        terms = np.vander(along[near], 3)
        _, slope, offset = np.linalg.solve(terms.T @ terms + np.diag(_STIFFNESS), terms.T @ off[near])
        normals.append(axes[1] - slope * axes[0])
        offsets.append(offset)
    if abs(np.linalg.det(normals)) < _SHALLOWEST_CORNER_SINE:
        return start
    shift = np.linalg.solve(normals, offsets)
    return start + shift * min(1, _CORNER_SHIFT_MM / max(float(np.linalg.norm(shift)), 1e-9))


def _thirds(start: Points, end: Points, side: Points) -> Points:
    """A side's first corner, and its points at one third and two thirds."""
    along, off, axes = _along_side(start, end, side)
    length = float(np.linalg.norm(end - start))
    places = np.array([1, 2]) * length / 3
    weights = np.exp(-0.5 * ((along - places[:, None]) / max(_SMOOTHING_SHARE * length, _LEAST_SMOOTHING_MM)) ** 2)
    return np.vstack([start, start + np.column_stack([places, weights @ off / (weights.sum(axis=1) + 1e-12)]) @ axes])


@remembered
def disc_points(disc: Mask, spacing: Points, upper: Points, lower: Points) -> Points | None:
    """Points on a disc's back edge, from top to bottom. The middle one is where it reaches furthest."""
    frame, axes = DiscFrame.between(upper, lower), wall_axes(upper, lower)
    down, back = ((edge_points(disc, spacing) - frame.origin) @ axes.T).T
    rear = (back > -_REAR_OF_DISC * frame.depth) & (np.abs(down) < _DISC_HALF_HEIGHT_MM)
    if rear.sum() < _FEWEST_POINTS:
        return None
    down, back = down[rear], back[rear]
    tip = back > back.max() - _TIP_PIXELS * spacing[1]
    apex = np.array([down[tip].mean(), back[tip].mean()])
    top, bottom = (np.array([upper[BOTTOM_BACK], lower[TOP_BACK]]) - frame.origin) @ axes[0]
    ends = min(top, apex[0] - 1), max(bottom, apex[0] + 1)
    points = []
    for height in np.interp(_RIM_PLACES, (0, 1, 2), (ends[0], apex[0], ends[1])):
        distance = np.abs(down - height)
        points.append((height, min(back[distance <= distance.min() + _SAME_HEIGHT_MM].max(), apex[1])))
    points[DERIVED_DISC_POINTS // 2] = tuple(apex)
    return frame.origin + np.array(points) @ axes
