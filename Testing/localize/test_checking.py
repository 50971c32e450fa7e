"""The user's own files, against the image that they are given with."""

from dataclasses import replace

import numpy as np
import pytest

from SpineCADLib.core.concerns import Effect
from SpineCADLib.core.geometry import Grid
from SpineCADLib.core.outlines import Outlined
from SpineCADLib.io.cases import case_from_options, read_case
from SpineCADLib.localize.checking import check_outlines
from SpineCADLib.localize.renaming import shift_levels
from Testing.known_spine import codes, edited, judged, same_rows


@pytest.fixture(scope="module")
def masked(data):
    image, mask = data / "sudirman/images/0019_t2.nrrd", data / "sudirman/masks/0019.seg.nrrd"
    return read_case(case_from_options(None, t2=image, segmentation=mask))


@pytest.fixture(scope="module")
def automatic(masked):
    return judged(replace(masked, outlines=None, concerns=()))[1]


def moved(inputs, shift):
    grid, affine = inputs.outlines.grid, inputs.outlines.grid.affine.copy()
    affine[:3, 3] += shift
    return replace(inputs, outlines=replace(inputs.outlines, grid=Grid(grid.shape, affine)))


@pytest.mark.parametrize("direction", [(1, 0), (-1, 0), (0, 1), (0, -1), (0.7, 0.7), (0.7, -0.7)])
def test_a_mask_beside_its_bodies_leaves_no_row_sure(masked, direction):
    rows, result = judged(moved(masked, 4 * np.array([0, *direction])))
    assert "misplaced_outlines" in codes(result.concerns)
    assert all(row.doubtful for row in rows.values() if row.status == "ok")


def test_a_mask_on_its_bodies_passes(masked):
    assert not {"misplaced_outlines", "partial_outline"} & codes(judged(moved(masked, (0, 1, 0)))[1].concerns)


def test_a_mask_to_one_side_of_its_bodies_is_doubted(data):
    image, mask = data / "volumes/images/chu02_t2.nrrd", data / "volumes/masks/chu02.seg.nrrd"
    inputs = read_case(case_from_options(None, t2=image, segmentation=mask))
    assert "misplaced_outlines" in codes(judged(moved(inputs, (8, 0, 0)))[1].concerns)


@pytest.mark.parametrize("part", ["top", "wedge"])
def test_a_partial_outline_is_not_a_fracture(masked, part):
    def erase(labels, value_of):
        voxels = np.argwhere(labels == value_of("L3"))
        down, back = ((voxels - voxels.min(axis=0))[:, 1:] / np.ptp(voxels, axis=0)[1:]).T
        labels[*voxels[down < (0.35 if part == "top" else 0.5 * (1 - back))].T] = 0

    rows, result = judged(edited(masked, erase))
    assert (rows["L3"].status, rows["L3"].vcf_class) == ("not_assessable", None)
    assert "partial_outline" in codes(result.concerns, "L2-L3")
    assert rows["L4"].vcf_class == "normal"


def test_a_body_that_the_network_draws_too_tall_is_only_doubted(masked, automatic):
    series, found = automatic.spines.primary.series, automatic.spines.primary.outlines
    rows = np.indices(found.labels.shape)[1]
    top = found.mask("L3") & (rows < np.percentile(rows[found.mask("L3")], 40))
    own = replace(found, labels=np.where(top, 0, found.labels))
    with_disc_there = replace(series, voxels=np.where(top, series.voxels // 3, series.voxels))
    for image, effect in ((series, Effect.BLOCK), (with_disc_there, Effect.DOUBT)):
        concerns = check_outlines(image, own, Outlined(found), masked, ())
        assert [each.effect for each in concerns if each.code == "partial_outline"] == [effect]


def given_back(masked, landmarks):
    return judged(replace(masked, outlines=None, concerns=(), landmarks=landmarks))


def test_a_results_own_landmarks_give_its_findings(masked, automatic):
    same_rows(given_back(masked, automatic.landmarks)[1], automatic)


def test_moving_a_few_of_them_changes_only_their_levels(masked, automatic):
    points = automatic.landmarks["L2"].copy()
    points[[0, 11], 2] -= 3
    rows, before = given_back(masked, {**automatic.landmarks, "L2": points})[0], {r.level: r for r in automatic.rows}
    assert rows["L2"].anterior_mm == pytest.approx(before["L2"].anterior_mm - 3, abs=0.5)
    assert rows["L4-L5"].canal_ap_mm == pytest.approx(before["L4-L5"].canal_ap_mm)
    assert rows["L4-L5"].p_herniation == pytest.approx(before["L4-L5"].p_herniation, abs=0.02)


def test_they_keep_their_outlines_under_other_names(masked, automatic):
    outlines, landmarks = shift_levels(automatic.spines.primary.outlines, automatic.landmarks, 1)
    found = given_back(masked, landmarks)[1].spines.primary.outlines
    assert all(found.digest(body) == outlines.digest(body) for body in ("L1", "L5"))


def test_points_placed_by_hand_get_no_outline_from_the_network(masked, automatic):
    rng = np.random.default_rng(0)
    clicked = {body: automatic.landmarks[body] + rng.normal(0, 0.5, (12, 3)) * (0, 1, 1) for body in ("L4", "L5", "S1")}
    spines = given_back(masked, clicked)[1].spines
    assert not spines.by_network
    assert set(spines.primary.outlines.boxes) == {"L4", "L4-L5", "L5", "L5-S1", "S1"}
