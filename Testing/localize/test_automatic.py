from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
from scipy import ndimage

import SpineCADLib
from SpineCADLib.core import anatomy
from SpineCADLib.core.errors import InputError
from SpineCADLib.core.exam import Exam, Series
from SpineCADLib.core.inputs import Inputs
from SpineCADLib.core.roles import Weighting
from SpineCADLib.io.cases import case_from_options, read_case
from SpineCADLib.localize.chain import find_chain
from SpineCADLib.localize.lasting import doubts_of_names
from SpineCADLib.localize.network import BODY, DISC, TissueMaps
from SpineCADLib.localize.painting import paint
from SpineCADLib.localize.spines import locate
from Testing.known_spine import codes, exam_of, judged, sagittal_grid
from Training import lesion_figures
from Training.outline_figures import CONDITIONS, body_dices, dice, slab_dices
from Training.spines import held_out_cases, t1_and_t2


@pytest.fixture(scope="module")
def held_out(data):
    return [
        case
        for case in held_out_cases("sudirman")
        if case.exam.find(Weighting.T1) and case.exam.find(Weighting.T2) and case.outlines
    ]


def with_voxels(series, voxels):
    return Inputs("", exam_of(t2=Series.from_array(voxels, sagittal_grid(voxels.shape, series.grid.spacing[1]))))


@pytest.mark.parametrize("condition", CONDITIONS)
def test_bodies_are_found_and_named_on_new_patients(held_out, condition):
    dices = np.array([body_dices(CONDITIONS[condition](*t1_and_t2(c), c.outlines), c.outlines) for c in held_out])
    named = (dices > 0.5).all(axis=1)
    assert named.mean() >= (0.97 if condition in ("**T1 and T2**", "T1", "T2") else 0.95)
    assert dices[named].mean() > 0.92


def test_discs_and_canal_on_new_patients(data):
    discs, canal = slab_dices(held_out_cases("spider-slabs")).mean(axis=0)
    assert discs > 0.88
    assert canal > 0.93


def test_each_level_of_a_whole_volume_has_its_own_midline(data):
    for case in held_out_cases("volumes"):
        spine = locate(replace(case, outlines=None)).primary
        for body in anatomy.LUMBAR_BODIES:
            assert spine.slice_of(body) == pytest.approx(np.nonzero(case.outlines.mask(body))[0].mean(), abs=1.5)


@pytest.mark.parametrize("axes", [(1,), (2,), (1, 2)])
def test_a_header_that_lies_about_the_orientation_is_refused(held_out, axes):
    for case in held_out[:6]:
        with pytest.raises(InputError, match="orientation"):
            locate(with_voxels(case.exam.find(Weighting.T2), np.flip(case.exam.find(Weighting.T2).voxels, axes)))


@pytest.mark.parametrize("kind", ["blank", "noise", "blobs", "stripes", "tiny"])
def test_pictures_of_no_spine_are_refused(kind):
    noise = np.random.default_rng(0).normal(size=(3, 300, 300))
    voxels = {
        "blank": 0 * noise,
        "noise": noise,
        "blobs": ndimage.gaussian_filter(noise, (0, 6, 6)),
        "stripes": (np.indices(noise.shape)[1] % 36 < 27) + 0.05 * noise,
        "tiny": noise[:1, :3, :3],
    }[kind]
    with pytest.raises(InputError, match="No lumbar spine"):
        locate(Inputs("", exam_of(t2=Series.from_array(voxels, sagittal_grid(voxels.shape, 1)))))


@pytest.mark.parametrize("name", ["example_mr_sm.nii.gz", "sub-mri_label-6_T2w.nii.gz"])
def test_real_scans_of_other_regions_are_refused(data, name):
    with pytest.raises(InputError, match="lumbar"):
        SpineCADLib.analyze(data / "tool-outputs" / name)


def test_without_the_sacrum_the_names_are_doubted_until_the_lowest_level_is_stated(held_out):
    for case in held_out[:5]:
        series = case.exam.find(Weighting.T2)
        cropped = with_voxels(series, series.voxels[:, : case.outlines.boxes["L4"][1].stop + 4])
        rows, _ = judged(cropped)
        assert all(row.doubtful for row in rows.values() if row.status == "ok")
        spine = locate(replace(cropped, lowest_level="L4")).primary
        assert not doubts_of_names(spine.concerns)
        assert spine.points("L3").mean(axis=0) == pytest.approx(
            np.argwhere(case.outlines.mask("L3", 0)).mean(axis=0) * 0.73, abs=3
        )


