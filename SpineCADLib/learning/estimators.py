"""The two classifiers of the papers that scikit-learn lacks, as scikit-learn estimators."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from SpineCADLib.learning.rbf_network import Floats, Network, fit_networks


class _Classifier(ClassifierMixin, BaseEstimator):
    def _training_set(self, X: ArrayLike, y: ArrayLike) -> tuple[Floats, NDArray[np.intp]]:
        values, labels = validate_data(self, X, y, dtype=float)
        check_classification_targets(labels)
        self.classes_, classes = np.unique(labels, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("The training set has only one class.")
        return values, classes

    def _test_set(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        return validate_data(self, X, dtype=float, reset=False)


class NormalisedLMS(_Classifier):
    """The normalised least-mean-squares rule from a random start, with targets of -1 and +1.

    At a fixed rate the weights never settle, and lean towards the last few rows. With `average`, the result is their
    mean over the last epoch.
    """

    def __init__(self, rate: float = 0.1, epochs: int = 5000, average: bool = True, random_state: int = 0) -> None:
        self.rate = rate
        self.epochs = epochs
        self.average = average
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        values, classes = self._training_set(X, y)
        if len(self.classes_) > 2:
            raise ValueError("Only binary classification is supported.")
        random = check_random_state(self.random_state)
        start = random.uniform(-0.01, 0.01, values.shape[1] + 1)
        # Each update is linear in (weights, bias, 1), and the rows come in one shuffled order. So an epoch is a
        # matrix, and its power gives all the epochs exactly, for the cost of one.
        rows = np.column_stack([values, np.ones(len(values)), 1 - 2 * classes])[random.permutation(len(values))]
        steps = self.rate * rows[:, :-1] / np.square(rows[:, :-1]).sum(axis=1, keepdims=True)
        epoch, total = np.eye(rows.shape[1]), np.zeros((rows.shape[1],) * 2)
        for row, step in zip(rows, steps[:, :, None], strict=True):
            epoch[:-1] -= step * (row @ epoch)
            total += epoch
        last_epoch = total / len(rows) if self.average else epoch
        weights = last_epoch @ np.linalg.matrix_power(epoch, self.epochs - 1) @ np.append(start, 1)
        self.coef_, self.intercept_ = weights[None, :-2], weights[-2:-1]
        return self

    def decision_function(self, X: ArrayLike) -> Floats:
        return self._test_set(X) @ self.coef_[0] + self.intercept_[0]

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        is_second = self.decision_function(X) > 0
        return self.classes_[is_second.astype(int)]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags


class RBFNetwork(_Classifier):
    """WEKA's RBFNetwork with its default settings. It expects standardised features."""

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        values, classes = self._training_set(X, y)
        batch, _ = fit_networks(values.T[None], classes, np.ones((1, len(classes)), bool))
        self.network_ = Network(*(array[0] for array in batch))
        return self

    def predict_proba(self, X: ArrayLike) -> Floats:
        values = self._test_set(X)
        return self.network_.probabilities(values.T).T

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]
