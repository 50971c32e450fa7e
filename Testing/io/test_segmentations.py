import numpy as np
import pytest
import SimpleITK as sitk
from hypothesis import given
from PIL import Image

from SpineCADLib.core import anatomy
from SpineCADLib.core.errors import InputError
from SpineCADLib.core.roles import Weighting
from SpineCADLib.io.masks.seg_nrrd import write_segmentation
from SpineCADLib.io.masks.segments import segment_name, terminology_entry
from SpineCADLib.localize.lone_bodies import with_levels
from Testing.io.image_files import restacked, storages, write_image, write_segments
from Testing.io.spines import assert_same_outlines, notes_of, sagittal_grid


@pytest.mark.parametrize(
    ("expected", "spellings"),
    [
        (
            "L4",
            ["l4", "L4 vertebra", "vertebrae_L4", "L 4", "Vertebral body L4", "VertebraL4", "L4 (fractured)", "T2_L4"],
        ),
        ("L4-L5", ["L4/5", "l4_l5", "L4L5", "disc L4\u2013L5", "IVD L4-5", "L4 disc", "disc_L4_L5"]),
        ("L5-S1", ["L5/S1", "disc_L5_S", "L5 disc"]),
        ("T12", ["Th12", "vertebrae_T12"]),
        ("S1", ["sacrum", "Sacrum", "vertebrae_S1"]),
        ("canal", ["spinal_cord", "Spinal canal", "SpinalCanal", "thecal sac", "vertebral canal", "CSF"]),
        ("vertebrae", ["Vertebra", "vertebrae_body", "vertebral bodies"]),
        ("discs", ["intervertebral_discs", "Disk", "IVD"]),
        (
            None,
            ["Segment_1", "liver", "L4 pedicle", "rib_left_12", "mask_T2", "L5 nerve root", "L4-L5 ROI", "body", ""],
        ),
    ],
)
def test_segment_names(expected, spellings):
    assert {spelling: segment_name(spelling) for spelling in spellings} == dict.fromkeys(spellings, expected)


def test_codes_name_what_names_do_not():
    for name in anatomy.SNOMED:
        assert segment_name("Segment_3", terminology_entry(name)) == name
    assert segment_name("vertebra", terminology_entry("L2")) == "L2"
    assert segment_name("L6", terminology_entry("L6")) == "L6"


def test_overlapping_layers_names_and_codes(read, outlines, tmp_path):
    everything = outlines.labels > 0
    masks = {
        "Segment_7": outlines.mask("L3"),
        "l4 vertebra": outlines.mask("L4"),
        "L3/4": outlines.mask("L3-L4") | outlines.mask("L4"),
        "spinal cord": outlines.mask("canal") | outlines.mask("L3"),
        "L5": outlines.mask("L5"),
        "muscle": everything,
    }
    path = write_segments(tmp_path / "a.seg.nrrd", masks, outlines.grid, {"Segment_7": "36470004", "L5": "11994002"})
    inputs = read(segmentation=path)
    assert_same_outlines(inputs.outlines, outlines, ["L3", "L4", "L5", "L3-L4", "canal"])
    assert notes_of(inputs) == (
        "Segments left out, as no body, disc or canal: muscle.",
        "The segment named L5 has the code of L4. Its name was followed.",
    )


def test_segments_with_slicers_default_names_have_no_levels(read, outlines, tmp_path):
    bodies = ["L3", "L5", "L4"]
    labels = sum(outlines.mask(body) * value for value, body in enumerate(bodies, 1)).astype(np.uint8)
    fields = {
        f"Segment{n}_{key}": value
        for n in range(3)
        for key, value in [("Name", f"Segment_{n + 1}"), ("LabelValue", n + 1)]
    }
    found = read(segmentation=write_image(tmp_path / "a.seg.nrrd", labels, outlines.grid, fields)).outlines
    assert np.array_equal(found.mask("vertebrae"), labels > 0)


def test_a_cropped_mask_on_a_finer_grid_is_matched_in_patient_space(read, scan, outlines, tmp_path):
    fine = sagittal_grid((5, 80, 60), (4, 1, 1), scan.grid.to_patient([0, 54.75, 9.75]))
    masks = {name: outlines.mask(name)[:, 55:95, 10:40].repeat(2, 1).repeat(2, 2) for name in ("L3", "L4")}
    image = write_image(tmp_path / "t2.nrrd", scan.voxels, scan.grid)
    inputs = read(t2=image, segmentation=write_segments(tmp_path / "a.seg.nrrd", masks, fine))
    assert_same_outlines(inputs.outlines, outlines, masks)


