"""Each classifier with its paper's settings, and its export to plain arrays."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import Perceptron
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import SVC

from SpineCADLib.learning.estimators import NormalisedLMS, RBFNetwork
from SpineCADLib.learning.predictors import Predictor
from SpineCADLib.learning.rbf_network import Floats
from SpineCADLib.learning.scorers import VARIANCE_FLOOR, neighbour_count

PERCEPTRON_EPOCHS = 1000


def make_classifier(name: str) -> Any:
    """A new scikit-learn estimator, for a name in `choices.CLASSIFIERS`."""
    match name:
        case "perceptron":
            return Perceptron(eta0=0.1, max_iter=PERCEPTRON_EPOCHS, tol=None, random_state=0)
        case "lms":
            return NormalisedLMS()
        case "svm-linear" | "svm-rbf":
            return SVC(C=10, kernel=name.removeprefix("svm-"))
        case "naive-bayes":
            return make_pipeline(StandardScaler(), GaussianNB(var_smoothing=VARIANCE_FLOOR))
        case "rbf-network":
            return make_pipeline(StandardScaler(), RBFNetwork())
    return make_pipeline(MinMaxScaler(), KNeighborsClassifier(neighbour_count(name)))


def fit_predictor(name: str, values: Floats, classes: NDArray[np.intp]) -> Predictor:
    """Fit a classifier, and keep only the arrays that it predicts with."""
    fitted = make_classifier(name).fit(values, classes)
    arrays: dict[str, Any]
    match name:
        case "perceptron" | "lms" | "svm-linear":
            kind, arrays = "linear", {"weights": fitted.coef_[0], "bias": fitted.intercept_[0]}
        case "svm-rbf":
            kind = "rbf_svm"
            gamma = 1 / (values.shape[1] * values.var()) if values.var() else 1  # scikit-learn's gamma="scale"
            arrays = {"vectors": fitted.support_vectors_, "weights": fitted.dual_coef_[0], "gamma": gamma}
            arrays["bias"] = fitted.intercept_[0]
        case "naive-bayes":
            kind, (scaler, bayes) = "naive_bayes", fitted
            arrays = {"means": bayes.theta_, "variances": bayes.var_, "priors": bayes.class_prior_}
            arrays |= {"shift": scaler.mean_, "scale": scaler.scale_}
        case "rbf-network":
            kind, (scaler, network) = "rbf_network", fitted
            arrays = {"shift": scaler.mean_, "scale": scaler.scale_, **network.network_._asdict()}
        case _:
            kind, (scaler, neighbours) = "neighbours", fitted
            arrays = {"shift": scaler.data_min_, "scale": 1 / scaler.scale_, "rows": scaler.transform(values)}
            arrays |= {
                "members": classes[:, None] == neighbours.classes_,
                "k": min(neighbours.n_neighbors, len(values)),
            }
    return Predictor(kind, {key: np.array(array, float) for key, array in arrays.items()})
