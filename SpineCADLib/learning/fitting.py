"""All that is learned from a training set: selection, scaling, the classifier, calibration and the threshold."""

from dataclasses import dataclass

import numpy as np
from sklearn.linear_model import LogisticRegression

from SpineCADLib import anatomy
from SpineCADLib.learning.classifiers import fit_predictor
from SpineCADLib.learning.folds import INNER_FOLDS, fold_splits, patient_folds
from SpineCADLib.learning.model import Fit, Part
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

        Levels share the slope, on scores in units of their spread, and each has its own intercept. So a level with
        few herniations still gets a steady probability.
        """
        levels = anatomy.head_to_foot(set(samples.levels.tolist()))
        groups = [levels] if self.pooled else [[level] for level in levels]
        folds = patient_folds(samples, INNER_FOLDS, random)
        scores = np.full(len(samples), np.nan)
        fitted = []
        for group in groups:
            rows = np.isin(samples.levels, group)
            own = samples[rows]
            held_out = self._held_out_scores(own, folds[rows])
            if np.isfinite(held_out).any():
                centre, spread = np.nanmean(held_out), np.nanstd(held_out) or 1
                scores[rows] = (held_out - centre) / spread
                fitted.append((group, fit_predictor(self.classifier, own.values, own.classes), centre, spread))
        design = np.column_stack([scores, samples.levels[:, None] == levels])
        scored = np.isfinite(scores)
        odds = LogisticRegression(solver="newton-cholesky").fit(design[scored], samples.classes[scored])
        slope, intercepts = odds.coef_[0, 0], dict(zip(levels, odds.coef_[0, 1:] + odds.intercept_, strict=True))
        return tuple(
            Part(predictor, {level: (slope / spread, intercepts[level] - slope * centre / spread) for level in group})
            for group, predictor, centre, spread in fitted
        )

    def _held_out_scores(self, samples: Samples, folds: np.ndarray) -> Floats:
        scores = np.full(len(samples), np.nan)
        for training, test in fold_splits(folds):
            if samples[training].class_counts().all():
                predictor = fit_predictor(self.classifier, samples.values[training], samples.classes[training])
                scores[test] = predictor(samples.values[test])
        return scores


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
