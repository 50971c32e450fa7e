import contextlib

import numpy as np
import pytest
import SimpleITK as sitk
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from SpineCADLib.core.errors import InputError
from SpineCADLib.io.masks.segments import Segment, outlines_from_segments
from Testing.io.image_files import storages, write_image
from Testing.io.spines import BODIES, assert_same_outlines, block_outlines, label_map, notes_of

DISCS = ("T12-L1", "L1-L2", "L2-L3", "L3-L4", "L4-L5", "L5-S1")


def values(bodies, discs=(), **others):
    """From T12 downwards, as each tool's documentation gives them."""
    return dict(zip(BODIES, bodies, strict=False)) | dict(zip(DISCS, discs, strict=False)) | others


TOOLS = {
    "SPIDER's labels": values(range(6, 0, -1), range(206, 200, -1), canal=100),
    "baseline model": values(range(19, 25), range(219, 225), canal=100),
    "MHub": values(range(6, 0, -1), range(30, 24, -1), canal=48),
    "TotalSpineSeg's labels.": values([32, 41, 42, 43, 44, 45, 50], [91, 92, 93, 94, 95, 100], canal=2),
    "before September 2024": values([23, 22, 21, 20, 19, 18, 92], range(207, 201, -1), canal=201),
    "SPINEPS' seg-vert": values([19, 20, 21, 22, 23, 24, 26], range(119, 125)),
    "VerSe": values(range(19, 25)),
    "vertebrae_mr": values(range(7, 0, -1)),
    "TotalSegmentator's total labels": values(range(32, 25, -1), canal=79),
    "MRSpineSeg": values(range(7, 0, -1), range(16, 10, -1)),
}


def recognised(labels, grid, scheme=None):
    segments = [Segment(value=int(value)) for value in np.unique(labels)[1:]]
    return outlines_from_segments([labels], segments, grid, "the map", scheme)


@pytest.mark.parametrize("tool", TOOLS)
def test_each_scheme_is_recognised_and_stated(outlines, tool):
    found, (note,) = recognised(label_map(outlines, TOOLS[tool]), outlines.grid)
    assert_same_outlines(found, outlines, TOOLS[tool])
    assert tool in note.text


@given(tool=st.sampled_from(list(TOOLS)), storage=storages)
def test_no_way_of_storing_changes_the_outlines(read, outlines, tmp_path_factory, tool, storage):
    labels = label_map(outlines, TOOLS[tool])
    path = storage.write(tmp_path_factory.mktemp("map") / "labels", labels, outlines.grid, is_mask=True)
    assert_same_outlines(read(segmentation=path).outlines, outlines, TOOLS[tool])


@pytest.mark.parametrize(
    ("bodies", "numbers"),
    [
        (("L4", "L5", "L6", "S1"), {"L4": 44, "L4-L5": 95, "L5": 45, "L5-L6": 96, "L6": 46, "L6-S1": 100, "S1": 50}),
        (("L3", "L4", "S1"), {"L3": 43, "L3-L4": 94, "L4": 44, "L4-S1": 100, "S1": 50}),
        (("T12", "T13", "L1"), {"T12": 19, "T12-T13": 119, "T13": 28, "T13-L1": 128, "L1": 20}),
        (("T11", "L1", "L2"), {"T11": 18, "T11-L1": 118, "L1": 20, "L1-L2": 120, "L2": 21}),
        (("L3", "L4", "L5"), {"L3": 103, "L3-L4": 203, "L4": 2, "L4-L5": 202, "L5": 1, "canal": 100}),
        (("L4",), {"L4": 23}),
        (("L3", "L4", "L5"), {"L3": 4, "L4": 3, "L5": 2}),
    ],
)
def test_unusual_spines_keep_their_names(bodies, numbers):
    spine = block_outlines(bodies)
    assert_same_outlines(recognised(label_map(spine, numbers), spine.grid)[0], spine, numbers)


BODY_NAMES = BODIES[:-1]


@pytest.mark.parametrize(
    "numbers",
    [
        values(range(1, 7), range(101, 107)),
        values([49] * 6, [100] * 6, canal=61),
        values([19] * 6, [20] * 6, canal=21),
        values([1] * 6, [2] * 6, canal=3),
    ],
    ids=["counted from the top", "seg-spine", "total_mr", "three classes"],
)
def test_maps_without_levels_are_given_none(outlines, numbers):
    found, _ = recognised(label_map(outlines, numbers), outlines.grid)
    assert np.array_equal(found.mask("vertebrae"), np.any([outlines.mask(name) for name in BODY_NAMES], axis=0))
    assert np.array_equal(found.mask("discs"), np.any([outlines.mask(name) for name in DISCS], axis=0))


def test_an_ambiguous_map_is_refused_until_the_scheme_is_given(outlines):
    numbers = values(range(6, 0, -1))
    labels = label_map(outlines, numbers)
    with pytest.raises(InputError, match=r"ambiguous.*spider \(1 = L5\) or totalsegmentator \(1 = S1\).*--scheme"):
        recognised(labels, outlines.grid)
    assert_same_outlines(recognised(labels, outlines.grid, "SPIDER")[0], outlines, numbers)
    assert np.array_equal(recognised(labels, outlines.grid, "TotalSegmentator")[0].mask("S1"), outlines.mask("L5"))
    assert recognised(labels, outlines.grid, "unnamed")[0].names == ("vertebrae",)


