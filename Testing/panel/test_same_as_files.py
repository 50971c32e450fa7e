"""However a case reaches the scene, the panel gives what the command line gives for its files."""

import subprocess
import sys

import numpy as np
import pytest
import SimpleITK as sitk
import slicer
import vtk
from PIL import Image

from SpineCADLib import InputError, analyze, cli, phantom
from SpineCADLib.core.roles import Weighting, role_named
from SpineCADLib.io.masks.segmentations import read_segmentation
from SpineCADLib.io.tables.cohorts import read_cohort
from SpineCADLib.report.result import read_result
from SpineCADLib.scene import HOME
from SpineCADLib.scene.choices import Choices
from SpineCADLib.scene.given import inputs_of
from Testing.host.user import load_markups, load_picture, load_segmentation, load_volume
from Testing.io.dicom_files import T1, T2, decoys, export, series
from Testing.io.image_files import turned
from Testing.panel.helpers import (
    add_transform,
    assert_same_findings,
    erase_top,
    move_point,
    position,
    reopen_scene,
    row,
)

TOTALSPINESEG = {"L1": 41, "L2": 42, "L3": 43, "L4": 44, "L5": 45, "S1": 50, "canal": 2}
TOTALSPINESEG |= {"L1-L2": 92, "L2-L3": 93, "L3-L4": 94, "L4-L5": 95, "L5-S1": 100}


def label_map(study, values, path):
    """The phantom's outlines with another tool's values, on the grid of its images."""
    outlines = read_segmentation(study / "out" / "segmentation.seg.nrrd")[0]
    image = sitk.GetImageFromArray(
        np.array([0, *(values.get(name, 0) for name in outlines.names)], np.int16)[outlines.labels]
    )
    image.CopyInformation(sitk.ReadImage(study / "t2.nrrd"))
    sitk.WriteImage(image, path)
    return image


@pytest.mark.parametrize(("cohort", "index"), [("sudirman", 19), ("spider-slabs", 0), ("volumes", 0)])
def test_panel_headless_script_and_command_agree_on_real_scans(user, data, tmp_path, cohort, index):
    case = read_cohort(data / cohort / "cases.csv")[index]
    paths = dict(case.images)
    arguments = ["analyze", *(f"--{kind}={path}" for kind, path in paths.items())]
    assert cli.main([*arguments, f"--out={tmp_path}/command"]) == 0
    subprocess.run(
        [sys.executable, HOME / "Resources/Scripts/headless.py", *arguments, f"--out={tmp_path}/headless"], check=True
    )
    command, headless = (read_result(tmp_path / name / "result.json") for name in ("command", "headless"))
    images = {kind: load_volume(path) for kind, path in paths.items()}
    assert_same_findings(headless, command, tolerance=0)
    assert_same_findings(user.analyze(**images).result, command)
    assert sum(each.status == "ok" for each in command.discs) >= 4
    with_outlines = user.analyze(segmentation=load_segmentation(case.segmentation))
    assert_same_findings(with_outlines.result, analyze(**paths, segmentation=case.segmentation))


@pytest.mark.parametrize("load", [load_volume, load_segmentation])
def test_real_ct_outlines_with_no_image(user, data, load):
    path = data / "verse" / "sub-verse004_seg-vert_msk.nii.gz"
    assert_same_findings(user.analyze(segmentation=load(path)).result, analyze(segmentation=path), tolerance=1e-4)


def test_any_axis_order_and_type(user, study, tmp_path):
    for kind, order in (("t1", "RAS"), ("t2", "IPL")):
        turned = sitk.DICOMOrient(sitk.ReadImage(study / f"{kind}.nrrd"), order)
        sitk.WriteImage(sitk.Cast(turned, sitk.sitkFloat32), tmp_path / f"{kind}.nii.gz")
    reading = user.analyze(t2=load_volume(tmp_path / "t2.nii.gz"), t1=load_volume(tmp_path / "t1.nii.gz"))
    assert_same_findings(reading.result, read_result(study / "out" / "result.json"), tolerance=1e-3)
    user.click("export", choose_folder=tmp_path / "out")
    assert (
        sitk.ReadImage(tmp_path / "out/segmentation.seg.nrrd").GetSize()
        == sitk.ReadImage(tmp_path / "t2.nii.gz").GetSize()
    )