def test_a_mask_outside_the_image_is_refused_with_both_extents(read, scan, outlines, tmp_path):
    elsewhere = sagittal_grid(scan.grid.shape, origin=(12, -40, 900))
    mask = write_segments(tmp_path / "a.seg.nrrd", {"T12": outlines.mask("T12")}, elsewhere)
    with pytest.raises(InputError) as refusal:
        read(t2=write_image(tmp_path / "t2.nrrd", scan.voxels, scan.grid), segmentation=mask)
    assert "covers L -6 to 14, P -13 to 25, S 865 to 893 mm" in str(refusal.value)
    assert "the image covers L -6 to 14, P -41 to 87, S -169 to 131 mm" in str(refusal.value)


@pytest.mark.parametrize(
    ("voxels", "cause"),
    [
        (np.zeros((2, 9, 9), np.uint8), "is empty"),
        (np.ones((1, 1, 1), np.uint8), "is empty"),
        (np.arange(800, dtype=np.int16).reshape(2, 20, 20), "an image and not a segmentation"),
        (np.linspace(0, 3, 800).reshape(2, 20, 20), "not whole numbers"),
    ],
)
def test_what_is_no_mask(read, tmp_path, voxels, cause):
    with pytest.raises(InputError, match=cause):
        read(segmentation=write_image(tmp_path / "mask.nrrd", voxels, sagittal_grid(voxels.shape)))


@pytest.mark.parametrize(
    ("file", "name"),
    [
        ("s1_t1_mask.nii", "vertebrae"),
        ("case7_L4.nii", "L4"),
        ("L1-L5.nii", "vertebrae"),
        ("L1_to_L5.nii", "vertebrae"),
        ("canal.nii", "canal"),
    ],
)
def test_a_binary_mask_is_named_by_its_file(read, outlines, tmp_path, file, name):
    path = write_image(tmp_path / file, outlines.mask("L4") * np.uint8(255), outlines.grid)
    assert np.array_equal(read(segmentation=path).outlines.mask(name), outlines.mask("L4"))


def test_totalsegmentators_folder(read, scan, outlines, tmp_path):
    masks = {"vertebrae_L4": "L4", "vertebrae_T12": "T12", "sacrum": "S1", "spinal_cord": "canal", "vertebrae_C1": "C1"}
    for file, name in (masks | {"liver": "L1"}).items():
        write_image(tmp_path / f"{file}.nii.gz", outlines.mask(name).astype(np.uint8), outlines.grid)
    write_image(tmp_path / "t2.nii.gz", scan.voxels, scan.grid)
    assert_same_outlines(read(segmentation=tmp_path).outlines, outlines, ["L4", "T12", "S1", "canal"])


def save_picture(path, pixels, mode="L"):
    Image.fromarray(pixels).convert(mode).save(path, quality=90)
    return path


@pytest.mark.parametrize(
    ("file", "mode", "tones"),
    [
        ("m.tif", "RGB", (0, 255)),
        ("m.png", "1", (0, 255)),
        ("m.png", "L", (0, 1)),
        ("m.png", "P", (255, 0)),
        ("m.jpg", "L", (0, 255)),
    ],
)
def test_a_picture_and_its_mask(read, scan, outlines, tmp_path, file, mode, tones):
    bodies = np.any([outlines.mask(body, 0) for body in anatomy.LUMBAR_BODIES], axis=0)
    mask = save_picture(tmp_path / file, np.array(tones, np.uint8)[bodies.astype(int)], mode)
    for image in (save_picture(tmp_path / "t1.tif", scan.voxels[0], "RGB"), tmp_path / "t1.nrrd"):
        write_image(tmp_path / "t1.nrrd", scan.voxels[:1], sagittal_grid((1, 150, 64)))
        inputs = read(t1=image, segmentation=mask)
        assert inputs.outlines.grid.matches(inputs.exam.find(Weighting.T1).grid)
        assert inputs.outlines.grid.sized == (image.suffix == ".nrrd")
        assert np.array_equal(inputs.outlines.mask("vertebrae", 0), bodies)


def test_a_mask_drawn_on_a_picture_in_slicer(read, scan, outlines, tmp_path):
    cropped = sitk.GetImageFromArray(outlines.mask("L2")[:1, 30:70, 10:40].astype(np.uint8))
    cropped.SetOrigin([3.5, 10.5, 0])
    cropped.SetSpacing([0.35, 0.35, 1])
    cropped.SetMetaData("Segment0_Name", "L2")
    cropped.SetMetaData("Segmentation_ReferenceImageExtentOffset", "10 30 0")
    sitk.WriteImage(cropped, str(tmp_path / "a.seg.nrrd"))
    inputs = read(t1=save_picture(tmp_path / "t1.png", scan.voxels[0]), segmentation=tmp_path / "a.seg.nrrd")
    assert np.array_equal(inputs.outlines.mask("L2", 0), outlines.mask("L2", 0))


def test_a_mask_in_patient_space_beside_a_picture(read, scan, outlines, tmp_path):
    mask = write_segments(tmp_path / "a.seg.nrrd", {"L2": outlines.mask("L2")[:1]}, sagittal_grid((1, 150, 64)))
    inputs = read(t1=save_picture(tmp_path / "t1.png", scan.voxels[0]), segmentation=mask)
    assert np.array_equal(inputs.outlines.on(inputs.exam.find(Weighting.T1).grid).mask("L2", 0), outlines.mask("L2", 0))


