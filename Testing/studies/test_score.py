import shutil
from urllib.parse import unquote

import numpy as np
import pytest
from sklearn import metrics

from SpineCADLib.core.anatomy import LUMBAR_DISCS
from SpineCADLib.core.errors import InputError
from SpineCADLib.core.result import LEVEL_TABLES
from SpineCADLib.findings import catalogue
from SpineCADLib.io.tables.labels import GradedColumn, read_grades
from SpineCADLib.report.result import read_result
from Testing.studies.batches import read_csv, run, write_batch, write_labels

CLASSES = np.array(["normal", "bulge", "herniation"])
HERNIATED, NORMAL = {"finding": "herniation", "p_herniation": 0.9}, {"finding": "normal", "p_herniation": 0.01}


@pytest.fixture
def score(tmp_path, capsys):
    def scored(results, header, rows):
        labels = write_labels(tmp_path / "labels.csv", header, rows)
        printed = run(capsys, "score", results, "--labels", labels, "--out", tmp_path / "score")
        rows = read_csv(tmp_path / "score/metrics.csv")
        return {(row["measure"], row["level"]): row for row in rows}, printed

    return scored


def test_the_figures_are_those_of_scikit_learn(tmp_path, score):
    random = np.random.default_rng(0)
    keys = [(str(case), level) for case in range(30) for level in LUMBAR_DISCS]
    labels = random.integers(3, size=len(keys))
    chances = (labels / 4 + random.random(len(keys)) / 2).round(1)
    answers = np.digitize(chances, (0.3, 0.6))
    cases = {case: {} for case, _ in keys}
    for (case, level), answer, chance in zip(keys, CLASSES[answers], chances, strict=True):
        cases[case][level] = {"finding": answer, "p_herniation": chance, "p_bulge": chance}
    rows = [(*key, label) for key, label in zip(keys, CLASSES[labels], strict=True)]
    found, _ = score(write_batch(tmp_path / "batch", cases), "case,level,finding", rows)
    for measure, least in (("finding", 2), ("p_bulge", 1)):
        for level, some in (("all", slice(None)), ("L2-L3", slice(1, None, 5))):
            truth, called = labels[some] >= least, answers[some] >= least
            expected = {
                "auroc": metrics.roc_auc_score(truth, chances[some]),
                "kappa": metrics.cohen_kappa_score(truth, called),
                "sensitivity": metrics.recall_score(truth, called),
                "specificity": metrics.recall_score(~truth, ~called),
                "ppv": metrics.precision_score(truth, called),
            }
            assert {name: float(found[measure, level][name]) for name in expected} == pytest.approx(expected, abs=1e-4)
    whole = {name: float(value or "nan") for name, value in list(found["finding", "all"].items())[2:-1]}
    shares = np.tile((labels == 2).reshape(-1, 5).mean(axis=0), 30)
    assert whole["auroc_of_level"] == pytest.approx(metrics.roc_auc_score(labels == 2, shares), abs=1e-4)
    assert whole["weighted_kappa"] == pytest.approx(
        metrics.cohen_kappa_score(labels, answers, weights="linear"), abs=1e-4
    )
    assert whole["kappa_low"] < whole["kappa"] < whole["kappa_high"]


def test_what_was_not_assessed_counts_against_it_and_a_verdict_counts_for_nothing(tmp_path, score):
    cases = {
        "a": {"L4-L5": HERNIATED, "L5-S1": NORMAL},
        "b": {"L4-L5": {"finding": None, "p_herniation": None, "reader_verdict": "herniation"}},
        "<b>c": {"L4-L5": NORMAL | {"reader_verdict": "herniation"}, "L5-S1": NORMAL},
    }
    rows = [(case, *label) for case in (*cases, "failed", "absent") for label in (("L4/5", "yes"), ("L5/S1", "no"))]
    found, printed = score(write_batch(tmp_path / "batch", cases, ["failed"]), "Case ID,Disc,Herniated", rows)
    whole = found["finding", "all"]
    assert [whole[name] for name in ("sensitivity", "specificity", "unassessed", "tested")] == ["0.25", "0.5", "4", "8"]
    assert {measure for measure, _ in found} == {"finding"}
    assert "match no case of the results: 1 (absent)" in printed
    worst, *others = read_csv(tmp_path / "score/disagreements.csv")
    assert (worst["case"], worst["label"], worst["answer"], len(others)) == ("<b>c", "herniation", "normal", 4)
    assert (tmp_path / "score" / unquote(worst["report"])).exists()
    assert "<b>c" not in (tmp_path / "score/report.html").read_text("utf-8")


