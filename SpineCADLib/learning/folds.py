"""Splits that keep each patient together and spread the rare classes."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics.cluster import contingency_matrix

from SpineCADLib.core.geometry import Mask
from SpineCADLib.learning.samples import Samples

OUTER_FOLDS = 10
INNER_FOLDS = 5
KOH_REPEATS = 7
KOH_TRAINING, KOH_TEST, KOH_PATIENTS = 48, 14, 68
_GOLDEN_STEP = (5**0.5 - 1) / 2


class Split(NamedTuple):
    training: Mask
    test: Mask


def patient_folds(samples: Samples, count: int, random: np.random.Generator) -> NDArray[np.intp]:
    """Each row's fold. Patients are sorted by their classes and dealt out like cards."""
    return _patient_ranks(samples, random) % count


def fold_splits(folds: NDArray[np.intp]) -> list[Split]:
    return [Split(folds != fold, folds == fold) for fold in np.unique(folds)]


def koh_splits(samples: Samples, random: np.random.Generator) -> list[Split]:
    """Seven random splits, each with the paper's shares of the patients: 48 of 68 to train and 14 to test."""
    splits = []
    for _ in range(KOH_REPEATS):
        ranks = _patient_ranks(samples, random)
        count = int(ranks.max()) + 1
        # Steps of the golden ratio scatter patients of one kind evenly over the three groups.
        scattered = (np.arange(count) * _GOLDEN_STEP + random.random()) % 1
        places = (scattered.argsort().argsort()[ranks] + 0.5) * KOH_PATIENTS / count
        splits.append(Split(places < KOH_TRAINING, places > KOH_PATIENTS - KOH_TEST))
    return splits


def outer_splits(samples: Samples, protocol: str, seed: int) -> list[Split]:
    """The fracture paper's own protocol is the default one: ten stratified folds."""
    random = np.random.default_rng(seed)
    if protocol == "paper" and samples.task == "herniation":
        return koh_splits(samples, random)
    return fold_splits(patient_folds(samples, OUTER_FOLDS, random))


def _patient_ranks(samples: Samples, random: np.random.Generator) -> NDArray[np.intp]:
    """The place of each row's patient in an order that is random but for keeping like patients together."""
    strata = samples.classes
    if samples.task == "herniation":  # each level has its own classifier, and so needs its own share of each class
        strata = strata + 2 * np.unique(samples.levels, return_inverse=True)[1]
    names, patient = np.unique(samples.patients, return_inverse=True)
    counts = contingency_matrix(strata, patient)
    rarest_last = counts[np.argsort(-(counts > 0).sum(axis=1), kind="stable")]
    order = np.lexsort([random.permutation(len(names)), *(rarest_last > 0)])
    return order.argsort()[patient]
