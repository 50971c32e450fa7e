"""A concern lasts until its cause is gone."""

import numpy as np
import pytest
import SimpleITK as sitk
import slicer

from SpineCADLib import analyze
from SpineCADLib.core.concerns import Lifetime
from SpineCADLib.io.cases import read_case
from SpineCADLib.io.tables.cohorts import read_cohort
from SpineCADLib.pipeline import analyze_inputs
from Testing.host.user import load_markups, load_segmentation, load_volume
from Testing.panel.helpers import assert_same_findings, erase_top, mask_of, move_point, reopen_scene
from Testing.panel.test_same_as_files import TOTALSPINESEG, label_map


def lasting(result):
    kinds = (Lifetime.OUTLINE, Lifetime.NAMES)
    return {(each.code, each.level) for each in result.warnings if each.lifetime in kinds}


@pytest.fixture
def no_sacrum(user, study, tmp_path):
    """A T2 that ends above the sacrum, so that the network's names are a guess."""
    rows = np.nonzero(sitk.GetArrayFromImage(label_map(study, {"L5": 1}, tmp_path / "map.nrrd")))[1]
    sitk.WriteImage(sitk.ReadImage(study / "t2.nrrd")[:, : int(rows.min()), :], tmp_path / "t2.nrrd")
    reading = user.analyze(t2=load_volume(tmp_path / "t2.nrrd"))
    assert ("no_sacrum", "") in lasting(reading.result)
    return reading


@pytest.fixture
def cut_off(user, study, tmp_path):
    """A mask whose edge cuts through L5, which the outlines no longer show once they lie on the image's grid."""
    whole = label_map(study, TOTALSPINESEG, tmp_path / "map.nrrd")
    rows = np.nonzero(sitk.GetArrayFromImage(whole) == TOTALSPINESEG["L5"])[1]
    sitk.WriteImage(whole[:, : int(rows.mean()), :], tmp_path / "cropped.nrrd")
    sitk.WriteImage(sitk.ReadImage(study / "t2.nrrd"), tmp_path / "t2.nrrd")
    mask = load_volume(tmp_path / "cropped.nrrd", labels=True)
    reading = user.analyze(t2=load_volume(tmp_path / "t2.nrrd"), segmentation=mask)
    assert ("cut_off", "L5") in lasting(reading.result)
    return reading


def given_back(user, folder):
    """The results of an export and of a review from the command's reader, and of the export in an empty scene."""
    user.click("export", choose_folder=folder / "out")
    user.click("saveReview", choose_folder=folder)
    outlines, points = folder / "out" / "segmentation.seg.nrrd", folder / "out" / "landmarks.mrk.json"
    yield analyze(t2=folder / "t2.nrrd", segmentation=outlines, landmarks=points)
    yield analyze_inputs(read_case(*read_cohort(folder / "reviewed" / "cohort.csv")))
    slicer.mrmlScene.Clear(0)
    nodes = {"segmentation": load_segmentation(outlines), "landmarks": load_markups(points)}
    yield user.analyze(t2=load_volume(folder / "t2.nrrd"), **nodes).result


@pytest.mark.parametrize("case", ["no_sacrum", "cut_off"])
def test_through_edits_elsewhere_scenes_exports_and_reviews(user, request, tmp_path, case):
    reading = request.getfixturevalue(case)
    concerns = lasting(reading.result)
    erase_top(reading, "L3", 0.1)
    move_point(reading.record.points, "L4 #1", down=1)
    user.settle()
    assert (reading.has_edits, lasting(reading.result)) == (True, concerns)
    reading = reopen_scene(user, tmp_path)
    move_point(reading.record.points, "L4 #1", down=1)
    user.settle()
    shown = reading.result
    assert lasting(shown) == concerns
    assert all(each.text in user.ui.notesLabel.text for each in shown.warnings)
    for result in given_back(user, tmp_path):
        assert lasting(result) >= concerns  # the network looks at them afresh, and may doubt a blocked body too
        assert_same_findings(result, shown, tolerance=1e-3)


def test_deleting_the_top_body_settles_no_name(user, no_sacrum):
    segmentation, top = no_sacrum.record.outlines.GetSegmentation(), no_sacrum.analysis().spines.primary.bodies[0]
    segmentation.RemoveSegment(segmentation.GetSegmentIdBySegmentName(top))
    user.settle()
    assert ("no_sacrum", "") in lasting(no_sacrum.result)
    assert all(row.doubtful for row in no_sacrum.rows if row.status == "ok")


def test_undoing_an_edit_brings_the_concern_back(user, cut_off, tmp_path):
    before, mask = cut_off.result, mask_of(cut_off, "L5")
    erase_top(cut_off, "L5", 0.2)
    user.settle()
    assert ("cut_off", "L5") not in lasting(cut_off.result)
    record = (reading := reopen_scene(user, tmp_path)).record
    key = record.outlines.GetSegmentation().GetSegmentIdBySegmentName("L5")
    slicer.util.updateSegmentBinaryLabelmapFromArray(mask, record.outlines, key, record.primary)
    user.settle()
    assert lasting(reading.result) == lasting(before)
    assert_same_findings(reading.result, before)


def test_names_up_settles_the_names_for_good(user, no_sacrum, tmp_path):
    user.click("shiftUp")
    shown = no_sacrum.result
    for result in (shown, *given_back(user, tmp_path)):
        assert [each for each in result.warnings if each.lifetime is Lifetime.NAMES] == []
        assert not all(row.doubtful for row in result.rows if row.status == "ok")
        assert_same_findings(result, shown, tolerance=1e-3)
