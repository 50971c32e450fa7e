"""How well SpineCAD's answers agree with a site's labels."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from SpineCADLib.core import anatomy
from SpineCADLib.learning.metrics import ALL_LEVELS, Figure, auroc, bootstrap, confusions, kappa
from SpineCADLib.learning.rbf_network import Floats
from SpineCADLib.studies.ratings import NO_ANSWER, Ratings

FIGURES = ("auroc", "kappa", "sensitivity", "specificity", "ppv", "npv", "weighted_kappa", "auroc_of_level")
_CALIBRATION_EDGES = (0.02, 0.1, 0.25, 0.5, 0.75, 0.9)


@dataclass(frozen=True, eq=False)
class Agreement:
    ratings: Ratings

    @cached_property
    def by_level(self) -> dict[str, "Agreement"]:
        levels = self.ratings.levels
        own = {level: Agreement(self.ratings[levels == level]) for level in anatomy.head_to_foot(set(levels.tolist()))}
        return {ALL_LEVELS: self} | own

    @cached_property
    def figures(self) -> dict[str, Figure]:
        return dict(zip(FIGURES, bootstrap(self._statistics, self.ratings.patients), strict=True))

    @cached_property
    def counts(self) -> dict[str, int]:
        ratings = self.ratings
        return {
            "patients": len(set(ratings.patients)),
            "tested": len(ratings.truth),
            "positives": int(ratings.truth.sum()),
            "unassessed": int((ratings.answers == NO_ANSWER).sum()),
        }

    @cached_property
    def is_graded(self) -> bool:
        """Whether the labels say more than yes or no."""
        return len(set(self.ratings.labels)) > 2

    @cached_property
    def scores(self) -> Floats:
        """From 0 to 1: the probability, or where the answers have none, the grade. NaN with no answer."""
        ratings = self.ratings
        answered = ratings.answers != NO_ANSWER
        if not np.isnan(ratings.chances[answered]).any():
            return np.where(answered, ratings.chances, np.nan)
        return np.where(answered, (ratings.called + ratings.answers / len(ratings.question.measure.grades)) / 2, np.nan)

    def confusion(self) -> dict[str, dict[str, int]]:
        """By label and then by answer."""
        ratings = self.ratings
        names = np.array([*(str(grade).lower() for grade in ratings.question.measure.grades), "not assessed"])
        labels, answers = names[ratings.labels], names[ratings.answers]
        if not self.is_graded and len(ratings.question.event.grades) > 1:
            names = np.array(["no", "yes", names[-1]])
            labels = names[ratings.truth * 1]
            answers = names[np.where(ratings.answers == NO_ANSWER, NO_ANSWER, ratings.called)]
        shown = [name for name in names.tolist() if name in labels or name in answers]
        return {
            label: {answer: int(((labels == label) & (answers == answer)).sum()) for answer in shown}
            for label in shown
            if label in labels
        }

    def calibration(self) -> list[tuple[float, float, int]]:
        """For each band of probability: its mean, the share that is labelled positive, and its number of levels."""
        given = self.ratings[~np.isnan(self.ratings.chances)]
        band = np.digitize(given.chances, _CALIBRATION_EDGES)
        members = [band == each for each in np.unique(band)]
        return [(given.chances[rows].mean(), given.truth[rows].mean(), int(rows.sum())) for rows in members]

    def _statistics(self, weights: np.ndarray) -> Floats:
        """Each of `FIGURES`. A level with no answer gets the worst score and the furthest grade that there are."""
        ratings, truth = self.ratings, self.ratings.truth
        table = confusions(truth, ratings.called, 2, weights)
        (true_no, false_yes), (false_no, true_yes) = table
        pairs = (true_yes, false_no), (true_no, false_yes), (true_yes, false_yes), (true_no, false_no)
        with np.errstate(invalid="ignore"):
            rates = [right / (right + wrong) for right, wrong in pairs]
        area = auroc(np.where(np.isnan(self.scores), np.where(truth, -1, 2), self.scores), truth, weights)
        weighted = by_level = np.full(weights.shape[1], np.nan)
        if self.is_graded and ratings.question.name == ratings.question.event.column:
            count = len(ratings.question.measure.grades)
            furthest = np.where(2 * ratings.labels < count, count - 1, 0)
            answers = np.where(ratings.answers == NO_ANSWER, furthest, ratings.answers)
            weighted = kappa(confusions(ratings.labels, answers, count, weights))
        level = np.unique(ratings.levels, return_inverse=True)[1]
        if level.any():
            by_level = auroc((np.bincount(level, truth) / np.bincount(level))[level], truth, weights)
        return np.array([area, kappa(table), *rates, weighted, by_level])
