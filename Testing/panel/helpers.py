"""Edits as a user makes them, and comparisons of findings."""

import numpy as np
import pytest
import slicer
import vtk
from PyQt5 import QtCore, QtGui


def row(result, level):
    return next(each for each in (*result.discs, *result.vertebrae) if each.level == level)


def assert_same_findings(first, second, tolerance=1e-6):
    """Of two results or findings: every cell of both tables, and the measurements of the whole spine."""
    for ours, theirs in zip((*first.discs, *first.vertebrae), (*second.discs, *second.vertebrae), strict=True):
        assert vars(ours) == pytest.approx(vars(theirs), abs=tolerance)
    assert (first.lordosis_deg, first.vbq) == pytest.approx((second.lordosis_deg, second.vbq), abs=tolerance)


def assert_nothing_is_cut(table):
    """Each cell's text fits it when wrapped, and each cell lies within the table."""
    rows = [row for row in range(table.rowCount()) if not table.isRowHidden(row)]
    columns = [column for column in range(table.columnCount()) if not table.isColumnHidden(column)]
    for item in (table.item(row, column) for row in rows for column in columns):
        cell = table.visualItemRect(item)
        room = cell.adjusted(3, 0, -3, 0)  # the style's margins
        needed = QtGui.QFontMetrics(item.font()).boundingRect(room, QtCore.Qt.TextWordWrap, item.text())
        assert needed.width() <= room.width(), item.text()
        assert needed.height() <= room.height(), item.text()
        assert table.viewport().rect().contains(cell), item.text()


def position(points, label):
    return np.array(points.GetNthControlPointPositionWorld(points.GetControlPointIndexByLabel(label)))


def move_point(points, label, *, down):
    points.SetNthControlPointPositionWorld(
        points.GetControlPointIndexByLabel(label), position(points, label) - (0, 0, down)
    )


def mask_of(reading, name):
    """By Slicer's own export, on the grid of the first image."""
    node = reading.record.outlines
    key = node.GetSegmentation().GetSegmentIdBySegmentName(name)
    return slicer.util.arrayFromSegmentBinaryLabelmap(node, key, reading.record.choices.images[0]).copy()


def erase_top(reading, name, share):
    """Erase the upper part of a segment with Segment Editor's own logic."""
    node, editor = reading.record.outlines, slicer.vtkSlicerSegmentEditorLogic()
    key = node.GetSegmentation().GetSegmentIdBySegmentName(name)
    mask = mask_of(reading, name)
    rows = np.flatnonzero(mask.any(axis=(0, 2)))
    mask[:, rows[int(share * len(rows))] :] = 0
    volume = slicer.modules.volumes.logic().CreateAndAddLabelVolume(reading.record.primary, "stroke")
    slicer.util.updateVolumeFromArray(volume, mask)
    stroke = slicer.vtkSlicerSegmentationsModuleLogic.CreateOrientedImageDataFromVolumeNode(volume)
    stroke.UnRegister(None)
    settings = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLSegmentEditorNode")
    editor.SetMRMLScene(slicer.mrmlScene)
    editor.SetSegmentEditorNode(settings)
    editor.SetSegmentationNode(node)
    editor.SetSourceVolumeNode(reading.record.primary)
    editor.SetCurrentSegmentID(key)
    editor.ModifySegmentByLabelmap(node, key, stroke, editor.ModificationModeRemove, False, False)
    editor.SetMRMLScene(None)
    for scratch in (volume, settings):
        slicer.mrmlScene.RemoveNode(scratch)


def add_transform(*nodes, degrees=0, shift=(0, 0, 0)):
    """A turn about the left-right axis, and a shift."""
    motion = vtk.vtkTransform()
    motion.Translate(shift)
    motion.RotateX(degrees)
    transform = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLLinearTransformNode")
    transform.SetMatrixTransformToParent(motion.GetMatrix())
    for node in nodes:
        node.SetAndObserveTransformNodeID(transform.GetID())
    return transform


def reopen_scene(user, folder):
    path = str(folder / "scene.mrb")
    assert slicer.mrmlScene.WriteToMRB(path)
    slicer.mrmlScene.Clear(0)
    user.settle()
    assert not user.sees_findings
    assert slicer.mrmlScene.ReadFromMRB(path, True)
    user.settle()
    return user.panel.reading


def table_rows():
    return sum(node.GetNumberOfRows() for node in slicer.util.getNodesByClass("vtkMRMLTableNode"))


def visible_overlays():
    kinds = ("vtkMRMLSegmentationNode", "vtkMRMLMarkupsNode")
    return [node for kind in kinds for node in slicer.util.getNodesByClass(kind) if node.GetDisplayVisibility()]
