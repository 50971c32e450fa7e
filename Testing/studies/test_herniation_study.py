import re
import shutil

import pytest

import SpineCADLib
from SpineCADLib.core.inputs import Inputs
from SpineCADLib.learning.model_file import load_model
from SpineCADLib.phantom import generate_exam
from SpineCADLib.pipeline import analyze_inputs
from Testing.studies.cohorts import disc_cohort, read_table, write_table

PATIENTS = 18


@pytest.fixture(scope="module")
def discs(tmp_path_factory):
    return disc_cohort(tmp_path_factory.mktemp("discs"), PATIENTS)


def study(command, cohort, labels, out):
    return command, "herniation", cohort, "--labels", labels, "--out", out


@pytest.mark.parametrize(("protocol", "tested"), [("folds", PATIENTS), ("paper", 7 * 4)])
def test_kohs_study_gives_figures_per_level_and_skips_a_level_with_too_few(discs, spinecad, tmp_path, protocol, tested):
    printed = spinecad(*study("evaluate", *discs, tmp_path), "--protocol", protocol)
    assert "L3-L4 has too few cases for a classifier: the class herniation has 1 patient and needs 5" in printed
    rows = {(row["classifier"], row["level"]): row for row in read_table(tmp_path / "metrics.csv")}
    for name in ("perceptron", "lms", "svm-linear", "svm-rbf"):
        assert {level for classifier, level in rows if classifier == name} == {"all", "L4-L5", "L5-S1"}
        assert float(rows[name, "all"]["auroc"]) > 0.85 > float(rows["baseline-level", "all"]["auroc"])
        assert int(rows[name, "L4-L5"]["tested"]) == tested
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    best = max(float(row["auroc"]) for (_, level), row in rows.items() if level == "all")
    for words in (
        "Detection rate per level",
        f"<dd>{discs[0].name}</dd>",
        f"with an AUROC of {best:.2f}",
        f"It beats the commonest class: the difference is {best - 0.5:+.2f}",
        "not herniated",
    ):
        assert words in page
    assert not re.search(r"\bnormal\b", page)


@pytest.mark.parametrize(("options", "third_disc"), [([], "koh"), (["--pool-levels"], "mine")])
def test_a_level_that_a_model_did_not_learn_keeps_the_default(discs, spinecad, tmp_path, options, third_disc):
    spinecad(*study("train", *discs, tmp_path / "mine.json"), *options)
    findings = SpineCADLib.analyze(segmentation=discs[0].with_name("p0.seg.nrrd"), models=[tmp_path / "mine.json"])
    assert [row.basis for row in findings.discs[2:]] == [third_disc, "mine", "mine"]
    assert [row.finding for row in findings.discs[3:]] == ["herniation", "herniation"]
    scanned = analyze_inputs(Inputs("", generate_exam(slices=1)), [load_model(tmp_path / "mine.json")])
    assert [scanned.row(level).basis for level in ("L2-L3", "L4-L5")] == ["network", "mine"]


def test_a_model_also_judges_landmarks_which_have_no_canal(discs, spinecad, tmp_path):
    spinecad(*study("train", *discs, tmp_path / "mine.json"))
    SpineCADLib.analyze(segmentation=discs[0].with_name("p3.seg.nrrd"), out=tmp_path)
    findings = SpineCADLib.analyze(landmarks=tmp_path / "landmarks.mrk.json", models=[tmp_path / "mine.json"])
    assert [row.finding for row in findings.discs[-2:]] == ["normal", "herniation"]


def test_features_are_measured_once_until_a_file_changes(discs, spinecad, tmp_path, monkeypatch):
    monkeypatch.setenv("SPINECAD_CACHE", str(tmp_path / "cache"))
    folder = shutil.copytree(discs[0].parent, tmp_path / "cohort")
    cohort = folder / "cases.csv"
    printed = spinecad("features", cohort, "--out", tmp_path / "features")
    assert f"{PATIENTS} measured, 0 reused" in printed
    assert f"cases: {PATIENTS}/{PATIENTS}" in printed
    assert f"0 measured, {PATIENTS} reused" in spinecad(*study("train", cohort, discs[1], tmp_path / "model.json"))

    shutil.copy(folder / "p1.seg.nrrd", folder / "p2.seg.nrrd")
    assert f"1 measured, {PATIENTS - 1} reused" in spinecad("features", cohort, "--out", tmp_path / "features")
    rows = read_table(tmp_path / "features" / "disc_features.csv")
    first, second = ([row["window_5_disc"] for row in rows if row["case"] == case] for case in ("p1", "p2"))
    assert first == second

    for entry in (tmp_path / "cache").rglob("*.json"):
        entry.write_text("{")
    assert f"{PATIENTS} measured, 0 reused" in spinecad("features", cohort, "--out", tmp_path / "features")


