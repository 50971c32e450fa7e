"""Synthetic tables of the papers' sizes."""

import numpy as np

from SpineCADLib.core import anatomy
from SpineCADLib.learning.samples import Samples

_TASK_CLASSES = {"three_class": (0, 1, 2), "fracture": (0, 1, 1), "cause": (-1, 0, 1)}


def fracture_table(task="three_class", seed=0, effect=1.0, features=27):
    """89 normal, 53 benign and 49 malignant bodies of 63 patients, with correlated features of unlike scales."""
    random = np.random.default_rng(seed)
    kinds = random.permutation(np.repeat([0, 1, 2], [89, 53, 49]))
    informative = np.arange(features) % 3 == 0
    values = random.normal(size=(191, features)) + random.normal(size=(191, 3)) @ random.normal(0, 0.4, (3, features))
    values += effect * (random.normal(0, 0.7, (3, features)) * informative)[kinds]
    values[:, 1::5] = np.exp(values[:, 1::5] / 2)
    values *= 10.0 ** random.integers(-3, 4, features)
    classes = np.array(_TASK_CLASSES[task])[kinds]
    names = tuple(f"f{n}" for n in range(features))
    patients, levels = (np.arange(191) % 63).astype(str), np.array(anatomy.LUMBAR_BODIES)[np.arange(191) // 63]
    return Samples(task, names, values, classes, patients, levels)[classes >= 0]


def disc_table(patients=68, seed=0, effect=1.0, prevalence=(0.3,) * 5):
    """Five discs a patient. A herniation raises the first three of six features."""
    random = np.random.default_rng(seed)
    classes = (random.random((patients, 5)) < prevalence).astype(np.intp).ravel()
    values = 0.5 + 0.1 * (random.normal(size=(len(classes), 6)) + effect * np.outer(classes, np.arange(6) < 3))
    owners, levels = np.arange(patients).repeat(5).astype(str), np.tile(anatomy.LUMBAR_DISCS, patients)
    return Samples("herniation", tuple(f"f{n}" for n in range(6)), values, classes, owners, levels)
