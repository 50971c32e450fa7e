"""A trained model: what it needs, and what it says of a level."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from SpineCADLib.core import anatomy
from SpineCADLib.core.errors import InputError, NotAssessableError
from SpineCADLib.core.spine import Spines
from SpineCADLib.features.choices import SEQUENCES
from SpineCADLib.features.recipe import Recipe
from SpineCADLib.learning.adjustment import Adjustment
from SpineCADLib.learning.choices import CLASSES
from SpineCADLib.learning.predictors import Predictor
from SpineCADLib.learning.rbf_network import Floats

CALIBRATION = "calibration"
"""The task of a model that has no classifier, and only adjusts the default's probabilities."""


@dataclass(frozen=True)
class Prediction:
    label: str
    probabilities: dict[str, float]


@dataclass(frozen=True, eq=False)
class Part:
    predictor: Predictor
    calibration: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    """For each level that it judges, the slope and intercept from its score to log odds.

    Empty for a predictor that gives probabilities, which judges every level.
    """


@dataclass(frozen=True, eq=False)
class Fit:
    """All that is learned from one training set."""

    features: tuple[str, ...]
    parts: tuple[Part, ...]
    class_weights: Floats
    """The decision is the class with the greatest probability times weight. With two classes, that is a threshold."""

    def probabilities(self, values: Floats, levels: NDArray[np.str_]) -> Floats:
        """(row, class), from the (row, feature) values of `features`. NaN at a level that no part judges."""
        result = np.full((len(values), len(self.class_weights)), np.nan)
        for part in self.parts:
            if not part.predictor.gives_scores:
                return part.predictor(values)
            for level, (slope, intercept) in part.calibration.items():
                if (rows := levels == level).any():
                    share = (1 + np.tanh((slope * part.predictor(values[rows]) + intercept) / 2)) / 2
                    result[rows] = np.stack([1 - share, share], axis=1)
        return result


def decide(probabilities: Floats, class_weights: Floats) -> NDArray[np.intp]:
    """The class of each row. A tie goes to the graver class."""
    return len(class_weights) - 1 - (probabilities * class_weights)[:, ::-1].argmax(axis=1)


@dataclass(frozen=True, eq=False)
class Variant:
    recipe: Recipe
    fit: Fit


@dataclass(frozen=True, eq=False)
class Model:
    task: str
    variants: tuple[Variant, ...]
    """Fits for different kinds of input. The first whose features can be had is used."""
    about: Mapping[str, Any]
    """For people: the classifier, the cohort's size and the cross-validated figures."""
    name: str = ""
    digest: str = ""
    """The SHA-256 of its file."""
    adjustments: Mapping[str, Adjustment] = field(default_factory=dict)
    """By probability's column."""

    @property
    def target(self) -> str:
        return self.variants[0].recipe.target

    def check(self, spines: Spines) -> None:
        """Raise InputError unless the case has the sequences that the model was trained on."""
        if self.variants:
            self._usable_variants(spines)

    def has_learned(self, level: str) -> bool:
        parts = [part for variant in self.variants for part in variant.fit.parts]
        return any(not part.calibration or anatomy.usual_level(level) in part.calibration for part in parts)

    def predict(self, spines: Spines, level: str) -> Prediction:
        """Raises NotAssessableError, with the reason of the least demanding variant, if none can judge the level."""
        *preferred, last = self._usable_variants(spines)
        for variant in preferred:
            with suppress(NotAssessableError):
                return self._predict(variant, spines, level)
        return self._predict(last, spines, level)

    def _usable_variants(self, spines: Spines) -> list[Variant]:
        present = {name for name in SEQUENCES["vcf"] if spines.named(name)}
        if usable := [variant for variant in self.variants if present.issuperset(variant.recipe.sequences)]:
            return usable
        needed = " and ".join(map(str.upper, self.variants[0].recipe.sequences))
        found = f"only {present.pop().upper()}" if present else "no image"
        raise InputError(
            f"The model {self.name} was trained on {needed} scans, and this case has {found}. "
            f"Give it {needed}, or choose another model."
        )

    def _predict(self, variant: Variant, spines: Spines, level: str) -> Prediction:
        fit, classes = variant.fit, CLASSES[self.task]
        measured = variant.recipe.measure(spines, level)
        if missing := [name for name in fit.features if name not in measured]:
            raise InputError(f"The model {self.name} needs {missing[0]}, which this pyradiomics doesn't compute.")
        values = np.array([[measured[name] for name in fit.features]])
        shares = fit.probabilities(values, np.array([anatomy.usual_level(level)]))
        if np.isnan(shares).any():
            raise NotAssessableError(f"the model {self.name} was not trained on {level}")
        label = classes[decide(shares, fit.class_weights)[0]]
        return Prediction(label, dict(zip(classes, shares[0].tolist(), strict=True)))