@pytest.mark.parametrize("file", ["map.nrrd", "map.nii.gz"])
@pytest.mark.parametrize("load", [load_volume, lambda path: load_volume(path, labels=True), load_segmentation])
def test_another_tools_label_map_however_it_is_loaded(user, images, study, tmp_path, file, load):
    label_map(study, TOTALSPINESEG, tmp_path / file)
    reading = user.analyze(t2=images["t2"], segmentation=load(tmp_path / file))
    assert_same_findings(reading.result, analyze(t2=study / "t2.nrrd", segmentation=tmp_path / file))
    assert "TotalSpineSeg" in user.ui.notesLabel.text


@pytest.mark.parametrize("load", [load_volume, load_segmentation])
@pytest.mark.parametrize("change", ["erased", "hardened"])
def test_a_label_map_that_was_changed_in_the_scene_is_not_read_from_its_file(user, study, tmp_path, load, change):
    label_map(study, TOTALSPINESEG, tmp_path / "map.nii.gz")
    node = load(tmp_path / "map.nii.gz")
    if change == "hardened":
        add_transform(node, shift=(0, 0, 100))
        node.HardenTransform()
    elif load is load_volume:
        slicer.util.arrayFromVolume(node)[slicer.util.arrayFromVolume(node) == TOTALSPINESEG["L1"]] = 0
        slicer.util.arrayFromVolumeModified(node)
    else:
        node.GetSegmentation().RemoveSegment(f"Segment_{TOTALSPINESEG['L1']}")
    landmarks = user.analyze(segmentation=node).result.landmarks
    risen = landmarks["L4"][0, 2] - read_result(study / "out" / "result.json").landmarks["L4"][0, 2]
    assert ("L1" in landmarks, risen) == (change == "hardened", pytest.approx(100 * (change == "hardened"), abs=1))


def test_oblique_dicom_series_that_slicer_has_loaded(user, tmp_path):
    scans, images = phantom.generate_exam(slices=3), {}
    for number, (kind, fields) in enumerate((("t2", T2), ("t1", T1)), 1):
        scan = scans.find(role_named(kind).weighting)
        export(tmp_path / "study" / kind, series(scan.voxels, turned(scan.grid, (3, 2, 4)), number, **fields))
        paths, names = (
            sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(tmp_path / "study" / kind), "", False, True),
            vtk.vtkStringArray(),
        )
        for path in paths:
            names.InsertNextValue(path)
        images[kind] = slicer.modules.volumes.logic().AddArchetypeScalarVolume(paths[0], f"{number}: {kind}", 0, names)
    result = user.analyze(**images).result
    assert_same_findings(result, analyze(tmp_path / "study"), tolerance=0.02)
    reopen_scene(user, tmp_path)
    user.click("analyze")
    assert (user.message, user.panel.reading.result.case) == ("", "1: t2")
    assert_same_findings(user.panel.reading.result, result, tolerance=0.02)


def test_a_mask_with_no_levels_on_another_grid_with_a_stated_lowest_level(user, images, study, tmp_path):
    mask = label_map(study, dict.fromkeys(("L2", "L3", "L4"), 1), tmp_path / "mask.nrrd")
    sitk.WriteImage(
        sitk.DICOMOrient(sitk.Expand(mask[20:-20, 40:-10], (2, 2, 1), sitk.sitkNearestNeighbor), "RAS"),
        tmp_path / "mask.nrrd",
    )
    user.choose(t1=images["t1"], segmentation=load_segmentation(tmp_path / "mask.nrrd"))
    user.pick("lowestLevel", "L3")
    expected = analyze(t1=study / "t1.nrrd", segmentation=tmp_path / "mask.nrrd", lowest_level="L3")
    assert_same_findings(user.analyze().result, expected)
    assert row(expected, "L2").vcf_class != "normal"  # the phantom's L3, under its stated name


def test_overlapping_and_hidden_segments_and_exported_landmarks(user, images, study):
    segmentation = load_segmentation(study / "out" / "segmentation.seg.nrrd")
    key = segmentation.GetSegmentation().AddEmptySegment("", "lesion")
    slicer.util.updateSegmentBinaryLabelmapFromArray(
        np.ones_like(slicer.util.arrayFromVolume(images["t2"]), np.uint8), segmentation, key, images["t2"]
    )
    assert segmentation.GetSegmentation().GetNumberOfLayers() == 2
    segmentation.GetDisplayNode().SetAllSegmentsVisibility(False)
    reading = user.analyze(
        **images, segmentation=segmentation, landmarks=load_markups(study / "out" / "landmarks.mrk.json")
    )
    assert_same_findings(reading.result, read_result(study / "out" / "result.json"))
    assert "lesion" in user.ui.notesLabel.text


