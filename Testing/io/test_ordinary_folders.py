"""Data sets as they are published, and files as scanners and converters leave them."""

import csv
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from pydicom import uid
from pydicom.encaps import encapsulate, generate_frames

from SpineCADLib.cli import main
from SpineCADLib.core.errors import InputError
from SpineCADLib.io.cases import case_from_options, input_files
from SpineCADLib.io.images.scans import series_from_array, write_series
from SpineCADLib.io.tables.cohorts import read_cohort
from SpineCADLib.phantom import generate_exam
from Testing.io.dicom_files import T2, encoded, enhanced, export, series

SAMPLES = Path(pydicom.__file__).parent / "data" / "test_files"


def cohort(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    return {
        case.name: (case.patient, *(path.relative_to(root).as_posix() for _, path in case.paths))
        for case in read_cohort(root)
    }


def test_bids_sessions_are_cases_of_their_subject(tmp_path):
    scans = [f"{folder}/anat/T2w.nii.gz" for folder in ("sub-1/ses-a", "sub-1/ses-b", "sub-2", "derivatives/sub-3")]
    assert cohort(tmp_path, *scans, "code/convert.sh", "sourcedata/x.zip", "participants.tsv") == {
        "sub-1_ses-a": ("sub-1", "sub-1/ses-a/anat"),
        "sub-1_ses-b": ("sub-1", "sub-1/ses-b/anat"),
        "sub-2": ("sub-2", "sub-2/anat"),
    }


def test_spider_gives_a_case_for_each_patient(tmp_path):
    names = ("1_t1", "1_t2", "1_t2_SPACE", "10_t1", "11_t2_SPACE")
    assert cohort(
        tmp_path, *(f"{kind}/{name}.mha" for kind in ("images", "masks") for name in names), "overview.csv"
    ) == {
        "1": ("", "images/1_t2.mha", "images/1_t1.mha", "masks/1_t2.mha"),
        "10": ("", "images/10_t1.mha", "masks/10_t1.mha"),
        "11": ("", "images/11_t2_SPACE.mha", "masks/11_t2_SPACE.mha"),
    }


def test_nnunet_channels_are_one_case(tmp_path):
    names = ("imagesTr/a_1_0000.nii.gz", "imagesTr/a_1_0001.nii.gz", "labelsTr/a_1.nii.gz", "imagesTs/a_2_0000.nii.gz")
    assert cohort(tmp_path, *names) == {"a_1": ("", names[0], names[2]), "a_2": ("", names[3])}
    (tmp_path / "dataset.json").write_text(json.dumps({"channel_names": {"0": "T1w", "1": "T2w"}}))
    assert dict(read_cohort(tmp_path)[0].images) == {"t1": tmp_path / names[0], "t2": tmp_path / names[1]}


@pytest.mark.parametrize("given", ["t2.hdr", "t2.img"])
def test_either_file_of_a_pair_may_be_given(read, scan, tmp_path, given):
    write_series(scan, tmp_path / "t2.nrrd")
    sitk.WriteImage(sitk.ReadImage(tmp_path / "t2.nrrd"), tmp_path / "t2.hdr")
    inputs = read(tmp_path / given)
    assert inputs.case == "t2"
    np.testing.assert_array_equal(inputs.exam.primary.voxels, scan.voxels)
    assert {path.name for path in input_files(case_from_options(tmp_path / given))} == {"t2.hdr", "t2.img"}


@pytest.mark.parametrize(
    ("fill", "kind"), [(-32767, np.int16), (-32768, np.int16), (-1024, np.int16), (-3e38, np.float32)]
)
def test_a_fill_value_is_background(scan, fill, kind):
    clean = (scan.voxels / scan.voxels.max() * 200).astype(kind)
    clean[:, :, :9] = 0
    np.testing.assert_array_equal(
        series_from_array(np.where(clean == 0, kind(fill), clean), scan.grid, "x").voxels, clean
    )


def test_a_padded_ct_is_still_one(scan):
    values = np.random.default_rng(0).choice([-32767, -1000, -90, 40, 60, 700], scan.grid.shape)
    with pytest.raises(InputError, match="CT"):
        series_from_array(values, scan.grid, "x")


def frame_of(dataset):
    return next(generate_frames(dataset.PixelData, number_of_frames=1))


@pytest.mark.parametrize("sample", ["MR_small_jp2klossless.dcm", "MR_small_jpeg_ls_lossless.dcm"])
@pytest.mark.parametrize("is_enhanced", [False, True])
@pytest.mark.parametrize("has_offsets", [False, True])
def test_frames_in_several_fragments(read, scan, tmp_path, sample, is_enhanced, has_offsets):
    packed, plain = pydicom.dcmread(SAMPLES / sample), pydicom.dcmread(SAMPLES / "MR_small.dcm").pixel_array
    slices = series(np.stack([plain] * 3), replace(scan.grid, shape=(3, 64, 64)), 2, **T2)
    datasets = [enhanced(slices)] if is_enhanced else slices
    for dataset in datasets:
        dataset.update({field: packed[field].value for field in ("BitsStored", "HighBit", "PixelRepresentation")})
        dataset.file_meta.TransferSyntaxUID = packed.file_meta.TransferSyntaxUID
        dataset.add_new("PixelData", "OB", encapsulate([frame_of(packed)] * (3 // len(datasets)), 4, has_offsets))
    np.testing.assert_array_equal(read(export(tmp_path, datasets)).exam.primary.voxels, [plain] * 3)


def test_compressed_frames_keep_their_order(read, scan, tmp_path):
    packed = [encoded(each, "JPEG2000") for each in series(scan.voxels, scan.grid, 2, **T2)]
    dataset = enhanced(series(scan.voxels, scan.grid, 2, **T2))
    dataset.file_meta.TransferSyntaxUID = packed[0].file_meta.TransferSyntaxUID
    dataset.add_new("PixelData", "OB", encapsulate(list(map(frame_of, packed)), 3))
    np.testing.assert_array_equal(read(export(tmp_path, [dataset])).exam.primary.voxels, scan.voxels)


@pytest.mark.parametrize("syntax", [uid.MPEG4HP41, uid.HTJ2KLossless])
def test_what_cannot_be_decoded_is_named_and_not_called_damaged(read, scan, tmp_path, syntax):
    datasets = series(scan.voxels, scan.grid, 2, **T2)
    for dataset in datasets:
        dataset.file_meta.TransferSyntaxUID = syntax
        dataset.add_new("PixelData", "OB", encapsulate([bytes(64)]))
    with pytest.raises(InputError) as refusal:
        read(export(tmp_path, datasets))
    assert syntax.name in str(refusal.value)
    assert "is damaged" not in str(refusal.value)


def test_a_case_with_no_assessable_level_fails(tmp_path, capsys):
    mask = np.zeros((1, 200, 200), np.uint8)
    mask[0, 20:80, 20:120] = 1  # a body 100 mm deep
    grid = replace(generate_exam(slices=1).primary.grid, shape=mask.shape)
    grid = replace(grid, affine=grid.affine / (1, *grid.spacing[1:], 1))
    (tmp_path / "masks").mkdir()
    write_series(series_from_array(mask, grid, "x"), tmp_path / "masks" / "L4.nrrd")
    (tmp_path / "cohort.csv").write_text("case,segmentation\na,masks\n")
    assert main(["analyze", "--segmentation", str(tmp_path / "masks"), "--out", str(tmp_path / "one")]) == 1
    assert "No level could be assessed. L4 is" in capsys.readouterr().err
    assert main(["batch", str(tmp_path / "cohort.csv"), "--jobs", "1", "--out", str(tmp_path / "all")]) == 1
    (row,) = csv.DictReader((tmp_path / "all" / "status.csv").read_text("utf-8-sig").splitlines())
    assert row["status"] == "failed"
    assert "No level could be assessed" in row["message"]