def test_a_picture_mask_has_no_place_in_a_stack(read, scan, outlines, tmp_path):
    mask = save_picture(tmp_path / "mask.png", outlines.mask("L2", 0))
    with pytest.raises(InputError, match=r"64 x 150 x 1 pixels and the image 64 x 150 x 5"):
        read(t1=write_image(tmp_path / "t1.nrrd", scan.voxels, scan.grid), segmentation=mask)


def test_outlines_of_a_picture_never_gain_a_size(read, outlines, tmp_path):
    found = read(segmentation=save_picture(tmp_path / "mask.png", outlines.mask("L2", 0))).outlines
    write_segmentation(found, None, tmp_path / "out.seg.nrrd")
    again = read(segmentation=tmp_path / "out.seg.nrrd").outlines
    assert not again.grid.sized
    assert_same_outlines(again, found)


@given(storage=storages)
def test_written_outlines_are_in_the_scans_order_and_read_back(read, outlines, tmp_path_factory, storage):
    labels, stored = restacked(outlines.labels, outlines.grid, storage.order, storage.flips)
    write_segmentation(outlines, stored, path := tmp_path_factory.mktemp("out") / "out.seg.nrrd")
    assert np.array_equal(sitk.GetArrayFromImage(sitk.ReadImage(str(path))), labels)
    inputs = read(segmentation=path)
    assert_same_outlines(inputs.outlines, outlines)
    assert notes_of(inputs) == ()


def test_slicer_loads_what_is_written_and_what_it_saves_is_read(read, outlines, tmp_path):
    import slicer

    write_segmentation(outlines, None, tmp_path / "out.seg.nrrd")
    scene = slicer.vtkMRMLScene()
    node = scene.AddNewNodeByClass("vtkMRMLSegmentationNode")
    storage = scene.AddNewNodeByClass("vtkMRMLSegmentationStorageNode")
    storage.SetFileName(str(tmp_path / "out.seg.nrrd"))
    assert storage.ReadData(node)
    segmentation = node.GetSegmentation()
    assert (segmentation.GetNumberOfSegments(), segmentation.GetNumberOfLayers()) == (len(outlines.names), 1)
    segment = segmentation.GetSegment("L4")
    assert "SCT^11994002^L4 vertebra" in segment.GetTerminology()
    assert segment.GetColor() == pytest.approx(anatomy.colour("L4"), abs=0.001)

    segmentation.SeparateSegmentLabelmap("L4")
    storage.SetFileName(str(tmp_path / "saved.seg.nrrd"))
    storage.CropToMinimumExtentOn()
    assert storage.WriteData(node)
    assert sitk.ReadImage(storage.GetFileName()).GetSize() != outlines.grid.shape[::-1]
    assert_same_outlines(read(segmentation=storage.GetFileName()).outlines, outlines)


def test_segments_of_something_else_are_not_taken_for_vertebrae(read, outlines, tmp_path):
    masks = {"tumour": outlines.mask("L2"), "Segment_2": outlines.mask("L4")}
    path = write_segments(tmp_path / "a.seg.nrrd", masks, outlines.grid)
    with pytest.raises(InputError, match=r"No segment of .* is named like L4"):
        read(segmentation=path)
    assert np.array_equal(read(segmentation=path, scheme="unnamed").outlines.mask("vertebrae"), sum(masks.values()))


def test_a_mask_of_several_bodies_takes_no_level_from_its_file(read, outlines, tmp_path):
    both = outlines.mask("L3") | outlines.mask("L4")
    found = read(segmentation=write_image(tmp_path / "7_L4_mask.nii", both.astype(np.uint8), outlines.grid))
    assert np.array_equal(found.outlines.mask("vertebrae"), both)


@pytest.mark.parametrize("inverted", [False, True])
def test_a_mask_that_fills_most_of_its_picture(read, tmp_path, inverted):
    body = np.pad(np.ones((30, 40), bool), 2 + 20 * inverted)
    Image.fromarray(body ^ inverted).save(tmp_path / "mask.png")
    assert np.array_equal(read(segmentation=tmp_path / "mask.png").outlines.mask("vertebrae", 0), body)


@pytest.mark.parametrize(("drawn", "named"), [(["L2", "L3"], ["T12", "L4"]), (["L2", "L2-L3", "L3"], []), (["L2"], [])])
def test_stated_levels_go_only_to_as_many_separate_bodies(outlines, drawn, named):
    unnamed = outlines.renamed({name: "vertebrae" if name in drawn else None for name in outlines.names})
    found = with_levels(unnamed, ["L4", "T12"])
    assert found.bodies == named
    assert all(np.array_equal(found.mask(new), outlines.mask(old)) for new, old in zip(named, drawn, strict=False))
