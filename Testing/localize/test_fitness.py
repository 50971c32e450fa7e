"""A scan that can't support an answer gives no sure one. The faults are synthetic, on the phantom."""

from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from SpineCADLib import analyze
from SpineCADLib.core.exam import Exam
from SpineCADLib.core.inputs import Inputs
from SpineCADLib.core.roles import Weighting
from SpineCADLib.localize.fitness.frames import frame_of_level
from SpineCADLib.localize.spines import locate, relocate
from SpineCADLib.phantom import generate_exam
from SpineCADLib.pipeline import judge
from Testing.known_spine import codes, edited, judged, known_spine
from Training import spoiling


@pytest.fixture(scope="module")
def clean():
    return locate(Inputs("", generate_exam(slices=1)))


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def changed(series, voxels, spacing=None):
    scale = (1, 1) if spacing is None else spacing / series.grid.spacing[1:]
    grid = replace(series.grid, shape=voxels.shape, affine=series.grid.affine * (1, *scale, 1))
    return replace(series, voxels=voxels, grid=grid, stored_grid=grid)


def alone(series):
    return judged(Inputs("", Exam((series,))))


def test_a_clean_slice_has_only_the_note_that_it_is_one(clean):
    assert codes(clean.primary.concerns) == codes(clean.others[0].concerns) == {"single_slice"}
    assert any("single slice" in note for note in judge("", clean).notes)


@pytest.mark.parametrize(
    ("code", "spoil"),
    [
        ("coarse_pixels", lambda v, s, _: spoiling.coarsened(v, s, 2)),
        ("coarse_pixels", lambda v, s, _: [spoiling.enlarged(spoiling.coarsened(v, s, 2)[0], v.shape[1:], 0)]),
        ("blurred", lambda v, s, _: [spoiling.enlarged(spoiling.coarsened(v, s, 2.2)[0], v.shape[1:], 3)]),
        ("wrong_scale", lambda v, s, _: (v, s * 1.4)),
        ("wrong_scale", lambda v, s, _: (v, s * 0.66)),
        ("motion", lambda v, s, rng: [spoiling.with_ghosts(v, s, 0.3, rng)]),
    ],
)
def test_a_spoilt_image_leaves_no_row_sure(clean, rng, code, spoil):
    series = clean.primary.series
    rows, result = alone(changed(series, *spoil(series.voxels, series.grid.spacing[1:], rng)))
    assert code in codes(result.concerns)
    assert all(row.doubtful or row.status != "ok" for row in rows.values())


def test_a_void_touches_only_the_levels_beside_it(clean, rng):
    spine = clean.primary
    void = spoiling.with_void(
        spine.series.voxels, spine.grid.spacing[1:], frame_of_level(spine, "L4-L5").origin, 11, rng
    )
    _, result = alone(changed(spine.series, void))
    touched = {each.level for each in result.concerns if each.code == "signal_void"}
    assert {"L4-L5"} <= touched <= {"L3-L4", "L4", "L4-L5", "L5", "L5-S1"}


def test_a_body_in_a_fading_edge_is_no_fracture(clean, rng):
    spine = clean.primary
    edge = spine.points("L2")[:, 0].min() + 9
    rows, _ = alone(changed(spine.series, spoiling.faded(spine.series.voxels, spine.grid.spacing[1:], edge, 5, rng)))
    assert (rows["L2"].status, rows["L4"].status) == ("not_assessable", "ok")


def test_a_spoilt_t1_stops_the_marrow_and_not_the_discs(clean, rng):
    t1 = clean.exam.find(Weighting.T1)
    ghosted = changed(t1, spoiling.with_ghosts(t1.voxels, t1.grid.spacing[1:], 0.3, rng))
    spoilt = replace(clean, exam=Exam((clean.primary.series, ghosted)))
    before, after = judge("", clean), judge("", relocate(spoilt, clean.primary.outlines, {}, ()))
    assert (before.row("L1").vcf_class, before.row("L4").doubtful) == ("benign", False)
    assert after.row("L1").vcf_class == "indeterminate"
    assert after.discs == before.discs
    assert after.vbq is None
    for row in after.vertebrae:
        assert row.marrow is None
        assert row.height_loss == before.row(row.level).height_loss
        assert row.vcf_class == "indeterminate" or row.doubtful
        assert "on the t1" in row.note.lower()


@pytest.mark.parametrize(("kept", "unseen"), [(slice(0, 5), "right"), (slice(4, 9), "left")])
def test_a_stack_that_ends_at_the_midline_clears_no_disc(kept, unseen):
    t2 = generate_exam(slices=9).find(Weighting.T2)
    _, result = alone(changed(t2, t2.voxels[kept]))
    assert all(row.doubtful and f"its {unseen} is unseen" in row.note for row in result.discs)
    assert "one_side" not in codes(result.concerns, "L4")


def test_a_picture_in_false_colour_is_doubtful_and_a_tinted_one_is_not(clean, tmp_path):
    image = clean.primary.series.image(0)
    grey = np.clip(image / np.percentile(image, 99.5), 0, 1)[..., None]
    for name, colours in (("tint", grey * (1, 0.95, 0.88)), ("hot", np.clip(3 * grey - (0, 1, 2), 0, 1))):
        Image.fromarray(np.uint8(255 * colours)).save(tmp_path / f"{name}.png")
        result = analyze(t2=tmp_path / f"{name}.png", pixel_size=clean.primary.grid.spacing[1])
        assert ("false_colour" in codes(result.concerns, "L4")) == (name == "hot")


def test_levels_above_the_known_range_are_doubtful():
    inputs = known_spine()
    names = dict(zip(inputs.outlines.bodies, ("T8", "T9", "T10", "T11", "T12", "L1", "L2"), strict=False))
    _, result = judged(replace(inputs, outlines=inputs.outlines.renamed(names | dict.fromkeys(inputs.outlines.discs))))
    assert {each.level for each in result.concerns if each.code == "above_range"} == {"T8", "T8-T9", "T9", "T9-T10"}


def test_a_sliver_of_canal_gives_no_width():
    def graze(labels, value_of):
        canal = labels == value_of("canal")
        labels[canal & (canal.cumsum(axis=2) > 6)] = 0

    assert judged(known_spine())[0]["L3-L4"].canal_ap_mm > 8
    row = judged(edited(known_spine(), graze))[0]["L3-L4"]
    assert (row.status, row.canal_ap_mm) == ("ok", None)
    assert "width is not given" in row.note


def test_fluid_stands_in_for_a_canal_outline_that_stops_short(clean):
    spine = clean.primary
    lowest = int(spine.points("L1")[:, 0].max() / spine.grid.spacing[1])
    canal = spine.outlines.mask("canal")
    canal[:, :lowest] = False
    outlines = replace(spine.outlines, labels=np.where(canal, 0, spine.outlines.labels))
    assert "no_canal" not in codes(relocate(clean, outlines, {}, ()).primary.concerns, "L2")
    dry = replace(spine, series=changed(spine.series, np.where(canal, 200, spine.series.voxels)))
    assert "no_canal" in codes(relocate(replace(clean, primary=dry), outlines, {}, ()).primary.concerns, "L2")


def test_a_sac_that_a_large_extrusion_squeezes_keeps_its_width(data):
    files = {each: data / f"sudirman/images/0089_{each}.nrrd" for each in ("t1", "t2")}
    row = analyze(**files).row("L3-L4")
    assert row.displacement_mm > 8
    assert row.canal_ap_mm < 6