def test_the_network_adds_what_a_segmentation_lacks_and_keeps_the_rest(held_out):
    case = held_out[0]
    only_l3 = case.outlines.renamed({name: None for name in case.outlines.names if name != "L3"})
    spine = locate(replace(case, outlines=only_l3.renamed({"L3": "L2"}))).primary
    assert np.array_equal(spine.outlines.mask("L2"), case.outlines.mask("L3"))
    assert (spine.outlines.mask("L3") & case.outlines.mask("L4")).sum() > 0.8 * case.outlines.mask("L4").sum()
    assert {"L1-L2", "L2-L3", "canal"} <= set(spine.outlines.boxes)


def test_bodies_are_cut_from_whole_vertebrae_without_levels(data):
    folder = data / "spider-slabs"
    case = read_case(
        case_from_options(None, t2=folder / "images/78_t2.nrrd", segmentation=folder / "masks/78.seg.nrrd")
    )
    own, automatic = locate(case).primary, locate(replace(case, outlines=None)).primary
    for body in anatomy.LUMBAR_BODIES:
        mask, other = own.outlines.mask(body), automatic.outlines.mask(body)
        assert not (mask & ~case.outlines.mask("vertebrae")).any()
        assert (mask & other).sum() > 0.85 * max(mask.sum(), other.sum())


@pytest.mark.parametrize("stated", [None, "L5"])
def test_the_sacrum_in_a_mask_without_levels_is_recognised(held_out, stated):
    for case in held_out[:4]:
        binary = case.outlines.renamed(dict.fromkeys(case.outlines.names, "vertebrae"))
        for exam in (case.exam, Exam()):
            spine = locate(Inputs("", exam, binary, lowest_level=stated)).primary
            assert dice(spine.outlines.mask("L3"), case.outlines.mask("L3")) > 0.95


def test_outlines_that_miss_the_bodies_are_doubted(held_out):
    spine = locate(replace(held_out[0], outlines=None)).primary
    moved = replace(spine.outlines, labels=np.roll(spine.outlines.labels, 70, axis=2))
    assert "misplaced_outlines" in codes(locate(replace(held_out[0], outlines=moved)).primary.concerns, "")


def test_a_body_that_the_masks_own_edge_cuts_off_is_not_a_fracture(held_out):
    case = held_out[0]
    rows = case.outlines.boxes["L5"][1]
    labels = case.outlines.labels[:, : (rows.start + rows.stop) // 2]
    cropped = replace(case.outlines, labels=labels, grid=replace(case.outlines.grid, shape=labels.shape))
    assert judged(replace(case, outlines=cropped))[0]["L5"].status == "not_assessable"


def test_a_blank_midline_slice_is_stepped_over(data):
    case = held_out_cases("volumes")[0]
    before, result = judged(replace(case, outlines=None))
    voxels = case.exam.find(Weighting.T2).voxels.copy()
    voxels[result.spines.primary.slice_of("L3")] = 0
    for outlines in (None, case.outlines):
        after, _ = judged(Inputs("", exam_of(t2=replace(case.exam.find(Weighting.T2), voxels=voxels)), outlines))
        assert all(after[level].status == "ok" for level in (*anatomy.LUMBAR_BODIES, *anatomy.LUMBAR_DISCS))
        assert after["L3"].middle_mm == pytest.approx(before["L3"].middle_mm, abs=3)


def test_large_extrusions_and_plates_on_new_patients(data):
    lesions = list(islice(lesion_figures.trials(), 40))
    errors = [lesion_figures.reach_read(each) - each.size for each in lesions if anatomy.is_disc(each.level)]
    assert np.mean(np.abs(errors) <= 2) >= 0.85
    assert np.mean([lesion_figures.is_found(each) for each in lesions if anatomy.is_body(each.level)]) >= 0.85


def test_a_fragment_that_migrates_past_the_middle_of_a_body_stays_its_own_discs():
    kinds = np.zeros((120, 80), int)
    for top in (10, 45, 80):
        kinds[top : top + 27, 15:50] = BODY
    kinds[37:45, 15:56] = kinds[72:80, 15:50] = kinds[37:68, 50:58] = DISC
    maps = TissueMaps(np.array([0]), 0, np.moveaxis(np.eye(4, dtype=np.float32)[kinds], -1, 0)[None])
    bodies = dict(zip(("S1", "L5", "L4"), find_chain(maps.tissue[0]), strict=True))
    outlines = paint(maps, np.zeros(120, np.intp), bodies, sagittal_grid((1, 120, 80), 1.0))
    assert outlines.mask("L4-L5", 0)[45:68, 50:58].all()
    assert outlines.mask("L5-S1", 0).sum() == 8 * 35
