import copy
import logging

import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from hypothesis import given, settings
from hypothesis import strategies as st

from SpineCADLib.core.errors import InputError
from SpineCADLib.core.exam import Series
from SpineCADLib.core.roles import Weighting
from SpineCADLib.io.dicom.frames import Header
from SpineCADLib.io.series.acquisition import Acquisition, weightings
from Testing.io.dicom_files import T1, T2, TRACES, axial_series, decoys, encoded, enhanced, export, series, zipped
from Testing.io.image_files import cut_short, restacked, turned
from Testing.io.spines import assert_same_scan, block_scan, notes_of, sagittal_grid


@pytest.fixture(scope="module")
def t1():
    return block_scan(seed=1)


def of(scan, number, **fields):
    return series(scan.voxels, scan.grid, number, **fields)


@pytest.fixture(scope="module")
def hospital_export(scan, t1, tmp_path_factory):
    return export(tmp_path_factory.mktemp("dicom") / "study", [*of(scan, 2, **T2), *of(t1, 3, **T1), *decoys(scan)])


@pytest.mark.parametrize("pack", [lambda folder: folder, zipped])
def test_t1_and_t2_are_chosen_and_stated(read, scan, t1, hospital_export, pack):
    inputs = read(pack(hospital_export))
    assert_same_scan(inputs.exam.find(Weighting.T2), scan)
    assert_same_scan(inputs.exam.find(Weighting.T1), t1)
    assert inputs.case == "study"
    assert notes_of(inputs)[:2] == (
        "T1 is DICOM series 3 (sagittal, T1, 5 slices).",
        "T2 is DICOM series 2 (sagittal, T2, 5 slices).",
    )
    assert "series 21 (sagittal, STIR, 5 slices)" in notes_of(inputs)[4]


@pytest.mark.parametrize("wanted", ["23", 23, "1.2.826.1.23", "t2w spair SAG", "spair"])
def test_the_series_option_overrides_the_choice(read, hospital_export, wanted):
    inputs = read(hospital_export, series=wanted)
    assert inputs.exam.find(Weighting.T1) is None
    assert notes_of(inputs)[0] == "STIR is DICOM series 23 (sagittal, STIR, 5 slices)."
    assert inputs.exam.primary.weighting is Weighting.STIR


def test_series_that_cannot_be_used(read, hospital_export):
    with pytest.raises(InputError, match=r"no series '9'. It has series 2 \(sagittal, T2"):
        read(hospital_export, series="3, 9")
    with pytest.raises(InputError, match="no sagittal series"):
        read(hospital_export, series="30")


def test_a_folder_as_t1_or_t2(read, scan, t1, hospital_export, tmp_path):
    inputs = read(t1=hospital_export, t2=export(tmp_path, of(scan, 1)))
    assert_same_scan(inputs.exam.find(Weighting.T1), t1)
    assert_same_scan(inputs.exam.find(Weighting.T2), scan)
    assert_same_scan(read(tmp_path).exam.find(Weighting.UNSTATED), scan)


@settings(max_examples=15)
@given(
    order=st.sampled_from([(0, 1, 2), (0, 2, 1)]),
    flips=st.frozensets(st.integers(0, 2)),
    degrees=st.tuples(*[st.integers(-15, 15)] * 3),
    multi_frame=st.booleans(),
    encoding=st.sampled_from(["explicit", "implicit", "deflated"]),
)
def test_no_way_of_storing_changes_the_scan(read, scan, tmp_path_factory, order, flips, degrees, multi_frame, encoding):
    oblique = Series.from_array(scan.voxels, turned(scan.grid, degrees))
    slices = series(*restacked(oblique.voxels, oblique.grid, order, flips), 4, **T2)
    datasets = [enhanced(slices[2:] + slices[:2])] if multi_frame else slices
    folder = export(tmp_path_factory.mktemp("dicom"), (encoded(dataset, encoding) for dataset in datasets))
    assert_same_scan(read(folder).exam.find(Weighting.T2), oblique)


def test_the_stored_order_is_the_one_that_itk_gives(read, scan, tmp_path):
    for index, dataset in enumerate(series(scan.voxels, turned(scan.grid, (5, 8, 3)), 2, **T2)):
        dataset.save_as(tmp_path / f"{index * 3 % 5}.dcm", enforce_file_format=True)
    image = sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(tmp_path)))
    grid = read(tmp_path).exam.find(Weighting.T2).stored_grid
    assert np.allclose(grid.to_patient([4, 100, 50]), image.TransformIndexToPhysicalPoint([50, 100, 4]), atol=0.01)


@pytest.mark.parametrize("multi_frame", [False, True])
@pytest.mark.parametrize("encoding", ["RLE", "JPEG", "JPEG2000"])
def test_compressed_pixels(read, scan, tmp_path, capfd, encoding, multi_frame):
    slices = of(scan, 2, **T2)
    export(tmp_path, [encoded(dataset, encoding) for dataset in ([enhanced(slices)] if multi_frame else slices)])
    assert_same_scan(read(tmp_path).exam.find(Weighting.T2), scan)
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize(("encoding", "white"), [("explicit", 4095), ("explicit", 255), ("JPEG", 4095)])
def test_monochrome1(read, scan, tmp_path, encoding, white):
    slices = series(white - scan.voxels.astype(int), scan.grid, 2, **T2, PhotometricInterpretation="MONOCHROME1")
    assert_same_scan(
        read(export(tmp_path, [encoded(dataset, encoding) for dataset in slices])).exam.find(Weighting.T2), scan
    )


