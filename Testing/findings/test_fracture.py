from dataclasses import replace

import pytest

import SpineCADLib
from SpineCADLib.core.roles import Weighting
from Testing.known_spine import SOUND, codes, exam_of, judged, known_spine

WEDGE, CRUSH = (17.5, 22, 27), (18, 17.5, 18.5)


def test_a_sound_spine_is_normal_although_l5_is_wedged_by_nature():
    rows, _ = judged(known_spine(image=True, L5={"heights": (28, 24.5, 21.5)}))
    assert [rows[f"L{n}"].vcf_class for n in range(1, 6)] == ["normal"] * 5


@pytest.mark.parametrize(
    ("heights", "shape", "grade"),
    [((20.3, 23.5, 27), "wedge", 1), (WEDGE, "wedge", 2), ((26, 13, 27), "biconcave", 3), (CRUSH, "crush", 2)],
)
def test_genant_grade_and_shape(heights, shape, grade):
    rows, _ = judged(known_spine(0.3, L2={"heights": heights}))
    assert (rows["L2"].shape, rows["L2"].genant, rows["L2"].vcf_class) == (shape, grade, "indeterminate")
    assert rows["L2"].p_fracture > 0.5 > rows["L3"].p_fracture


def test_collapsed_neighbours_do_not_hide_a_collapse():
    rows, _ = judged(known_spine(**{level: {"heights": CRUSH} for level in ("L2", "L3", "L4")}))
    assert [bool(rows[f"L{n}"].genant) for n in range(1, 6)] == [False, True, True, True, False]


@pytest.mark.parametrize(
    ("body", "wanted"),
    [
        ({"heights": WEDGE}, "benign"),
        ({"heights": CRUSH, "signal": 220, "bow": 3}, "malignant"),
        ({"heights": CRUSH, "signal": 220}, "indeterminate"),
        ({"heights": CRUSH, "bow": 3}, "indeterminate"),
        ({"heights": WEDGE, "signal": 370}, "indeterminate"),
        ({"signal": 220}, "indeterminate"),
    ],
)
def test_the_cause_follows_the_signs(body, wanted):
    row = judged(known_spine(image=True, L3=body))[0]["L3"]
    assert (row.vcf_class, row.basis, row.p_malignant) == (wanted, "signs", None)


def test_no_fracture_is_benign_among_dark_bodies():
    changes = {level: {"signal": 290} for level in SOUND} | {"L3": {"heights": WEDGE}}
    assert judged(known_spine(image=True, **changes))[0]["L3"].vcf_class == "indeterminate"


def test_a_single_body_is_graded_but_doubted():
    inputs = known_spine(bodies={"L2": SOUND["L2"]})
    rows, _ = judged(replace(inputs, outlines=inputs.outlines.renamed({"canal": None})))
    assert (rows["L2"].vcf_class, rows["L2"].doubtful) == ("normal", True)
    assert (rows["L3"].status, rows["L3"].vcf_class) == ("not_assessable", None)


def real_row(data, case, level, sequences):
    files = {sequence: data / f"sudirman/images/{case}_{sequence}.nrrd" for sequence in sequences}
    return next(row for row in SpineCADLib.analyze(**files).vertebrae if row.level == level)


@pytest.mark.parametrize("sequences", [("t1", "t2"), ("t1",)])
def test_the_five_real_fractures(data, sequences):
    for case, level in (("0020", "T12"), ("0410", "L5"), ("0482", "L5")):
        assert real_row(data, case, level, sequences).vcf_class in ("malignant", "indeterminate")
    old = [real_row(data, *body, sequences).vcf_class for body in (("0091", "L2"), ("0285", "L1"))]
    assert {"benign"} <= set(old) <= {"benign", "indeterminate"}


def test_a_severe_fracture_in_a_whole_vertebra_outline(data):
    result = SpineCADLib.analyze(segmentation=data / "verse/sub-verse004_seg-vert_msk.nii.gz")
    grades = {row.level: row.genant for row in result.vertebrae}
    assert [grades[level] for level in ("T12", "L1", "L2", "L3")] == [0, 3, 0, 0]


def with_t1(inputs, change):
    return replace(
        inputs,
        exam=exam_of(
            t1=replace(inputs.exam.find(Weighting.T1), voxels=change(inputs.exam.find(Weighting.T1).voxels.copy()))
        ),
    )


@pytest.mark.parametrize("change", [lambda v: v - 1024, lambda v: (v - v.mean()) / v.std(), lambda v: v + 5000])
def test_marrow_is_read_alike_whatever_value_stands_for_no_signal(change):
    rows, _ = judged(with_t1(known_spine(image=True, L3={"signal": 220}), change))
    assert (rows["L3"].vcf_class, rows["L2"].vcf_class) == ("indeterminate", "normal")
    assert rows["L2"].marrow_to_disc > 1.9


def test_a_deposit_in_part_of_a_body_is_not_normal():
    inputs = known_spine(image=True)

    def deposit(voxels):
        _, rows, columns = inputs.outlines.boxes["L3"]
        voxels[:, rows, (11 * columns.stop + 9 * columns.start) // 20 : columns.stop] = 180
        return voxels

    assert judged(with_t1(inputs, deposit))[0]["L3"].vcf_class == "indeterminate"


def test_replaced_marrow_elsewhere_speaks_against_a_benign_cause():
    whole = judged(known_spine(image=True, L2={"heights": WEDGE}, L4={"signal": 220}))[0]["L2"]
    rows, result = judged(known_spine(image=True, L2={"heights": WEDGE}, L4={"signal": 220, "heights": CRUSH}))
    collapsed = rows["L2"]
    assert whole.vcf_class == "indeterminate"
    assert collapsed.doubtful
    assert "replaced_marrow" in codes(result.concerns, "L2")
    assert "marrow of L4 is replaced" in collapsed.note


def test_an_even_collapse_of_every_body_is_doubted():
    rows, _ = judged(known_spine(**{level: {"heights": CRUSH} for level in SOUND}))
    assert all(rows[f"L{n}"].genant or rows[f"L{n}"].doubtful for n in range(1, 6))


def test_a_burst_body_that_is_bridged_to_its_neighbour_does_not_fracture_the_rest(data):
    rows = {row.level: row.vcf_class for row in SpineCADLib.analyze(t2=data / "spider/images/241_t2.nrrd").vertebrae}
    assert rows["L1"] != "normal"
    assert [rows[level] for level in ("L2", "L3", "L4", "L5")] == ["normal"] * 4


def test_one_low_wall_with_a_whole_middle_is_doubted_but_is_no_fracture():
    row = judged(known_spine(L2={"heights": (20.3, 25.5, 27)}))[0]["L2"]
    assert (row.vcf_class, row.doubtful) == ("normal", True)
