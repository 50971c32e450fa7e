import csv
from dataclasses import replace

import numpy as np
import pytest

import SpineCADLib
from SpineCADLib.core.exam import Exam, Series
from SpineCADLib.core.outlines import Outlines
from SpineCADLib.core.roles import Weighting
from SpineCADLib.report.draft import draft_sections
from SpineCADLib.report.outputs import write_outputs
from Testing.known_spine import DISC_SIGNAL, SOUND, codes, judged, known_spine, sagittal_grid

PIXEL, SLICES = 0.8, 11
WEDGE = {"heights": (17.5, 22, 27)}
DARK = 0.8 * DISC_SIGNAL


class Stack:
    """The known spine, 36 mm wide on 11 slices of 4 mm, with a T1 to paint on."""

    def __init__(self, **changes):
        self.flat = known_spine(PIXEL, image=True, **changes)
        self.labels = self.flat.outlines.labels.repeat(SLICES, axis=0)
        self.voxels = self.flat.exam.primary.voxels.repeat(SLICES, axis=0)
        self.labels[[0, -1]], self.voxels[[0, -1]] = 0, self.voxels[0] * 0.1 + 200

    def body(self, name):
        return self.labels == self.flat.outlines.names.index(name) + 1

    def ball(self, name, diameter, offset=(0, 0, 0)):
        """`offset` is in mm from the body's centre: to the right, down and back."""
        places = np.moveaxis(np.indices(self.labels.shape), 0, -1) * (4, PIXEL, PIXEL)
        return self.body(name) & (
            np.linalg.norm(places - places[self.body(name)].mean(0) - offset, axis=-1) < diameter / 2
        )

    def layer(self, name, millimetres, *, upper=True):
        body = self.body(name)
        depth = np.cumsum(body, axis=1) if upper else np.cumsum(body[:, ::-1], axis=1)[:, ::-1]
        return body & (depth * PIXEL <= millimetres)

    def judged(self, *further):
        grid = sagittal_grid(self.labels.shape, PIXEL)
        stacks = ((Weighting.T1, self.voxels), *further)
        exam = Exam(tuple(Series.from_array(voxels, grid, weighting) for weighting, voxels in stacks))
        outlines = Outlines(self.labels, grid, self.flat.outlines.names)
        # The outline network is not asked, since it may doubt that a stack of boxes is a spine.
        return judged(replace(self.flat, exam=exam, outlines=outlines), complete=False)


def draft(result):
    return " ".join(draft_sections(result)["Bodies"])


def test_partial_volume_at_the_sides_is_no_lesion():
    stack = Stack()
    for name in SOUND:
        stack.voxels[1][stack.body(name)[1]] = stack.voxels[-2][stack.body(name)[-2]] = DARK
    rows, result = stack.judged()
    assert {(rows[f"L{n}"].marrow, rows[f"L{n}"].marrow_pattern) for n in range(1, 6)} == {("preserved", "even")}
    assert result.marrow == "normal"
    assert "marrow_sides_unseen" not in codes(result.concerns)