def test_each_slice_has_its_own_rescale(read, scan, tmp_path):
    gains = np.arange(1, 6)
    slices = series(scan.voxels * gains[:, None, None] + 10, scan.grid, 2, **T2)
    for dataset, gain in zip(slices, gains, strict=True):
        dataset.RescaleSlope, dataset.RescaleIntercept = f"{1 / gain:.8f}", f"{-10 / gain:.8f}"
    assert_same_scan(read(export(tmp_path, slices)).exam.find(Weighting.T2), scan)


def test_files_with_no_preamble(read, scan, tmp_path):
    for index, dataset in enumerate(of(scan, 2, **T2)):
        del dataset.file_meta
        dataset.save_as(tmp_path / str(index), implicit_vr=True, little_endian=True)
    assert_same_scan(read(tmp_path).exam.find(Weighting.T2), scan)


def test_a_dicomdir_stands_for_its_folder(read, scan, tmp_path):
    (export(tmp_path, of(scan, 2, **T2)) / "DICOMDIR").write_bytes(bytes(128) + b"DICM")
    assert_same_scan(read(tmp_path / "DICOMDIR").exam.find(Weighting.T2), scan)


def test_a_single_file_is_a_single_slice(read, scan, tmp_path):
    of(scan, 2, **T2)[2].save_as(tmp_path / "IM2", enforce_file_format=True)
    found = read(tmp_path / "IM2").exam.find(Weighting.T2)
    assert np.array_equal(found.voxels, scan.voxels[2:3])
    assert np.allclose(found.grid.to_patient([0, 9, 9]), scan.grid.to_patient([2, 9, 9]))


def test_other_stacks_and_echoes_in_one_series(read, scan, t1, tmp_path):
    higher = sagittal_grid(scan.grid.shape, origin=(12, -40, 400))
    others = [*of(t1, 2, **T2 | {"EchoTime": 15}), *axial_series(2), *series(t1.voxels, higher, 2, **T2)]
    inputs = read(export(tmp_path, [*of(scan, 2, **T2), *others]))
    assert_same_scan(inputs.exam.find(Weighting.T2), scan)
    assert inputs.exam.find(Weighting.T1) is None


def test_a_repeat_is_not_mixed_in_and_copies_do_not_count(read, scan, t1, tmp_path):
    first, second = of(scan, 2, **T2, AcquisitionNumber=1), of(t1, 2, **T2, AcquisitionNumber=2)
    inputs = read(export(tmp_path, [*first, *second, *copy.deepcopy(first[:3])]))
    assert_same_scan(inputs.exam.find(Weighting.T2), scan)


@pytest.mark.parametrize("flips", [(), (2,)])
def test_a_missing_slice_is_left_blank_and_reported(read, scan, tmp_path, flips):
    slices = series(*restacked(scan.voxels, scan.grid, (0, 1, 2), flips), 2, **T2)
    inputs = read(export(tmp_path, slices[:1] + slices[2:]))
    found = inputs.exam.find(Weighting.T2)
    assert found.grid.matches(scan.grid)
    assert found.missing_slices == (1,)
    assert not found.voxels[1].any()
    assert np.array_equal(found.voxels[2:], scan.voxels[2:])
    assert "missing slice 2 of 5" in notes_of(inputs)[1]


def test_uneven_slices_are_refused(read, scan, tmp_path):
    slices = of(scan, 2, **T2)
    slices[4].ImagePositionPatient[0] -= 2
    with pytest.raises(InputError, match=r"from 4\.0 to 6\.0 mm apart"):
        read(export(tmp_path, slices))


def test_a_thin_axial_volume_is_used(read, tmp_path):
    voxels = np.random.default_rng(0).integers(0, 99, (30, 24, 40))
    grid = sagittal_grid(voxels.shape, (1, 1, 1))
    found = read(export(tmp_path, series(*restacked(voxels, grid, (1, 2, 0), [2]), 5, **T2))).exam.find(Weighting.T2)
    assert_same_scan(found, Series.from_array(voxels, grid))


