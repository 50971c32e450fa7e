import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage, stats

from SpineCADLib.core.errors import NotAssessableError
from SpineCADLib.features import haralick
from SpineCADLib.features.grey_levels import grey_statistics, to_grey_levels
from Testing.features.references import mahotas_haralick, pyradiomics_features


def marrow(seed, shape=(30, 40), spread=60):
    """A mottled region with a ragged edge."""
    random = np.random.default_rng(seed)
    levels = (120 + spread * ndimage.gaussian_filter(random.normal(size=shape), 0.8)).clip(0, 255).astype(np.uint8)
    return levels, ndimage.gaussian_filter(random.normal(size=shape), 2) > -0.05


@given(st.integers(0, 999), st.sampled_from([10, 60, 500]))
def test_thirteen_features_equal_mahotas(seed, spread):
    levels, mask = marrow(seed, spread=spread)
    np.testing.assert_allclose(haralick.haralick(levels, mask)[:13], mahotas_haralick(levels, mask).mean(0), rtol=1e-8)


def test_a_volume_has_thirteen_directions_as_in_mahotas():
    levels, mask = marrow(0, (6, 15, 20))
    np.testing.assert_allclose(haralick.haralick(levels, mask)[:13], mahotas_haralick(levels, mask).mean(0), rtol=1e-8)


@pytest.mark.parametrize("shape", [(30, 40), (6, 15, 20)])
@pytest.mark.parametrize("spread", [10, 60])
def test_features_equal_pyradiomics(shape, spread):
    levels, mask = marrow(1, shape, spread)
    same = {
        "maximal_correlation": "MCC",
        "difference_variance": "DifferenceVariance",
        "sum_variance": "ClusterTendency",
    }
    theirs = pyradiomics_features(levels, mask, glcm=list(same.values()))
    ours = dict(zip(haralick.NAMES, haralick.haralick(levels, mask), strict=True))
    assert [ours[name] for name in same] == pytest.approx([theirs[f"glcm_{name}"] for name in same.values()], rel=1e-5)


def test_pixels_outside_the_mask_and_the_arrays_layout_do_not_count():
    levels, mask = marrow(2)
    other = np.asfortranarray(np.where(mask, levels, 255).astype(np.uint8))
    np.testing.assert_array_equal(haralick.haralick(levels, mask), haralick.haralick(other, np.asfortranarray(mask)))


def test_a_uniform_line_has_no_texture_and_a_lone_pixel_is_refused():
    features = haralick.haralick(np.full((1, 9), 7, np.uint8), np.ones((1, 9), bool))
    assert features.tolist() == [1, 0, 1, 0, 1, 14, 0, 0, 0, 0, 0, 0, 0, 1]
    with pytest.raises(NotAssessableError):
        haralick.haralick(np.ones((1, 1), np.uint8), np.ones((1, 1), bool))


def test_grey_statistics_equal_scipys():
    values = np.random.default_rng(0).gamma(3, 20, 500).clip(0, 255).astype(np.uint8)
    expected = [stats.variation(values / 1), stats.skew(values / 1), stats.kurtosis(values / 1, fisher=False)]
    np.testing.assert_allclose(grey_statistics(values), expected)
    assert grey_statistics(np.zeros(9, np.uint8)).tolist() == [0, 0, 0]


def test_the_stretch_equals_the_papers_division_and_stretch():
    image = np.random.default_rng(0).uniform(30, 900, (20, 20))
    divided = image / 217.3
    paper = np.rint(255 * (divided - divided.min()) / (divided.max() - divided.min()))
    np.testing.assert_array_equal(to_grey_levels(image, image.min(), image.max()), paper)
