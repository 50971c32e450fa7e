import struct
import sys
import tracemalloc

import numpy as np
import pytest
import SimpleITK as sitk
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from SpineCADLib.core.errors import InputError, MissingPackageError
from SpineCADLib.core.exam import Series
from SpineCADLib.core.geometry import Grid
from SpineCADLib.core.roles import Weighting
from SpineCADLib.io.images.scans import read_volume, series_from_array, write_series
from Testing.io.image_files import ENDINGS, cut_short, itk_image, patch_nifti, restacked, storages, turned, write_image
from Testing.io.spines import assert_same_scan, notes_of, sagittal_grid

FORM_CODES, SFORM = 252, 280


@given(storage=storages, degrees=st.tuples(*[st.integers(-20, 20)] * 3))
def test_no_way_of_storing_changes_the_scan(read, scan, tmp_path_factory, storage, degrees):
    oblique = Series.from_array(scan.voxels, turned(scan.grid, degrees))
    inputs = read(storage.write(tmp_path_factory.mktemp("image") / "scan", oblique.voxels, oblique.grid))
    assert_same_scan(inputs.exam.find(Weighting.UNSTATED), oblique, storage.gain)
    assert (inputs.case, notes_of(inputs)) == ("scan", ())


@given(storage=storages, degrees=st.tuples(*[st.sampled_from([0, 7, -15])] * 3))
def test_nifti_with_only_a_qform(read, scan, tmp_path_factory, storage, degrees):
    oblique = Series.from_array(scan.voxels, turned(scan.grid, degrees))
    path = tmp_path_factory.mktemp("image") / "scan.nii"
    write_image(path, *restacked(oblique.voxels, oblique.grid, storage.order, storage.flips))
    patch_nifti(path, FORM_CODES, "2h", 1, 0)
    patch_nifti(path, SFORM, "12f", *[0] * 12)
    assert_same_scan(read(path).exam.find(Weighting.UNSTATED), oblique)


def test_skewed_cosines_that_itk_refuses(read, scan, tmp_path, capfd):
    path = write_image(tmp_path / "skewed.nii.gz", scan.voxels, scan.grid)
    patch_nifti(path, FORM_CODES, "2h", 0, 2)
    patch_nifti(path, SFORM + 2 * 16, "f", 0.0012)
    with pytest.raises(RuntimeError, match="orthonormal"):
        sitk.ReadImage(str(path))
    capfd.readouterr()
    assert_same_scan(read(t2=path).exam.find(Weighting.T2), scan)
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("codes", [(1, 1), (1, 2), (2, 1), (2, 2), (1, 0), (0, 2)])
@pytest.mark.parametrize("row", [(0, 0, 4, 77), (0, 0, -4, -12), (0.1, 0, 4, -12)], ids=["moved", "mirrored", "skewed"])
def test_differing_forms_are_placed_as_in_slicer(scan, tmp_path, codes, row):
    import slicer
    import vtk
    from vtk.util.numpy_support import vtk_to_numpy

    marked = np.zeros_like(scan.voxels)
    marked[1, 20, 30] = 1
    path = write_image(tmp_path / "scan.nii", marked, sagittal_grid(scan.grid.shape, (4, 0.7, 0.6)))
    patch_nifti(path, FORM_CODES, "2h", *codes)
    patch_nifti(path, SFORM, "4f", *(row if codes[0] else (0, 0, 4, 77)))
    node, storage = slicer.vtkMRMLScalarVolumeNode(), slicer.vtkMRMLVolumeArchetypeStorageNode()
    storage.SetFileName(str(path))
    assert storage.ReadData(node)
    node.GetIJKToRASMatrix(to_ras := vtk.vtkMatrix4x4())
    volume = read_volume(path)
    # Slicer reverses the slices of a left-handed stack, so one voxel is followed rather than the matrix.
    (index,) = np.argwhere(vtk_to_numpy(node.GetImageData().GetPointData().GetScalars()).reshape(marked.shape))
    in_slicer = np.multiply(to_ras.MultiplyPoint([*index[::-1], 1])[:3], [-1, -1, 1])
    assert np.allclose(volume.grid.to_patient(np.argwhere(volume.channels[0])[0]), in_slicer, atol=1e-3)
    assert volume.forms_differ == all(codes)


