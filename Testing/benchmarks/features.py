"""Haralick's features against mahotas, and the paper's 27 against pyradiomics, on real vertebral bodies."""

import logging
import time

import mahotas
import numpy as np
import SimpleITK as sitk
from threadpoolctl import threadpool_limits

from SpineCADLib.core import anatomy
from SpineCADLib.core.roles import Weighting
from SpineCADLib.features.bodies import midline_crop, paper_features
from SpineCADLib.features.haralick import haralick
from SpineCADLib.io.cases import read_case
from SpineCADLib.io.tables.cohorts import read_cohort
from SpineCADLib.localize.spines import locate

CASES = 10
ROUNDS = 7
MATCHING = {
    "firstorder": "Mean Variance Skewness Kurtosis",
    "glcm": "JointEnergy Contrast Correlation SumSquares Idm SumAverage ClusterTendency SumEntropy JointEntropy "
    "DifferenceVariance DifferenceEntropy Imc1 Imc2 MCC",
    "shape2D": "Sphericity Perimeter MeshSurface Elongation",
}


def measure(data, scratch):
    import radiomics
    from radiomics.featureextractor import RadiomicsFeatureExtractor

    cases = [case for case in read_cohort(data / "sudirman" / "cases.csv") if case.segmentation][:CASES]
    spines = [locate(read_case(case), complete=False).on(Weighting.T1) for case in cases]
    crops = [midline_crop(spine, body, "stretch") for spine in spines for body in anatomy.LUMBAR_BODIES]
    pixels, levels = np.mean([(mask.sum(), len(np.unique(image[mask]))) for image, mask in crops], axis=0)
    yield (
        "Bodies for the feature timings",
        f"{len(crops)}, of {pixels:.0f} pixels and {levels:.0f} grey levels on average",
    )

    # Each peer is handed its input ready-made. mahotas masks by ignoring zeros.
    masked = [(np.where(mask, image.astype(np.int32) + 1, 0),) for image, mask in crops]
    itk = [[sitk.GetImageFromArray(np.pad(array, 1).astype(np.int32)[None]) for array in crop] for crop in crops]
    radiomics.setVerbosity(logging.ERROR)
    extractor = RadiomicsFeatureExtractor(binWidth=1, force2D=True, additionalInfo=False)
    extractor.disableAllFeatures()
    extractor.enableFeaturesByName(**{family: names.split() for family, names in MATCHING.items()})

    def all_14(image):
        return mahotas.features.haralick(image, ignore_zeros=True, compute_14th_feature=True, return_mean=True)

    for what, ours, peer, theirs, their_input in (
        ("Haralick's 14 features of a body", haralick, "mahotas", all_14, masked),
        ("The 27 features of a body", paper_features, "pyradiomics' matching set", extractor.execute, itk),
    ):
        # In turns, so that a busy spell of the machine falls on both.
        rounds = [(_milliseconds(ours, crops), _milliseconds(theirs, their_input)) for _ in range(ROUNDS)]
        own, other = np.min(rounds, axis=0)
        yield what, f"{own:.2f} ms; {peer} {other:.1f} ms; {other / own:.1f} times as fast"


def _milliseconds(function, inputs):
    """For each input, on one thread."""
    with threadpool_limits(1):
        start = time.process_time()
        for arguments in inputs:
            function(*arguments)
        return 1000 * (time.process_time() - start) / len(inputs)
