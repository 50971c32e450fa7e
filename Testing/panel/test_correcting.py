import shutil
from pathlib import Path

import numpy as np
import pytest
import slicer

from SpineCADLib import analyze
from SpineCADLib.report.result import read_result
from SpineCADLib.scene import HOME
from Testing.host.slice_view import SliceView
from Testing.panel.helpers import (
    assert_same_findings,
    erase_top,
    mask_of,
    move_point,
    position,
    row,
    table_rows,
    visible_overlays,
)


def test_moving_a_landmark_updates_its_row(user, reading):
    before, cells = reading.result, user.tables["L2"]
    move_point(reading.record.points, "L2 #1", down=9)
    user.settle()
    assert row(reading.result, "L2").anterior_mm == pytest.approx(row(before, "L2").anterior_mm - 9, abs=1)
    assert user.tables["L2"] != cells
    assert row(reading.result, "L5").anterior_mm == row(before, "L5").anterior_mm


def test_editing_a_segment_derives_again_only_the_points_that_were_not_moved(user, reading):
    points, before = reading.record.points, reading.result
    move_point(points, "L4 #1", down=1)
    user.settle()
    moved, derived = position(points, "L4 #1"), position(points, "L4 #10")
    user.click_row("L4")
    user.click("editOutlines")
    assert user.asked[-1] == (
        "open_segment_editor",
        reading.record.outlines,
        dict(reading.record.choices.volumes)["t2"],
        reading.record.outlines.GetSegmentation().GetSegmentIdBySegmentName("L4"),
    )
    erase_top(reading, "L4", 0.4)
    user.settle()
    assert row(reading.result, "L4").middle_mm < row(before, "L4").middle_mm - 5
    assert row(reading.result, "L4").vcf_class != "normal"
    np.testing.assert_allclose(position(points, "L4 #1"), moved)
    assert position(points, "L4 #10")[2] < derived[2] - 5


def test_deleting_a_moved_point_hands_it_back_to_the_outline(user, reading):
    points, before = reading.record.points, reading.result
    move_point(points, "L2 #1", down=5)
    user.settle()
    for label in ("L2 #1", "L2 #2"):
        points.RemoveNthControlPoint(points.GetControlPointIndexByLabel(label))
        user.settle()
        assert points.GetControlPointIndexByLabel(label) >= 0
    assert row(reading.result, "L2").anterior_mm == pytest.approx(row(before, "L2").anterior_mm)


def test_a_deleted_segment_never_reads_as_normal(user, reading):
    segmentation = reading.record.outlines.GetSegmentation()
    segmentation.RemoveSegment(segmentation.GetSegmentIdBySegmentName("L2"))
    user.settle()
    assert user.tables["L2"][0].startswith("not assessable")
    segmentation.RemoveAllSegments()
    user.settle()
    assert all(cells[0].startswith("not assessable") for cells in user.tables.values())


@pytest.mark.parametrize("edit", ["point", "segment", "names", "verdict"])
def test_edits_are_never_replaced_without_asking(user, reading, edit):
    unedited = user.tables
    {
        "point": lambda: move_point(reading.record.points, "L2 #1", down=9),
        "segment": lambda: erase_top(reading, "L2", 0.4),
        "names": lambda: user.click("shiftUp"),
        "verdict": lambda: user.click("confirmRest"),
    }[edit]()
    user.settle()
    edited = user.tables
    user.click("analyze", confirm=False)
    assert user.tables == edited != unedited
    user.click("analyze", confirm=True)
    assert user.tables == unedited
    assert len(slicer.util.getNodesByClass("vtkMRMLSegmentationNode")) == 1
    user.click("analyze")  # nothing to lose, so no question


def test_corrected_outlines_that_are_chosen_as_input_outlive_the_new_analysis(user, reading):
    erase_top(reading, "L2", 0.4)
    user.choose(segmentation=(corrected := reading.record.outlines))
    edited = row(reading.result, "L2").middle_mm
    user.click("analyze", confirm=True)
    user.click("analyze")
    assert user.ui.segmentationSelector.currentNode() is corrected
    assert row(user.panel.reading.result, "L2").middle_mm == pytest.approx(edited)


def test_findings_that_can_no_longer_follow_an_edit_are_taken_down(user, reading, tmp_path):
    model = Path(shutil.copy(HOME / "SpineCADLib" / "models" / "koh.json", tmp_path / "gone.json"))
    user.click("chooseModels", choose_files=(str(model),))
    user.click_row("L2")
    model.unlink()
    move_point(reading.record.points, "L2 #1", down=9)
    user.settle()
    assert not user.sees_findings
    assert "gone.json" in user.message
    assert table_rows() == 0
    assert {node.GetName() for node in visible_overlays()} == {"t2 outlines", "t2 points", "Level names"}
    user.click("clearModels")
    assert (user.sees_findings, user.message, reading.has_edits) == (True, "", True)
    assert table_rows() == len(reading.rows)


