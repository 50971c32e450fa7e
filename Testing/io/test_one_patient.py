"""Two people's series are never read as one exam."""

import numpy as np
import pytest

import SpineCADLib
from SpineCADLib.core.errors import InputError
from SpineCADLib.core.geometry import Grid
from SpineCADLib.core.roles import Weighting
from Testing.io.dicom_files import T1, T2, export, series
from Testing.io.image_files import write_image
from Testing.known_spine import codes, same_rows

WAYS = {
    "by role": lambda t1, t2: {"t1": t1, "t2": t2},
    "path and T1": lambda t1, t2: {"path": t2, "t1": t1},
    "path and T2": lambda t1, t2: {"path": t1, "t2": t2},
    "one folder": lambda t1, t2: {"path": t1.parent},
}


@pytest.mark.parametrize("way", WAYS)
def test_two_patients_dicom_series_are_refused(read, scan, tmp_path, way):
    def given(folder, **patient):
        t1 = export(folder / "a", series(scan.voxels, scan.grid, 3, **T1, **patient))
        return WAYS[way](t1, export(folder / "b", series(scan.voxels, scan.grid, 2, **T2)))

    assert len(read(**given(tmp_path / "same")).exam.series) == 2
    with pytest.raises(InputError, match="patients") as refusal:
        read(**given(tmp_path / "mixed", PatientID="MRN90210", PatientName="Other^Olive"))
    assert "MRN" not in str(refusal.value)


def as_nifti(read, source, folder, shift_mm=(0, 0, 0)):
    t1 = read(t1=source).exam.primary
    affine = t1.grid.affine.copy()
    affine[:3, 3] += np.array(shift_mm)
    return write_image(folder / "t1.nii.gz", t1.voxels, Grid(t1.grid.shape, affine))


def test_another_persons_t1_is_left_out(read, data, tmp_path):
    images = data / "sudirman/images"
    result = SpineCADLib.analyze(t2=images / "0019_t2.nrrd", t1=as_nifti(read, images / "0026_t1.nrrd", tmp_path))
    assert result.spines.on(Weighting.T1) is None
    assert {"not_aligned", "no_t1"} <= codes(result.concerns, "")
    same_rows(result, SpineCADLib.analyze(t2=images / "0019_t2.nrrd"))


@pytest.mark.parametrize(
    ("t2", "t1", "shift_mm"),
    [
        ("stacks/ak_t2", "stacks/ak_first_t1", (0, 0, 0)),
        ("sudirman/images/0019_t2", "sudirman/images/0019_t1", (0, 9, 14)),
    ],
)
def test_the_patients_own_t1_is_used_after_they_moved(read, data, tmp_path, t2, t1, shift_mm):
    result = SpineCADLib.analyze(t2=data / f"{t2}.nrrd", t1=as_nifti(read, data / f"{t1}.nrrd", tmp_path, shift_mm))
    assert codes(result.concerns, "") & {"not_aligned", "no_t1"} == {"not_aligned"}
    assert all(result.row(body).marrow for body in ("L2", "L3", "L4"))


@pytest.mark.parametrize("case", ["0190", "0387"])
def test_a_mask_that_fits_only_the_t1_does_not_make_a_stranger_of_it(data, case):
    images = {name: data / f"sudirman/images/{case}_{name}.nrrd" for name in ("t1", "t2")}
    result = SpineCADLib.analyze(segmentation=data / f"sudirman/masks/{case}.seg.nrrd", **images)
    assert "not_aligned" in codes(result.concerns, "")
    assert result.spines.on(Weighting.T1)
