"""What the desktop application does to a panel, its views and its nodes."""

import runpy
import types
from itertools import combinations

import numpy as np
import pytest
import slicer
from PyQt5 import QtGui

from Testing.host import widgets
from Testing.host.slice_view import SliceView
from Testing.host.user import load_volume
from Testing.panel.helpers import assert_nothing_is_cut, reopen_scene

RED, YELLOW = "vtkMRMLSliceNodeRed", "vtkMRMLSliceNodeYellow"


@pytest.fixture
def docked(user, reading):
    module = user.widget.parent.real
    module.setFont(QtGui.QFont("Liberation Sans", 10))
    dock = widgets.ModulePanel(module)
    user.click_row("L3")
    for _ in range(5):  # each level of layouts answers in its own turn
        slicer.app.processEvents()
    yield user.ui.discsTable.real, user.ui.vertebraeTable.real
    module.setParent(None)
    dock.close()


def composite(name):
    return slicer.mrmlScene.GetSingletonNode(name, "vtkMRMLSliceCompositeNode")


def views_with_marrow():
    displays = [node.GetDisplayNode() for node in slicer.util.getNodesByClass("vtkMRMLMarkupsClosedCurveNode")]
    assert displays
    return {view for view in (RED, YELLOW) for each in displays if each.GetVisibility2D() and each.GetVisibility(view)}


def picture(logic):
    view = SliceView(logic)
    try:
        return view.picture()[..., :3].astype(int)
    finally:
        view.close()


def test_wrapped_text_squeezes_no_rows_out_of_sight(user, docked):
    discs, vertebrae = docked
    assert discs.geometry().bottom() < vertebrae.geometry().top()
    module = user.widget.parent.real
    assert module.height() >= module.heightForWidth(module.width())


def test_the_narrowest_panel_cuts_no_finding_short(docked):
    for table in docked:
        assert_nothing_is_cut(table)


def test_editing_outlines_leaves_t1_in_its_view(reading, images, monkeypatch):
    from SpineCADLib.panel import desktop

    module = types.SimpleNamespace(editor=widgets.SegmentEditor())
    monkeypatch.setattr(slicer.util, "selectModule", lambda _name: None)
    monkeypatch.setattr(slicer.util, "getModuleWidget", lambda _name: module)
    runpy.run_path(desktop.__file__)["open_segment_editor"](
        reading.record.outlines, images["t2"], "a segment"
    )  # not the scripted one
    assert composite("Yellow").GetBackgroundVolumeID() == images["t1"].GetID()
    assert (module.editor.source, module.editor.segment) == (images["t2"], "a segment")
    assert module.editor.autoShowSourceVolumeNode


def test_segment_editor_from_the_menu_draws_no_marrow_on_t2(user, reading, images):
    def pink():
        red, green, blue = picture(user.host.slice_logics[1]).transpose(2, 0, 1)
        return ((red > 230) & (red - green > 100) & (blue - green > 70)).sum()

    user.click_row("L3")
    reading.record.outlines.SetDisplayVisibility(False)
    assert pink()
    user.widget.exit()
    widgets.SegmentEditor().setSourceVolumeNode(images["t2"])
    assert not pink()
    user.widget.enter()
    assert composite("Yellow").GetBackgroundVolumeID() == images["t1"].GetID()
    assert views_with_marrow() == {YELLOW}


def test_marrow_follows_t1_from_view_to_view(user, reading, tmp_path):
    user.click_row("L3")
    volumes = dict(reopen_scene(user, tmp_path).record.choices.volumes)
    composite("Red").SetBackgroundVolumeID(volumes["t1"].GetID())
    assert views_with_marrow() == {RED, YELLOW}
    composite("Yellow").SetBackgroundVolumeID(volumes["t2"].GetID())
    assert views_with_marrow() == {RED}
    composite("Red").SetForegroundVolumeID(volumes["t2"].GetID())
    composite("Red").SetForegroundOpacity(0.5)
    assert views_with_marrow() == set()
    user.click_row("L2")
    assert views_with_marrow() == set()
    composite("Yellow").SetForegroundVolumeID(volumes["t1"].GetID())
    composite("Yellow").SetForegroundOpacity(1)
    assert views_with_marrow() == {YELLOW}


def test_no_two_markups_would_be_saved_to_one_file(user, reading, study):
    user.click_row("L3")
    user.analyze(t2=load_volume(study / "t2.nrrd"), t1=load_volume(study / "t1.nrrd"))
    for level in ("L4-L5", "L3"):
        user.click_row(level)
        names = [node.GetName() for node in slicer.util.getNodesByClass("vtkMRMLMarkupsNode")]
        assert len(names) == len(set(names)) > 20


def test_place_stays_aimed_at_the_users_own_markup(user, images):
    own = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLMarkupsAngleNode")
    reading = user.analyze(**images)
    user.click_row("L3")
    selection = slicer.app.applicationLogic().GetSelectionNode()
    assert selection.GetActivePlaceNodeID() == own.GetID()
    assert selection.GetActivePlaceNodeClassName() == own.GetClassName()
    for node in reading.record.results("evidence", "names"):
        slicer.modules.markups.logic().SetActiveList(node)
        assert not selection.GetActivePlaceNodePlacementValid()


@pytest.mark.parametrize("level", ["L4-L5", "L3"])
def test_labels_do_not_print_over_each_other(user, reading, level):
    user.click_row(level)
    logic, shapes = user.host.slice_logics[0], reading.record.results("evidence")
    logic.GetSliceNode().SetFieldOfView(160, 304, 1)  # zoomed out, where the labels are most crowded
    for node in shapes:
        node.GetDisplayNode().SetTextScale(0)
    bare, texts = picture(logic), []
    for node in shapes:
        display = node.GetDisplayNode()
        if display.GetPointLabelsVisibility() or display.GetPropertiesLabelVisibility():
            display.SetTextScale(2.2)
            texts.append(np.abs(picture(logic) - bare).max(axis=2) > 60)
            display.SetTextScale(0)
    assert not any((first & second).any() for first, second in combinations(texts, 2))
    assert np.any(texts, axis=(0, 2)).sum() > 25  # rows of pixels: three lines of text or more


def test_a_selector_made_in_code_follows_the_scene(user, images):
    import qt

    selector, chosen = slicer.qMRMLNodeComboBox(), []
    selector.nodeTypes = ["vtkMRMLScalarVolumeNode"]
    selector.noneEnabled, selector.addEnabled, selector.removeEnabled = True, False, False
    selector.setMRMLScene(slicer.mrmlScene)
    selector.connect("currentNodeChanged(vtkMRMLNode*)", lambda node: chosen.append(node))
    form = user.ui.t2Selector.parent().layout()
    form.insertRow(1, qt.QLabel("Sagittal STIR"), selector)
    assert form.labelForField(selector).text == "Sagittal STIR"
    assert selector.currentNode() is None
    selector.setCurrentNode(images["t1"])
    assert chosen == [images["t1"]]
