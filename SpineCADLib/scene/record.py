"""The node that ties one case's results together, and keeps what ordinary nodes can't.

The result itself is kept here, as JSON at full precision. The table nodes are only a view of it.
"""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
import slicer

from SpineCADLib.core.errors import InputError
from SpineCADLib.core.result import PRIMARY
from SpineCADLib.scene import format_1, nodes
from SpineCADLib.scene.choices import Choices
from SpineCADLib.scene.nodes import Node

FORMAT_VERSION = 2
_FORMAT = "SpineCAD.Format"


class Record:
    def __init__(self, node: Node) -> None:
        self.node = node

    @classmethod
    def add(cls, choices: Choices, outlines: Node, points: Node) -> "Record":
        record = cls(slicer.mrmlScene.AddNewNodeByClass("vtkMRMLScriptedModuleNode", "SpineCAD result"))
        record.node.SetAttribute(_FORMAT, str(FORMAT_VERSION))
        record.node.SetNodeReferenceID("outlines", outlines.GetID())
        record.node.SetNodeReferenceID("points", points.GetID())
        choices.store(record.node)
        record["subject"] = [name for name, _ in choices.subject]
        return record

    @classmethod
    def all(cls) -> list["Record"]:
        """Oldest first."""
        found = slicer.util.getNodesByClass("vtkMRMLScriptedModuleNode")
        for node in (node for node in found if node.GetAttribute(_FORMAT) == "1"):
            node.SetAttribute(_FORMAT, "2")
            format_1.upgrade_record(node)
        return [cls(node) for node in found if node.GetAttribute(_FORMAT)]

    @classmethod
    def of(cls, choices: Choices) -> "Record | None":
        for record in reversed(cls.all()):
            if record.choices.subject == choices.subject:
                if int(record.node.GetAttribute(_FORMAT)) > FORMAT_VERSION:
                    raise InputError("These findings were saved by a newer SpineCAD. Update SpineCAD to read them.")
                if record.is_whole:
                    return record
        return None

    def __getitem__(self, name: str) -> Any:
        return json.loads(self.node.GetParameter(name) or "null")

    def __setitem__(self, name: str, value: Any) -> None:
        self.node.SetParameter(name, json.dumps(value, default=lambda array: array.tolist()))

    @property
    def choices(self) -> Choices:
        return Choices.load(self.node)

    @property
    def outlines(self) -> Node:
        return self.node.GetNodeReference("outlines")

    @property
    def points(self) -> Node:
        return self.node.GetNodeReference("points")

    @property
    def primary(self) -> Node | None:
        return self.node.GetNodeReference("primary")

    def image_of(self, sequence: str) -> Node | None:
        """The volume that a `Marker.sequence` stands for."""
        return self.primary if sequence == PRIMARY else self.node.GetNodeReference(f"series_{sequence}")

    @property
    def is_whole(self) -> bool:
        """False once a node that the findings rest on has been deleted."""
        subject = [name for name, _ in self.choices.subject]
        return bool(self.node.GetScene() and self.outlines and self.points) and subject == self["subject"]

    def attach_to(self, primary: Node) -> None:
        """Note the image that the outlines lie on."""
        self.node.SetNodeReferenceID("primary", primary.GetID())
        self["geometry"] = nodes.matrix_from(primary.GetIJKToRASMatrix)
        self.outlines.SetNodeReferenceID(self.outlines.GetReferenceImageGeometryReferenceRole(), primary.GetID())

    def follow_transform(self) -> None:
        """Put the results under a transform that has been put on their image, or take them from it likewise."""
        parent = self.primary and nodes.linear_parent(self.primary)
        if not self.primary or parent is self.node.GetNodeReference("transform"):
            return
        self.node.SetNodeReferenceID("transform", parent and parent.GetID())
        # Hardening changes the image's geometry and drops its transform. The results, not hardened, still need it.
        if np.allclose(nodes.matrix_from(self.primary.GetIJKToRASMatrix), self["geometry"], atol=1e-4):
            for node in (self.outlines, self.points):
                node.SetAndObserveTransformNodeID(parent and parent.GetID())

    def set_visible(self, visible: bool) -> None:
        for node in self.results("outlines", "points", "names", "evidence"):
            node.SetDisplayVisibility(visible)
        for view in slicer.util.getNodesByClass("vtkMRMLTableViewNode"):
            if not visible and view.GetTableNode() in self.results("discs", "vertebrae"):
                view.SetTableNodeID(None)

    def remove(self, keep: Sequence[Node]) -> None:
        """Delete the results, and their folder unless the user has put something of their own in it."""
        hierarchy, folder = slicer.mrmlScene.GetSubjectHierarchyNode(), nodes.folder_of(self.outlines)
        for node in (*self.results("outlines", "points", "names", "evidence", "discs", "vertebrae"), self.node):
            if node not in keep:
                slicer.mrmlScene.RemoveNode(node)
        if folder != hierarchy.GetSceneItemID() and not hierarchy.GetNumberOfItemChildren(folder):
            hierarchy.RemoveItem(folder)

    def results(self, *roles: str) -> list[Node]:
        return [node for role in roles for node in nodes.references(self.node, role)]
