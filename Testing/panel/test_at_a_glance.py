"""What a reader sees without scrolling, the keys, and the views."""

from itertools import pairwise
from xml.etree import ElementTree

import numpy as np
import pytest
import slicer
from PyQt5 import QtCore, QtGui

from SpineCADLib.core.geometry import Grid
from SpineCADLib.findings import catalogue
from SpineCADLib.panel import level_text
from SpineCADLib.scene.verdicts import verdict_key, verdicts_of
from Testing.host import application
from Testing.host.slice_view import SliceView
from Testing.host.user import load_volume
from Testing.io.image_files import write_image
from Testing.panel.helpers import add_transform, assert_nothing_is_cut, position


def placement(view):
    return slicer.util.arrayFromVTKMatrix(slicer.util.getNode(f"vtkMRMLSliceNode{view}").GetSliceToRAS())


def shown_in(view):
    return slicer.mrmlScene.GetSingletonNode(view, "vtkMRMLSliceCompositeNode").GetNodeReference("backgroundVolume")


def test_no_two_findings_share_a_mark():
    further = [each for each in catalogue.FINDINGS if each in catalogue.graded(each.table) and each.table != "study"]
    marks = [level_text.mark(each) for each in further if each is not catalogue.headline(each.table)]
    assert len(marks) == len(set(marks)) > 5


@pytest.fixture
def desktop_font():
    """A panel takes its measures from the font that it is built in."""
    qt_application = application.start().qt_application
    before = qt_application.font()
    qt_application.setFont(QtGui.QFont("Liberation Sans", 10))
    yield
    qt_application.setFont(before)


def test_a_level_with_every_finding_fits_the_panel_with_both_tables(desktop_font, user, reading):
    window = user.widget.parent.real
    window.setFixedWidth(450)
    findings = catalogue.graded(catalogue.FINDINGS[0].table)
    reading.set_verdicts({verdict_key("L3-L4", each): list(each.grades)[-1] for each in findings})
    for level in ("L3", "L4-L5", "L3-L4"):
        user.click_row(level)
        for _ in range(5):  # each level of layouts answers in its own turn
            window.resize(450, window.heightForWidth(450))
            slicer.app.processEvents()
        box = user.ui.levelGroup.real
        corner = box.mapTo(window, box.rect().bottomRight())
        assert window.minimumSizeHint().width() <= 450
        assert corner.y() <= 765, level
        assert_nothing_is_cut(user.ui.discsTable.real)
        assert_nothing_is_cut(user.ui.vertebraeTable.real)
    marks = user.tables["L3-L4"][-2].split()
    assert len(marks) == len(findings) - 1
    key = " ".join(user.ui.marksLabel.text.split())
    for mark, finding in zip(marks, findings[1:], strict=True):
        assert mark == finding.title or f"{mark}: {finding.title}" in key
        assert finding.title in user.ui.levelLabel.text


def test_keys_step_through_the_rows_that_stand_out_and_confirm_them(user, reading):
    marked = [
        level
        for level, cells in user.tables.items()
        if user.item(level).background().color().red() > 200 or "⚠" in cells[0]
    ]
    visited = []
    for _ in range(len(marked) + 1):
        user.press("n")
        visited.append(reading.record["selected"])
    assert visited == [*marked, marked[0]]
    user.press("p")
    assert reading.record["selected"] == marked[-1]

    reading.set_verdicts({"L4-L5": "bulge"})
    user.click_row("L4-L5")
    user.press("c")
    verdicts, row = verdicts_of(reading.result), reading.result.row("L4-L5")
    assert (verdicts["L4-L5"], verdicts["L4-L5 degeneration"]) == ("bulge", row.pfirrmann)
    assert "L4-L5 slip" not in verdicts  # it was not spelled out
    assert reading.record["selected"] == dict(pairwise(marked))["L4-L5"]

    edit = user.ui.cohortEdit.real
    user.ui.cohortFold.collapsed = False
    edit.setFocus(QtCore.Qt.MouseFocusReason)
    user.press("c")
    assert (edit.text(), verdicts_of(reading.result)) == ("c", verdicts)


