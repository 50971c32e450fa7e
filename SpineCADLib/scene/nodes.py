"""What all kinds of node share: their transforms, their folder and their patient."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, count
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import slicer
import vtk
from numpy.typing import NDArray

from SpineCADLib.io import files
from SpineCADLib.io.images.nrrd_writer import UNSIZED_FIELD

Node: TypeAlias = Any
Matrix: TypeAlias = NDArray[Any]

SEQUENCE = "SpineCAD.Sequence"
"""On a markup of evidence: its `Marker.sequence`."""
_COUNTS_PIXELS = "SpineCAD.CountsPixels"
_HEADER_BYTES = 2**16


def counts_pixels(node: Node) -> bool:
    """Whether this is a picture with no pixel size, or its outlines. The answer is kept, since saving changes files."""
    if node.GetAttribute(_COUNTS_PIXELS) is None and (path := file_of(node)):
        found = files.has_ending(path, files.PICTURES)
        if files.has_ending(path, ".nrrd") and path.is_file():
            with path.open("rb") as file:
                found = UNSIZED_FIELD.encode() in file.read(_HEADER_BYTES)
        set_counts_pixels(node, found)
    return node.GetAttribute(_COUNTS_PIXELS) == "1"


def set_counts_pixels(node: Node, value: bool) -> None:
    node.SetAttribute(_COUNTS_PIXELS, str(int(value)))


def file_of(node: Node) -> Path | None:
    storage = node.GetStorageNode()
    return Path(storage.GetFullNameFromFileName()) if storage and storage.GetFileName() else None


def matrix_from(fill: Any) -> Matrix:
    """The 4 x 4 matrix that a VTK getter fills in."""
    matrix = vtk.vtkMatrix4x4()
    fill(matrix)
    return slicer.util.arrayFromVTKMatrix(matrix)


def linear_parent(node: Node) -> Node | None:
    parent = node.GetParentTransformNode()
    return parent if parent and parent.IsTransformToWorldLinear() else None


def to_world(node: Node) -> Matrix:
    """The node's parent transforms as one matrix. A node under a warp must be `unwarped` first."""
    parent = linear_parent(node)
    return matrix_from(parent.GetMatrixTransformToWorld) if parent else np.eye(4)


def unwarped(node: Node) -> Node:
    """The node itself or, under a non-linear transform, a copy outside the scene with that transform applied."""
    parent = node.GetParentTransformNode()
    if not parent or parent.IsTransformToWorldLinear():
        return node
    copy, warp, bounds = type(node)(), vtk.vtkGeneralTransform(), [0.0] * 6
    copy.CopyContent(node, True)
    parent.GetTransformToWorld(warp)
    # Slicer resamples a volume within its own box, so the box is first moved to where the warp takes it.
    node.GetBounds(bounds)
    centre = np.reshape(bounds, (3, 2)).mean(axis=1)
    move = vtk.vtkTransform()
    move.Translate(warp.TransformPoint(centre) - centre)
    copy.ApplyTransform(move)
    warp.PreMultiply()
    warp.Concatenate(move.GetInverse())
    copy.ApplyTransform(warp)
    return copy


def transform_time(node: Node) -> tuple[str, int] | None:
    """Changes whenever the node's parent transforms do."""
    parent = node.GetParentTransformNode()
    return (parent.GetID(), parent.GetTransformToWorldMTime()) if parent else None


@contextmanager
def modifying(node: Node) -> Iterator[None]:
    """Send the node's events once, at the end."""
    was_modifying = node.StartModify()
    try:
        yield
    finally:
        node.EndModify(was_modifying)


def unique_name(name: str, node: Node | None = None) -> str:
    """`name`, numbered if a node other than `node` has it: Slicer saves each node to a file of its name."""
    candidates = chain([name], (f"{name} {number}" for number in count(2)))
    taken = {each.GetName() for each in slicer.util.getNodesByClass("vtkMRMLStorableNode") if each is not node}
    return next(each for each in candidates if each not in taken)


def add_markups(kind: str, name: str) -> Node:
    """Slicer would aim the toolbar's Place button at the new node. It stays aimed where the user had it."""
    selection = slicer.app.applicationLogic().GetSelectionNode()
    active_kind, active = selection.GetActivePlaceNodeClassName(), selection.GetActivePlaceNodeID()
    node = slicer.mrmlScene.AddNewNodeByClass(kind, unique_name(name))
    node.CreateDefaultDisplayNodes()
    selection.SetReferenceActivePlaceNodeClassName(active_kind)
    selection.SetReferenceActivePlaceNodeID(active)
    return node


@contextmanager
def redrawing(node: Node) -> Iterator[None]:
    """Change a markup that only SpineCAD may change. A lock alone doesn't stop Place from adding points."""
    with modifying(node):
        node.SetLocked(True)
        node.SetFixedNumberOfControlPoints(False)
        yield
        node.SetFixedNumberOfControlPoints(True)


def references(node: Node, role: str) -> list[Node]:
    found = (node.GetNthNodeReference(role, index) for index in range(node.GetNumberOfNodeReferences(role)))
    return [each for each in found if each]


def set_references(node: Node, role: str, targets: list[Node]) -> None:
    node.RemoveNodeReferenceIDs(role)
    for target in targets:
        node.AddNodeReferenceID(role, target.GetID())


def add_folder(name: str, image: Node | None) -> int:
    """Under the image's DICOM study, if it has one."""
    hierarchy = slicer.mrmlScene.GetSubjectHierarchyNode()
    return hierarchy.CreateFolderItem((image and dicom_study(image)) or hierarchy.GetSceneItemID(), name)


def folder_of(node: Node) -> int:
    hierarchy = slicer.mrmlScene.GetSubjectHierarchyNode()
    return hierarchy.GetItemParent(hierarchy.GetItemByDataNode(node))


def put_in_folder(node: Node, folder: int) -> None:
    hierarchy = slicer.mrmlScene.GetSubjectHierarchyNode()
    hierarchy.SetItemParent(hierarchy.GetItemByDataNode(node) or hierarchy.CreateItem(folder, node), folder)


def dicom_patient(node: Node) -> int | None:
    """The subject hierarchy's patient that a volume was loaded under, if it was."""
    return _ancestor(node, "Patient")


def dicom_study(node: Node) -> int | None:
    return _ancestor(node, "Study")


def _ancestor(node: Node, level: str) -> int | None:
    hierarchy = slicer.mrmlScene.GetSubjectHierarchyNode()
    item = hierarchy.GetItemByDataNode(node)
    return (item and hierarchy.GetItemAncestorAtLevel(item, level)) or None


def dicom_modality(node: Node) -> str:
    hierarchy = slicer.mrmlScene.GetSubjectHierarchyNode()
    item = hierarchy.GetItemByDataNode(node)
    return hierarchy.GetItemAttribute(item, "DICOM.Modality") if item else ""