def test_a_segment_that_was_copied_in_from_another_grid(user, images, study, tmp_path):
    finer = label_map(study, {"L2": 1}, tmp_path / "one.nrrd")
    sitk.WriteImage(sitk.Expand(finer, (3, 3, 1), sitk.sitkNearestNeighbor), tmp_path / "one.nrrd")
    copied = load_segmentation(tmp_path / "one.nrrd").GetSegmentation().GetNthSegment(0)
    copied.SetName("vertebrae_L2")
    node = load_segmentation(study / "out" / "segmentation.seg.nrrd")
    node.GetSegmentation().RemoveSegment("L2")
    node.GetSegmentation().AddSegment(copied)
    assert_same_findings(user.analyze(**images, segmentation=node).result, read_result(study / "out" / "result.json"))


def test_each_nodes_own_transform_is_honoured(user, images, study):
    expected = read_result(study / "out" / "result.json")
    segmentation = load_segmentation(study / "out" / "segmentation.seg.nrrd")
    add_transform(images["t2"], shift=(0, 500, 0))
    user.choose(t2=images["t2"], segmentation=segmentation)
    user.click("analyze")
    assert "lies outside the image" in user.message

    add_transform(segmentation, shift=(0, 500, 0))
    warp, corners = (
        vtk.vtkThinPlateSplineTransform(),
        [(x, y, z) for x in (-50, 50) for y in (-300, 300) for z in (-300, 300)],
    )
    for setter, shift in ((warp.SetSourceLandmarks, 0), (warp.SetTargetLandmarks, 500)):
        points = vtk.vtkPoints()
        for x, y, z in corners:
            points.InsertNextPoint(x, y + shift, z)
        setter(points)
    warped = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLTransformNode")
    warped.SetAndObserveTransformToParent(warp)
    images["t1"].SetAndObserveTransformNodeID(warped.GetID())
    reading = user.analyze(t1=images["t1"])
    assert [each.vcf_class for each in reading.result.vertebrae] == [each.vcf_class for each in expected.vertebrae]
    assert reading.analysis().spines.on(Weighting.T1)
    assert not reading.analysis().spines.apart
    assert position(reading.record.points, "L3 #1") == pytest.approx(
        expected.landmarks["L3"][0] * (-1, -1, 1) + (0, 500, 0)
    )


def test_a_picture_and_its_mask_with_and_without_a_pixel_size(user, study, tmp_path):
    t1 = sitk.GetArrayFromImage(sitk.ReadImage(study / "t1.nrrd"))[1]
    mask = sitk.GetArrayFromImage(
        label_map(study, dict.fromkeys(("L1", "L2", "L3", "L4", "L5"), 255), tmp_path / "mask.nrrd")
    )[1]
    Image.fromarray((255.0 * t1 / t1.max()).astype(np.uint8)).convert("RGB").save(
        tmp_path / "slice.tif", dpi=(300, 300)
    )
    Image.fromarray(mask.astype(np.uint8)).save(tmp_path / "drawn.png")
    files = {"t1": tmp_path / "slice.tif", "segmentation": tmp_path / "drawn.png"}
    reading = user.analyze(**{role: load_picture(path) for role, path in files.items()})
    assert_same_findings(reading.result, analyze(**files))
    assert (row(reading.result, "L2").anterior_mm, row(reading.result, "L3").genant > 0) == (None, True)

    reading = reopen_scene(user, tmp_path)
    loss, points = row(reading.result, "L2").height_loss, reading.record.points
    points.SetNthControlPointPositionWorld(
        points.GetControlPointIndexByLabel("L2 #1"), (position(points, "L2 #1") + position(points, "L2 #4")) / 2
    )
    user.settle()
    assert (row(reading.result, "L2").anterior_mm, row(reading.result, "L2").height_loss > loss + 0.2) == (None, True)

    user.ui.pixelSizeBox.value = 0.7
    user.click("analyze", confirm=True)
    assert_same_findings(user.panel.reading.result, analyze(**files, pixel_size=0.7))


