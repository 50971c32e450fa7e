"""Results, models and batch folders of 0.1.0."""

import shutil

import numpy as np
import pytest

from SpineCADLib import analyze, cli
from SpineCADLib.learning.model_file import load_model
from SpineCADLib.report.result import read_result
from Testing.released.stored import (
    SAMPLES,
    assert_same_lengths,
    assert_unchanged,
    contents,
    read_csv,
    read_json,
    rows,
    scene_result,
    stored_rows,
)

RESULTS = sorted(path.relative_to(SAMPLES).as_posix() for path in SAMPLES.rglob("result.json"))
ANSWERS = read_json(SAMPLES / "model_answers.json")
IMAGES = {kind: SAMPLES / f"images/{kind}.nrrd" for kind in ("t1", "t2")}


@pytest.mark.parametrize("name", RESULTS)
def test_each_value_of_a_result_loads_unchanged(name):
    assert_unchanged(read_result(SAMPLES / name), read_json(SAMPLES / name))


@pytest.mark.parametrize("table", ["discs", "vertebrae"])
def test_the_samples_have_a_value_in_every_column(table):
    results = [*(read_json(SAMPLES / name) for name in RESULTS), *map(scene_result, SAMPLES.glob("scenes/*.mrb"))]
    stored = [row for result in results for row in result[table]]
    filled = {column for row in stored for column, value in row.items() if value not in (None, "")}
    assert filled == read_csv(SAMPLES / f"batch/{table}.csv")[0].keys() - {"case"}


@pytest.mark.parametrize("name", ANSWERS)
def test_a_model_gives_its_probabilities_on_stored_features(name):
    fit = load_model(SAMPLES / f"models/{name}.json").variants[0].fit
    stored = read_json(SAMPLES / f"models/{name}.json")
    assert fit.class_weights.tolist() == stored["variants"][0]["class_weights"]
    for level, answer in ANSWERS[name].items():
        values = np.array([[answer["features"][feature] for feature in fit.features]])
        expected = [answer["probabilities"][each] for each in stored["classes"]]
        assert fit.probabilities(values, np.array([level]))[0] == pytest.approx(expected, rel=1e-6, abs=1e-12)


@pytest.mark.parametrize("name", ANSWERS)
def test_a_model_gives_its_probabilities_on_stored_images_and_outlines(name):
    model = SAMPLES / f"models/{name}.json"
    found = rows(analyze(**IMAGES, segmentation=SAMPLES / "images/outlines.seg.nrrd", models=model))
    for level, answer in ANSWERS[name].items():
        expected = answer["row"]
        if name.startswith("cause"):  # whether a body is fractured is not this model's to say
            expected = {"p_malignant": expected["p_malignant"]}
        assert {column: found[level][column] for column in expected} == pytest.approx(expected, abs=1e-4)


def test_batch_carries_on_in_an_old_folder_and_loses_nothing(tmp_path):
    shutil.copytree(SAMPLES, tmp_path, dirs_exist_ok=True)
    out, old = tmp_path / "batch", SAMPLES / "batch"
    assert cli.main(["batch", str(tmp_path / "cohort.csv"), f"--out={out}", "--jobs=1"]) == 1
    assert contents(out).keys() >= contents(old).keys()
    assert contents(out / "reviewed") == contents(old / "reviewed")
    for before, after in zip(read_csv(old / "status.csv"), read_csv(out / "status.csv"), strict=True):
        assert all(after[column] == before[column] for column in ("case", "status", "folder"))
    for table in ("discs.csv", "vertebrae.csv"):
        before, after = ({(row["case"], row["level"]): row for row in read_csv(each / table)} for each in (old, out))
        assert all(after[key].keys() >= row.keys() for key, row in before.items() if key[1][0] == "L")
    stored = read_json(old / "cases/0007/result.json")
    assert_same_lengths(read_result(out / "cases/0007/result.json"), stored, stored_rows(stored))


def test_batch_leaves_an_old_file_that_the_user_has_changed(tmp_path):
    shutil.copytree(SAMPLES, tmp_path, dirs_exist_ok=True)
    changed = tmp_path / "batch/cases/0008/discs.csv"
    changed.write_bytes(text := changed.read_bytes() + b"my own remark\r\n")
    cli.main(["batch", str(tmp_path / "cohort.csv"), f"--out={tmp_path / 'batch'}", "--jobs=1"])
    assert changed.read_bytes() == text


def test_the_desktop_slicers_export(data):
    path = data / "released/0.1.0/result.json"
    assert_unchanged(read_result(path), read_json(path))


def test_models_that_were_trained_on_real_scans(data):
    images = {kind: data / f"sudirman/images/0091_{kind}.nrrd" for kind in ("t1", "t2")}
    models = [data / f"released/0.1.0/{name}.json" for name in ("herniation", "fracture")]
    found = rows(analyze(**images, segmentation=data / "sudirman/masks/0091.seg.nrrd", models=models))
    assert found["L2"]["p_fracture"] == pytest.approx(1, abs=1e-3)
    # This mask has no discs, so the network outlines them, and the probability (0.061 in 0.1.0) rests on its weights.
    assert "herniation" in found["L4-L5"]["basis"]
    assert 0 < found["L4-L5"]["p_herniation"] < 0.5