def test_after_a_fault_in_an_update_no_row_is_shown_until_one_succeeds(user, reading, monkeypatch):
    cells, points = user.tables, reading.record.points
    with monkeypatch.context() as patch:
        patch.setattr("SpineCADLib.scene.reading.judge", lambda *_, **__: 1 / 0)
        move_point(points, "L2 #1", down=9)
        with pytest.raises(ZeroDivisionError):
            user.settle()
    user.host.errors.clear()
    assert (user.sees_findings, table_rows()) == (False, 0)
    assert "ZeroDivisionError" in user.message
    move_point(points, "L2 #1", down=-9)
    user.settle()
    assert (user.tables, user.message, table_rows()) == (cells, "", len(cells))


def test_outlines_that_an_edit_has_made_unreadable_can_be_replaced(user, reading):
    cells, segmentation = user.tables, reading.record.outlines.GetSegmentation()
    segmentation.AddEmptySegment("spare", "spare")
    for key in set(segmentation.GetSegmentIDs()) - {"spare"}:
        segmentation.GetSegment(key).SetName("other")
        segmentation.GetSegment(key).SetTerminology("")
    segmentation.GetSegment("spare").SetName("L2")
    user.settle()
    assert not user.sees_findings
    user.click("analyze", confirm=True)
    assert user.tables == cells


def test_shifting_names_carries_points_and_verdicts_and_can_be_undone(user, reading):
    move_point(points := reading.record.points, "S1 #1", down=1)
    user.click_row("L3")
    user.click("confirm")
    before, body, sacrum = reading.result, mask_of(reading, "L3"), mask_of(reading, "S1")
    user.click("shiftDown")
    np.testing.assert_array_equal(mask_of(reading, "L4"), body)
    assert row(reading.result, "L4").reader_verdict == row(before, "L3").reader_verdict
    assert row(reading.result, "L4").anterior_mm == pytest.approx(row(before, "L3").anterior_mm, abs=0.5)
    assert user.ui.levelGroup.title.startswith("L4:")
    assert position(slicer.util.getNode("Level names"), "L4")[2] == pytest.approx(position(points, "L4 #2")[2], abs=10)
    user.click("shiftUp")
    np.testing.assert_array_equal(mask_of(reading, "S1"), sacrum)
    assert_same_findings(reading.result, before)
    user.click("shiftUp")
    np.testing.assert_array_equal(mask_of(reading, "L2"), body)


def test_an_edited_case_exports_files_that_give_the_same_findings(user, reading, study, tmp_path):
    erase_top(reading, "L2", 0.3)
    move_point(reading.record.points, "L5 #7", down=2)
    user.click("export", choose_folder=tmp_path)
    files = {"segmentation": tmp_path / "segmentation.seg.nrrd", "landmarks": [tmp_path / "landmarks.mrk.json"]}
    assert_same_findings(analyze(t1=study / "t1.nrrd", t2=study / "t2.nrrd", **files), reading.result)


@pytest.fixture
def view(user):
    view = SliceView(user.host.slice_logics[0])
    yield view
    view.close()


def test_kohs_manual_way_by_mouse(user, images, study, view):
    truth = {
        name: points * (-1, -1, 1) for name, points in read_result(study / "out" / "result.json").landmarks.items()
    }
    user.choose(**images)
    user.click("place")
    assert user.ui.guideLabel.text == "S1, point 1 of 12: the top front corner."
    view.click(truth["L1"][0])  # a slip of the hand
    user.click("guideBack")
    wanted = ("L5", "L4", "L4-L5 disc", "L4-L5 ROI")
    while not (name := user.ui.guideLabel.text.split(",")[0]).startswith("L3"):
        if name not in wanted:
            user.click("guideSkip")
            continue
        for number, point in enumerate(truth[name], 1):
            assert user.ui.guideLabel.text.startswith(f"{name}, point {number} of")
            view.click(point)
            user.settle()
    user.ui.kohBox.click()
    user.click("guideFinish")

    reading, interaction = user.panel.reading, slicer.app.applicationLogic().GetInteractionNode()
    assert interaction.GetCurrentInteractionMode() == interaction.ViewTransform
    assert not user.ui.guideGroup.visible
    assert [each.level for each in reading.rows if each.status == "ok"] == ["L4-L5", "L4", "L5"]
    assert row(reading.result, "L4").anterior_mm == pytest.approx(
        np.linalg.norm(truth["L4"][0] - truth["L4"][3]), abs=0.5
    )
    assert not reading.has_edits

    # The outlines are polygons through the points, and follow them until the user paints on one.
    areas, probability = [mask_of(reading, "L4").sum()], row(reading.result, "L4-L5").p_herniation
    move_point(reading.record.points, "L4 #12", down=6)
    points = reading.record.points
    points.SetNthControlPointPositionWorld(
        points.GetControlPointIndexByLabel("L4-L5 disc #3"), truth["L4-L5 disc"][2] - (0, 5, 0)
    )
    user.settle()
    areas.append(mask_of(reading, "L4").sum())
    assert 0.8 * areas[0] < areas[1] < areas[0]
    assert row(reading.result, "L4-L5").p_herniation != probability
    erase_top(reading, "L4", 0.2)
    painted = mask_of(reading, "L4")
    move_point(reading.record.points, "L4 #12", down=-6)
    user.settle()
    np.testing.assert_array_equal(mask_of(reading, "L4"), painted)
