"""Scenes, finished cases and reviews of 0.1.0, opened in the panel."""

import json

import numpy as np
import pytest
import SimpleITK as sitk
import slicer

from SpineCADLib.report.result import read_result
from Testing.panel.conftest import user  # noqa: F401
from Testing.panel.helpers import erase_top, mask_of, move_point, position, reopen_scene
from Testing.released.stored import (
    SAMPLES,
    assert_same_lengths,
    assert_unchanged,
    contents,
    read_csv,
    read_json,
    restore,
    rows,
    scene_file,
    scene_result,
    stored_rows,
    verdicts,
)

EDITED, DOUBTS, SET_ASIDE = (SAMPLES / f"scenes/{name}.mrb" for name in ("edited", "doubts", "set-aside"))
VERDICTS = {"L4-L5": "bulge", "L5-S1": "normal", "L1": "indeterminate", "L3": "malignant"}
(REVIEW,) = SAMPLES.glob("batch/reviewed/cases/*")


@pytest.fixture
def reader(user):  # noqa: F811
    return user


def open_scene(reader, path):
    assert slicer.mrmlScene.ReadFromMRB(str(path), True)
    reader.settle()
    assert (reader.sees_findings, reader.message) == (True, "")
    return reader.panel.reading


def open_case(reader, folder, name):
    reader.click("cohortTable", choose_file=folder / "cohort.csv")
    reader.click("results", choose_folder=folder / "batch")
    reader.pick("cases", name)
    reader.click("openCase")
    assert reader.sees_findings, reader.message
    return reader.panel.reading


def stored_mask(path, name):
    image = sitk.ReadImage(path)
    (key,) = (key for key in image.GetMetaDataKeys() if key.endswith("_Name") and image.GetMetaData(key) == name)
    return sitk.GetArrayFromImage(image) == int(image.GetMetaData(key.replace("_Name", "_LabelValue")))


def assert_only_the_moved_point_stays(reader, reading, stored, body):
    """The user had moved the body's first point. The other corner of that endplate still follows the outline."""
    moved, derived = np.array(stored["landmarks"][body])[[0, 9]] * (-1, -1, 1)
    erase_top(reading, body, 0.4)
    reader.settle()
    assert position(reading.record.points, f"{body} #1") == pytest.approx(moved)
    assert np.linalg.norm(position(reading.record.points, f"{body} #10") - derived) > 1


@pytest.mark.parametrize("scene", [EDITED, DOUBTS, SET_ASIDE], ids=lambda path: path.stem)
def test_a_scene_is_not_judged_again_by_opening_or_saving_it(reader, scene, tmp_path):
    reading, stored = open_scene(reader, scene), scene_result(scene)
    assert not reading.refresh()
    assert_unchanged(reading.result, stored)
    assert reader.tables.keys() == stored_rows(stored).keys()
    (markup,) = json.loads(scene_file(scene, "points.mrk.json"))["markups"]
    for point in markup["controlPoints"]:
        assert position(reading.record.points, point["label"]) * (-1, -1, 1) == pytest.approx(point["position"])
    assert_unchanged(reopen_scene(reader, tmp_path).result, stored)


def test_a_scene_has_its_edits_and_verdicts_and_exports_them(reader, tmp_path):
    reading = open_scene(reader, EDITED)
    assert {level: cells[-1] for level, cells in reader.tables.items() if cells[-1]}.keys() == VERDICTS.keys()
    assert np.array_equal(mask_of(reading, "L2"), stored_mask(REVIEW / "segmentation.seg.nrrd", "L2"))
    assert mask_of(reading, "L2").sum() < stored_mask(SAMPLES / "images/outlines.seg.nrrd", "L2").sum()
    reading.export(tmp_path)
    exported = rows(read_result(tmp_path / "result.json"))
    for level, old in stored_rows(read_json(SAMPLES / "result.json")).items():
        assert {column: exported[level][column] for column in old} == old


@pytest.mark.parametrize("scene", [EDITED, DOUBTS], ids=lambda path: path.stem)
def test_analyze_asks_before_it_replaces_old_edits(reader, scene):
    open_scene(reader, scene)
    reader.click("analyze", confirm=False)
    assert_unchanged(reader.panel.reading.result, scene_result(scene))


def test_edits_and_verdicts_outlast_a_new_edit(reader):
    reading, stored = open_scene(reader, EDITED), scene_result(EDITED)
    reader.click("chooseModels", choose_files=(str(SAMPLES / "models/fracture.json"),))  # it is no longer in /cohort
    assert_same_lengths(reading.result, stored, stored_rows(stored))
    assert_only_the_moved_point_stays(reader, reading, stored, "L5")
    after = rows(reading.result)
    assert after["L5"]["posterior_mm"] < stored_rows(stored)["L5"]["posterior_mm"] - 3
    assert verdicts(after) == VERDICTS


