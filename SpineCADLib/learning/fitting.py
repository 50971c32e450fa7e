"""All that is learned from a training set: selection, scaling, the classifier, calibration and the threshold."""

from dataclasses import dataclass

import numpy as np
from sklearn.linear_model import LogisticRegression

from SpineCADLib.core import anatomy
from SpineCADLib.learning.classifiers import fit_predictor
from SpineCADLib.learning.folds import INNER_FOLDS, fold_splits, patient_folds
from SpineCADLib.learning.model import Fit, Part
from SpineCADLib.learning.predictors import Predictor
from SpineCADLib.learning.rbf_network import Floats
from SpineCADLib.learning.samples import Samples
from SpineCADLib.learning.selection import select_features


@dataclass(frozen=True)
class Method:
    classifier: str
    pooled: bool = False
    """For herniation: one classifier for all levels, where the paper has one for each."""
    seed: int = 0

    def fit(self, samples: Samples) -> Fit:
        random = np.random.default_rng(self.seed)
        if samples.task == "herniation":
            return Fit(samples.features, self._calibrated_parts(samples, random), class_weights(samples))
        columns = select_features(samples, self.classifier, random)
        predictor = fit_predictor(self.classifier, samples.values[:, columns], samples.classes)
        return Fit(tuple(samples.features[column] for column in columns), (Part(predictor),), class_weights(samples))

    def _calibrated_parts(self, samples: Samples, random: np.random.Generator) -> tuple[Part, ...]:
        """Koh's classifiers give scores. Those of held-out patients are fitted to log odds by logistic regression.

        Levels share the slope and each has its own intercept, so a level with few herniations still gets a steady
        probability.
        """
        levels = anatomy.head_to_foot(set(samples.levels.tolist()))
        splits = fold_splits(patient_folds(samples, INNER_FOLDS, random))
        scores = np.full(len(samples), np.nan)
        fitted = []
        for group in [levels] if self.pooled else [[level] for level in levels]:
            rows = np.isin(samples.levels, group)
            for training, test in splits:
                if (rows & test).any() and samples[rows & training].class_counts().all():
                    predictor, centre, spread = self._scorer(samples[rows & training])
                    scores[rows & test] = (predictor(samples.values[rows & test]) - centre) / spread
            if samples[rows].class_counts().all():
                fitted.append((group, *self._scorer(samples[rows])))
        design = np.column_stack([scores, samples.levels[:, None] == levels])
        scored = np.isfinite(scores)
        odds = LogisticRegression(solver="newton-cholesky").fit(design[scored], samples.classes[scored])
        slope, intercepts = odds.coef_[0, 0], dict(zip(levels, odds.coef_[0, 1:] + odds.intercept_, strict=True))
        return tuple(
            Part(predictor, {level: (slope / spread, intercepts[level] - slope * centre / spread) for level in group})
            for group, predictor, centre, spread in fitted
        )

    def _scorer(self, samples: Samples) -> tuple[Predictor, float, float]:
        """A classifier with the mean and spread of its own scores, which differ from one fit to the next."""
        predictor = fit_predictor(self.classifier, samples.values, samples.classes)
        scores = predictor(samples.values)
        return predictor, float(scores.mean()), float(scores.std()) or 1


def class_weights(samples: Samples) -> Floats:
    """Weigh each class by its rarity, which aims at the best balanced accuracy, but never above a graver class.

    Herniations gather at the lowest levels, so their rarity is taken where they occur. Against the overall share,
    the level alone would put most of the lowest discs over the threshold.
    """
    if samples.task != "herniation":
        return np.maximum.accumulate(len(samples) / samples.class_counts())
    level = np.unique(samples.levels, return_inverse=True)[1]
    herniated = np.bincount(level, samples.classes)
    threshold = min(np.average(herniated / np.bincount(level), weights=herniated), 0.5)
    return np.array([threshold, 1 - threshold])
