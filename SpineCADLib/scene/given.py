"""The user's own segmentation and landmarks, read from nodes by the same rules as from files."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from SpineCADLib.core.concerns import Concern
from SpineCADLib.core.errors import InputError
from SpineCADLib.core.geometry import Grid, Points
from SpineCADLib.core.inputs import Inputs
from SpineCADLib.core.landmarks import Landmarks
from SpineCADLib.core.outlines import Outlines
from SpineCADLib.core.roles import ROLES
from SpineCADLib.io import files
from SpineCADLib.io.landmarks.markups import Point, PointList, landmarks_from_points
from SpineCADLib.io.masks.segmentations import outlines_from_volume, read_segmentation
from SpineCADLib.io.masks.segments import outlines_from_segments
from SpineCADLib.io.options import parse_lowest_level, parse_pixel_size
from SpineCADLib.io.overlap import require_overlap
from SpineCADLib.localize import schemes
from SpineCADLib.scene import layers, nodes, volumes
from SpineCADLib.scene.choices import Choices
from SpineCADLib.scene.frame import Frame
from SpineCADLib.scene.nodes import Node


def inputs_of(choices: Choices) -> Inputs:
    chosen = [node for node in (*choices.images, choices.segmentation, *choices.landmarks) if node]
    if not chosen:
        raise InputError("Choose a T2 volume, a T1 volume or both.")
    if len(set(chosen)) < len(chosen):
        raise InputError("One volume is chosen twice. Choose it only as what it is.")
    if len(set(map(nodes.dicom_patient, chosen)) - {None}) > 1:
        raise InputError("The chosen nodes belong to different patients. Choose those of one patient.")
    lowest = parse_lowest_level(choices.lowest_level)
    choices = replace(choices, pixel_size=parse_pixel_size(choices.pixel_size))
    exam, frame = volumes.exam_of(choices), volumes.frame_of(choices)
    scans = [series.grid for series in exam.sagittal]
    outlines, on_outlines = _outlines(choices, scans, frame) if choices.segmentation else (None, [])
    landmarks, on_points = _landmarks(choices, frame) if choices.landmarks else ({}, [])
    case = re.sub(f" ({'|'.join(role.name.upper() for role in ROLES)})$", "", chosen[0].GetName())
    inputs = Inputs(case, exam, outlines, landmarks, lowest, (*volumes.notes_of(choices), *on_outlines, *on_points))
    require_overlap(inputs, choices.segmentation and choices.segmentation.GetName())
    return inputs


def _outlines(choices: Choices, scans: list[Grid], frame: Frame) -> tuple[Outlines, list[Concern]]:
    node: Node = choices.segmentation
    scheme = choices.scheme and schemes.parse_tool(choices.scheme)
    if path := _untouched_nifti(node):
        outlines, notes = read_segmentation(path, scans, scheme, choices.pixel_size)
        if outlines.grid.shape[0] > 1:
            moved = Frame().to_patient @ nodes.to_world(node) @ Frame().to_patient @ outlines.grid.affine
            return replace(outlines, grid=replace(outlines.grid, affine=moved)), notes
    if node.IsA("vtkMRMLVolumeNode"):
        return outlines_from_volume(volumes.volume_of(node), Path(node.GetName()), scans, scheme, choices.pixel_size)
    found = layers.read_layers(node)
    # Slicer names imported labels after its colour table, which says nothing once the user has named the tool.
    segments = [replace(each, name="", terminology="") if scheme else each for each in found.segments.values()]
    stands_upright = found.arrays[0].shape[0] == 1 and not found.ijk_to_world[0, :2].any()
    grid = _frame_for(frame, stands_upright).grid(found.arrays[0].shape, found.ijk_to_world)
    return outlines_from_segments(found.arrays, segments, grid, node.GetName(), scheme)


def _untouched_nifti(node: Node) -> Path | None:
    """The file, if the node is still as loaded. Slicer drops the names in its header, and SPINEPS' second file."""
    path = nodes.file_of(node)
    if not (path and files.has_ending(path, files.NIFTI) and path.is_file()) or node.GetModifiedSinceRead():
        return None
    return path if nodes.linear_parent(node) or not node.GetParentTransformNode() else None


def _frame_for(frame: Frame, stands_upright: bool) -> Frame:
    """SpineCAD's own files for a picture are already upright, while Slicer lays the picture itself flat."""
    return Frame(sized=frame.sized) if stands_upright and abs(frame.to_patient[0, 0]) < 1e-6 else frame


def _landmarks(choices: Choices, frame: Frame) -> tuple[Landmarks, list[Concern]]:
    landmarks, notes = landmarks_from_points([_point_list(node, frame) for node in choices.landmarks])
    if not landmarks:
        raise InputError(f"There is no placed point in {', '.join(node.GetName() for node in choices.landmarks)}.")
    return landmarks, notes


def _point_list(node: Node, frame: Frame) -> PointList:
    indices = range(node.GetNumberOfControlPoints())
    placed = [index for index in indices if node.GetNthControlPointPositionStatus(index) == node.PositionDefined]
    world: Points = np.array([node.GetNthControlPointPositionWorld(index) for index in placed]).reshape(-1, 3)
    places = dict(zip(placed, _frame_for(frame, not world[:, 0].any()).patient(world).tolist(), strict=True))
    return PointList(
        node.GetName(), [Point(node.GetNthControlPointLabel(index), places.get(index)) for index in indices]
    )