@pytest.mark.parametrize("saved_again", [False, True])
def test_doubts_outlast_a_new_edit(reader, tmp_path, saved_again):
    reading, stored = open_scene(reader, DOUBTS), scene_result(DOUBTS)
    reading = reopen_scene(reader, tmp_path) if saved_again else reading
    assert_only_the_moved_point_stays(reader, reading, stored, "L4")
    after = rows(reading.result)
    assert after["L4"]["posterior_mm"] < stored_rows(stored)["L4"]["posterior_mm"] - 3
    for level in ("L1", "L2", "L3", "L1-L2", "L2-L3"):
        assert after[level]["doubtful"]
        assert "names are a guess" in after[level]["note"]
    assert [level for level, row in after.items() if "covers only part" in row["note"] and "-" not in level] == ["L2"]
    assert (after["T12"]["status"], after["T12"]["vcf_class"]) == ("not_assessable", None)
    assert "cut off by the edge of the segmentation" in after["T12"]["note"]


def test_a_level_that_was_set_aside_returns_with_its_point_and_verdict(reader):
    reading = open_scene(reader, SET_ASIDE)
    assert verdicts(rows(reading.result)) == {"L5-S1": "herniation", "L2": "benign"}
    reading.shift_levels(+1)
    assert verdicts(rows(reading.result)) == {"L5-S1": "bulge", "L4-L5": "herniation", "L1": "benign"}
    assert rows(reading.result)["L5-S1"]["status"] == "ok"
    unmoved = read_json(SAMPLES / "batch/cases/0008/result.json")["landmarks"]["S1"][0]
    assert reading.result.landmarks["S1"][0] == pytest.approx(np.subtract(unmoved, (0, 0, 1)))


def test_a_finished_case_opens(reader, tmp_path):
    result = open_case(reader, restore(tmp_path), "0008").result
    assert result.case == "0008"
    assert all(rows(result)[level]["status"] == "ok" for level in ("L1", "L5", "L4-L5"))


def test_a_review_opens_with_its_edits_and_verdicts_wherever_it_was_moved(reader, tmp_path):
    reading, stored = open_case(reader, restore(tmp_path), "0007"), read_json(REVIEW / "result.json")
    assert verdicts(rows(reading.result)) == VERDICTS
    assert np.array_equal(mask_of(reading, "L2"), stored_mask(REVIEW / "segmentation.seg.nrrd", "L2"))
    assert_same_lengths(reading.result, stored, stored_rows(stored))
    assert_only_the_moved_point_stays(reader, reading, stored, "L5")


def test_a_new_review_keeps_the_old_ones(reader, tmp_path):
    open_case(reader, restore(tmp_path), "0008").set_verdicts({"L3-L4": "herniation"})
    reader.click("saveReview")
    old, new = SAMPLES / "batch/reviewed", tmp_path / "batch/reviewed"
    for table in ("labels.csv", "cohort.csv"):
        before = read_csv(old / table)
        *kept, added = ({column: row[column] for column in before[0]} for row in read_csv(new / table))
        assert (kept, added["case"]) == (before, "0008")
    assert contents(new / "cases" / REVIEW.name) == contents(REVIEW)


def test_an_old_review_is_saved_again_in_its_place(reader, tmp_path):
    open_case(reader, restore(tmp_path), "0007").set_verdicts({"L4": "normal"})
    reader.click("saveReview")
    labels = read_csv(tmp_path / "batch/reviewed/labels.csv")
    assert len(labels) == len(VERDICTS) + 1
    assert {row["level"]: row["finding"] or row["vcf_class"] for row in labels} == VERDICTS | {"L4": "normal"}
    assert [row["patient"] for row in read_csv(tmp_path / "batch/reviewed/cohort.csv")] == ["p1"]


def test_the_desktop_slicers_scene(reader, data):
    scene = data / "released/0.1.0/scene.mrb"
    reading, stored = open_scene(reader, scene), scene_result(scene)
    assert not reading.refresh()
    assert_unchanged(reading.result, stored)
    move_point(reading.record.points, "L1 #1", down=1)
    reader.settle()
    assert_same_lengths(reading.result, stored, ("L3", "L4", "L5", "L3-L4", "L4-L5"))
    assert_only_the_moved_point_stays(reader, reading, stored, "L4")
    assert verdicts(rows(reading.result)) == {"L4-L5": "herniation", "L2": "benign"}
