"""A labelled table of features."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from SpineCADLib.learning.choices import CLASSES
from SpineCADLib.learning.rbf_network import Floats


@dataclass(frozen=True, eq=False)
class Samples:
    """One row for each labelled level of each case."""

    task: str
    features: tuple[str, ...]
    values: Floats
    """(row, feature)"""
    classes: NDArray[np.intp]
    """Positions in `class_names`."""
    patients: NDArray[np.str_]
    levels: NDArray[np.str_]

    @property
    def class_names(self) -> tuple[str, ...]:
        return CLASSES[self.task]

    def __len__(self) -> int:
        return len(self.classes)

    def __getitem__(self, rows: NDArray[Any]) -> "Samples":
        columns = ("values", "classes", "patients", "levels")
        return replace(self, **{name: getattr(self, name)[rows] for name in columns})

    def class_counts(self) -> NDArray[np.intp]:
        return np.bincount(self.classes, minlength=len(self.class_names))

    def patient_counts(self) -> list[int]:
        """How many patients have a row of each class."""
        return [len(set(self.patients[self.classes == index])) for index in range(len(self.class_names))]