@given(storage=storages, degrees=st.tuples(*[st.sampled_from([0, 0.05, 7, -15])] * 3))
def test_forms_that_agree_are_not_said_to_differ(scan, tmp_path_factory, storage, degrees):
    stored = restacked(scan.voxels, turned(scan.grid, degrees), storage.order, storage.flips)
    assert not read_volume(write_image(tmp_path_factory.mktemp("image") / "scan.nii", *stored)).forms_differ


def test_only_what_slicer_cannot_place_needs_nibabel(read, scan, tmp_path, monkeypatch):
    path = write_image(tmp_path / "slice.nii.gz", scan.voxels[:1], sagittal_grid((1, 150, 64), (4, 0.7, 0.6)))
    with_three_axes = read(t2=path).exam.find(Weighting.T2)
    patch_nifti(path, 40, "h", 2)
    assert_same_scan(read(t2=path).exam.find(Weighting.T2), with_three_axes)
    monkeypatch.setitem(sys.modules, "nibabel", None)
    with pytest.raises(MissingPackageError, match="install nibabel"):
        read(t2=path)
    assert_same_scan(
        read(t2=write_image(tmp_path / "usual.nii.gz", scan.voxels, scan.grid)).exam.find(Weighting.T2), scan
    )


def test_a_pair_needs_all_of_its_img(read, scan, tmp_path):
    header = write_image(tmp_path / "t2.hdr", scan.voxels, scan.grid)
    assert_same_scan(read(tmp_path).exam.find(Weighting.T2), scan)
    cut_short(tmp_path / "t2.img")
    with pytest.raises(InputError, match="cut short"):
        read(header)
    (tmp_path / "t2.img").unlink()
    with pytest.raises(InputError, match=r"t2\.img does not exist"):
        read(header)


def test_writing_again_under_any_name_gives_the_same_bytes(scan, tmp_path):
    for name in ("first.nrrd", "腰椎.nrrd"):
        write_series(scan, tmp_path / name)
    assert (tmp_path / "first.nrrd").read_bytes() == (tmp_path / "腰椎.nrrd").read_bytes()


def test_nifti_scaling_and_units(read, scan, tmp_path):
    in_metres = Grid(scan.grid.shape, np.diag([0.001] * 3 + [1]) @ scan.grid.affine)
    path = write_image(tmp_path / "scan.nii", scan.voxels, in_metres)
    patch_nifti(path, 112, "2f", 2.5, -10)
    patch_nifti(path, 123, "B", 1)
    assert_same_scan(read(t2=path).exam.find(Weighting.T2), scan, 2.5, -10)


def test_big_endian_nifti_2(read, scan, tmp_path):
    header = bytearray(544)
    struct.pack_into(">i8s2h8q", header, 0, 540, b"n+2\0\r\n\x1a\n", 4, 16, 3, *scan.grid.shape[::-1], 1, 1, 1, 1)
    struct.pack_into(">q", header, 168, 544)
    struct.pack_into(">i", header, 348, 1)
    struct.pack_into(">12d", header, 400, *(scan.grid.affine[:3, [2, 1, 0, 3]] * [[-1], [-1], [1]]).ravel())
    (tmp_path / "two.nii").write_bytes(header + scan.voxels.astype(">i2").tobytes())
    assert_same_scan(read(t2=tmp_path / "two.nii").exam.find(Weighting.T2), scan)


def test_real_nifti_files_read_as_in_itk(read, data):
    for name in ("example_mr_sm.nii.gz", "sub-mri_label-6_T2w.nii.gz"):
        image = sitk.ReadImage(str(data / "tool-outputs" / name))
        found = read(t2=data / "tool-outputs" / name).exam.find(Weighting.T2)
        assert np.allclose(found.stored_grid.to_patient([3, 5, 7]), image.TransformIndexToPhysicalPoint([7, 5, 3]))
        index = np.rint(found.grid.to_index(image.TransformIndexToPhysicalPoint([40, 30, 10]))).astype(int)
        assert found.voxels[tuple(index)] == image[40, 30, 10] != 0


