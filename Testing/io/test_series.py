import json

import numpy as np
import pytest

from SpineCADLib.core.errors import InputError
from SpineCADLib.core.geometry import Grid
from SpineCADLib.core.roles import Weighting
from SpineCADLib.io.series.acquisition import Acquisition, weightings
from SpineCADLib.io.tables.cohorts import read_cohort
from Testing.io.dicom_files import T1, T2, axial_series, export, series, zipped
from Testing.io.image_files import restacked, turned, write_image
from Testing.io.spines import assert_same_scan, block_scan, sagittal_grid

AGENT = {"ContrastBolusAgent": "Gd"}


def classified(*study):
    def acquisition(fields):
        return Acquisition(lambda *keys: next((str(fields[key]) for key in keys if key in fields), ""))

    return [each.name for each in weightings([acquisition({"SeriesNumber": n} | each) for n, each in enumerate(study)])]


def said(description, timing=T1, **fields):
    return timing | {"SeriesDescription": description} | fields


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        (said("SAG T1 +C pre-op"), "ENHANCED_T1"),
        (said("SAG T1 pre-op", **AGENT), "ENHANCED_T1"),
        (said("SAG T1 dopo MDC"), "ENHANCED_T1"),
        (said("SAG T1 senza MDC", **AGENT), "T1"),
        (said("t1_tse_sag nativ", **AGENT), "T1"),
        (said("SAG T1", **AGENT, AcquisitionTime=101500, ContrastBolusStartTime=102000), "T1"),
        (said("Sag T1 post-operative"), "T1"),
        (said("Sag T1", ScanOptions="SAT_GEMS FSA_GEMS"), "SUPPRESSED_T1"),
        (said("T1W_SPAIR", InversionTime=110), "SUPPRESSED_T1"),
        (said("t2_me2d_sag", ScanningSequence="GR"), "OTHER"),
        (said("sag", ScanningSequence="GR"), "OTHER"),
        (said("T2W_mDIXON", T2, ImageType="DERIVED PRIMARY IP IP"), "T2"),
        (said("T2W_mDIXON", T2, ImageType="DERIVED PRIMARY OP OP"), "OPPOSED"),
        (said("T2W_mDIXON", T2, ImageType="DERIVED PRIMARY W W"), "STIR"),
        (said("T2W_mDIXON", T2, ImageType="DERIVED PRIMARY F F"), "OTHER"),
        (said("OutPhase: Sag T2 IDEAL", T2), "OPPOSED"),
        (said("FAT: Sag T2 IDEAL", T2), "OTHER"),
        (said("Sag T2 no fat sat", T2), "T2"),
        (said("Sag T1", T2), "T2"),
        (said("PD/T2", T2), "T2"),
    ],
)
def test_makers_and_languages(fields, expected):
    assert classified(fields) == [expected]


def test_the_order_of_acquisition_tells_when_the_agent_was_given():
    assert classified(T2 | AGENT, T1 | AGENT, T1 | AGENT) == ["T2", "T1", "ENHANCED_T1"]
    assert classified(T2, T1 | AGENT) == classified(T2 | AGENT, T1 | AGENT) == ["T2", "ENHANCED_T1"]
    times = [T1 | {"SeriesTime": 1000}, T1 | AGENT | {"SeriesTime": 1100}, T1 | {"SeriesTime": 1200}]
    assert classified(*times) == ["T1", "ENHANCED_T1", "ENHANCED_T1"]


def of(scan, number, **fields):
    return series(scan.voxels, scan.grid, number, **fields)


def block(height, degrees, slices=3):
    sin, cos = np.sin(np.radians(degrees)), np.cos(np.radians(degrees))
    affine = np.array([[0, 0, 1, -30], [-4 * sin, cos, 0, -20], [4 * cos, sin, 0, height], [0, 0, 0, 1]], float)
    return np.random.default_rng(height).integers(1, 200, (slices, 40, 50)), Grid((slices, 40, 50), affine)


def test_each_block_of_axial_slices_is_a_series(read, scan, tmp_path):
    blocks = [block(0, 50), block(40, 10, 1), block(80, 0), block(120, 0)]
    axial = [each for voxels, grid in blocks for each in series(*restacked(voxels, grid, (0, 2, 1), [1]), 7, **T1)]
    others = axial_series(8, EchoTime=20, SeriesDescription="PD")
    exam = read(export(tmp_path, of(scan, 2, **T2) + axial + others)).exam
    for found, (voxels, grid) in zip(exam.axial, blocks, strict=True):
        assert found.weighting is Weighting.T1
        assert np.array_equal(found.voxels, voxels)
        assert found.grid.matches(grid)


