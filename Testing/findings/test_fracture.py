from dataclasses import replace

import numpy as np
import pytest

import SpineCADLib
from SpineCADLib.core.roles import Weighting
from SpineCADLib.localize.corners import body_points, edge_points
from SpineCADLib.measure.morphometry import wall_convexity
from SpineCADLib.report import tables
from SpineCADLib.report.draft import draft_sections
from SpineCADLib.report.outputs import write_outputs
from Testing.known_spine import CANAL_MM, DISC_SIGNAL, SOUND, codes, exam_of, judged, known_spine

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


@pytest.mark.parametrize("waist_mm", [1.5, 3, 6])
def test_a_bowed_wall_is_measured_however_far_the_upper_endplate_has_sunk(waist_mm):
    down, back = np.mgrid[-2:24:0.25, -2:42:0.25]
    upper, wall = (20 - waist_mm) * np.sin(np.pi * (back / 34).clip(0, 1)), 34 + 3 * np.sin(np.pi * down / 20)
    mask = (down > upper) & (down < 20) & (back > 0) & (back < wall)
    points = body_points(edge_points(mask, np.full(2, 0.25)), np.array([1.0, 0]))
    assert wall_convexity(points).value == pytest.approx(2.6, abs=0.8)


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


def test_a_low_wall_is_measured_plainly_and_doubted_if_it_is_taken_for_no_fracture():
    row = judged(known_spine(0.3, L2={"heights": (19, 25.5, 27)}))[0]["L2"]
    assert (row.height_loss, row.genant) == (pytest.approx(1 - 19 / 26.5, abs=0.025), 2)
    assert row.fractured or row.doubtful


def test_a_wedged_l5_is_graded_but_is_no_fracture():
    row = judged(known_spine(0.3, L5={"heights": (28, 24, 17.8)}))[0]["L5"]
    assert (row.genant, row.fractured, row.deformity, row.vcf_class) == (1, False, "mild_wedge", "normal")


def hollowed(width_mm, depth_mm, band_mm=0):
    """L2's upper endplate sinks in a parabola, with a dark band under it."""
    inputs = known_spine(image=True)
    names, labels, voxels = inputs.outlines.names, inputs.outlines.labels.copy(), inputs.exam.primary.voxels.copy()
    body = inputs.outlines.mask("L2")
    across = (np.arange(body.shape[2]) - np.nonzero(body)[2].mean()) * 0.5 / (width_mm / 2)
    below = np.cumsum(body, axis=1) * 0.5 - depth_mm * (1 - across**2).clip(0)
    voxels[body & (below <= band_mm)] = DISC_SIGNAL
    labels[body & (below <= 0)] = names.index("L1-L2") + 1
    return judged(with_t1(replace(inputs, outlines=replace(inputs.outlines, labels=labels)), lambda _: voxels))[0]["L2"]


def test_a_focal_node_is_no_fracture_but_a_broad_depression_as_deep_is():
    node, depression = hollowed(12, 8), hollowed(32, 8)
    assert (node.fractured, node.deformity, node.vcf_class) == (False, "schmorl", "normal")
    assert (depression.fractured, depression.deformity) == (True, "fracture")


def test_a_band_makes_a_slight_depression_a_fracture():
    assert not hollowed(32, 3.5).fractured
    recent = hollowed(32, 3.5, band_mm=7)
    assert (recent.genant, recent.fractured) == (0, True)


def test_retropulsion_and_the_canal_behind_it():
    rows, result = judged(known_spine(0.3, image=True, L3={"heights": CRUSH, "bow": 5}))
    assert rows["L3"].retropulsion_mm == pytest.approx(5, abs=0.4)
    assert rows["L3"].canal_left_mm == pytest.approx(1 + CANAL_MM - 5, abs=0.5)
    assert rows["L2"].retropulsion_mm is None
    assert f"retropulsion of {rows['L3'].retropulsion_mm:.1f} mm, leaving" in " ".join(draft_sections(result)["Bodies"])


def test_the_real_retropulsion_is_near_the_radiologists(data):
    assert real_row(data, "0020", "T12", ("t1", "t2")).retropulsion_mm == pytest.approx(6.5, abs=1.5)


def test_indeterminate_is_put_in_plain_words():
    rows, _ = judged(known_spine(image=True, L2={"heights": (26, 12, 27), "signal": 220}, L4={"signal": 220}))
    assert rows["L2"].vcf_class == rows["L4"].vcf_class == "indeterminate"
    assert tables.cell_text(rows["L2"], "vcf_class") == "severe fracture, cause unclear"
    assert tables.cell_text(rows["L4"], "vcf_class") == "abnormal marrow, no fracture"


@pytest.mark.parametrize(("image", "dark"), [(True, "present"), (False, "not seen")])
def test_the_signs_are_listed_beside_a_cause(tmp_path, image, dark):
    rows, result = judged(known_spine(image=image, L3={"heights": CRUSH, "signal": 220, "bow": 3}))
    states = {sign.name: sign.state for sign in tables.signs(rows["L3"])}
    assert (states["convex posterior wall"], states["retropulsed fragment"]) == ("present", "absent")
    assert (states["whole body dark on T1"], states["dark pedicles"]) == (dark, "not seen")
    assert tables.signs(rows["L2"]) == []
    write_outputs(result, tmp_path)
    assert "21 of 30 malignant, 4 of 63 osteoporotic" in (tmp_path / "report.html").read_text("utf-8")
