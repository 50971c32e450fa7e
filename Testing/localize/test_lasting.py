"""A concern lasts until its cause is gone: through edits, saving, and giving a result's own files back."""

from dataclasses import replace

import numpy as np
import pytest
import SimpleITK as sitk

import SpineCADLib
from SpineCADLib import phantom
from SpineCADLib.core.concerns import Lifetime, doubt
from SpineCADLib.core.errors import InputError
from SpineCADLib.core.exam import Exam, Series
from SpineCADLib.core.inputs import Inputs
from SpineCADLib.core.roles import Weighting
from SpineCADLib.io.cases import case_from_options, read_case
from SpineCADLib.io.images.scans import write_series
from SpineCADLib.io.masks.seg_nrrd import write_segmentation
from SpineCADLib.localize.lasting import tied
from SpineCADLib.localize.renaming import shift_levels
from SpineCADLib.localize.spines import relocate
from SpineCADLib.pipeline import analyze_inputs, judge
from Testing.known_spine import codes, judged, known_spine, same_rows
from Training.fracture_figures import collapsed


def after_edit(result, outlines):
    return judge(result.case, relocate(result.spines, outlines, {}, result.spines.primary.concerns))


def redrawn(outlines, body):
    """With one pixel of the body erased."""
    labels = outlines.labels.copy()
    labels[*np.argwhere(outlines.mask(body))[0]] = 0
    return replace(outlines, labels=labels)


def exported(result, folder):
    spine, path = result.spines.primary, folder / "segmentation.seg.nrrd"
    write_segmentation(spine.outlines, spine.series and spine.series.stored_grid, path, spine.concerns)
    return path


def real_case(data, name):
    images = {role: data / f"sudirman/images/{name}_{role}.nrrd" for role in ("t1", "t2")}
    return read_case(case_from_options(**images, segmentation=data / f"sudirman/masks/{name}.seg.nrrd"))


def with_file(path, exam):
    return replace(read_case(case_from_options(segmentation=path)), exam=exam)


@pytest.fixture(scope="module")
def without_sacrum():
    """The phantom, cropped so that it ends above the sacrum."""
    t2 = phantom.generate_exam(slices=1).primary
    bottom = analyze_inputs(Inputs("", Exam((t2,)))).spines.primary.outlines.boxes["L4"][1].stop + 4
    voxels = t2.voxels[:, :bottom]
    series = Series.from_array(voxels, replace(t2.grid, shape=voxels.shape), Weighting.T2)
    result = analyze_inputs(Inputs("", Exam((series,))))
    assert "no_sacrum" in codes(result.warnings, "")
    return result


def test_deleting_the_top_body_keeps_the_doubt_of_the_names(without_sacrum):
    outlines = without_sacrum.spines.primary.outlines
    after = after_edit(without_sacrum, outlines.renamed({outlines.bodies[0]: None}))
    assert "no_sacrum" in codes(after.warnings, "")
    assert {row.doubtful for row in after.rows if row.status == "ok"} == {True}


def test_deleting_t11_of_a_real_spine_keeps_the_doubt_of_the_names(data):
    case = real_case(data, "0020")
    t2 = case.exam.find(Weighting.T2)
    voxels = t2.voxels[:, : case.outlines.boxes["L4"][1].stop + 4]
    series = Series.from_array(voxels, replace(t2.grid, shape=voxels.shape), Weighting.T2)
    before = analyze_inputs(Inputs("", Exam((series,))))
    outlines = before.spines.primary.outlines
    assert "T11" in outlines
    after = after_edit(before, outlines.renamed({"T11": None}))
    assert "no_sacrum" in codes(after.warnings, "")
    assert {row.doubtful for row in after.rows if row.status == "ok"} == {True}


def test_drawing_a_sacrum_settles_the_names():
    whole = known_spine(tilt=9).outlines
    lacking = whole.renamed({"S1": None, "L5-S1": None})
    guess = doubt("no_sacrum", "no sacrum was found", lifetime=Lifetime.NAMES)
    _, before = judged(Inputs("", Exam(), lacking, concerns=tied([guess], lacking)))
    assert before.row("L3").doubtful
    assert "no_sacrum" in codes(after_edit(before, redrawn(lacking, "L3")).concerns)
    after = after_edit(before, whole)
    assert "no_sacrum" not in codes(after.concerns)
    assert not after.row("L3").doubtful


def test_renaming_the_levels_settles_the_names(without_sacrum):
    shifted, _ = shift_levels(without_sacrum.spines.primary.outlines, {}, 1)
    assert "no_sacrum" not in codes(after_edit(without_sacrum, shifted).concerns)


@pytest.mark.parametrize("complete", [False, True])
def test_stating_the_level_settles_the_names_even_if_they_stay(without_sacrum, tmp_path, complete):
    inputs = with_file(exported(without_sacrum, tmp_path), without_sacrum.spines.exam)
    assert "no_sacrum" in codes(analyze_inputs(inputs, complete=complete).concerns)
    stated = analyze_inputs(replace(inputs, lowest_level=inputs.outlines.bodies[-1]), complete=complete)
    assert "no_sacrum" not in codes(stated.concerns)