def test_a_picked_series_that_is_damaged_is_left_out_but_a_strangers_is_refused(read, scan, tmp_path):
    stir = T2 | {"InversionTime": 160}
    inputs = read(export(tmp_path / "a", of(scan, 2, **T2) + of(scan, 3, **stir, Rows=4000) + axial_series(4, Rows=99)))
    assert len(inputs.exam.series) == 1
    assert [each.code for each in inputs.concerns].count("series_unusable") == 2
    for name, other in (("b", of(scan, 3, **stir, PatientID="B")), ("c", axial_series(4, PatientID="B"))):
        with pytest.raises(InputError, match="2 patients"):
            read(export(tmp_path / name, of(scan, 2, **T2) + other))


def test_an_unreadable_last_slice_is_counted(read, scan, tmp_path):
    slices = of(scan, 2, **T2)
    del slices[-1].ImagePositionPatient
    assert "1 DICOM file of series 2 could not be read." in [
        each.text for each in read(export(tmp_path, slices)).concerns
    ]


def test_a_series_uid_for_each_slice(read, scan, tmp_path):
    slices = of(scan, 2, **T2)
    for index, each in enumerate(slices):
        each.SeriesInstanceUID = f"1.2.9.{index}"
    assert_same_scan(read(export(tmp_path, slices)).exam.primary, scan)


@pytest.mark.parametrize("pack", [lambda folder: folder, zipped])
def test_a_converted_folder_is_sorted_by_its_sidecars(read, scan, tmp_path, pack):
    t1, other = block_scan(seed=1), block_scan(seed=2)
    files = {
        2: (other, 3.5, 0.1),
        3: (t1, 0.5, 0.01),
        4: (other, 4, 0.06, 0.16),
        5: (scan, 3.5, 0.1),
        6: (other, 0.5, 0.01),
    }
    for number, (each, *timing) in files.items():
        write_image(tmp_path / f"case/Doe_{number}.nii.gz", each.voxels, each.grid)
        fields = dict(zip(("RepetitionTime", "EchoTime", "InversionTime"), timing, strict=False), SeriesNumber=number)
        (tmp_path / f"case/Doe_{number}.json").write_text(json.dumps(fields))
    inputs = read(pack(tmp_path / "case"))
    for weighting, expected in ((Weighting.T1, t1), (Weighting.T2, scan), (Weighting.STIR, other)):
        assert_same_scan(inputs.exam.find(weighting), expected)
    assert not any("Doe" in each.sentence for each in inputs.concerns)


def test_the_lowest_station_is_read_and_sessions_are_never_mixed(read, scan, tmp_path):
    higher = sagittal_grid(scan.grid.shape, origin=(12, -40, 400))
    write_image(tmp_path / "sub-1_ses-a_chunk-1_T2w.nii", scan.voxels, scan.grid)
    write_image(tmp_path / "sub-1_ses-a_chunk-2_T2w.nii", scan.voxels, higher)
    assert_same_scan(read(tmp_path).exam.primary, scan)
    write_image(tmp_path / "sub-1_ses-b_T1w.nii", scan.voxels, scan.grid)
    with pytest.raises(InputError, match="2 studies"):
        read(tmp_path)


@pytest.mark.parametrize(
    ("name", "expected"),
    [("sub-1_ce-gad_T1w", "ENHANCED_T1"), ("7_t1_fs", "SUPPRESSED_T1"), ("KM_post_t1", "T1"), ("sub-fs_T1w", "T1")],
)
def test_a_given_t1_is_plain_only_if_its_name_allows(read, scan, tmp_path, name, expected):
    path = write_image(tmp_path / f"{name}.nii", scan.voxels, scan.grid)
    assert read(t1=path).exam.primary.weighting.name == expected


def test_axial_files_in_a_cohort(scan, tmp_path):
    (tmp_path / "cohort.csv").write_text("case,t2,stir,axial\na,t2.nii,s.nii,1.nii; 2.nii\n")
    (case,) = read_cohort(tmp_path / "cohort.csv")
    assert [f"{role} {path.stem}" for role, path in case.images] == ["t2 t2", "stir s", "axial 1", "axial 2"]


def test_a_sagittal_file_is_no_axial_series(read, scan, tmp_path):
    path = write_image(tmp_path / "a.nii", scan.voxels, turned(scan.grid, (3, 3, 3)))
    with pytest.raises(InputError, match="given as axial"):
        read(t2=path, axial=path)


def test_a_cord_mask_in_the_folder_is_passed_over(read, scan, tmp_path):
    write_image(tmp_path / "t2.nii", scan.voxels, scan.grid)
    cord = np.zeros(scan.grid.shape, np.uint8)
    cord[1:4, :, 20:28] = 1
    write_image(tmp_path / "t2_seg.nii", cord, scan.grid)
    assert read(tmp_path).outlines is None