def test_sides_that_were_not_seen_are_said_once():
    about_sides = {"marrow_sides_unseen", "single_slice"}
    assert len(about_sides & codes(judged(known_spine(image=True))[1].concerns, "")) == 1
    stack = Stack()
    stack.labels[np.arange(SLICES) != SLICES // 2] = 0
    assert "marrow_sides_unseen" in codes(stack.judged()[1].concerns, "")


@pytest.mark.parametrize(
    ("diameter", "offset"), [(11, (0, 0, 0)), (15, (12, 3, -8)), (15, (-8, -6, 9)), (20, (8, 0, 0))]
)
def test_a_lesion_is_found_on_its_own_slice(diameter, offset, tmp_path):
    stack = Stack()
    stack.voxels[stack.ball("L3", diameter, offset)] = DARK
    rows, result = stack.judged()
    row = rows["L3"]
    assert (row.marrow_pattern, row.doubtful, row.fractured) == ("focal", True, False)
    assert row.lesion_slice == 6 + offset[0] // 4
    assert row.lesion_mm == pytest.approx(diameter, abs=2.5)
    assert "L3: " in draft(result)
    assert "dark_marrow" in codes(result.concerns, "L3") - codes(result.concerns, "L2")
    write_outputs(result, tmp_path)
    assert f"<figcaption>T1, slice {row.lesion_slice} of {SLICES}" in (tmp_path / "report.html").read_text("utf-8")


def test_a_collapse_with_a_tumour_in_one_half_is_not_benign():
    stack = Stack(L3=WEDGE)
    assert stack.judged()[0]["L3"].vcf_class == "benign"
    stack.voxels[7:][stack.body("L3")[7:]] = DARK
    assert stack.judged()[0]["L3"].vcf_class == "indeterminate"


def test_a_band_under_a_broken_endplate_is_no_replacement():
    stack = Stack(L3=WEDGE)
    stack.voxels[stack.layer("L3", 6)] = DARK
    row = stack.judged()[0]["L3"]
    assert (row.marrow_pattern, row.vcf_class) == ("band", "benign")


def test_a_band_is_doubted_unless_it_is_mirrored_across_the_disc():
    stack = Stack()
    stack.voxels[stack.layer("L3", 7)] = DARK
    row = stack.judged()[0]["L3"]
    assert (row.marrow_pattern, row.doubtful) == ("band", True)
    stack.voxels[stack.layer("L2", 7, upper=False)] = DARK
    rows, _ = stack.judged()
    assert {(rows[b].marrow_pattern, rows[b].vcf_class, rows[b].doubtful) for b in ("L2", "L3")} == {
        ("modic", "normal", False)
    }


def test_a_haemangioma_is_no_lesion():
    stack = Stack()
    stack.voxels[stack.ball("L3", 18)] = 850
    row = stack.judged()[0]["L3"]
    assert (row.marrow_pattern, row.vcf_class, row.doubtful) == ("fatty_focus", "normal", False)


def test_dark_marrow_everywhere_is_stated_once():
    signals = dict(zip(SOUND, (240, 260, 245, 270, 255, 260), strict=True))
    rows, result = judged(known_spine(image=True, **{level: {"signal": each} for level, each in signals.items()}))
    assert result.marrow == "diffusely_low"
    assert {rows[f"L{n}"].marrow for n in range(1, 6)} == {"unclear"}
    assert draft(result).count("diffusely low") == 1


def test_several_replaced_bodies_are_not_taken_for_a_diffuse_change():
    rows, result = judged(known_spine(image=True, **{level: {"signal": 200} for level in ("L1", "L2", "L3")}))
    assert [rows[f"L{n}"].marrow == "replaced" for n in range(1, 6)] == [True, True, True, False, False]
    assert result.marrow != "normal"


@pytest.mark.parametrize(("image", "marrow"), [(True, "normal"), (False, "")])
def test_the_summary_counts_fractures_but_not_dark_bodies(tmp_path, image, marrow):
    result = judged(known_spine(image=image, L2=WEDGE, L4={"signal": 220}))[1]
    write_outputs(result, tmp_path)
    with (tmp_path / "summary.csv").open(encoding="utf-8") as file:
        (row,) = csv.DictReader(file)
    assert list(row) == ["case", "herniations", "fractures", "lordosis_deg", "vbq", "marrow", "concerns"]
    assert (row["fractures"], row["marrow"], bool(row["vbq"])) == ("1", marrow, image)
    assert ("dark_marrow" in row["concerns"].split(";")) == image


def with_stir(stack, *bright):
    """Marrow is dark on it, and the discs are bright."""
    stir = np.where(stack.voxels > 400, 100, stack.voxels) + np.random.default_rng(1).normal(0, 12, stack.voxels.shape)
    for region in bright:
        stir[region] += 120
    return stack.judged((Weighting.STIR, stir))


def test_oedema_tells_a_recent_fracture_from_an_old_one():
    stack = Stack(L2=WEDGE, L4=WEDGE)
    rows, result = with_stir(stack, stack.layer("L4", 7))
    assert [rows[f"L{n}"].oedema for n in range(2, 6)] == [False, False, True, False]
    old, recent = (next(s for s in draft_sections(result)["Bodies"] if s.startswith(level)) for level in ("L2", "L4"))
    assert "probably old" in old
    assert "probably recent" in recent
    rows, result = stack.judged()
    assert rows["L4"].oedema is None
    assert "age not known" in draft(result)


def test_oedema_in_a_whole_body_is_doubted_unless_it_flanks_a_disc():
    stack = Stack()
    rows, result = with_stir(stack, stack.body("L1"), stack.layer("L3", 7, upper=False), stack.layer("L4", 7))
    assert [rows[f"L{n}"].oedema for n in range(1, 6)] == [True, False, True, True, False]
    assert [each.level for each in result.warnings if each.code == "oedema"] == ["L1"]
    assert "L1: marrow oedema on STIR with no fracture" in draft(result)


def test_the_real_oedema_beside_a_disc_is_found(data):
    result = SpineCADLib.analyze(t2=data / "stacks/ak_t2.nrrd", stir=data / "stacks/ak_stir.nrrd")
    assert [result.row(body).oedema for body in ("L2", "L3", "L4", "L5")] == [True, True, False, False]
