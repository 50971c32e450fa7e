"""The same features from mahotas and pyradiomics."""

import logging

import mahotas
import numpy as np
import pytest
import SimpleITK as sitk


def mahotas_haralick(levels, mask, **options):
    """(direction, feature). mahotas masks by ignoring zeros, so the levels go up by one, and the sum average by two."""
    shifted = np.where(mask, levels.astype(np.int32) + 1, 0)
    features = mahotas.features.haralick(shifted, ignore_zeros=True, use_x_minus_y_variance=True, **options)
    features[:, 5] -= 2
    return features


def pyradiomics_features(levels, mask, spacing=(1, 1, 1), **families):
    """`families` name the features to compute, like glcm=["MCC"]. An empty list is the whole family."""
    radiomics = pytest.importorskip("radiomics")
    from radiomics.featureextractor import RadiomicsFeatureExtractor

    radiomics.setVerbosity(logging.ERROR)
    arrays = (np.pad(array, 1).astype(np.int32) for array in (levels, mask))
    image, region = (sitk.GetImageFromArray(array.reshape(-1, *array.shape[-2:])) for array in arrays)
    for each in (image, region):
        each.SetSpacing([float(size) for size in spacing[::-1]])
    width = families.pop("bin_width", 1)
    extractor = RadiomicsFeatureExtractor(binWidth=width, force2D=levels.ndim == 2, additionalInfo=False)
    extractor.disableAllFeatures()
    extractor.enableFeaturesByName(**families)
    return {name.removeprefix("original_"): float(value) for name, value in extractor.execute(image, region).items()}
