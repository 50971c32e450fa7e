import json
from importlib.util import find_spec

import numpy as np
import pytest
from scipy import stats
from scipy.io import arff
from sklearn.metrics import roc_auc_score

import SpineCADLib
from SpineCADLib.core.errors import InputError
from SpineCADLib.io.masks.seg_nrrd import write_segmentation
from SpineCADLib.studies.feature_statistics import feature_statistics
from Testing.io.dicom_files import TRACES
from Testing.learning.synthetic import fracture_table
from Testing.learning.weka import java, needs_weka
from Testing.report.browser import evaluate
from Testing.studies.cohorts import as_stack, dicom_cohort, fractured_spine, read_table, tiff_cohort, write_table

PATIENTS = 14
"""Labelled. Two more of each cohort are kept back to try the models on."""


@pytest.fixture(scope="module")
def tiffs(tmp_path_factory):
    cohort, labels = tiff_cohort(tmp_path_factory.mktemp("tiff"), PATIENTS + 2)
    rows = read_table(labels)[: 5 * PATIENTS]
    return cohort, write_table(labels, rows[0], *(row.values() for row in rows))


def analyse_tiff(cohort, number, model, sequence="t1"):
    image, mask = (cohort.with_name(f"p{number}{ending}.tif") for ending in ("", "_mask"))
    findings = SpineCADLib.analyze(**{sequence: image}, segmentation=mask, models=[model])
    return {row.level: row for row in findings.vertebrae}


def test_the_papers_study_runs_on_tiff_slices_with_binary_masks(tiffs, spinecad, tmp_path):
    names = "knn-3,naive-bayes,rbf-network"
    printed = spinecad("evaluate", "vcf", tiffs[0], "--labels", tiffs[1], "--out", tmp_path, "--classifier", names)
    assert "unfractured bodies of patients with a malignant fracture: 21" in printed
    assert "cases with no label: 2 (p14, p15)" in printed
    rows = {(row["task"], row["classifier"]): row for row in read_table(tmp_path / "metrics.csv")}
    for task, tested in (("fracture", 49), ("cause", 28), ("three_class", 49)):
        assert float(rows[task, "baseline-commonest"]["auroc"]) == 0.5
        for name in names.split(","):
            row = rows[task, name]
            assert int(row["tested"]) == tested
            assert 0.85 < float(row["auroc"]) <= float(row["auroc_high"])

    page = evaluate(
        tmp_path / "report.html",
        """return {text: document.body.innerText, overflow: document.documentElement.scrollWidth - innerWidth,
                   curves: [...document.querySelectorAll('.roc polyline')].map(line => line.getTotalLength())}""",
    )
    assert len(page["curves"]) == 5 * 5
    assert all(141 < length <= 200.01 for length in page["curves"])
    assert page["overflow"] <= 0
    for part in ("Confusion matrices", "Selected features", "Rank-sum p", "osteoporotic", "malignant fracture: 21"):
        assert part in page["text"]


def test_a_three_class_model_judges_new_patients_and_refuses_a_t2(tiffs, spinecad, tmp_path):
    model = tmp_path / "three.json"
    spinecad("train", "vcf", tiffs[0], "--labels", tiffs[1], "--out", model)
    stored = json.loads(model.read_text())
    assert stored["classes"] == ["normal", "benign", "malignant"]
    assert stored["variants"][0]["recipe"]["sequence"] == "t1"
    assert stored["about"]["patients"] == PATIENTS
    assert stored["about"]["cross_validated"][0]["auroc"] > 0.85

    benign, malignant = (analyse_tiff(tiffs[0], number, model) for number in (14, 15))
    assert [benign[body].vcf_class for body in ("L1", "L3", "L4")] == ["normal", "benign", "benign"]
    assert [malignant[body].vcf_class for body in ("L1", "L4")] == ["malignant", "malignant"]
    assert malignant["L4"].basis == "three"
    assert malignant["L4"].p_malignant > 0.5
    with pytest.raises(InputError, match="trained on T1 scans, and this case has only T2"):
        analyse_tiff(tiffs[0], 14, model, "t2")


