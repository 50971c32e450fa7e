import csv
import os
import shlex
import shutil
import sys

import pytest
from PyQt5 import QtTest

from SpineCADLib import cli
from SpineCADLib.io.tables.cohorts import read_cohort
from SpineCADLib.io.tables.labels import read_labels
from SpineCADLib.learning.model_file import SHIPPED
from SpineCADLib.report.result import read_result
from SpineCADLib.scene import HOME
from Testing.host.user import load_volume
from Testing.panel.helpers import assert_same_findings, erase_top, mask_of, move_point, position, row


def write_cohort(path, study, names):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows(
            [
                ("case", "patient", "t1", "t2"),
                *((name, f"p{name}", study / "t1.nrrd", study / "t2.nrrd") for name in names),
            ]
        )
    return path


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_cohort_runs_and_a_case_is_reviewed_saved_and_opened_again(user, study, tmp_path):
    cohort, out = write_cohort(tmp_path / "cohort.csv", study, ["../0007"]), tmp_path / "out"
    cohort.write_text(cohort.read_text() + "broken,,,absent.nrrd\n")
    user.click("cohortTable", choose_file=cohort)
    user.click("results", choose_folder=out)
    user.click("batch")
    assert (user.ui.cancelButton.visible, user.ui.batchButton.enabled) == (True, False)
    user.wait_for_job()
    assert "absent.nrrd" in user.ui.jobLabel.text
    assert (user.ui.casesBox.count, user.ui.casesBox.currentText[:4]) == (1, "0007")

    user.click("openCase")
    reading = user.panel.reading
    assert_same_findings(reading.result, read_result(next(out.glob("cases/*/result.json"))))
    erase_top(reading, "L2", 0.2)
    move_point(reading.record.points, "L5 #1", down=1)
    user.click_row("L4-L5")
    answer = row(reading.result, "L4-L5").finding
    user.pick("verdict", "bulge")
    user.click_row("L5")
    user.click("confirm")
    assert (user.tables["L4-L5"][-1], user.tables["L5"][-1], row(reading.result, "L4-L5").finding) == (
        "bulge",
        "✓",
        answer,
    )
    user.click("saveReview")
    user.click("saveReview")  # its own review, so no question

    reviewed = out / "reviewed"
    (case,) = read_cohort(reviewed / "cohort.csv")
    assert (case.name, case.patient) == ("../0007", "p../0007")
    assert read_labels(reviewed / "labels.csv", "herniation", [case.name]).classes == {(case.name, "L4-L5"): "bulge"}
    assert read_labels(reviewed / "labels.csv", "vcf", [case.name]).classes == {(case.name, "L5"): "normal"}
    assert f"L4-L5,bulge,,{answer}" in (reviewed / "labels.csv").read_text()
    before = contents(reviewed)
    cli.main(["batch", str(cohort), f"--out={out}", "--model=koh", "--jobs=1"])
    assert contents(reviewed) == before

    user.click("openCase")
    again = user.panel.reading
    assert again is not reading
    assert_same_findings(again.result, reading.result)
    assert (mask_of(again, "L2") == mask_of(reading, "L2")).all()
    moved, derived = (position(again.record.points, label) for label in ("L5 #1", "L5 #10"))
    erase_top(again, "L5", 0.4)
    user.settle()
    assert position(again.record.points, "L5 #1") == pytest.approx(moved)
    assert position(again.record.points, "L5 #10") != pytest.approx(derived)


def test_a_review_of_another_patient_with_the_same_name_is_not_replaced_unasked(user, reading, study, tmp_path):
    reading.rename("ours")
    user.click("saveReview", choose_folder=tmp_path)
    before = contents(tmp_path)
    user.analyze(t2=load_volume(study / "t2.nrrd"))
    user.ui.caseEdit.selectAll()
    QtTest.QTest.keyClicks(user.ui.caseEdit.real, "ours")  # with no Return, and as on macOS no change of focus
    user.click("saveReview", choose_folder=tmp_path, confirm=False)
    assert contents(tmp_path) == before


def test_reviews_train_a_model_that_the_panel_then_uses(user, reading, tmp_path):
    reading.record["reviewed_folder"] = str(tmp_path)
    for number in range(12):
        reading.rename(f"case {number}")
        reading.set_verdicts({"L4-L5": "herniation" if number % 2 else "normal"})
        user.click("saveReview")
    user.click("cohortTable", choose_file=tmp_path / "reviewed" / "cohort.csv")
    user.click("labels", choose_file=tmp_path / "reviewed" / "labels.csv")
    user.click("train", choose_new_file=tmp_path / "ours.json")
    user.wait_for_job()
    assert (tmp_path / "ours.json").exists(), user.ui.jobLabel.text
    user.click("chooseModels", choose_files=(str(tmp_path / "ours.json"),))
    assert "ours" in row(reading.result, "L4-L5").basis


