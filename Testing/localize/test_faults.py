"""Outlines that are wrong are flagged: never renumbered silently, called a fracture or read as normal."""

from dataclasses import replace

import numpy as np
import pytest

from SpineCADLib.core.errors import InputError
from SpineCADLib.core.exam import Exam, Series
from SpineCADLib.core.outlines import Outlines
from SpineCADLib.core.roles import Weighting
from Testing.known_spine import SOUND, Body, edited, exam_of, judged, known_spine, sagittal_grid


def rows_of(labels, value):
    rows = np.flatnonzero((labels == value).any(axis=(0, 2)))
    return rows[0], rows[-1]


def unnamed(inputs):
    return replace(
        inputs,
        outlines=inputs.outlines.renamed(
            dict.fromkeys(inputs.outlines.bodies, "vertebrae") | dict.fromkeys(inputs.outlines.discs, "discs")
        ),
    )


def test_a_split_body():
    def split(labels, value_of):
        middle = sum(rows_of(labels, value_of("L3"))) // 2
        labels[:, middle - 3 : middle + 3][labels[:, middle - 3 : middle + 3] == value_of("L3")] = 0

    rows, _ = judged(edited(known_spine(), split))
    assert (rows["L3"].status, rows["L3"].vcf_class) == ("not_assessable", None)
    assert "split" in rows["L3"].note
    assert rows["L2"].vcf_class == "normal"


def test_merged_bodies():
    inputs = known_spine()
    rows, _ = judged(replace(inputs, outlines=inputs.outlines.renamed({"L2": "L3", "L2-L3": "L3"})))
    assert "merged" in rows["L3"].note
    assert [rows[level].status for level in ("L2", "L3", "L3-L4", "L4")] == ["not_assessable"] * 3 + ["ok"]


@pytest.mark.parametrize("image", [False, True])
def test_a_body_cut_off_by_the_view(image):
    inputs = known_spine(image=True)
    top = sum(rows_of(inputs.outlines.labels, inputs.outlines.names.index("L1") + 1)) // 2
    labels = inputs.outlines.labels[:, top:]
    grid = sagittal_grid(labels.shape, 0.5)
    exam = exam_of(t1=Series.from_array(inputs.exam.find(Weighting.T1).voxels[:, top:], grid)) if image else Exam()
    rows, _ = judged(replace(inputs, exam=exam, outlines=Outlines(labels, grid, inputs.outlines.names)), complete=False)
    assert (rows["L1"].status, rows["L1"].genant) == ("not_assessable", None)
    assert "cut off" in rows["L1"].note
    assert rows["L1-L2"].status == "ok"


def test_a_skipped_body_in_a_mask_without_levels_keeps_its_place_in_the_count():
    inputs = known_spine(L2={"heights": (17, 22, 27)})
    rows, _ = judged(unnamed(replace(inputs, outlines=inputs.outlines.renamed({"L3": None, "S1": None}))))
    assert (rows["L3"].status, rows["L2"].shape, rows["L1"].vcf_class) == ("not_assessable", "wedge", "normal")
    assert rows["L2"].doubtful


def test_names_that_run_on_over_a_gap_are_doubted():
    inputs = known_spine()
    changes = dict.fromkeys(["L3", *inputs.outlines.discs]) | {"L2": "L3", "L1": "L2"}
    rows, _ = judged(replace(inputs, outlines=inputs.outlines.renamed(changes)))
    assert rows["L3-L4"].status == "not_assessable"
    assert "miscounted" in rows["L2"].note


def test_six_lumbar_vertebrae():
    bodies = {**{f"L{n}": Body() for n in range(1, 6)}, "L6": SOUND["L5"], "S1": SOUND["S1"]}
    rows, result = judged(known_spine(bodies=bodies))
    assert [rows[level].status for level in ("L5-L6", "L5-S1", "L6-S1")] == ["ok", "not_assessable", "ok"]
    assert rows["L5"].vcf_class == rows["L6"].vcf_class == "normal"
    assert any(each.code == "unusual_count" and "6 lumbar" in each.text for each in result.concerns)


def test_the_stated_lowest_level_renames_the_rest():
    inputs = known_spine(L2={"heights": (17, 22, 27)})
    rows, _ = judged(replace(inputs, lowest_level="L4"))
    assert (rows["L1"].shape, rows["L4-S1"].status, rows["L5"].status) == ("wedge", "ok", "not_assessable")


@pytest.mark.parametrize(("axis", "cause"), [(1, "L1 below S1"), (2, "in front of the bodies")])
def test_mirrored_outlines_are_refused(axis, cause):
    inputs = known_spine()
    with pytest.raises(InputError, match=cause):
        judged(replace(inputs, outlines=replace(inputs.outlines, labels=np.flip(inputs.outlines.labels, axis))))


def test_a_wrong_pixel_size_is_not_judged():
    inputs = known_spine()
    rows, _ = judged(
        replace(inputs, outlines=replace(inputs.outlines, grid=sagittal_grid(inputs.outlines.grid.shape, 0.2)))
    )
    assert {row.status for row in rows.values()} == {"not_assessable"}
    assert "pixel size" in rows["L3"].note


def test_one_body_under_two_names_is_not_two_fractures():
    inputs = known_spine(image=True)
    names = {"L1": "T12", "L2": "L1", "L1-L2": "T12-L1", "L2-L3": "L1-L2", "canal": "L2"}

    def halve(labels, value_of):
        labels[labels == value_of("canal")] = 0
        upper = labels[:, : sum(rows_of(labels, value_of("L3"))) // 2]
        upper[upper == value_of("L3")] = value_of("canal")

    inputs = edited(inputs, halve)
    rows, _ = judged(replace(inputs, outlines=inputs.outlines.renamed(names)), complete=False)
    assert (rows["L2"].vcf_class, rows["L3"].vcf_class, rows["L1"].doubtful) == (None, None, True)


def test_a_drawn_image_with_a_flat_background_has_no_cut_off_body():
    inputs = known_spine(image=True)
    flat = Series.from_array(inputs.exam.find(Weighting.T1).voxels * (inputs.outlines.labels > 0), inputs.outlines.grid)
    assert judged(replace(inputs, exam=exam_of(t1=flat)), complete=False)[0]["L1"].status == "ok"


def test_a_point_that_is_not_placed_is_named():
    landmarks = dict(judged(known_spine())[1].spines.primary.landmarks)
    landmarks["L3"] = np.where(np.arange(12)[:, None] == 6, np.nan, landmarks["L3"])
    rows, _ = judged(replace(known_spine(), outlines=None, landmarks=landmarks))
    assert (rows["L3"].vcf_class, rows["L3"].note) == (None, "Point 7 of L3 is not placed.")