def test_unfractured_bodies_of_patients_with_cancer_can_be_kept(tiffs, spinecad, tmp_path):
    options = "--task", "fracture", "--classifier", "naive-bayes", "--keep-unfractured"
    spinecad("evaluate", "vcf", tiffs[0], "--labels", tiffs[1], "--out", tmp_path, *options)
    assert read_table(tmp_path / "metrics.csv")[0]["tested"] == str(5 * PATIENTS)


def test_dicom_with_only_fractured_bodies_and_a_workbook_trains(spinecad, tmp_path):
    cohort, labels = dicom_cohort(tmp_path, PATIENTS + 2)
    rows = read_table(cohort)[:PATIENTS]
    write_table(cohort, rows[0], *(row.values() for row in rows))
    model = tmp_path / "cause.json"
    sets = "3d,ibsi" if find_spec("radiomics") else "3d"
    arguments = "train", "vcf", cohort, "--labels", labels, "--out", model, "--features", sets
    printed = spinecad(*arguments)
    assert "match no case of the cohort: 2 (p14, p15)" in printed
    assert "the class normal has 0 patients" in printed
    assert json.loads(model.read_text())["task"] == "cause"
    assert not any(trace in (printed + model.read_text()).lower() for trace in TRACES)
    for number, cause in ((14, "benign"), (15, "malignant")):
        write_segmentation(as_stack(fractured_spine(number)[1]), None, tmp_path / "whole.seg.nrrd")
        findings = SpineCADLib.analyze(
            tmp_path / f"p{number}", segmentation=tmp_path / "whole.seg.nrrd", models=[model]
        )
        row = next(row for row in findings.vertebrae if row.level == "L4")
        assert (row.vcf_class, row.basis) == (cause, "cause")
    assert "Too few cases for the fracture task" in spinecad(*arguments, "--task", "fracture", code=2)


def test_outlines_with_no_levels_take_those_of_the_labels(spinecad, tmp_path):
    """The labels outrank any count, and features that were kept under other names are not reused."""
    cohort, _ = dicom_cohort(tmp_path, 1)

    def features(*options):
        spinecad("features", cohort, "--out", tmp_path / "out", *options)
        return {row["level"]: row["entropy"] for row in read_table(tmp_path / "out/vertebra_features.csv")}

    named = features()
    outlines = as_stack(fractured_spine(0)[1])
    unnamed = outlines.renamed({name: "vertebrae" if name in ("L1", "L4") else None for name in outlines.names})
    write_segmentation(unnamed, None, tmp_path / "p0.seg.nrrd")
    features("--lowest-level", "L4")
    labels = write_table(tmp_path / "l.csv", ("case", "level", "vcf_class"), ("p0", "T12, L3", "benign"))
    found = features("--lowest-level", "L4", "--labels", labels)
    assert named["L1"] != named["L4"]
    assert (found["T12"], found["L3"]) == (named["L1"], named["L4"])


@needs_weka
def test_features_are_written_as_csv_and_as_arff_that_weka_learns_from(tiffs, spinecad, tmp_path):
    spinecad("features", tiffs[0], "--labels", tiffs[1], "--features", "context", "--out", tmp_path)
    rows = [row for row in read_table(tmp_path / "vertebra_features.csv") if row["status"] == "ok"]
    values, description = arff.loadarff(tmp_path / "vertebra_features.arff")
    assert len(description.names()) == 27 + 5 + 1
    assert len(rows) == 5 * (PATIENTS + 2)
    for name in description.names()[:-1]:
        assert values[name].tolist() == [float(row[name]) for row in rows]
    assert [label.decode() for label in values["class"]] == [row["class"] or "?" for row in rows]
    learned = java("weka.classifiers.bayes.NaiveBayes", "-t", tmp_path / "vertebra_features.arff")
    assert f"Total Number of Instances {5 * PATIENTS}" in " ".join(learned.split())


def test_the_table_of_single_features_equals_scipy_and_scikit_learn():
    samples = fracture_table("cause")
    for found, column in zip(feature_statistics(samples), samples.values.T, strict=True):
        benign, malignant = column[samples.classes == 0], column[samples.classes == 1]
        area = roc_auc_score(samples.classes, column)
        assert found.p_value == pytest.approx(stats.ranksums(benign, malignant).pvalue, rel=0.03)
        assert found.roc_area == pytest.approx(max(area, 1 - area))
        np.testing.assert_allclose(found.classes[1], (malignant.mean(), stats.tstd(malignant)))
