"""A disc's own axes, and Koh's region of interest."""

from dataclasses import dataclass

import numpy as np

from SpineCADLib.core import anatomy
from SpineCADLib.core.geometry import Points, axes_along, downward, unit
from SpineCADLib.core.landmarks import (
    BOTTOM_BACK,
    BOTTOM_FRONT,
    LOWER_ENDPLATE,
    TOP_BACK,
    TOP_FRONT,
    UPPER_ENDPLATE,
    roi_list,
)
from SpineCADLib.core.spine import Spine

ROI_HEIGHT_MM = 22.0
ROI_IN_FRONT_MM = 7.0
ROI_BEHIND_MM = 11.0


@dataclass(frozen=True, eq=False)
class DiscFrame:
    origin: Points
    """Midway between the two back corners that flank the disc."""
    back: Points
    depth: float
    """From the front corners to the back corners, in mm."""

    @classmethod
    def between(cls, upper: Points, lower: Points) -> "DiscFrame":
        """From the 12 points of the body above and of the body below."""
        front = (upper[BOTTOM_FRONT] + lower[TOP_FRONT]) / 2
        back = (upper[BOTTOM_BACK] + lower[TOP_BACK]) / 2
        return cls(back, unit(back - front), float(np.linalg.norm(back - front)))

    @classmethod
    def of(cls, spine: Spine, disc: str) -> "DiscFrame":
        return cls.between(*map(spine.points, anatomy.bodies_beside(disc)))

    @property
    def axes(self) -> Points:
        """(2, 2): the directions down and back."""
        return np.stack([downward(self.back), self.back])

    def default_roi(self) -> Points:
        half = ROI_HEIGHT_MM / 2
        corners = [(-half, -ROI_IN_FRONT_MM), (-half, ROI_BEHIND_MM), (half, ROI_BEHIND_MM), (half, -ROI_IN_FRONT_MM)]
        return self.origin + np.array(corners) @ self.axes


def wall_axes(upper: Points, lower: Points) -> Points:
    """(2, 2): down along the back walls of two bodies, and back from them. A tilted endplate doesn't skew these."""
    down = unit(unit(upper[BOTTOM_BACK] - upper[TOP_BACK]) + unit(lower[BOTTOM_BACK] - lower[TOP_BACK]))
    return axes_along(down)


def disc_polygon(upper: Points, lower: Points, rim: Points | None = None) -> Points:
    """Koh's disc: the two endplates, joined at the back by the disc's own `rim` points or else by a straight line."""
    rim = np.empty((0, 2)) if rim is None else rim[np.argsort(rim @ DiscFrame.between(upper, lower).axes[0])]
    return np.concatenate([upper[LOWER_ENDPLATE], rim, lower[UPPER_ENDPLATE][::-1]])


def roi_rectangle(spine: Spine, disc: str) -> Points:
    """(4, 2): the rectangle that a level's four ROI points define, clockwise from the top front corner.

    Koh's rule is applied in the image's axes, as in the paper, or in the disc's if the points follow those better.
    """
    points = spine.points(roi_list(disc))
    fits = [_koh_rectangle(points @ axes.T) @ axes for axes in (np.eye(2), DiscFrame.of(spine, disc).axes)]
    return min(fits, key=lambda rectangle: float(np.square(rectangle - points).sum()))


def _koh_rectangle(points: Points) -> Points:
    (y1, x1), (y2, _), (_, x3), (y4, _) = points
    top, height = (y1 + y2) / 2, y4 - y2
    return np.array([(top, x1), (top, x3), (top + height, x3), (top + height, x1)])
