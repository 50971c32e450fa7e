import pytest

from SpineCADLib.core.errors import InputError
from SpineCADLib.core.roles import Weighting
from SpineCADLib.io.cases import case_from_options, input_files, read_case
from SpineCADLib.io.tables.cohorts import read_cohort
from Testing.io.dicom_files import T2, enhanced, export, series, zipped
from Testing.io.image_files import write_image, write_segments
from Testing.io.spines import assert_same_scan, block_scan, notes_of


@pytest.fixture
def image(scan):
    return lambda path: write_image(path, scan.voxels, scan.grid)


def test_a_folder_with_every_kind_of_entry(scan, outlines, image, tmp_path):
    t1 = block_scan(seed=1)
    export(tmp_path / "dicom", series(scan.voxels, scan.grid, 2, **T2))
    zipped(tmp_path / "dicom")
    for name in ("plain/T1.nii.gz", "sub-01/anat/sub-01_T1w.nii.gz", "0007_t1.nrrd"):
        write_image(tmp_path / name, t1.voxels, t1.grid)
    for name in (
        "plain/t2.nii.gz",
        "plain/t2_axial.nii.gz",
        "sub-01/anat/sub-01_T2w.nii.gz",
        "0007_t2.nrrd",
        "lone.mha",
    ):
        image(tmp_path / name)
    for name in (
        "plain/t2_mask.seg.nrrd",
        "plain/organs/vertebrae_T1.nrrd",
        "0007.seg.nrrd",
        "results/cases/x/segmentation.seg.nrrd",
    ):
        write_segments(tmp_path / name, {"L4": outlines.mask("L4")}, scan.grid)
    for name in ("results/.spinecad.json", "labels.csv", ".DS_Store"):
        (tmp_path / name).write_text("{}")

    found = {case.name: read_case(case) for case in read_cohort(tmp_path)}
    assert set(found) == {"dicom", "dicom.zip", "plain", "sub-01", "0007", "lone"}
    for name, inputs in found.items():
        assert_same_scan(
            inputs.exam.find(Weighting.UNSTATED) if name == "lone" else inputs.exam.find(Weighting.T2), scan
        )
        assert (inputs.outlines is not None) == (name in ("plain", "0007"))
    for name in ("plain", "sub-01", "0007"):
        assert_same_scan(found[name].exam.find(Weighting.T1), t1)
    assert notes_of(found["plain"])[:3] == (
        "Read from the folder, by the files' names: segmentation.",
        "T1 is a file marked as T1.",
        "T2 is a file marked as T2.",
    )


def test_results_written_into_a_study_are_not_its_input(read, outlines, image, tmp_path):
    t2 = image(tmp_path / "t2.nrrd")
    write_segments(tmp_path / "out/segmentation.seg.nrrd", {"L4": outlines.mask("L4")}, outlines.grid)
    (tmp_path / "out/result.json").write_text("{}")
    assert read(tmp_path).outlines is None
    assert input_files(case_from_options(tmp_path)) == [t2]


def test_a_folder_with_two_candidates_is_not_guessed_at(read, image, tmp_path):
    image(tmp_path / "a.nrrd")
    image(tmp_path / "b.nrrd")
    with pytest.raises(InputError, match=r"several files that could be the image, such as a\.nrrd and b\.nrrd"):
        read(tmp_path)


def test_input_files_include_those_that_are_read_unasked(image, tmp_path):
    header, levels = image(tmp_path / "t2.mhd"), image(tmp_path / "a_seg-vert_msk.nii")
    parts = image(tmp_path / "a_seg-spine_msk.nii")
    found = input_files(case_from_options(t2=header, segmentation=levels))
    assert set(found) == {header, tmp_path / "t2.zraw", levels, parts}


def test_a_bad_row_fails_alone(image, tmp_path):
    image(tmp_path / "a.nrrd")
    (tmp_path / "cohort.csv").write_text("case,t2,lowest_level\ngood,a.nrrd,l4\nlost,b.nrrd,\nbare,,\nodd,a.nrrd,L9")
    good, *bad = read_cohort(tmp_path / "cohort.csv")
    assert read_case(good).lowest_level == "L4"
    for case, cause in zip(bad, [r"b\.nrrd does not exist", "nothing to analyse", "lowest level 'L9'"], strict=True):
        with pytest.raises(InputError, match=cause):
            read_case(case)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"scheme": "mine"}, "no label scheme 'mine'. Choose from spider"),
        ({"pixel_size": -1}, "pixel size '-1'"),
        ({"pixel_size": float("nan")}, "pixel size 'nan'"),
        ({"lowest_level": "L4-L5"}, "not a vertebra"),
        ({"t1": "absent.nii"}, "absent.nii does not exist"),
    ],
)
def test_bad_options(image, tmp_path, options, cause):
    with pytest.raises(InputError, match=cause):
        case_from_options(t2=image(tmp_path / "t2.nrrd"), **options)


def test_a_pixel_size_never_replaces_the_headers(read, scan, image, tmp_path):
    inputs = read(image(tmp_path / "t2.nrrd"), pixel_size=0.5)
    assert_same_scan(inputs.exam.find(Weighting.UNSTATED), scan)
    assert "not used" in notes_of(inputs)[0]


def test_loose_dicom_files_are_one_study_or_one_each(scan, tmp_path):
    for folder in ("slices", "studies"):
        (tmp_path / folder).mkdir()
    for index, dataset in enumerate(series(scan.voxels, scan.grid, 2, **T2)):
        dataset.save_as(tmp_path / "slices" / f"{index}.dcm", enforce_file_format=True)
    for name in "12":
        dataset = enhanced(series(scan.voxels, scan.grid, 2, **T2, StudyInstanceUID=f"1.2.{name}"))
        dataset.save_as(tmp_path / "studies" / f"{name}.dcm", enforce_file_format=True)
    assert [case.name for case in read_cohort(tmp_path / "slices")] == ["slices"]
    assert [case.name for case in read_cohort(tmp_path / "studies")] == ["1", "2"]


def test_a_mask_in_a_dicom_folder_is_used_unless_another_is_given(read, scan, outlines, tmp_path):
    folder = export(tmp_path / "study", series(scan.voxels, scan.grid, 2, **T2))
    (folder / "label.png").write_bytes(b"a logo")
    write_segments(folder / "a.seg.nrrd", {"L4": outlines.mask("L4")}, scan.grid)
    inputs = read(folder)
    assert_same_scan(inputs.exam.find(Weighting.T2), scan)
    assert (inputs.outlines.bodies, notes_of(inputs)[0]) == (
        ["L4"],
        "Read from the folder, by the files' names: segmentation.",
    )
    write_segments(folder / "b.seg.nrrd", {"L5": outlines.mask("L5")}, scan.grid)
    with pytest.raises(InputError, match="several files that could be the segmentation"):
        read(folder)
    assert read(folder, segmentation=folder / "b.seg.nrrd").outlines.bodies == ["L5"]


def test_a_mask_is_never_judged_as_a_scan(read, outlines, tmp_path):
    with pytest.raises(InputError, match="Give it with --segmentation"):
        read(write_image(tmp_path / "0007.nii.gz", outlines.labels, outlines.grid))


def test_the_results_of_a_stopped_batch_are_no_case(image, tmp_path):
    image(tmp_path / "a.nrrd")
    (tmp_path / "results/cases/a/.spinecad-partial-0").mkdir(parents=True)
    assert [case.name for case in read_cohort(tmp_path)] == ["a"]