@pytest.fixture(scope="module")
def doubted():
    """A known spine whose L3 was saved with a doubt of its outline."""
    inputs = known_spine(tilt=9)
    unsure = doubt("uncertain_outline", "its outline is uncertain", "L3", Lifetime.OUTLINE)
    return analyze_inputs(replace(inputs, concerns=tied([unsure], inputs.outlines)))


def doubted_bodies(result):
    return [each.level for each in result.warnings if each.code == "uncertain_outline"]


def test_the_doubt_of_an_outline_follows_a_rename(doubted):
    outlines = doubted.spines.primary.outlines
    after = after_edit(doubted, shift_levels(outlines, {}, 1)[0])
    assert np.array_equal(after.spines.primary.outlines.mask("L2"), outlines.mask("L3"))
    assert doubted_bodies(after) == ["L2"]


def test_the_doubt_of_an_outline_ends_when_that_outline_is_redrawn(doubted):
    outlines = doubted.spines.primary.outlines
    other, same = (after_edit(doubted, redrawn(outlines, body)) for body in ("L2", "L3"))
    assert (doubted_bodies(other), other.row("L3").doubtful) == (["L3"], True)
    assert (doubted_bodies(same), same.row("L3").doubtful) == ([], False)


@pytest.fixture(scope="module")
def badly_collapsed(data):
    """A real L3 that is crushed and keeps its marrow, with the doubt that the network raises of a faint body."""
    exam = collapsed(real_case(data, "0017"), "L3", "crush", 0.45)
    outlines = analyze_inputs(Inputs("", exam)).spines.primary.outlines
    unsure = tied([doubt("uncertain_outline", "its outline is uncertain", "L3", Lifetime.OUTLINE)], outlines)
    return analyze_inputs(Inputs("", exam, outlines, concerns=unsure))


@pytest.mark.parametrize("saved_again", [False, True])
def test_a_doubtful_collapse_is_not_called_benign_without_the_network(badly_collapsed, tmp_path, saved_again):
    assert (badly_collapsed.row("L3").genant, badly_collapsed.row("L3").vcf_class) == (3, "indeterminate")
    path = exported(badly_collapsed, tmp_path)
    if saved_again:
        sitk.WriteImage(sitk.ReadImage(path), path := tmp_path / "again.seg.nrrd")
    inputs = with_file(path, badly_collapsed.spines.exam)
    same_rows(badly_collapsed, analyze_inputs(inputs, complete=False))
    without_image = SpineCADLib.analyze(segmentation=path)
    assert (without_image.row("L3").vcf_class, without_image.row("L3").doubtful) == ("indeterminate", True)
    assert "uncertain_outline" in codes(without_image.warnings, "L3")
    # The saved doubt is all that stands between this body and `benign`.
    assert analyze_inputs(replace(inputs, concerns=()), complete=False).row("L3").vcf_class == "benign"


def test_a_body_cut_off_by_its_mask_stays_unjudged_when_the_results_files_are_given_back(tmp_path):
    t2 = phantom.generate_exam(slices=1).primary
    outlines = analyze_inputs(Inputs("", Exam((t2,)))).spines.primary.outlines
    rows = outlines.boxes["L5"][1]
    labels = outlines.labels[:, : (rows.start + rows.stop) // 2]
    cropped = replace(outlines, labels=labels, grid=replace(outlines.grid, shape=labels.shape))
    write_series(t2, image := tmp_path / "t2.nrrd")
    write_segmentation(cropped, None, mask := tmp_path / "cropped.seg.nrrd")
    first = SpineCADLib.analyze(t2=image, segmentation=mask, out=tmp_path / "out")
    assert "cut_off" in codes(first.warnings, "L5")
    own = {"t2": image, "segmentation": tmp_path / "out/segmentation.seg.nrrd"}
    for files in (own, own | {"landmarks": tmp_path / "out/landmarks.mrk.json"}):
        again = SpineCADLib.analyze(**files)
        assert (again.row("L5").status, again.row("L5").genant) == ("not_assessable", None)
        assert "cut_off" in codes(again.warnings, "L5")
        same_rows(first, analyze_inputs(read_case(case_from_options(**files)), complete=False))


@pytest.mark.parametrize(
    ("whole", "damaged"),
    [
        (b'[{"code"', b'[{code"'),
        (b'"code"', b'"name"'),
        (b'"doubt"', b'"maybe"'),
        (b'[{"code"', b'[7, {"code"'),
        (b'{"L3": ', b'{"L3": Infinity, "L4": '),
    ],
)
def test_a_damaged_tag_is_refused_by_name(doubted, tmp_path, whole, damaged):
    path = exported(doubted, tmp_path)
    assert whole in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(whole, damaged, 1))
    with pytest.raises(InputError, match=r"segmentation\.seg\.nrrd.*SpineCAD\.Concerns can't be read"):
        SpineCADLib.analyze(segmentation=path)
