from dataclasses import replace

import numpy as np
import pytest

import SpineCADLib
from SpineCADLib import phantom
from SpineCADLib.core.errors import InputError
from SpineCADLib.core.exam import Series
from SpineCADLib.core.geometry import Grid
from SpineCADLib.core.inputs import Inputs
from SpineCADLib.learning.model_file import load_model
from SpineCADLib.localize.renaming import shift_levels
from SpineCADLib.pipeline import analyze_inputs
from Testing.known_spine import judged, same_rows


@pytest.fixture(scope="module")
def study():
    return phantom.generate_exam()


@pytest.fixture(scope="module")
def findings(study):
    return analyze_inputs(Inputs("phantom", study))


def by_level(findings):
    return {row.level: row for row in findings.discs + findings.vertebrae}


def abnormal(findings):
    classes = {row.level: row.finding for row in findings.discs} | {r.level: r.vcf_class for r in findings.vertebrae}
    return {level: name for level, name in classes.items() if name not in ("normal", "bulge") and level[0] == "L"}


def moved(scan, mm):
    affine = scan.grid.affine.copy()
    affine[:3, 3] += mm
    return Series.from_array(scan.voxels, Grid(scan.grid.shape, affine))


def test_the_phantom_shows_its_three_lesions(findings):
    assert abnormal(findings) == {"L4-L5": "herniation", "L1": "benign", "L3": "malignant"}


@pytest.mark.parametrize(
    ("left_mm", "side", "slices"), [(7, "left", (6, 7)), (0, "central", (8,)), (-7, "right", (9, 10))]
)
@pytest.mark.parametrize("reversed_slices", [False, True])
def test_the_side_comes_from_the_header(left_mm, side, slices, reversed_slices):
    scan = phantom.generate_exam(herniation_left_mm=left_mm).t2
    if reversed_slices:
        flip = np.diag([-1.0, 1, 1, 1])
        flip[0, 3] = len(scan.voxels) - 1
        scan = Series.from_array(scan.voxels[::-1], Grid(scan.grid.shape, scan.grid.affine @ flip))
    row = judged(Inputs("", Study(t2=scan)))[0]["L4-L5"]
    assert (row.finding, row.side) == ("herniation", side)
    assert row.slice in slices


def test_its_own_outlines_and_landmarks_give_the_same_findings(study, findings):
    spine = findings.spines.primary
    same_rows(findings, analyze_inputs(Inputs("", study, spine.outlines, spine.landmarks)))
    same_rows(findings, analyze_inputs(Inputs("", study, spine.outlines)))
    same_rows(findings, reanalyze(findings, outlines=spine.outlines, landmarks={}))


@pytest.mark.parametrize(
    "case", ["sudirman/images/0020", "spider/images/101", "volumes/images/zukic17", "spider-slabs/images/18"]
)
def test_its_own_files_give_the_same_findings_on_real_scans(data, tmp_path, case):
    scans = {sequence: path for sequence in ("t1", "t2") if (path := data / f"{case}_{sequence}.nrrd").exists()}
    first = SpineCADLib.analyze(**scans, out=tmp_path)
    files = {"segmentation": tmp_path / "segmentation.seg.nrrd", "landmarks": tmp_path / "landmarks.mrk.json"}
    same_rows(first, SpineCADLib.analyze(**scans, **files))


def test_landmarks_alone_give_heights_and_findings(study, findings):
    landmarks = findings.spines.primary.landmarks
    for given in (study, Study()):
        rows, _ = judged(Inputs("", given, None, landmarks))
        assert rows["L1"].anterior_mm == pytest.approx(by_level(findings)["L1"].anterior_mm)
        assert (rows["L4-L5"].finding, rows["L2-L3"].finding, rows["L4-L5"].canal_ap_mm) == (
            "herniation",
            "normal",
            None,
        )


def test_a_moved_point_stays_while_the_others_follow_the_outline(findings):
    spine = findings.spines.primary
    own = np.full((12, 3), np.nan)
    own[0] = (spine.landmarks["L2"][0] + spine.landmarks["L2"][1]) / 2 - (0, 0, 4)
    after = reanalyze(findings, outlines=spine.outlines, landmarks={"L2": own})
    assert np.array_equal(after.views.primary.landmarks["L2"], np.vstack([own[0], spine.landmarks["L2"][1:]]))
    assert by_level(after)["L2"].shape == "wedge"


def test_shifting_the_levels_moves_the_findings(findings):
    outlines, landmarks = shift_levels(findings.spines.primary.outlines, {}, -1)
    after = by_level(reanalyze(findings, outlines=outlines, landmarks=landmarks))
    assert (after["L5-S1"].finding, after["L2"].vcf_class, after["L4"].vcf_class) == (
        "herniation",
        "benign",
        "malignant",
    )


@pytest.mark.parametrize("mm", [(0, 4, 0), (0, 0, 35), (0, 300, 0)])
def test_a_t1_that_does_not_line_up_is_judged_on_its_own_outlines(study, findings, mm):
    apart = analyze_inputs(Inputs("", replace(study, t1=moved(study.t1, mm))))
    assert findings.spines.aligned
    assert not apart.views.aligned
    assert (by_level(apart)["L3"].marrow, by_level(apart)["L1"].vcf_class) == ("replaced", "benign")


def test_outlines_drawn_on_such_a_t1_stay_on_it(study, findings):
    t1 = moved(study.t1, (0, 9, 5))
    drawn = replace(findings.spines.primary.outlines, grid=t1.grid)
    apart = analyze_inputs(Inputs("", replace(study, t1=t1), drawn))
    assert apart.views.primary is apart.views.t1
    assert abnormal(apart) == abnormal(findings)


def test_sequences_are_told_apart(study, findings):
    assert analyze_inputs(Inputs("", Study(unsorted=study.t1))).views.t2 is None
    assert analyze_inputs(Inputs("", Study(unsorted=study.t2))).views.t1 is None
    assert abnormal(analyze_inputs(Inputs("", Study(t1=study.t2, t2=study.t1)))) == abnormal(findings)
    rows, mistaken = judged(Inputs("", Study(t1=study.t2)))
    assert (rows["L1"].vcf_class, rows["L1"].marrow, mistaken.vbq) == ("indeterminate", None, None)


def test_what_a_sequence_cannot_show_is_empty(study):
    rows, _ = judged(Inputs("", Study(t1=study.t1)))
    assert (rows["L4-L5"].status, rows["L4-L5"].pfirrmann) == ("ok", None)


def test_a_picture_without_a_pixel_size_gives_classes_but_no_lengths(study):
    voxels = study.t1.voxels[7:8]
    grid = Grid(voxels.shape, np.array([[-1.0, 0, 0, 0], [0, 0, 1, 0], [0, -1, 0, 0], [0, 0, 0, 1]]), sized=False)
    rows, _ = judged(Inputs("", Study(t1=Series.from_array(voxels, grid))))
    assert (rows["L1"].vcf_class, rows["L1"].anterior_mm, rows["L4-L5"].displacement_mm) == ("benign", None, None)


def test_two_models_for_one_decision_are_refused(study):
    koh = load_model("koh")
    with pytest.raises(InputError, match="both decide herniation"):
        analyze_inputs(Inputs("", study), [koh, replace(koh, name="other")])