def test_reviews_calibrate_the_default_even_if_another_model_was_chosen(user, reading, tmp_path):
    user.ui.resultsEdit.text = str(tmp_path)
    user.click("calibrate")
    assert "has no saved reviews" in user.ui.jobLabel.text
    user.click("chooseModels", choose_files=(str(SHIPPED["koh"]),))
    reading.set_verdicts({"L4-L5": "normal"})
    user.click("saveReview")
    user.click("calibrate", choose_new_file=tmp_path / "site.json")
    user.wait_for_job()
    assert "labelled so at 0 of 1 assessed levels" in user.ui.jobLabel.text
    user.click("chooseModels", choose_files=(str(tmp_path / "site.json"),))
    assert reading.result.models[-1].startswith("site ")


def test_a_results_folder_as_users_type_it(user, reading, tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    for text in ("~nobody-at-all", ' "~/my results" '):
        user.ui.resultsEdit.text = text
    user.click("saveReview")
    assert (tmp_path / "my results" / "reviewed" / "labels.csv").exists()


def test_the_childs_own_error_is_shown(user, tmp_path):
    user.click("batch")
    assert user.ui.jobLabel.text == "Choose a cohort."
    (tmp_path / "cohort.csv").write_text("colour\nred\n")
    user.ui.cohortEdit.text, user.ui.resultsEdit.text = str(tmp_path / "cohort.csv"), str(tmp_path / "out")
    user.click("batch")
    user.wait_for_job()
    assert user.ui.jobLabel.text.startswith(f"spinecad: error: {tmp_path / 'cohort.csv'}")
    assert user.ui.batchButton.enabled


@pytest.mark.skipif(not shutil.which("sh"), reason="the stand-in for Slicer's launcher is a shell script")
def test_progress_is_shown_and_cancel_ends_the_process_behind_the_launcher(user, study, tmp_path, monkeypatch):
    # Like PythonSlicer, it starts the real Python and waits. Every process below it holds the pipe open.
    launcher, pipe = tmp_path / "PythonSlicer", tmp_path / "alive"
    os.mkfifo(pipe)
    alive = os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb", buffering=0)
    launcher.write_text(f'#!/bin/sh\n{shlex.quote(sys.executable)} "$@" 3>{shlex.quote(str(pipe))} &\nwait $!\n')
    launcher.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    user.ui.cohortEdit.text = str(write_cohort(tmp_path / "cohort.csv", study, map(str, range(2000))))
    user.ui.resultsEdit.text = str(tmp_path / "out")
    with alive:
        user.click("batch")
        user.host.wait_until(lambda: user.ui.progressBar.maximum == 2000 and user.ui.progressBar.value > 0)
        assert user.ui.jobLabel.text.endswith("left")
        assert alive.read() is None
        assert user.ui.casesBox.count > 0
        user.click("cancel")
        user.host.wait_until(lambda: alive.read() == b"", seconds=10)
    assert (user.ui.jobLabel.text[:10], user.ui.batchButton.enabled) == ("Cancelled.", True)


def test_a_finished_case_is_found_through_its_own_cohort_and_its_model_by_name(user, study, tmp_path):
    ours, model = tmp_path / "ours", shutil.copy(HOME / "SpineCADLib" / "models" / "koh.json", tmp_path / "mine.json")
    shutil.copytree(study, ours, ignore=shutil.ignore_patterns("out"))
    (ours / "cohort.csv").write_text("case,t2\nS01,t2.nrrd\n")
    (ours / "other.csv").write_text("case,t2\nS01,t1.nrrd\n")
    assert cli.main(["batch", str(ours / "cohort.csv"), f"--model={model}", f"--out={tmp_path}/out", "--jobs=1"]) == 0
    moved = ours.rename(tmp_path / "moved")
    user.click("results", choose_folder=tmp_path / "out")
    user.click("openCase")
    assert (user.sees_findings, user.ui.jobLabel.text[:22]) == (False, "Choose the cohort that")
    user.click("cohortTable", choose_file=moved / "other.csv")
    user.click("openCase")
    assert (user.sees_findings, user.ui.jobLabel.text[:41]) == (False, "The cohort has no case S01 with the files")
    user.click("cohortTable", choose_file=moved / "cohort.csv")
    user.click("openCase")
    assert "used the model mine.json" in user.ui.notesLabel.text
    user.click("chooseModels", choose_files=(str(model),))
    user.click("openCase")
    assert "mine.json" not in user.ui.notesLabel.text
    assert_same_findings(user.panel.reading.result, read_result(tmp_path / "out/cases/S01/result.json"))
