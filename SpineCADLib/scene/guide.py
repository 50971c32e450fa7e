"""Koh's manual way: a list of unplaced points, which Slicer's place mode fills in order, from the sacrum up."""

from itertools import pairwise

import slicer

from SpineCADLib.core import anatomy
from SpineCADLib.core.landmarks import DERIVED_DISC_POINTS, disc_list, roi_list
from SpineCADLib.io.landmarks.markups import point_label
from SpineCADLib.scene import nodes, points
from SpineCADLib.scene.nodes import Node

_GUIDED = "SpineCAD.Guided"
_IMAGE = "SpineCAD.PlacedOn"
_BODY_PLACES = (
    "the top front corner",
    "the front wall, a third of the way down",
    "the front wall, two thirds of the way down",
    "the bottom front corner",
    "the lower endplate, a third of the way back",
    "the lower endplate, two thirds of the way back",
    "the bottom back corner",
    "the back wall, a third of the way up",
    "the back wall, two thirds of the way up",
    "the top back corner",
    "the upper endplate, a third of the way forwards",
    "the upper endplate, two thirds of the way forwards",
)
_DISC_PLACES = ("the disc's outer back edge, from top to bottom",) * DERIVED_DISC_POINTS
_ROI_PLACES = tuple(
    f"the {corner} corner of a box over the back of the disc, the two bodies and the canal"
    for corner in ("top front", "top back", "bottom back", "bottom front")
)


def _steps() -> dict[str, tuple[str, str]]:
    """Each point's label, with its list and its instruction."""
    lists: dict[str, tuple[str, ...]] = {anatomy.SACRUM: _BODY_PLACES}
    for lower, upper in pairwise((anatomy.SACRUM, *reversed(anatomy.LUMBAR_BODIES))):
        disc = anatomy.disc_between(upper, lower)
        lists |= {upper: _BODY_PLACES, disc_list(disc): _DISC_PLACES, roi_list(disc): _ROI_PLACES}
    return {
        point_label(name, index): (name, f"{name}, point {index + 1} of {len(places)}: {place}.")
        for name, places in lists.items()
        for index, place in enumerate(places)
    }


def was_placed_elsewhere(node: Node, images: list[Node]) -> bool:
    """Whether this is a guide's list that was started on none of these images."""
    return bool(node.GetAttribute(_GUIDED)) and node.GetNodeReference(_IMAGE) not in images


class Guide:
    def __init__(self, images: list[Node]) -> None:
        """Carry on with the list that was started on one of the images, or else start one."""
        self._steps = _steps()
        lists = slicer.util.getNodesByClass("vtkMRMLMarkupsFiducialNode")
        started = next((node for node in lists if node.GetNodeReference(_IMAGE) in images), None)
        self.node = started or self._add_node(images[0])
        self.node.GetDisplayNode().SetVisibility(True)
        self._resume()

    def _add_node(self, image: Node) -> Node:
        node = points.add_points_node(f"{image.GetName()} points by hand", nodes.linear_parent(image))
        node.SetAttribute(_GUIDED, "1")
        node.SetNodeReferenceID(_IMAGE, image.GetID())
        with nodes.modifying(node):
            for label in self._steps:
                node.UnsetNthControlPointPosition(node.AddControlPoint(0, 0, 0, label))
            node.SetFixedNumberOfControlPoints(True)
        return node

    @property
    def instruction(self) -> str:
        waiting = self._indices(self.node.PositionUndefined, self.node.PositionPreview)
        return self._step(waiting[0])[1] if waiting else "Every point is placed or skipped."

    def skip(self) -> None:
        """Pass over the rest of the current list."""
        self.stop()
        waiting = self._indices(self.node.PositionUndefined)
        with nodes.modifying(self.node):
            for index in waiting:
                if self._step(index)[0] == self._step(waiting[0])[0]:
                    self.node.SetNthControlPointPositionMissing(index)
        self._resume()

    def back(self) -> None:
        """Take back the last point that was placed, and whatever was skipped after it."""
        self.stop()
        last = max(self._indices(self.node.PositionDefined), default=0)
        with nodes.modifying(self.node):
            for index in range(last, self.node.GetNumberOfControlPoints()):
                self.node.UnsetNthControlPointPosition(index)
        self._resume()

    def stop(self) -> None:
        slicer.app.applicationLogic().GetInteractionNode().SwitchToViewTransformMode()

    def _resume(self) -> None:
        if waiting := self._indices(self.node.PositionUndefined):
            self.node.SetControlPointPlacementStartIndex(waiting[0])
            slicer.modules.markups.logic().SetActiveList(self.node)
            slicer.modules.markups.logic().StartPlaceMode(True)

    def _indices(self, *statuses: int) -> list[int]:
        indices = range(self.node.GetNumberOfControlPoints())
        return [index for index in indices if self.node.GetNthControlPointPositionStatus(index) in statuses]

    def _step(self, index: int) -> tuple[str, str]:
        label = self.node.GetNthControlPointLabel(index)
        return self._steps.get(label, (label, label))
