"""Whole public cohorts through `spinecad batch`. The model cards have the honest figures; these are floors."""

import csv

import pytest
from sklearn.metrics import roc_auc_score

from SpineCADLib.cli import main
from SpineCADLib.core import anatomy
from SpineCADLib.core.inputs import Inputs
from SpineCADLib.core.roles import Weighting
from Testing.known_spine import judged
from Training.datasets import disc_labels, is_held_out, rows
from Training.deformation import COLLAPSE_SHAPES
from Training.fracture_figures import collapsed
from Training.spines import held_out_cases


def table(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize(
    ("source", "sequences", "least_assessed", "least_auroc"),
    [
        ("sudirman", ("t1", "t2"), 0.98, 0.92),
        ("spider", ("t2",), 0.95, 0.82),
        ("spider", ("t1",), 0.95, 0.8),
        ("spider-slabs", ("t2",), 0.95, None),
        ("volumes", ("t2",), 1, None),
    ],
)
def test_a_cohort(data, tmp_path, source, sequences, least_assessed, least_auroc):
    cases = [case for case in rows(source) if any(case[each] for each in sequences)]
    cases = [case for case in cases if source != "sudirman" or is_held_out(source, case["case"])]
    with (tmp_path / "cohort.csv").open("w", newline="") as file:
        lines = [[case["case"], *(case[s] and data / source / case[s] for s in sequences)] for case in cases]
        csv.writer(file).writerows([["case", *sequences], *lines])
    assert main(["batch", str(tmp_path / "cohort.csv"), "--out", str(tmp_path / "out")]) == 0
    discs = [row for row in table(tmp_path / "out/discs.csv") if row["level"] in anatomy.LUMBAR_DISCS]
    bodies = [row for row in table(tmp_path / "out/vertebrae.csv") if row["level"] in anatomy.LUMBAR_BODIES]
    for each in (discs, bodies):
        assert sum(row["status"] == "ok" for row in each) >= least_assessed * 5 * len(cases)
    if least_auroc:
        labels = [disc_labels(source).get(row["case"], {}).get(row["level"], {}).get("finding") for row in discs]
        pairs = [
            (label == "herniation", float(row["p_herniation"] or 0))
            for label, row in zip(labels, discs, strict=True)
            if label not in (None, "unknown")
        ]
        assert roc_auc_score(*zip(*pairs, strict=True)) >= least_auroc
    if source == "sudirman":
        fractured = {(row["case"], row["level"]) for row in rows(source, "vertebrae") if row["fractured"] == "1"}
        sound = [row["vcf_class"] for row in bodies if (row["case"], row["level"]) not in fractured]
        assert sound.count("normal") >= 0.97 * len(sound)


def test_a_simulated_collapse_of_real_bodies_is_found(data):
    cases = [case for case in held_out_cases("sudirman") if case.outlines and case.exam.find(Weighting.T1)]
    found = 0
    for index, case in enumerate(cases):
        body = anatomy.LUMBAR_BODIES[index % 5]
        found += bool(judged(Inputs("", collapsed(case, body, COLLAPSE_SHAPES[index % 3], 0.3)))[0][body].fractured)
    assert found >= 0.9 * len(cases)