REFUSED = {
    "is CT, not MRI": lambda scan: of(scan, 2, Modality="CT"),
    r"no sagittal series.*axial, T2, 18 slices": lambda scan: axial_series(5),
    "no plain sagittal T1 or T2": lambda scan: decoys(scan)[:30] + axial_series(5),
    "2 patients": lambda scan: of(scan, 2, **T2) + of(scan, 3, **T1, PatientID="other"),
    "2 studies": lambda scan: of(scan, 2, **T2) + of(scan, 3, **T2, StudyInstanceUID="1.2.826.2"),
    "of 2 studies": lambda scan: of(scan, 2, **T2) + of(scan, 3, **T1, StudyInstanceUID="1.2", StudyDate="20200101"),
    "too large": lambda scan: of(scan, 2, **T2, Rows=60000, Columns=60000),
    "pixels can't be decoded": lambda scan: of(scan, 2, **T2, Rows=4000, Columns=4000),
    "holds no scan": lambda scan: of(scan, 2, ImagePositionPatient=None),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_refusals_name_the_cause_and_not_the_patient(read, scan, tmp_path, cause):
    with pytest.raises(InputError, match=cause) as refusal:
        read(export(tmp_path, REFUSED[cause](scan)))
    assert not any(trace in str(refusal.value).lower() for trace in TRACES)


@pytest.mark.parametrize("encoding", ["explicit", "JPEG"])
def test_a_file_cut_short_is_told_by_its_series(read, scan, tmp_path, encoding):
    export(tmp_path, [encoded(dataset, encoding) for dataset in of(scan, 2, **T2)])
    cut_short(next(tmp_path.rglob("IM0003")))
    with pytest.raises(InputError, match=r"^A file of DICOM series 2 is damaged"):
        read(tmp_path)


def test_a_stray_zip_that_cannot_be_opened_is_passed_over(read, scan, tmp_path):
    (export(tmp_path, of(scan, 2, **T2)) / "viewer.zip").write_bytes(b"PK")
    assert_same_scan(read(tmp_path).exam.find(Weighting.T2), scan)


@pytest.mark.parametrize(("second", "first"), [(T2, T1 | {"StudyInstanceUID": "1.2"}), ({}, {})])
def test_t1_and_t2_are_both_read_after_a_heavy_anonymiser(read, scan, t1, tmp_path, second, first):
    exam = read(export(tmp_path, of(scan, 2, **second) + of(t1, 3, **first))).exam
    assert_same_scan(exam.find(Weighting.T2), scan)
    assert_same_scan(exam.find(Weighting.T1), t1)


def test_a_zip_cut_short(read, hospital_export):
    with pytest.raises(InputError, match=r"study\.zip is damaged"):
        read(cut_short(zipped(hospital_export)))


@pytest.mark.filterwarnings("ignore:The value length")
def test_identity_reaches_no_note_or_log(read, scan, tmp_path, caplog, capfd, recwarn):
    export(tmp_path, of(scan, 2, **T2 | {"SeriesDescription": "Zebedee Quillfeather " * 5}))
    caplog.clear()
    recwarn.clear()
    with caplog.at_level(logging.DEBUG):
        inputs = read(tmp_path)
    said = f"{inputs.case} {notes_of(inputs)} {caplog.text} {capfd.readouterr()} {[w.message for w in recwarn]}"
    assert not any(trace in said.lower() for trace in TRACES)


@pytest.mark.parametrize(
    ("description", "repetition", "echo", "inversion", "expected"),
    [
        ("Sag T2 FRFSE", 3200, 102, 0, Weighting.T2),
        ("T2W_TSE post op", 3000, 120, 0, Weighting.T2),
        ("t2_space_sag_p2_iso", 1500, 135, 0, Weighting.T2),
        ("t2_tse_dixon_sag_in", 3500, 90, 0, Weighting.T2),
        ("t2_tse_dixon_sag_W", 3500, 90, 0, Weighting.STIR),
        ("t2_tse_dixon_sag_opp", 3500, 90, 0, Weighting.OPPOSED),
        ("Sag T2FS", 3500, 90, 0, Weighting.STIR),
        ("t2_tirm_sag", 4000, 70, 0, Weighting.STIR),
        ("Sag T1 FLAIR", 2400, 24, 900, Weighting.T1),
        ("t1_tirm_sag_dark-fluid", 2000, 9, 860, Weighting.T1),
        ("SAG T1 FSE pre contrast", 600, 12, 0, Weighting.T1),
        ("SAG T1 post op", 600, 12, 0, Weighting.T1),
        ("t1_tse_sag_KM", 600, 12, 0, Weighting.ENHANCED_T1),
        ("Sag T1 POST", 600, 12, 0, Weighting.ENHANCED_T1),
        ("Sag T1+C", 600, 12, 0, Weighting.ENHANCED_T1),
        ("Sag PD", 2500, 20, 0, Weighting.OTHER),
        ("myelo_haste_sag", 8000, 1000, 0, Weighting.OTHER),
        ("3-Plane Loc SSFSE", 1000, 80, 0, Weighting.LOCALISER),
        ("AASpine_Scout", 3, 1.4, 0, Weighting.LOCALISER),
        ("sT2W", 0, 0, 0, Weighting.T2),
        ("T12-S1 sag", 0, 0, 0, Weighting.UNSTATED),
    ],
)
def test_makers_descriptions(description, repetition, echo, inversion, expected):
    dataset = pydicom.Dataset()
    dataset.update(
        {"SeriesDescription": description, "RepetitionTime": repetition, "EchoTime": echo, "InversionTime": inversion}
    )
    assert weightings([Acquisition(Header(dataset).text)])[0] is expected