def test_a_message_appears_by_the_button_that_caused_it(user, reading, tmp_path):
    def is_below_the_tables():
        return user.ui.messageLabel.y > user.ui.findingsGroup.y

    user.click("saveReview", choose_folder=tmp_path)
    slicer.app.processEvents()
    assert ("Saved" in user.message, is_below_the_tables()) == (True, True)
    user.click("chooseModels", choose_files=(str(tmp_path / "absent.json"),))
    slicer.app.processEvents()
    assert ("absent.json" in user.message, is_below_the_tables()) == (True, False)
    assert user.statuses == [user.message]


def test_the_axial_view_follows_the_selected_disc(user, reading, images, tmp_path):
    def block(disc):
        centre = np.mean([position(reading.record.points, f"{disc} ROI #{n}") for n in (1, 2, 3, 4)], axis=0)
        left, back, up = centre * (-1, -1, 1) + (-40, -40, -3)
        voxels = np.random.default_rng(0).integers(1, 200, (3, 80, 80)).astype(np.uint8)
        grid = Grid(voxels.shape, np.array([[0, 0, 1, left], [0, 1, 0, back], [4, 0, 0, up], [0, 0, 0, 1]], float))
        return load_volume(write_image(tmp_path / f"{disc}.nrrd", voxels, grid)), centre

    layout = slicer.mrmlScene.GetFirstNodeByClass("vtkMRMLLayoutNode")
    layout.SetViewArrangement(layout.SlicerLayoutFourUpView)
    blocks = {disc: block(disc) for disc in ("L3-L4", "L4-L5")}
    reading = user.module.SpineCADLogic().analyze(t2=images["t2"], axial=[node for node, _ in blocks.values()])
    user.settle()
    views = ElementTree.fromstring(layout.GetCurrentLayoutDescription()).iter("view")
    assert [view.get("singletontag") for view in views] == ["Red", "Green"]
    assert shown_in("Yellow") is images["t2"]
    for disc, (node, centre) in blocks.items():
        user.click_row(disc)
        assert shown_in("Green") is node
        np.testing.assert_allclose(placement("Green")[:3, :2].T, [(-1, 0, 0), (0, 1, 0)], atol=1e-6)
        assert placement("Green")[2, 3] == pytest.approx(centre[2] + 1, abs=1e-3)
    user.click_row("L1-L2")
    assert shown_in("Green") is None
    assert not reading.record.outlines.GetDisplayNode().IsDisplayableInView("vtkMRMLSliceNodeGreen")


def test_the_sagittal_views_scroll_together_while_the_images_line_up(user, reading, images):
    def scroll():
        before, red = [placement(view)[0, 3] for view in ("Red", "Yellow")], user.host.slice_logics[0]
        red.StartSliceOffsetInteraction()
        red.SetSliceOffset(red.GetSliceOffset() + 4)
        red.EndSliceOffsetInteraction()
        return np.abs([placement(view)[0, 3] for view in ("Red", "Yellow")] - np.array(before))

    assert scroll() == pytest.approx([4, 4])
    add_transform(images["t1"], shift=(0, 14, 9))
    user.settle()
    assert scroll() == pytest.approx([4, 0])


def test_level_names_are_drawn_on_a_slice_far_from_the_midline(user, reading):
    logic, (names,) = user.host.slice_logics[0], reading.record.results("names")
    logic.SetSliceOffset(logic.GetSliceOffset() + 16)
    view = SliceView(logic)
    try:
        named = view.picture()
        names.SetDisplayVisibility(False)
        rows = (named != view.picture()).any(axis=(1, 2))
    finally:
        view.close()
    assert (np.diff(rows.astype(int)) == 1).sum() >= 6