def test_a_failed_case_is_reported_and_its_name_stays_text(discs, spinecad, tmp_path):
    name = "=<b>x</b>"
    cases = [(row["case"], discs[0].with_name(row["segmentation"])) for row in read_table(discs[0])]
    cohort = write_table(tmp_path / "cases.csv", ("case", "segmentation"), *cases, (name, "gone.seg.nrrd"))
    rows = read_table(discs[1])
    labels = write_table(tmp_path / "labels.csv", rows[0], *(row.values() for row in rows), (name, "L4-L5", "yes"))
    printed = spinecad(*study("evaluate", cohort, labels, tmp_path / "out"), "--classifier", "lms", code=1)
    assert f"{name} failed" in printed
    assert "the case failed (1)" in printed
    page = (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    assert "=&lt;b&gt;x" in page
    assert name not in page
    spinecad("features", cohort, "--out", tmp_path / "out", code=1)
    assert list(read_table(tmp_path / "out" / "status.csv")[-1].values())[:2] == [f"'{name}", "failed"]


def test_cases_of_one_patient_count_as_one(discs, spinecad, tmp_path):
    cases = [
        (row["case"], n % 4, discs[0].with_name(row["segmentation"])) for n, row in enumerate(read_table(discs[0]))
    ]
    cohort = write_table(tmp_path / "cases.csv", ("case", "patient", "segmentation"), *cases)
    assert "has 4 patients and needs 5" in spinecad(*study("train", cohort, discs[1], tmp_path / "m.json"), code=2)


def test_the_labels_may_say_whose_the_cases_are(discs, spinecad, tmp_path):
    rows = [(*row.values(), int(row["case"][1:]) % 2) for row in read_table(discs[1])]
    labels = write_table(tmp_path / "labels.csv", ("case", "level", "finding", "Patient ID"), *rows)
    assert "has 2 patients and needs 5" in spinecad(*study("train", discs[0], labels, tmp_path / "m.json"), code=2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--classifier", "knn-3"], "the classifier can be perceptron"),
        (["--classifier", "lms,perceptron"], "A model has one classifier"),
        (["--classifier", "svm"], "A model has one classifier"),
        (["--features", "3d"], "the feature sets can be shares, signal"),
        (["--features", "signal"], "there is no T2 scan"),
        (["--task", "cause"], "the task can be herniation"),
        (["--seed", "-1"], "below 0"),
    ],
)
def test_bad_usage_gets_one_message_and_no_file(discs, spinecad, tmp_path, options, message):
    assert message in spinecad(*study("train", *discs, tmp_path / "model.json"), *options, code=2)
    assert not list(tmp_path.iterdir())


def test_a_model_of_meaningless_labels_comes_with_a_warning(discs, spinecad, tmp_path):
    """Only the even patients have a herniation at L4-L5, and these labels split both kinds in half."""
    rows = [(f"p{number}", "L4-L5", "yes" if number % 4 < 2 else "no") for number in range(16)]
    labels = write_table(tmp_path / "labels.csv", ("case", "level", "finding"), *rows)
    assert "not shown to be better than chance" in spinecad(*study("train", discs[0], labels, tmp_path / "m.json"))
    assert "chance" not in spinecad(*study("train", *discs, tmp_path / "m.json"))


def test_training_never_overwrites_a_file_of_the_users(discs, spinecad):
    before = discs[1].read_bytes()
    assert "so it is kept" in spinecad(*study("train", *discs, discs[1]), code=2)
    assert discs[1].read_bytes() == before
