"""The point list that shows a case's landmarks. A point that isn't where SpineCAD put it is the user's own."""

import json
import math
import zlib
from collections import defaultdict
from collections.abc import Collection
from typing import Any

import numpy as np

from SpineCADLib.core.landmarks import Landmarks, disc_list, level_of
from SpineCADLib.io.landmarks.markups import point_label
from SpineCADLib.scene import nodes
from SpineCADLib.scene.frame import Frame, moved
from SpineCADLib.scene.nodes import Node

_WRITTEN = "SpineCAD.Points"
"""For each label: its list, and the position that was derived for it, or null for a point of the user's."""
_TO_WORLD = "SpineCAD.ToWorld"
"""The list's transform at that time. Hardening it moves each point within the list, but that is no edit."""
_SAME_MM = 1e-4


def add_points_node(name: str, parent: Node | None) -> Node:
    node = nodes.add_markups("vtkMRMLMarkupsFiducialNode", name)
    node.SetAndObserveTransformNodeID(parent and parent.GetID())
    display = node.GetDisplayNode()
    with nodes.modifying(display):
        display.SetPointLabelsVisibility(False)
        display.SetGlyphScale(1.1)
        display.SetColor(0.3, 1.0, 0.55)  # derived
        display.SetSelectedColor(1.0, 0.45, 0.2)  # the user's own
    return node


def write_points(node: Node, landmarks: Landmarks, own: Landmarks, frame: Frame) -> None:
    """Update in place, so that a drag carries on. The user's points stay even where the analysis couldn't use them."""
    to_node = np.linalg.inv(frame.to_patient @ nodes.to_world(node))
    wanted: dict[str, tuple[str, Any, bool]] = {}
    for name, places in {**own, **landmarks}.items():
        is_own = (
            np.isfinite(own[name][:, 0]) if name in own and len(own[name]) == len(places) else [False] * len(places)
        )
        for index, place in enumerate(moved(places, to_node)):
            wanted[point_label(name, index)] = name, place.tolist(), bool(is_own[index])
    with nodes.modifying(node):
        written = _written(node)
        for label, index in reversed(_indices(node).items()):
            if label in written and label not in wanted:
                node.RemoveNthControlPoint(index)
        indices = _indices(node)
        for label, (_, place, is_users) in wanted.items():
            index = indices[label] if label in indices else node.AddControlPoint(0, 0, 0, label)
            if np.isnan(place[0]):
                node.UnsetNthControlPointPosition(index)
            elif not _is_at(node, index, place):
                node.SetNthControlPointPosition(index, place)
            node.SetNthControlPointSelected(index, is_users)
        derived = {
            label: (name, None if is_users or np.isnan(place[0]) else place)
            for label, (name, place, is_users) in wanted.items()
        }
        node.SetAttribute(_WRITTEN, json.dumps(derived))
        node.SetAttribute(_TO_WORLD, json.dumps(nodes.to_world(node).tolist()))


def own_points(node: Node, frame: Frame) -> Landmarks:
    """The lists that have a point of the user's. Their other rows are NaN, as is a point that was deleted."""
    own, lists = _own_indices(node), defaultdict(list)
    written = _written(node)
    for label, (name, _) in written.items():
        lists[name].append(node.GetNthControlPointPositionWorld(own[label]) if label in own else (np.nan,) * 3)
    landmarks = {
        name: frame.patient(np.array(lists[name])) for name in dict.fromkeys(written[label][0] for label in own)
    }
    for name in landmarks.keys() - {name for name, derived in written.values() if derived}:
        if name == disc_list(level_of(name)):  # a disc's edge has any number of points
            landmarks[name] = landmarks[name][np.isfinite(landmarks[name][:, 0])]
    return landmarks


def digest(node: Node) -> int:
    """Of the user's own points."""
    own = {
        label: np.round(node.GetNthControlPointPosition(index), 6).tolist()
        for label, index in _own_indices(node).items()
    }
    return zlib.crc32(repr(sorted(own.items())).encode())


def lacks_points(node: Node) -> bool:
    """Whether a derived point was deleted or cleared, and so is to be derived again."""
    indices = _indices(node)
    return any(derived and not _is_placed(node, indices.get(label)) for label, (_, derived) in _written(node).items())


def show_only(node: Node, lists: Collection[str | None]) -> None:
    written = _written(node)
    with nodes.modifying(node):
        for label, index in _indices(node).items():
            if label in written and node.GetNthControlPointVisibility(index) != (written[label][0] in lists):
                node.SetNthControlPointVisibility(index, written[label][0] in lists)


def _written(node: Node) -> dict[str, Any]:
    return json.loads(node.GetAttribute(_WRITTEN) or "{}")


def _indices(node: Node) -> dict[str, int]:
    return {node.GetNthControlPointLabel(index): index for index in range(node.GetNumberOfControlPoints())}


def _own_indices(node: Node) -> dict[str, int]:
    indices = _indices(node)
    return {
        label: indices[label]
        for label, (_, derived) in _written(node).items()
        if _is_placed(node, indices.get(label)) and not (derived and _is_unmoved(node, indices[label], derived))
    }


def _is_unmoved(node: Node, index: int, derived: list[float]) -> bool:
    if _is_at(node, index, derived):
        return True
    world = moved(np.array(derived), np.array(json.loads(node.GetAttribute(_TO_WORLD))))
    return math.dist(node.GetNthControlPointPositionWorld(index), world) < _SAME_MM


def _is_placed(node: Node, index: int | None) -> bool:
    return index is not None and node.GetNthControlPointPositionStatus(index) == node.PositionDefined


def _is_at(node: Node, index: int, place: list[float]) -> bool:
    return _is_placed(node, index) and math.dist(node.GetNthControlPointPosition(index), place) < _SAME_MM
