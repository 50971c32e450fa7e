"""The sac and the foramina, on the phantom's axial blocks and on real ones."""

import os
from dataclasses import replace
from functools import cache
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from scipy import ndimage
from scipy.special import logit

import SpineCADLib
from SpineCADLib.core.exam import Exam, Series
from SpineCADLib.core.geometry import Grid
from SpineCADLib.core.inputs import Inputs
from SpineCADLib.core.roles import Plane, Weighting
from SpineCADLib.findings.sac import grade_with_area
from SpineCADLib.findings.stenosis_model import Calibration, Evidence
from SpineCADLib.inference import runtime
from SpineCADLib.io.cases import case_from_options, read_case
from SpineCADLib.phantom import generate_exam
from SpineCADLib.phantom.axial_slices import AxialBlock
from SpineCADLib.phantom.column import stack_column
from SpineCADLib.phantom.tissues import PIXEL_MM, Painter
from SpineCADLib.pipeline import analyze_inputs, judge
from SpineCADLib.report.case_page import case_figures
from SpineCADLib.report.draft import draft_sections

LOWEST = ("L3-L4", "L4-L5", "L5-S1")
FORAMINA = [("normal", "normal"), ("narrowed", "normal"), ("normal", "normal")]
NO_FORAMINA = [(None, None)] * 3


@cache
def phantom():
    return analyze_inputs(Inputs("phantom", generate_exam(slices=1, axial=True)))


def with_axials(change):
    """The phantom again, with each axial series changed, or left out where `change` gives None."""
    spines = phantom().spines
    return judge("", replace(spines, exam=Exam((*spines.exam.sagittal, *filter(None, map(change, spines.exam.axial))))))


def moved(series, by):
    affine = series.grid.affine.copy()
    affine[:3, 3] += by
    return replace(series, grid=replace(series.grid, affine=affine))


def foramina(result):
    return [(result.row(level).foramen_left, result.row(level).foramen_right) for level in LOWEST]


def areas(result):
    return [result.row(level).sac_area_mm2 for level in LOWEST]


def codes(result, level):
    return {concern.code for concern in result.concerns_at(level)}


def test_the_phantoms_stenosis_and_left_foramen_are_found():
    assert [phantom().row(level).sac for level in LOWEST] == ["normal", "stenotic", "normal"]
    assert foramina(phantom()) == FORAMINA
    discs = draft_sections(phantom())["Discs"]
    assert discs[-1] == "Neither foramen is narrowed at L3-L4 and L5-S1."
    assert "left foramen narrowed" in next(each for each in discs if each.startswith("L4-L5"))


def test_the_area_is_the_painted_one():
    rng, column = np.random.default_rng(0), stack_column()
    painter = Painter(column, 3.0, True, rng)
    blocks = [AxialBlock(painter, upper, lower, rng) for upper, lower in pairwise(column[5:9])]
    painted = [min((block.sac(down)[0] > 0).sum() for down in (-4, 0, 4)) * PIXEL_MM**2 for block in blocks]
    assert areas(phantom()) == pytest.approx(painted, rel=0.12)


def test_without_axials_the_sac_is_graded_and_the_foramina_are_empty():
    result = with_axials(lambda _: None)
    assert result.row("L4-L5").p_sac > 0.5 > result.row("L3-L4").p_sac
    assert (foramina(result), areas(result)) == (NO_FORAMINA, [None] * 3)


def test_a_level_with_no_slice_says_so():
    row = phantom().row("L1-L2")
    assert (row.foramen_left, row.p_foramen_right, row.sac_area_mm2) == (None, None, None)
    assert "No axial slice" in row.note
    assert foramina(with_axials(lambda series: moved(series, (0, 0, 16)))) == NO_FORAMINA


@pytest.mark.parametrize("by", [(9, 0, 0), (-6, 8, 0), (0, -9, -1)])
def test_movement_is_allowed_for(by):
    result = with_axials(lambda series: moved(series, by))
    assert foramina(result) == FORAMINA
    assert areas(result)[0] == pytest.approx(areas(phantom())[0], rel=0.05)


def test_a_mirrored_patient_has_the_other_side():
    result = with_axials(lambda series: replace(series, voxels=series.voxels[..., ::-1]))
    assert foramina(result) == [pair[::-1] for pair in FORAMINA]


def test_pixel_size_and_a_turned_view_change_nothing():
    def rescanned(series):
        turn, mapping = np.radians(20), np.eye(4)
        mapping[1:3, 1:3] = 0.6 * np.array([[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]])
        mapping[1:3, 3] = 88 - mapping[1:3, 1:3] @ (140, 140)
        voxels = ndimage.affine_transform(series.voxels, mapping, output_shape=(3, 280, 280), order=1)
        return Series.from_array(voxels, Grid(voxels.shape, series.grid.affine @ mapping), plane=Plane.AXIAL)

    result = with_axials(rescanned)
    assert foramina(result) == FORAMINA
    assert areas(result) == pytest.approx(areas(phantom()), rel=0.08)


@pytest.mark.parametrize("said", [Weighting.UNSTATED, Weighting.T1, Weighting.T2])
def test_the_foramina_are_never_graded_on_a_t2(said):
    result = with_axials(lambda series: replace(series, weighting=said) if series.weighting is Weighting.T2 else None)
    assert (foramina(result), areas(result)) == (NO_FORAMINA, areas(phantom()))
    assert "no_axial_t1" in codes(result, "L4-L5")