@pytest.mark.parametrize("fault", ["axial", "blank"])
def test_unsuitable_images_get_the_message_that_files_get(user, study, tmp_path, fault):
    image = sitk.ReadImage(study / "t2.nrrd")
    if fault == "axial":
        image.SetDirection(np.eye(3).ravel())
    sitk.WriteImage(image * 0 if fault == "blank" else image, tmp_path / "scan.nrrd")
    with pytest.raises(InputError) as refusal:
        analyze(t2=tmp_path / "scan.nrrd")
    user.choose(t2=load_volume(tmp_path / "scan.nrrd"))
    user.click("analyze")
    assert (user.message, user.sees_findings) == (
        str(refusal.value).replace(str(tmp_path / "scan.nrrd"), "scan"),
        False,
    )


def test_slices_of_several_patients_that_slicer_has_stacked_are_refused(user, study, tmp_path):
    for number in range(3):
        sitk.WriteImage(sitk.ReadImage(study / "t2.nrrd")[:, :, 1:2], tmp_path / f"{number}.nrrd")
    user.choose(t2=slicer.modules.volumes.logic().AddArchetypeVolume(str(tmp_path / "0.nrrd"), "scan", 0))
    user.click("analyze")
    assert "Single File" in user.message


def test_a_hospitals_dicom_export_opens_by_the_commands_own_reader(user, tmp_path):
    scans = phantom.generate_exam(slices=5)
    t2, t1 = (
        series(scans.find(Weighting.T2).voxels, scans.find(Weighting.T2).grid, 2, **T2),
        series(scans.find(Weighting.T1).voxels, scans.find(Weighting.T1).grid, 3, **T1),
    )
    folder = export(
        tmp_path / "study", [t2[0], *t2[2:], *t1, *decoys(scans.find(Weighting.T2))]
    )  # one slice is missing
    expected = analyze(folder)
    user.click("openStudy", choose_folder=folder)
    assert_same_findings(user.panel.reading.result, expected)
    assert "DICOM series 2" in user.ui.notesLabel.text
    move_point(user.panel.reading.record.points, "L2 #1", down=9)
    user.click("analyze", confirm=True)  # now from the nodes
    assert_same_findings(user.panel.reading.result, expected)
    assert user.panel.reading.result.notes == expected.notes


def test_a_real_dicom_study_gives_the_commands_findings(user, data, tmp_path):
    assert cli.main(["analyze", str(data / "dicom" / "ge"), f"--out={tmp_path}"]) == 0
    command = read_result(tmp_path / "result.json")
    user.click("openStudy", choose_folder=data / "dicom" / "ge")
    assert_same_findings(user.panel.reading.result, command)
    assert user.panel.reading.result.concerns == command.concerns
    assert sum(each.status == "ok" for each in command.rows) >= 10


def test_spineps_pair_of_real_files(user, data):
    path = data / "tool-outputs" / "sub-mri_seg-vert_label-6_msk.nii.gz"
    (outlines, concerns), inputs = read_segmentation(path), inputs_of(Choices(segmentation=load_segmentation(path)))
    assert list(inputs.concerns) == concerns
    assert "seg-spine" in concerns[-1].sentence
    np.testing.assert_array_equal(inputs.outlines.labels, outlines.labels)


@pytest.mark.parametrize("reopened", [False, True])
def test_a_body_cut_off_by_the_masks_edge_stays_unjudged_until_it_is_redrawn(user, images, study, tmp_path, reopened):
    label_map(study, TOTALSPINESEG, tmp_path / "map.nrrd")
    whole = sitk.ReadImage(tmp_path / "map.nrrd")
    rows = np.nonzero(sitk.GetArrayViewFromImage(whole) == TOTALSPINESEG["L5"])[1]
    sitk.WriteImage(whole[:, : int(rows.mean()), :], tmp_path / "cropped.nrrd")
    reading = user.analyze(**images, segmentation=load_volume(tmp_path / "cropped.nrrd", labels=True))
    assert row(reading.result, "L5").status == "not_assessable"

    reading = reopen_scene(user, tmp_path) if reopened else reading
    move_point(reading.record.points, "L2 #1", down=1)
    user.settle()
    assert row(reading.result, "L5").status == "not_assessable"
    reading.shift_levels(1)
    assert "cut off by the edge of the segmentation" in row(reading.result, "L4").note
    move_point(reading.record.points, "L4 #4", down=1)
    user.settle()
    assert row(reading.result, "L4").status == "not_assessable"  # one point doesn't make the outline whole
    erase_top(reading, "L4", 0.1)
    user.settle()
    assert "cut off" not in (row(reading.result, "L4").note or "")
