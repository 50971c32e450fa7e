"""Lengths and angles from landmarks. Points are (row, column) in mm, and each measure carries its own lines."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from SpineCADLib.core.geometry import Mask, Points, axes_along, downward, unit
from SpineCADLib.core.landmarks import BACK_WALL, BOTTOM_BACK, LOWER_ENDPLATE, TOP_BACK, UPPER_ENDPLATE
from SpineCADLib.measure.roi import DiscFrame, wall_axes

_ENDS_AND_MIDDLE = np.array([[16, 0, 0, 0], [-1, 9, 9, -1], [0, 0, 0, 16]]) / 16
"""From a side's four points to its ends and the middle of the cubic through them."""


@dataclass(frozen=True, eq=False)
class Measurement:
    value: float
    lines: Points
    """(n, 2, 2): the two ends of each line that shows it."""

    @classmethod
    def between(cls, start: Points, end: Points) -> "Measurement":
        return cls(float(np.linalg.norm(end - start)), np.array([[start, end]]))


def body_heights(body: Points) -> list[Measurement]:
    """Front, middle and back."""
    tops, bottoms = _ENDS_AND_MIDDLE @ body[UPPER_ENDPLATE], _ENDS_AND_MIDDLE @ body[LOWER_ENDPLATE]
    return [Measurement.between(top, bottom) for top, bottom in zip(tops, bottoms, strict=True)]


def body_axes(body: Points) -> Points:
    """(2, 2): down the body, square to the mean of its endplates, and back along them."""
    return axes_along(downward(unit((body[[9, 6]] - body[[0, 3]]).sum(axis=0))))


def body_depth(body: Points) -> float:
    """The mean length of the two endplates."""
    return float(np.linalg.norm(body[[0, 3]] - body[[9, 6]], axis=1).mean())


def wall_convexity(body: Points) -> Measurement:
    """How far the back wall bows behind the line between its corners."""
    top, middle, bottom = _ENDS_AND_MIDDLE @ body[BACK_WALL]
    down = unit(bottom - top)
    back = axes_along(down)[1]
    bow = float((middle - top) @ back)
    return Measurement(bow, np.array([[top, bottom], [middle - bow * back, middle]]))


def disc_height(upper: Points, lower: Points) -> Measurement:
    """The mean of the front, middle and back heights, square to the disc so that a slip adds nothing."""
    down = DiscFrame.between(upper, lower).axes[0]
    tops, bottoms = _ENDS_AND_MIDDLE @ upper[LOWER_ENDPLATE], _ENDS_AND_MIDDLE @ lower[UPPER_ENDPLATE]
    heights = ((bottoms - tops) @ down).clip(0)
    middles, halves = (tops + bottoms) / 2, heights[:, None] * down / 2
    return Measurement(float(heights.mean()), np.stack([middles - halves, middles + halves], axis=1))


def displacement(rim: Points, upper: Points, lower: Points) -> Measurement:
    """How far a disc's back edge reaches behind both back walls. Disc that a slip has only uncovered is not counted."""
    back = wall_axes(upper, lower)[1]
    wall = max(upper[BOTTOM_BACK] @ back, lower[TOP_BACK] @ back)
    apex = rim[np.argmax(np.round(rim @ back, 4) - 1e-6 * np.abs(np.arange(len(rim)) - len(rim) // 2))]
    reach = max(float(apex @ back - wall), 0.0)
    return Measurement(reach, np.array([[apex - reach * back, apex]]))


def overhangs(edge: Points, upper: Points, lower: Points, behind_mm: float) -> list[Measurement]:
    """How far a disc's edge, from `behind_mm` behind both walls, runs up and runs down past their corners."""
    down, back = wall_axes(upper, lower)
    corners = np.array([upper[BOTTOM_BACK], lower[TOP_BACK]])
    displaced = edge[edge @ back > (corners @ back).max() + behind_mm]
    lengths = []
    for corner, away in zip(corners, (-down, down), strict=True):
        tip = max([corner, *displaced], key=away.dot)
        lengths.append(Measurement.between(tip - (tip - corner) @ away * away, tip))
    return lengths


def slip(upper: Points, lower: Points) -> Measurement:
    """How far the upper body's back wall lies in front of the lower one's."""
    back = wall_axes(upper, lower)[1]
    offset = float((lower[TOP_BACK] - upper[BOTTOM_BACK]) @ back)
    return Measurement(offset, np.array([[lower[TOP_BACK] - offset * back, lower[TOP_BACK]]]))


def canal_diameter(canal: Mask, spacing: Points, frame: DiscFrame) -> Measurement | None:
    """The canal's width from front to back, on the disc's axis. None where the axis misses the canal."""
    step = 0.05
    distances = np.arange(-3, 38, step)
    starts = (frame.origin + np.linspace(-1, 1, 5)[:, None] * frame.axes[0]) / spacing
    pixels = starts.T[..., None] + (frame.back / spacing)[:, None, None] * distances
    profile = ndimage.map_coordinates(canal.view(np.uint8), pixels, float, order=1)
    runs, count = ndimage.label(profile.mean(axis=0) >= 0.5)
    if not count:
        return None
    inside = distances[runs == np.bincount(runs)[1:].argmax() + 1]
    return Measurement.between(
        *(frame.origin + frame.back * at for at in (inside[0] - step / 2, inside[-1] + step / 2))
    )


def lordosis(first_lumbar: Points, sacrum: Points) -> Measurement:
    """Cobb's angle, in degrees, between the upper endplates of L1 and S1."""
    plates = np.array([body[[0, TOP_BACK]] for body in (first_lumbar, sacrum)])
    upper, lower = np.arctan2(*(plates[:, 1] - plates[:, 0]).T)
    return Measurement(float(np.degrees(upper - lower)), plates)