@pytest.mark.parametrize(
    ("numbers", "cause"),
    [
        (values([19, 20, 22, 21, 23, 24]), "fit no known scheme"),
        (values(range(10, 70, 10)), "fit no known scheme"),
        (values(range(150, 156)), "fit no known scheme"),
        (values(range(1, 13, 2), range(2, 14, 2)), "fit no known scheme"),
        (values([2] * 6, [1] * 6), "fit no known scheme"),
        (values([10] * 6, [91, 92, 93, 94, 95, 100], canal=2), "step2_output"),
    ],
)
def test_maps_that_fit_no_scheme(outlines, numbers, cause):
    with pytest.raises(InputError, match=cause):
        recognised(label_map(outlines, numbers), outlines.grid)


def test_real_verse_files(read, data):
    paths = sorted(data.glob("verse/*.nii.gz"))
    assert len(paths) == 6
    for path in paths:
        inputs, labels = read(segmentation=path), sitk.GetArrayFromImage(sitk.ReadImage(str(path)))
        assert "VerSe" in notes_of(inputs)[0]
        for name, value in {"T12": 19, "L1": 20, "L5": 24}.items():
            assert inputs.outlines.mask(name).sum() == (labels == value).sum()


@pytest.mark.parametrize("given", ["vert", "subreg"])
def test_real_spineps_files_find_each_other(read, data, given):
    paths = {kind: data / f"tool-outputs/sub-mri_seg-{kind}_label-6_msk.nii.gz" for kind in ("vert", "subreg")}
    levels, parts = (sitk.GetArrayFromImage(sitk.ReadImage(str(path))) for path in paths.values())
    found = read(data / "tool-outputs/sub-mri_label-6_T2w.nii.gz", segmentation=paths[given]).outlines
    assert (found.bodies, found.discs) == (["C5", "C6", "C7"], ["C5-C6", "C6-C7"])
    assert np.array_equal(found.mask("C6"), (levels == 6) & (parts == 49))
    assert np.array_equal(found.mask("canal"), np.isin(parts, [60, 61]) & ~np.isin(levels, [105, 106]))


def test_a_real_totalsegmentator_file_with_and_without_its_names(read, data, tmp_path):
    path = data / "tool-outputs/example_seg_mr.nii.gz"
    inputs, image = read(segmentation=path), sitk.ReadImage(str(path))
    sizes = np.bincount(sitk.GetArrayFromImage(image).ravel())
    assert [inputs.outlines.mask(name).sum() for name in ("vertebrae", "discs", "canal")] == sizes[19:22].tolist()
    assert "named in the file's header" in notes_of(inputs)[0]
    sitk.WriteImage(image, str(tmp_path / "bare.nrrd"))
    assert_same_outlines(read(segmentation=tmp_path / "bare.nrrd").outlines, inputs.outlines)


def numbered_upwards(mask, least):
    pieces, count = ndimage.label(mask)
    large = [piece for piece in range(1, count + 1) if (pieces == piece).sum() > least]
    rows = [centre[1] for centre in ndimage.center_of_mass(mask, pieces, large)]
    return sum((pieces == large[index]) * number for number, index in enumerate(np.argsort(rows)[::-1], 1))


def test_real_outlines_with_spiders_values(read, data, tmp_path):
    for case in ("5", "7", "107"):
        real = read(segmentation=data / f"spider-slabs/masks/{case}.seg.nrrd").outlines
        discs = numbered_upwards(real.mask("discs"), 500)
        # Each voxel of bone, arch included, goes to the nearest disc that is not above it.
        levels = np.array([centre[1] for centre in ndimage.center_of_mass(discs > 0, discs, range(1, discs.max() + 1))])
        above = np.maximum(1, (np.arange(real.grid.shape[1])[:, None] < levels).sum(axis=1))[:, None]
        labels = real.mask("vertebrae") * above + (discs + 200) * (discs > 0) + 100 * real.mask("canal")
        inputs = read(segmentation=write_image(tmp_path / f"{case}.mha", labels.astype(np.int16), real.grid))
        assert "taken to be L5" in notes_of(inputs)[0]
        assert np.array_equal(inputs.outlines.mask("L4-L5"), discs == 2)


def test_a_real_l5_is_never_taken_for_the_sacrum(read, data):
    sacra = 0
    for path in sorted(data.glob("sudirman/masks/*"))[::8]:
        real = read(segmentation=path).outlines
        with pytest.raises(InputError, match="ambiguous"):
            recognised(label_map(real, values(range(6, 0, -1))), real.grid)
        with contextlib.suppress(InputError):
            sacra += "S1" in recognised(label_map(real, values(range(7, 0, -1))), real.grid)[0]
    assert sacra > 30
