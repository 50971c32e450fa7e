"""The fracture paper's table of each feature on its own."""

from typing import NamedTuple

import numpy as np
from scipy.stats import mannwhitneyu

from SpineCADLib.learning.samples import Samples


class FeatureStatistics(NamedTuple):
    feature: str
    p_value: float
    """Of Wilcoxon's rank-sum test, two-sided. It takes a patient's bodies as independent, as the paper does."""
    roc_area: float
    """In whichever direction separates the classes better."""
    classes: list[tuple[float, float]]
    """The mean and standard deviation in each."""


def feature_statistics(samples: Samples) -> list[FeatureStatistics]:
    """For a task of two classes."""
    groups = [samples.values[samples.classes == index] for index in (0, 1)]
    test = mannwhitneyu(*groups, method="asymptotic")
    areas = test.statistic / (len(groups[0]) * len(groups[1]))
    return [
        FeatureStatistics(
            name,
            float(np.nan_to_num(test.pvalue[column], nan=1)),
            float(max(areas[column], 1 - areas[column])),
            [(float(group[:, column].mean()), float(group[:, column].std(ddof=1))) for group in groups],
        )
        for column, name in enumerate(samples.features)
    ]