@pytest.mark.parametrize("said", [Weighting.T2, Weighting.OTHER])
def test_a_t1_that_is_said_to_be_something_else_gives_nothing(said):
    result = with_axials(lambda series: replace(series, weighting=said) if series.weighting is Weighting.T1 else None)
    assert (foramina(result), areas(result)) == (NO_FORAMINA, [None] * 3)


def test_noise_gives_no_answer():
    rng = np.random.default_rng(0)
    result = with_axials(lambda series: replace(series, voxels=rng.integers(0, 900, series.voxels.shape)))
    assert (foramina(result), areas(result)) == (NO_FORAMINA, [None] * 3)


def test_no_area_where_the_views_disagree():
    wide = phantom().spines.exam.axial[1]
    result = with_axials(
        lambda series: replace(series, voxels=wide.voxels) if series.weighting is Weighting.T2 else None
    )
    assert result.row("L4-L5").sac_area_mm2 is None
    assert "views_disagree" in codes(result, "L4-L5")


@pytest.mark.parametrize(
    ("disc", "grade", "area", "final"),
    [
        ("L3-L4", "normal", 90, "stenotic"),
        ("L5-S1", "normal", 90, "normal"),
        ("L5-S1", "compressed", 90, "stenotic"),
        ("L4-L5", "stenotic", 140, "compressed"),
    ],
)
def test_a_measured_area_decides_stenosis(disc, grade, area, final):
    assert grade_with_area(disc, grade, area) == final


def test_the_close_up_has_the_axial_slices_with_left_on_the_right():
    overviews, close_ups = case_figures(phantom())
    _, t1, t2 = next(each.figures for each in close_ups if each.row.level == "L4-L5")
    assert (t1.caption[:8], t2.caption[:8]) == ("Axial T1", "Axial T2")
    across = {label.text: label.point[1] for label in t1.labels}
    assert across["R"] < across["normal"] < 0 < across["narrowed"] < across["L"]
    picture = np.asarray(t1.picture.image(64))
    assert picture[26:34, 44:52].mean() < 0.7 * picture[26:34, 12:20].mean()  # disc has replaced the left fat
    assert not any("Sac area" in shape.title for figure in overviews for shape in figure.shapes)
    left = next(each for each in phantom().markers if (each.level, each.quantity) == ("L4-L5", "foramen_left"))
    assert (left.sequence, left.points[:, 0].min() > 0) == ("axial_3", True)


def test_a_disc_whose_axial_slice_gave_no_answer_still_shows_it():
    result = with_axials(lambda series: replace(series, weighting=Weighting.OTHER))
    _, axial = next(each.figures for each in case_figures(result)[1] if each.row.level == "L4-L5")
    assert (axial.caption[:12], axial.shapes) == ("Axial, slice", [])
    assert axial.picture.where.series in result.spines.exam.axial[2:4]


def test_only_an_axial_t1_through_a_disc_has_a_say_in_its_herniation():
    alone, with_t2 = with_axials(lambda _: None), with_axials(lambda s: s if s.weighting is Weighting.T2 else None)
    moved_by_t1 = [row.level for row in alone.discs if row.p_herniation != phantom().row(row.level).p_herniation]
    assert moved_by_t1 == list(LOWEST)
    assert [row.p_herniation for row in with_t2.discs] == [row.p_herniation for row in alone.discs]
    assert [row.level for row in phantom().discs if row.finding == "herniation"] == ["L4-L5"]


@pytest.mark.parametrize(
    ("left", "right", "grades"),
    [(0.45, 0.35, ("narrowed", "narrowed")), (0.39, 0.3, ("normal", "normal")), (0.41, 0.2, ("narrowed", "normal"))],
)
def test_one_foramen_is_named_only_when_it_stands_out(left, right, grades):
    own_score_alone = Calibration({"axial": {"narrowed": [0, 1, 0, 0]}}, {"axial": {"narrowed": 0.4}})
    seen = Evidence(np.empty(0), np.array([0, *logit([left, right]), 0, 0]))
    answers, chances = zip(*(seen.foramen(side, own_score_alone) for side in ("left", "right")), strict=True)
    assert (answers, chances) == (grades, pytest.approx((left, right)))


@pytest.mark.skipif("SPINECAD_DATA" not in os.environ, reason="needs the real scans")
def test_a_real_straight_stack_of_t2():
    result = SpineCADLib.analyze(Path(os.environ["SPINECAD_DATA"], "dicom", "ge"))
    assert all(120 < result.row(level).sac_area_mm2 < 230 for level in ("L2-L3", "L3-L4", "L4-L5"))
    assert foramina(result) == NO_FORAMINA
    assert "no_axial_slice" in codes(result, "L1-L2")


def test_axial_slices_that_could_not_be_read_are_not_called_absent(monkeypatch):
    spines = phantom().spines
    monkeypatch.setattr(runtime, "is_installed", lambda: False)
    assert codes(judge("", spines), "L4-L5") & {"axial_not_read", "no_axial_slice"} == {"axial_not_read"}


def test_unlabelled_proton_density_blocks_are_not_graded_as_t1(data):
    inputs = read_case(case_from_options(data / "dicom/ge", axial=[data / "dicom/ge/7"]))
    blocks = [replace(each, weighting=Weighting.UNSTATED) for each in inputs.exam.axial]
    assert len(blocks) == 5
    result = analyze_inputs(replace(inputs, exam=Exam((*inputs.exam.sagittal, *blocks)), choose_again=None))
    assert foramina(result) == NO_FORAMINA