def test_the_cases_of_one_patient_are_drawn_together(tmp_path, score):
    cases = {str(case): {"L4-L5": HERNIATED if case < 20 else NORMAL} for case in range(40)}
    results, widths = write_batch(tmp_path / "batch", cases), []
    for patients in (40, 4):
        found, _ = score(
            results, "case,patient,level,finding", [(c, int(c) * patients // 40, "L4-L5", 1) for c in cases]
        )
        widths.append(
            float(found["finding", "all"]["sensitivity_high"]) - float(found["finding", "all"]["sensitivity_low"])
        )
    assert widths[1] > 2 * widths[0]


def test_a_result_of_the_first_release_is_scored(tmp_path, data, score):
    (tmp_path / "old/cases/one").mkdir(parents=True)
    shutil.copy(data / "released/0.1.0/result.json", tmp_path / "old/cases/one")
    result = read_result(tmp_path / "old/cases/one/result.json")
    rows = [(result.case, "L4-L5", "herniation", ""), (result.case, "L2", "", "benign")]
    found, _ = score(tmp_path / "old", "case,level,finding,vcf_class", rows)
    assert found["finding", "all"]["sensitivity"] == "1.0"
    assert found["vcf_class", "all"]["specificity"] == found["fractured", "all"]["sensitivity"] == "1.0"


def test_labels_that_fit_nothing_are_refused(tmp_path, capsys):
    results = write_batch(tmp_path / "batch", {"a": {"L4-L5": NORMAL | {"pfirrmann": None}}})
    for folder, header, row, cause in (
        (tmp_path, "case,level,finding", ("a", "L4-L5", "no"), "holds no results"),
        (results, "case,level,finding", ("b", "L4-L5", "no"), "no label for any case"),
        (results, "case,level,colour", ("a", "L4-L5", "red"), "no row of headings"),
        (results, "case,level,pfirrmann", ("a", "L4-L5", "6"), "row 2: '6' is not understood as pfirrmann"),
        (results, "case,level,pfirrmann", ("a", "L4-L5", "3"), "at none of the labelled levels: pfirrmann"),
    ):
        labels = write_labels(tmp_path / "labels.csv", header, [row])
        assert cause in run(capsys, "score", folder, "--labels", labels, "--out", tmp_path / "out", code=2)
    assert not (tmp_path / "out").exists()


SAC = GradedColumn("sac", True, {name: name for name in ("normal", "indented", "compressed", "stenotic")}, "compressed")
MODIC = GradedColumn("modic", True, {False: "no", True: "yes"}, True)
PFIRRMANN = GradedColumn("pfirrmann", True, {1: "I", 2: "II", 3: "III", 4: "IV", 5: "V"}, 4)
DEFECT = GradedColumn("endplate_defect", True, {name: name for name in ("none", "upper", "lower", "both")}, "upper")
FRACTURED = GradedColumn("fractured", False, MODIC.grades, True)


@pytest.mark.parametrize(
    ("column", "headings", "cells", "expected"),
    [
        (SAC, "sac", "0 1 2 3.0 unknown", ["normal", "indented", "compressed", "stenotic"]),
        (SAC, "Sac", "0 1 Indented", ["normal", "compressed", "indented"]),
        (MODIC, "modic", "0 2 FALSE yes", [False, True, False, True]),
        (PFIRRMANN, "pfirrmann", "1 1", [1, 1]),
        (PFIRRMANN, "pfirrmann", "1 iv 5", [1, 4, 5]),
        (DEFECT, "upper_endplate,lower_endplate", "0,0 0,1 1,1 1,", ["none", "lower", "both"]),
        (FRACTURED, "fractured,cause", "0, 1,unstated 1,benign", [False, True, True]),
        (FRACTURED, "class", "normal malignant", [False, True]),
    ],
)
def test_labels_are_read_as_grades(tmp_path, column, headings, cells, expected):
    level = "L4-L5" if column.is_of_discs else "L4"
    rows = [(case, level, *cell.split(",")) for case, cell in zip("abcde", cells.split(), strict=False)]
    labels = read_grades(write_labels(tmp_path / "labels.csv", f"case,level,{headings}", rows), [column], "abcde")
    assert list(labels[column.name].classes.values()) == expected


@pytest.mark.parametrize("cell", ["-1", "9", "1.5"])
def test_a_number_that_is_no_grade_is_refused(tmp_path, cell):
    with pytest.raises(InputError, match="not understood as modic"):
        read_grades(write_labels(tmp_path / "labels.csv", "case,level,modic", [("a", "L4-L5", cell)]), [MODIC], "a")


def test_each_probability_says_which_grades_it_is_the_chance_of():
    for measures in map(catalogue.measures, LEVEL_TABLES):
        declared = [each.chance_of.column for each in measures.values() if each.chance_of]
        assert [column for column in measures if f"p_{column}" in measures and column not in declared] == []
        for measure in measures.values():
            assert not measure.chance_of or set(measure.chance_of.grades) < set(
                measures[measure.chance_of.column].grades
            )
