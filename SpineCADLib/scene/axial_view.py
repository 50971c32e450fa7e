"""The axial view follows the selected level."""

import numpy as np

from SpineCADLib.core import anatomy
from SpineCADLib.core.geometry import Points
from SpineCADLib.core.landmarks import roi_list
from SpineCADLib.core.result import Result
from SpineCADLib.core.roles import AXIAL, Plane
from SpineCADLib.localize.axial import THROUGH_MM
from SpineCADLib.scene import views
from SpineCADLib.scene.frame import Frame
from SpineCADLib.scene.nodes import Node
from SpineCADLib.scene.record import Record

_WIDTH_MM = 110
"""Chosen to hold the disc, both foramina and the facet joints."""
_FIRST_CHOICE = "sac_area_mm2"
"""It is measured on T2, where a reader looks first."""


def follow(record: Record, result: Result, frame: Frame, column: str = "") -> None:
    """Show a slice that the level was judged on, by choice that of `column`, or else the nearest one through it."""
    level, images = record["selected"], record.choices.axial
    name = roi_list(level) if level and anatomy.is_disc(level) else level
    if not images:
        return
    if markers := [each for each in result.markers if each.level == level and each.sequence.startswith(AXIAL.name)]:
        marker = max(markers, key=lambda each: (each.quantity == column, each.quantity == _FIRST_CHOICE))
        centre = np.concatenate([each.points for each in markers if each.sequence == marker.sequence]).mean(axis=0)
        views.show_axial(record.image_of(marker.sequence), frame, centre, _WIDTH_MM)
    elif name in result.landmarks:
        centre = result.landmarks[name].mean(axis=0)
        nearest = min(images, key=lambda image: _distance(image, frame, centre))
        views.show_axial(nearest if _distance(nearest, frame, centre) <= THROUGH_MM else None, frame, centre, _WIDTH_MM)
    else:
        views.show_axial(images[0], frame)


def _distance(image: Node, frame: Frame, point: Points) -> float:
    """To the image's nearest voxel."""
    grid = views.turned_grid(image, frame, Plane.AXIAL)
    nearest = np.clip(np.rint(grid.to_index(point)), 0, np.array(grid.shape) - 1)
    return float(np.linalg.norm(grid.to_patient(nearest) - point))
