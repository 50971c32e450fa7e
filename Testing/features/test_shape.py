import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage import measure

from SpineCADLib.features import shape, solid_shape
from Testing.features.references import pyradiomics_features

ROW, COLUMN = np.indices((241, 241)) - 120.3
RADIUS, ANGLE = np.hypot(ROW, COLUMN), np.arctan2(ROW, COLUMN)
CIRCLE = RADIUS < 60
SQUARE = (abs(ROW) < 100) & (abs(COLUMN) < 100)
WEDGE = (abs(COLUMN) < 50) & (ROW < 30) & (-20 - 0.3 * COLUMN + 12 * np.cos(COLUMN / 25) < ROW)


def features(mask, spacing=(1, 1)):
    return dict(zip(shape.NAMES, shape.shape_features(mask, spacing), strict=True))


def test_a_circle():
    found = features(CIRCLE)
    assert [found["compactness"], found["convex_deficiency"]] == pytest.approx([0, 0], abs=0.025)
    assert found["fdf"] < 2e-5
    assert [found["hu_1"], found["hu_2"]] == pytest.approx([1 / (2 * np.pi), 0], abs=1e-4)


@pytest.mark.parametrize("mask", [SQUARE, abs(ROW) + abs(COLUMN) < 110], ids=["upright", "on its corner"])
def test_a_square(mask):
    harmonics = np.arange(-199, 200, 4.0)  # a square has only those that are 1 more than a multiple of 4, as 1 / k^2
    found = features(mask)
    assert found["compactness"] == pytest.approx(1 - np.pi / 4, abs=0.02)
    assert found["convex_deficiency"] == pytest.approx(0, abs=0.002)
    assert found["fdf"] == pytest.approx((harmonics[abs(harmonics) > 6] ** -4).sum() / (harmonics**-4).sum(), rel=0.15)
    assert found["hu_1"] == pytest.approx(1 / 6, abs=1e-4)


def test_convex_deficiency_of_a_notched_square_and_against_scikit_image():
    assert features(SQUARE & ~((ROW > 0) & (COLUMN > 0)))["convex_deficiency"] == pytest.approx(1 / 6, abs=0.003)
    solidity = measure.regionprops(WEDGE.astype(int))[0].solidity
    assert features(WEDGE)["convex_deficiency"] == pytest.approx(1 / solidity - 1, abs=0.01)


@pytest.mark.parametrize("spacing", [(1, 1), (0.5, 0.9)])
def test_hu_moments_equal_scikit_images(spacing):
    central = measure.moments_central(WEDGE * np.prod(spacing), spacing=spacing)
    np.testing.assert_allclose(
        shape.hu_moments(WEDGE, spacing), measure.moments_hu(measure.moments_normalized(central))
    )


def test_pixels_that_are_not_square_do_not_distort():
    assert features(WEDGE[:, ::2], (1, 2))["compactness"] == pytest.approx(features(WEDGE)["compactness"], abs=0.02)


def test_a_rough_edge_raises_fdf_and_a_smooth_dent_hardly_does():
    assert (
        features(60 + 3 * np.cos(12 * ANGLE) > RADIUS)["fdf"]
        > 20 * features(60 + 3 * np.cos(3 * ANGLE) > RADIUS)["fdf"]
    )


@given(st.floats(0, 7), st.floats(0.1, 10), st.integers(0, 300), st.sampled_from([1, -1]))
def test_fdf_ignores_position_size_rotation_start_and_direction(angle, scale, start, direction):
    outline = shape.outer_contour(WEDGE)
    turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    moved = np.roll(scale * outline @ turn + (40, -7), start, axis=0)[::direction]
    assert shape.fdf(moved) == pytest.approx(shape.fdf(outline), rel=1e-3)


def test_the_contour_ignores_holes_and_specks():
    marred = CIRCLE & (RADIUS > 9)
    marred[0, 0] = True
    np.testing.assert_array_equal(shape.outer_contour(marred), shape.outer_contour(CIRCLE))


@pytest.mark.parametrize("spacing", [(1, 1, 1), (4, 0.7, 0.7)])
def test_an_ellipsoid_against_its_known_size_and_pyradiomics(spacing):
    axes = np.ogrid[tuple(slice(-30.1, 30, size) for size in spacing)]
    mask = sum((axis / radius) ** 2 for axis, radius in zip(axes, (26, 13, 20), strict=True)) < 1
    found = dict(zip(solid_shape.NAMES, solid_shape.solid_shape_features(mask, spacing), strict=True))
    assert found["volume_ml"] == pytest.approx(4 / 3 * np.pi * 26 * 13 * 20 / 1000, rel=0.01)
    assert found["sphericity"] == pytest.approx(0.927, abs=0.04)
    assert found["convex_deficiency"] == pytest.approx(0, abs=0.001)
    theirs = pyradiomics_features(mask.astype(np.uint8), mask, spacing, shape=["Elongation", "Flatness"])
    assert [found["elongation"], found["flatness"]] == pytest.approx(list(theirs.values()))


def test_a_notched_block_lacks_a_sixth_of_its_volume():
    block = np.ones((5, 60, 60), bool)
    block[:, 30:, 30:] = False
    assert solid_shape.solid_shape_features(block, (4, 1, 1))[-1] == pytest.approx(1 / 6, abs=0.01)
