from dataclasses import replace

import numpy as np
import pytest

import SpineCADLib
from SpineCADLib import phantom
from SpineCADLib.core.errors import InputError
from SpineCADLib.core.exam import Exam, Series
from SpineCADLib.core.geometry import Grid
from SpineCADLib.core.inputs import Inputs
from SpineCADLib.core.roles import Weighting
from SpineCADLib.learning.model_file import load_model
from SpineCADLib.localize.renaming import shift_levels
from SpineCADLib.localize.spines import relocate
from SpineCADLib.pipeline import analyze_inputs, judge
from Testing.known_spine import codes, exam_of, judged, same_rows


@pytest.fixture(scope="module")
def exam():
    return phantom.generate_exam()


def test_discs_on_a_contrast_t1_alone_are_graded_and_doubted(exam):
    enhanced = replace(exam.find(Weighting.T1), weighting=Weighting.ENHANCED_T1)
    row = judged(Inputs("enhanced", Exam((enhanced,))))[0]["L4-L5"]
    assert (row.status, row.basis, row.doubtful, row.modic) == ("ok", "network", True, None)


@pytest.fixture(scope="module")
def result(exam):
    return analyze_inputs(Inputs("phantom", exam))


def by_level(result):
    return {row.level: row for row in result.rows}


def abnormal(result):
    classes = {row.level: row.finding for row in result.discs} | {r.level: r.vcf_class for r in result.vertebrae}
    return {level: name for level, name in classes.items() if name not in ("normal", "bulge") and level[0] == "L"}


def unstated(series):
    return Exam((replace(series, weighting=Weighting.UNSTATED),))


def after_edit(result, outlines, landmarks):
    return judge(result.case, relocate(result.spines, outlines, landmarks, result.spines.primary.concerns))


def moved(series, mm):
    affine = series.grid.affine.copy()
    affine[:3, 3] += mm
    return Series.from_array(series.voxels, Grid(series.grid.shape, affine))


def test_the_phantom_shows_its_three_lesions(result):
    assert abnormal(result) == {"L4-L5": "herniation", "L1": "benign", "L3": "malignant"}


@pytest.mark.parametrize(
    ("left_mm", "side", "slices"), [(7, "left", (6, 7)), (0, "central", (8,)), (-7, "right", (9, 10))]
)
@pytest.mark.parametrize("reversed_slices", [False, True])
def test_the_side_comes_from_the_header(left_mm, side, slices, reversed_slices):
    series = phantom.generate_exam(herniation_left_mm=left_mm).find(Weighting.T2)
    if reversed_slices:
        flip = np.diag([-1.0, 1, 1, 1])
        flip[0, 3] = len(series.voxels) - 1
        series = Series.from_array(series.voxels[::-1], Grid(series.grid.shape, series.grid.affine @ flip))
    row = judged(Inputs("", exam_of(t2=series)))[0]["L4-L5"]
    assert (row.finding, row.side) == ("herniation", side)
    assert row.slice in slices


def test_its_own_outlines_and_landmarks_give_the_same_findings(exam, result):
    spine = result.spines.primary
    same_rows(result, analyze_inputs(Inputs("", exam, spine.outlines, spine.landmarks)))
    same_rows(result, analyze_inputs(Inputs("", exam, spine.outlines)))
    same_rows(result, after_edit(result, outlines=spine.outlines, landmarks={}))


@pytest.mark.parametrize(
    "case", ["sudirman/images/0020", "spider/images/101", "volumes/images/zukic17", "spider-slabs/images/18"]
)
def test_its_own_files_give_the_same_findings_on_real_scans(data, tmp_path, case):
    scans = {sequence: path for sequence in ("t1", "t2") if (path := data / f"{case}_{sequence}.nrrd").exists()}
    first = SpineCADLib.analyze(**scans, out=tmp_path)
    files = {"segmentation": tmp_path / "segmentation.seg.nrrd", "landmarks": tmp_path / "landmarks.mrk.json"}
    same_rows(first, SpineCADLib.analyze(**scans, **files))


