"""The scale from normal to herniation, its words, and what is said of a herniation's side and form."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import cohen_kappa_score

from SpineCADLib import phantom
from SpineCADLib.core.inputs import Inputs
from SpineCADLib.findings.declaration import Severity
from SpineCADLib.findings.disc_network import shipped_calibration
from SpineCADLib.findings.herniation import disc_class
from SpineCADLib.learning.adjustment import best_kappa_cut
from SpineCADLib.report import tables
from SpineCADLib.report.draft import draft_sections
from SpineCADLib.report.result import from_json, to_json
from Testing.known_spine import edited, judged, known_spine
from Testing.report.samples import make_result, make_row, phantom_findings
from Training.disc_figures import kappa

SCALE = ["normal", "bulge", "herniation"]
CUTS = {"p_herniation": 0.3, "p_bulge": 0.4}
CELLS = st.fixed_dictionaries(
    {"p_herniation": st.floats(0, 1), "p_bulge": st.floats(0, 1), "displacement_mm": st.floats(0, 9)}
)


@given(CELLS, CELLS)
def test_more_evidence_never_gives_a_milder_class(one, other):
    more = {column: max(one[column], other[column]) for column in one}
    assert SCALE.index(disc_class(more, CUTS)) >= SCALE.index(disc_class(one, CUTS))


@pytest.mark.parametrize(
    ("p_bulge", "mm", "expected"), [(0.1, 1, "normal"), (0.1, None, "normal"), (0.1, 4, "bulge"), (0.5, 0, "bulge")]
)
def test_normal_needs_a_low_probability_and_a_small_displacement(p_bulge, mm, expected):
    assert disc_class({"p_herniation": 0.01, "p_bulge": p_bulge, "displacement_mm": mm}, CUTS) == expected


def test_the_classes_can_be_had_again_from_a_saved_result():
    rows = from_json(to_json(phantom_findings())).discs
    assert {"normal", "herniation"} <= {row.finding for row in rows}
    for row in rows:
        assert disc_class(vars(row), shipped_calibration().cuts) == row.finding
        assert row.p_bulge >= row.p_herniation


@pytest.mark.parametrize(
    ("p_herniation", "p_bulge", "words", "sentence"),
    [
        (0.01, 0.5, "slight bulge", "slight disc bulge"),
        (0.05, 0.9, "bulge", "disc bulge"),
        (0.05, None, "bulge", "disc bulge"),
        (0.18, 0.9, "bulge; a small herniation is possible (18%)", "disc bulge; a small herniation is possible (18%)"),
    ],
)
def test_a_bulge_has_graded_words_unless_it_is_the_readers(p_herniation, p_bulge, words, sentence):
    row = make_row("L4-L5", "ok", "bulge", p_herniation=p_herniation, p_bulge=p_bulge)
    assert (tables.summary(row), draft_sections(make_result(row))["Discs"]) == (words, [f"L4-L5: {sentence}."])
    confirmed = row.but(reader_verdict="bulge")
    assert tables.cell_text(confirmed, "reader_verdict") == "bulge"
    assert draft_sections(make_result(confirmed))["Discs"] == ["L4-L5: disc bulge."]


@pytest.mark.parametrize(
    ("cells", "severity"),
    [
        ({"meyerding": 1, "p_slip": 0.02}, Severity.MINOR),
        ({"meyerding": 1, "p_slip": 0.8}, Severity.ABNORMAL),
        ({"meyerding": 1}, Severity.ABNORMAL),
        ({"meyerding": 2, "p_slip": 0.02}, Severity.ABNORMAL),
        ({"meyerding": 1, "p_slip": 0.02, "reader_meyerding": 1}, Severity.ABNORMAL),
    ],
)
def test_an_unlikely_first_grade_slip_is_borderline(cells, severity):
    row = make_row("L5-S1", "ok", "normal", slip_mm=-5.5, **cells)
    assert tables.severity(row) is severity
    assert ("borderline" in draft_sections(make_result(row))["Alignment"][0]) == (severity is Severity.MINOR)


def test_no_side_is_given_when_only_one_was_examined():
    row = judged(Inputs("", phantom.generate_exam(slices=2, herniation_left_mm=4)))[0]["L4-L5"]
    assert (row.finding, row.slices_examined, row.side) == ("herniation", 2, None)


@pytest.mark.parametrize(("mm", "expected"), [(0, None), (3, "extruded"), (7, "migrated_down"), (-7, "migrated_up")])
def test_disc_that_runs_past_a_corner_is_an_extrusion(mm, expected):
    def add_fragment(labels, value_of):
        rows, columns = np.nonzero(labels[0] == value_of("L4-L5"))
        wall = np.flatnonzero((labels[0] == value_of("L4")).any(axis=0)).max()
        beside = rows[columns == wall]
        top, bottom = beside.min() + 2 * min(mm, 0), beside.max() + 2 * max(mm, 0)
        labels[0, top : bottom + 1, wall + 2 : wall + 16] = value_of("L4-L5")

    inputs = edited(known_spine(0.5, image=True, L4={"reach": 7}), add_fragment)
    row = judged(inputs)[0]["L4-L5"]
    assert (row.finding, row.extrusion) == ("herniation", expected)
    assert (row.overhang_mm or 0) == pytest.approx(abs(mm), abs=0.6)


def test_the_cut_gives_the_best_kappa_on_calibrated_probabilities():
    rng = np.random.default_rng(0)
    chances = rng.beta(0.2, 2.5, 40_000)
    answers = rng.random(len(chances)) < chances
    best = max(cohen_kappa_score(answers, chances >= cut) for cut in np.arange(0.05, 0.7, 0.05))
    assert kappa(answers, chances >= best_kappa_cut(chances)) == pytest.approx(best, abs=0.01)
