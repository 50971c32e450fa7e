"""The IBSI feature set, from pyradiomics."""

import importlib.util
import logging

import numpy as np
from numpy.typing import NDArray

from SpineCADLib.core.errors import MissingPackageError
from SpineCADLib.core.geometry import Mask, Points

PREFIX = "ibsi_"
BIN_WIDTH = 4
_FAMILIES = ("shape2D", "firstorder", "glcm", "glrlm", "glszm", "gldm", "ngtdm")


def require_pyradiomics() -> None:
    if importlib.util.find_spec("radiomics") is None:
        raise MissingPackageError(
            "The ibsi features need pyradiomics, which is not installed. In Slicer, install the SlicerRadiomics "
            "extension. Elsewhere: pip install git+https://github.com/AIM-Harvard/pyradiomics"
        )


def ibsi_features(levels: NDArray[np.uint8], mask: Mask, spacing: Points) -> dict[str, float]:
    """Every family of pyradiomics' 2-D features, on a (row, column) image of 256 grey levels."""
    require_pyradiomics()
    import radiomics
    import SimpleITK as sitk

    radiomics.setVerbosity(logging.ERROR)
    image, region = (sitk.GetImageFromArray(np.pad(array, 1).astype(np.int32)[None]) for array in (levels, mask))
    for each in (image, region):
        each.SetSpacing((float(spacing[1]), float(spacing[0]), 1.0))
    families = radiomics.getFeatureClasses()
    return {
        f"{PREFIX}{family}_{name}": float(np.real(value))
        for family in _FAMILIES
        for name, value in families[family](image, region, binWidth=BIN_WIDTH, force2D=True).execute().items()
    }