def test_landmarks_alone_give_heights_and_findings(exam, result):
    landmarks = result.spines.primary.landmarks
    for given, canal in ((exam, by_level(result)["L4-L5"].canal_ap_mm), (Exam(), None)):
        rows, _ = judged(Inputs("", given, None, landmarks))
        assert rows["L1"].anterior_mm == pytest.approx(by_level(result)["L1"].anterior_mm)
        assert (rows["L4-L5"].finding, rows["L2-L3"].finding, rows["L4-L5"].canal_ap_mm) == (
            "herniation",
            "normal",
            canal,
        )


def test_a_moved_point_stays_while_the_others_follow_the_outline(result):
    spine = result.spines.primary
    own = np.full((12, 3), np.nan)
    own[0] = (spine.landmarks["L2"][0] + spine.landmarks["L2"][1]) / 2 - (0, 0, 4)
    after = after_edit(result, outlines=spine.outlines, landmarks={"L2": own})
    assert np.array_equal(after.spines.primary.landmarks["L2"], np.vstack([own[0], spine.landmarks["L2"][1:]]))
    assert by_level(after)["L2"].shape == "wedge"


def test_shifting_the_levels_moves_the_findings(result):
    outlines, landmarks = shift_levels(result.spines.primary.outlines, {}, -1)
    after = by_level(after_edit(result, outlines=outlines, landmarks=landmarks))
    assert (after["L5-S1"].finding, after["L2"].vcf_class, after["L4"].vcf_class) == (
        "herniation",
        "benign",
        "malignant",
    )


@pytest.mark.parametrize("mm", [(0, 4, 0), (0, 0, 35), (0, 300, 0)])
def test_a_t1_that_does_not_line_up_is_judged_on_its_own_outlines(exam, result, mm):
    apart = analyze_inputs(Inputs("", exam_of(t1=moved(exam.find(Weighting.T1), mm), t2=exam.find(Weighting.T2))))
    assert "not_aligned" not in codes(result.concerns)
    assert "not_aligned" in codes(apart.concerns)
    assert (by_level(apart)["L3"].marrow, by_level(apart)["L1"].vcf_class) == ("replaced", "benign")


def test_outlines_drawn_on_such_a_t1_stay_on_it(exam, result):
    t1 = moved(exam.find(Weighting.T1), (0, 9, 5))
    drawn = replace(result.spines.primary.outlines, grid=t1.grid)
    apart = analyze_inputs(Inputs("", exam_of(t1=t1, t2=exam.find(Weighting.T2)), drawn))
    assert apart.spines.primary is apart.spines.on(Weighting.T1)
    assert abnormal(apart) == abnormal(result)


def test_sequences_are_told_apart(exam, result):
    assert analyze_inputs(Inputs("", unstated(exam.find(Weighting.T1)))).spines.on(Weighting.T2) is None
    assert analyze_inputs(Inputs("", unstated(exam.find(Weighting.T2)))).spines.on(Weighting.T1) is None
    assert abnormal(
        analyze_inputs(Inputs("", exam_of(t1=exam.find(Weighting.T2), t2=exam.find(Weighting.T1))))
    ) == abnormal(result)
    rows, mistaken = judged(Inputs("", exam_of(t1=exam.find(Weighting.T2))))
    assert (rows["L1"].vcf_class, rows["L1"].marrow, mistaken.vbq) == ("indeterminate", None, None)


def test_what_a_sequence_cannot_show_is_empty(exam):
    rows, _ = judged(Inputs("", exam_of(t1=exam.find(Weighting.T1))))
    assert (rows["L4-L5"].status, rows["L4-L5"].pfirrmann) == ("ok", None)


def test_a_picture_without_a_pixel_size_gives_classes_but_no_lengths(exam):
    voxels = exam.find(Weighting.T1).voxels[7:8]
    grid = Grid(voxels.shape, np.array([[-1.0, 0, 0, 0], [0, 0, 1, 0], [0, -1, 0, 0], [0, 0, 0, 1]]), sized=False)
    rows, _ = judged(Inputs("", exam_of(t1=Series.from_array(voxels, grid))))
    assert (rows["L1"].vcf_class, rows["L1"].anterior_mm, rows["L4-L5"].displacement_mm) == ("benign", None, None)


def test_two_models_for_one_decision_are_refused(exam):
    koh = load_model("koh")
    with pytest.raises(InputError, match="both decide herniation"):
        analyze_inputs(Inputs("", exam), [koh, replace(koh, name="other")])
