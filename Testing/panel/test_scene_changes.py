import numpy as np
import pytest
import slicer

from SpineCADLib.report.result import read_result, to_json
from SpineCADLib.scene.nodes import matrix_from
from Testing.host.user import load_volume
from Testing.panel.helpers import (
    add_transform,
    assert_same_findings,
    erase_top,
    move_point,
    position,
    reopen_scene,
    row,
    table_rows,
    visible_overlays,
)


def test_a_saved_scene_restores_everything_at_full_precision(user, images, tmp_path):
    add_transform(*images.values(), degrees=7, shift=(1.1, 2.2, 3.3))
    user.ui.kohBox.click()
    reading = user.analyze(**images)
    move_point(reading.record.points, "L2 #1", down=1 / 3)
    user.click_row("L4-L5")
    user.pick("verdict", "bulge")
    before, cells, moved = reading.result, user.tables, position(reading.record.points, "L2 #1")

    opened = reopen_scene(user, tmp_path)
    assert opened is not reading
    assert to_json(opened.result) == to_json(before)
    assert (user.tables, user.ui.levelGroup.title.split(":")[0], user.ui.kohBox.checked) == (cells, "L4-L5", True)
    assert user.ui.t1Selector.currentNode().GetName() == "t1"
    user.click("export", choose_folder=tmp_path / "out")
    assert_same_findings(read_result(tmp_path / "out" / "result.json"), before, tolerance=0)

    user.click("analyze", confirm=False)
    move_point(opened.record.points, "L5 #1", down=2)
    user.settle()
    assert row(opened.result, "L5").anterior_mm < row(before, "L5").anterior_mm - 1
    assert row(opened.result, "L2").anterior_mm == pytest.approx(row(before, "L2").anterior_mm, abs=1e-6)
    assert position(opened.record.points, "L2 #1") == pytest.approx(moved, abs=1e-9)


def test_an_unedited_case_is_still_unedited_after_saving_and_still_follows_edits(user, reading, tmp_path):
    cells = user.tables["L2"]
    opened = reopen_scene(user, tmp_path)
    assert not opened.has_edits
    erase_top(opened, "L2", 0.4)
    user.settle()
    assert user.tables["L2"] != cells


def test_a_scene_from_a_newer_version_gets_a_message(user, reading, tmp_path):
    reading.record.node.SetAttribute("SpineCAD.Format", "3")
    reopen_scene(user, tmp_path)
    assert not user.sees_findings
    assert "newer SpineCAD" in user.message


def test_closing_the_scene_empties_the_panel_at_once(user, reading):
    slicer.mrmlScene.Clear(0)
    assert not user.sees_findings
    user.settle()
    assert user.ui.t2Selector.currentNode() is None


@pytest.mark.parametrize("role", ["t2", "t1", "outlines", "points"])
def test_deleting_a_node_that_the_findings_rest_on_takes_them_down(user, reading, study, role):
    load_volume(study / "t2.nrrd")  # a selector would move on to this one
    user.click_row("L3")
    slicer.mrmlScene.RemoveNode(reading.record.node.GetNodeReference(role))
    user.settle()
    assert not user.sees_findings
    assert not visible_overlays()
    assert (user.ui.t2Selector.currentNode() is None) == (role == "t2")


def test_a_deleted_table_or_marker_comes_back(user, reading):
    user.click_row("L3")
    for role in ("discs", "evidence"):
        slicer.mrmlScene.RemoveNode(reading.record.node.GetNodeReference(role))
    user.click("confirm")
    user.click_row("L3")
    assert reading.record.node.GetNodeReference("discs").GetNumberOfRows() == len(reading.result.discs)
    assert len(visible_overlays()) == 5 + sum(marker.level == "L3" for marker in reading.result.markers)


def test_results_follow_a_transform_that_is_put_on_the_images_later(user, reading, images):
    before, corner = reading.result, position(reading.record.points, "L3 #1")
    add_transform(*images.values(), shift=(5, 40, -30))
    user.settle()
    assert position(reading.record.points, "L3 #1") == pytest.approx(corner + np.array([5, 40, -30]))
    assert_same_findings(reading.result, before, tolerance=1e-3)
    assert not reading.has_edits
    for image in images.values():
        image.HardenTransform()
    user.settle()
    assert position(reading.record.points, "L3 #1") == pytest.approx(corner + np.array([5, 40, -30]))
    assert_same_findings(reading.result, before, tolerance=1e-3)


def test_hardening_the_results_is_no_edit(user, reading, images):
    add_transform(*images.values(), degrees=9, shift=(0, 20, 5))
    user.settle()
    for node in (*images.values(), reading.record.outlines, reading.record.points):
        node.HardenTransform()
    user.settle()
    assert not reading.has_edits
    erase_top(reading, "L2", 0.4)
    user.settle()
    assert row(reading.result, "L2").vcf_class != "normal"


def test_other_voxels_in_the_same_node_take_the_findings_down(user, reading, images):
    cells, voxels = user.tables, slicer.util.arrayFromVolume(images["t2"]).copy()
    slicer.util.updateVolumeFromArray(images["t2"], np.roll(voxels, 15, axis=1))
    user.settle()
    assert (user.sees_findings, visible_overlays(), table_rows()) == (False, [], 0)
    assert "The image has changed" in user.message
    slicer.util.updateVolumeFromArray(images["t2"], voxels)
    user.settle()
    assert (user.tables, user.message) == (cells, "")


@pytest.mark.parametrize("step", [1, -1])
def test_a_volume_of_either_handedness_keeps_its_findings_in_a_saved_scene(user, images, tmp_path, step):
    voxels, place = slicer.util.arrayFromVolume(images["t2"]), matrix_from(images["t2"].GetIJKToRASMatrix)
    place[:3, 2] *= step
    reading = user.analyze(t2=slicer.util.addVolumeFromArray(voxels, place, "made in the scene"))
    before = reading.result
    opened = reopen_scene(user, tmp_path)
    assert_same_findings(opened.result, before, tolerance=1e-3)
    assert (user.sees_findings, opened.has_edits) == (True, False)


def test_a_selectors_late_signal_is_not_taken_for_a_choice(user):
    user.choose(landmarks=[ticked := slicer.mrmlScene.AddNewNodeByClass("vtkMRMLMarkupsFiducialNode")])
    slicer.mrmlScene.RemoveNode(ticked)
    user.click("analyze")
    slicer.mrmlScene.AddNewNodeByClass("vtkMRMLMarkupsFiducialNode")
    assert user.message.startswith("Choose a T2")
