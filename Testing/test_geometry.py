import numpy as np
import SimpleITK as sitk
from hypothesis import given
from hypothesis import strategies as st
from skimage.draw import polygon2mask

from SpineCADLib.core.geometry import Grid, from_sagittal, polygon_mask, to_sagittal


@given(st.permutations(range(3)), st.tuples(*[st.sampled_from([-1, 1])] * 3))
def test_any_storage_order_turns_as_itk_turns_it(order, signs):
    voxels = np.arange(60, dtype=np.int16).reshape(3, 4, 5)
    image = sitk.GetImageFromArray(voxels)
    direction = np.eye(3)[:, order] * signs
    image.SetDirection(direction.ravel().tolist())
    image.SetSpacing((0.5, 0.7, 3))
    affine = np.eye(4)
    affine[:3, :3] = (direction * image.GetSpacing())[:, ::-1]
    stored = Grid(voxels.shape, affine)
    turned, grid = to_sagittal(voxels, stored)
    reference = sitk.DICOMOrient(image, "PIR")
    assert np.array_equal(turned, sitk.GetArrayFromImage(reference))
    assert np.allclose(grid.to_patient((1, 2, 0)), reference.TransformIndexToPhysicalPoint((0, 2, 1)))
    assert np.array_equal(from_sagittal(turned, stored), voxels)


@given(st.integers(0, 1000))
def test_polygons_fill_as_in_scikit_image(seed):
    corners = np.random.default_rng(seed).uniform(-10, 50, (6, 2))
    filled = np.zeros((40, 30), bool)
    box, inside = polygon_mask(corners, filled.shape)
    filled[box] = inside
    assert np.array_equal(filled, polygon2mask(filled.shape, corners))