@pytest.mark.parametrize("ending", [".nii.gz", ".nrrd", ".mha"])
def test_a_fourth_dimension_must_be_single(read, scan, tmp_path, ending):
    image = itk_image(scan.voxels, scan.grid)
    sitk.WriteImage(sitk.JoinSeries([image]), str(tmp_path / f"one{ending}"))
    assert_same_scan(read(t2=tmp_path / f"one{ending}").exam.find(Weighting.T2), scan)
    sitk.WriteImage(sitk.JoinSeries([image, image // 2]), str(tmp_path / f"two{ending}"))
    with pytest.raises(InputError, match="holds 2 volumes"):
        read(tmp_path / f"two{ending}")


@pytest.mark.parametrize("ending", [".nii", ".nrrd"])
def test_nan_and_infinity_become_background(read, scan, tmp_path, ending):
    voxels = np.where(scan.voxels == 0, np.nan, scan.voxels)
    voxels[tuple(np.argwhere(scan.voxels == 0)[0])] = np.inf
    voxels[0, 0, 0] = 0
    found = read(t2=write_image(tmp_path / f"scan{ending}", voxels, scan.grid)).exam.find(Weighting.T2)
    assert np.array_equal(found.voxels[1:], scan.voxels[1:])
    assert found.voxels.max() == scan.voxels.max()


@pytest.mark.parametrize("ending", [".NII.GZ", ".nrrd", ".mha"])
def test_names_in_any_script(read, scan, tmp_path, ending):
    plain = write_image(tmp_path / f"scan{ending.lower()}", scan.voxels, scan.grid)
    (tmp_path / "Müller 腰椎").mkdir()
    inputs = read(t2=plain.rename(tmp_path / "Müller 腰椎" / f"грыжа 1.5T{ending}"))
    assert_same_scan(inputs.exam.find(Weighting.T2), scan)
    assert inputs.case == "грыжа 1.5T"


@pytest.mark.parametrize("compress", [False, True])
@pytest.mark.parametrize("share", [0, 0.002, 0.5, 0.99])
@pytest.mark.parametrize("ending", [".nii", ".nii.gz", ".nrrd", ".mha"])
def test_a_file_cut_short_is_refused_in_one_message(read, scan, tmp_path, capfd, ending, share, compress):
    path = cut_short(write_image(tmp_path / f"short{ending}", scan.voxels, scan.grid, compress=compress), share)
    with pytest.raises(InputError, match=r"short\.\S+ is (empty|damaged or cut short)"):
        read(path)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("ending", [".nii.gz", ".nrrd"])
def test_a_changed_byte_fails_the_checksum(read, scan, tmp_path, ending):
    path = write_image(tmp_path / f"scan{ending}", scan.voxels, scan.grid)
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 0x10
    path.write_bytes(data)
    with pytest.raises(InputError, match="damaged"):
        read(path)


@pytest.mark.parametrize(("side", "cause"), [(30000, "too large"), (600, "cut short")])
@pytest.mark.parametrize("ending", [".nii", ".nii.gz", ".nrrd", ".mha"])
def test_a_header_that_claims_too_much_takes_no_memory(read, scan, tmp_path, ending, side, cause):
    path = write_image(tmp_path / f"huge{ending}", scan.voxels, scan.grid)
    if ".nii" in ending:
        patch_nifti(path, 42, "3h", side, side, side)
    else:
        path.write_bytes(path.read_bytes().replace(b"64 150 5", b"%d %d %d" % (side, side, side), 1))
    tracemalloc.start()
    with pytest.raises(InputError, match=f"huge.*{cause}"):
        read(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6


def test_a_metaimage_header_that_would_crash_itk(read, scan, tmp_path):
    path = write_image(tmp_path / "scan.mha", scan.voxels, scan.grid)
    path.write_bytes(path.read_bytes().replace(b"NDims = 3", b"NDims = -3"))
    with pytest.raises(InputError, match="damaged"):
        read(path)


@pytest.mark.parametrize("ending", [*ENDINGS, ".png", ".tif", ".dcm", ".zip", ".txt"])
def test_text_under_any_ending_is_refused(read, tmp_path, capfd, ending):
    (tmp_path / f"letter{ending}").write_text("Dear colleague,\n" * 50)
    with pytest.raises(InputError, match="letter"):
        read(tmp_path / f"letter{ending}")
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("spacing", "shape", "plane"),
    [
        ((0.7, 4.4, 0.7), (99, 30, 99), "axial"),
        ((0.7, 0.7, 4), (99, 99, 20), "coronal"),
        ((1, 1, 1), (99, 1, 99), "axial"),
    ],
)
def test_thick_slices_in_another_plane_are_refused(spacing, shape, plane):
    voxels = np.random.default_rng(0).integers(0, 99, shape)
    with pytest.raises(InputError, match=f"has {plane} slices"):
        series_from_array(*restacked(voxels, sagittal_grid(shape, spacing), (1, 2, 0)), "scan")


def test_a_thin_axial_volume_is_cut_sagittally():
    voxels = np.random.default_rng(0).integers(0, 99, (40, 50, 60))
    stored = restacked(voxels, sagittal_grid(voxels.shape, (0.7, 1.5, 0.7)), (1, 2, 0), [0])
    assert np.array_equal(series_from_array(*stored, "scan").voxels, voxels)


def test_ct_is_refused(outlines):
    hounsfield = np.where(outlines.labels > 0, 300, 40) + np.random.default_rng(0).normal(0, 20, outlines.grid.shape)
    hounsfield[..., 50:], hounsfield[..., 58:] = -100, -1000
    with pytest.raises(InputError, match="is a CT scan"):
        series_from_array(hounsfield.astype(np.int16), outlines.grid, "scan")


def test_no_rescaling_makes_real_mri_look_like_ct(read, data):
    paths = [*sorted(data.glob("s*/images/*.nrrd"))[::60], *data.glob("volumes/images/*02*")]
    assert len(paths) > 10
    for path in paths:
        scan = read(path).exam.find(Weighting.UNSTATED)
        values = scan.voxels.astype(np.float32)
        scored = (values - values.mean()) / values.std()
        for rescaled in (scored, scored * 1000, values * 4 - 1024, values * 16 - 1024, values * 257 - 32768):
            assert series_from_array(rescaled, scan.grid, path).grid.matches(scan.grid)


@pytest.mark.parametrize(
    ("voxels", "spacing", "cause"),
    [(np.ones((3, 40, 40)), (4, 1, 1), "blank"), (np.eye(40)[None], (4, 0.001, 0.001), "in mm")],
)
def test_what_cannot_be_a_scan(voxels, spacing, cause):
    with pytest.raises(InputError, match=cause):
        series_from_array(voxels, sagittal_grid(voxels.shape, spacing), "scan")


@pytest.mark.parametrize(
    ("ending", "mode"),
    [(".tif", "RGB"), (".tif", "I;16"), (".png", "RGBA"), (".png", "P"), (".png", "L"), (".bmp", "L")],
)
def test_a_picture_is_sagittal_and_has_no_size_unless_given_one(read, scan, tmp_path, ending, mode):
    Image.fromarray(scan.voxels[0]).convert(mode).save(path := tmp_path / f"slice{ending}", dpi=(72, 72))
    found = read(t1=path).exam.find(Weighting.T1)
    assert np.array_equal(found.voxels, scan.voxels[:1])
    assert not found.grid.sized
    sized = read(t1=path, pixel_size="0,6").exam.find(Weighting.T1).grid
    assert sized.sized
    assert np.allclose(sized.to_patient([0, 10, 20]), [0, 12, -6])


def test_a_picture_cut_short_or_with_pages(read, scan, tmp_path, capfd):
    first, *others = map(Image.fromarray, scan.voxels)
    first.save(tmp_path / "pages.tif", save_all=True, append_images=others)
    with pytest.raises(InputError, match="several pages"):
        read(tmp_path / "pages.tif")
    for path in (tmp_path / "short.png", tmp_path / "short.tif"):
        first.save(path, compression="tiff_lzw")
        with pytest.raises(InputError, match="cut short"):
            read(cut_short(path))
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("ending", [".nii", ".nrrd", ".mha"])
def test_a_2d_file_is_a_picture_with_its_own_pixel_size(read, scan, tmp_path, ending):
    image = sitk.GetImageFromArray(scan.voxels[0])
    image.SetSpacing([0.6, 0.7])
    sitk.WriteImage(image, str(tmp_path / f"flat{ending}"))
    found = read(t2=tmp_path / f"flat{ending}").exam.find(Weighting.T2)
    assert np.array_equal(found.voxels, scan.voxels[:1])
    assert found.grid.spacing[1:].tolist() == [0.7, 0.6]


@given(storage=storages)
def test_a_written_scan_reads_back_in_itk(scan, tmp_path_factory, storage):
    voxels, grid = restacked(scan.voxels.astype(storage.dtype), scan.grid, storage.order, storage.flips)
    write_series(Series.from_array(voxels, grid), path := tmp_path_factory.mktemp("out") / "scan.nrrd")
    image = sitk.ReadImage(str(path))
    assert np.array_equal(sitk.GetArrayFromImage(image), voxels)
    assert np.allclose(image.TransformIndexToPhysicalPoint([1, 2, 3]), grid.to_patient([3, 2, 1]))
