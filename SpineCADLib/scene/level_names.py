"""Each body's name in the views, in front of the spine, so that a reader can check the count at a glance."""

from SpineCADLib.core.geometry import unit
from SpineCADLib.core.landmarks import BOTTOM_FRONT, TOP_FRONT
from SpineCADLib.core.spine import Spine
from SpineCADLib.scene import nodes
from SpineCADLib.scene.frame import Frame
from SpineCADLib.scene.record import Record

_IN_FRONT_MM = 8


def update_names(record: Record, spine: Spine, frame: Frame) -> None:
    node = record.node.GetNodeReference("names")
    if not node:
        node = nodes.add_markups("vtkMRMLMarkupsFiducialNode", "Level names")
        display = node.GetDisplayNode()
        display.SetGlyphScale(0)
        display.SetTextScale(3)
        display.SetSelectedColor(1, 1, 1)
        nodes.put_in_folder(node, nodes.folder_of(record.outlines))
        record.node.SetNodeReferenceID("names", node.GetID())
    with nodes.redrawing(node):
        node.RemoveAllControlPoints()
        display = node.GetDisplayNode()
        display.SetSliceProjection(True)  # onto every slice
        display.SetSliceProjectionOpacity(1.0)
        for body in spine.bodies:
            corners = spine.points(body)
            front = corners[[TOP_FRONT, BOTTOM_FRONT]].mean(axis=0)
            place = front + _IN_FRONT_MM * unit(front - corners.mean(axis=0))
            node.AddControlPoint(frame.world(spine.grid.from_plane(spine.slice_of(body), place)).tolist(), body)
