"""Fitted classifiers as plain arrays, so that a model needs no scikit-learn, of any version, to predict."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from SpineCADLib.learning.rbf_network import Floats, Network, unit_outputs


def _linear(values: Floats, weights: Floats, bias: Floats) -> Floats:
    return values @ weights + bias


def _rbf_svm(values: Floats, vectors: Floats, weights: Floats, gamma: Floats, bias: Floats) -> Floats:
    return np.array([np.exp(-gamma * np.square(vectors - row).sum(axis=1)) @ weights for row in values]) + bias


def _neighbours(values: Floats, shift: Floats, scale: Floats, rows: Floats, members: Floats, k: Floats) -> Floats:
    nearest = (np.square(rows - row).sum(axis=1).argpartition(int(k) - 1)[: int(k)] for row in (values - shift) / scale)
    return np.array([members[indices].mean(axis=0) for indices in nearest])


def _naive_bayes(values: Floats, shift: Floats, scale: Floats, **gaussians: Floats) -> Floats:
    return unit_outputs(((values - shift) / scale).T, **gaussians).T


def _rbf_network(values: Floats, shift: Floats, scale: Floats, **network: Floats) -> Floats:
    return Network(**network).probabilities(((values - shift) / scale).T).T


# Each kind's function, and the axes of its arrays: f for features, c for classes, d for one class fewer, n for any.
_SCALING = {"shift": "f", "scale": "f"}
_KINDS: dict[str, tuple[Callable[..., Floats], dict[str, str]]] = {
    "linear": (_linear, {"weights": "f", "bias": ""}),
    "rbf_svm": (_rbf_svm, {"vectors": "nf", "weights": "n", "gamma": "", "bias": ""}),
    "neighbours": (_neighbours, {**_SCALING, "rows": "nf", "members": "nc", "k": ""}),
    "naive_bayes": (_naive_bayes, {**_SCALING, "means": "cf", "variances": "cf", "priors": "c"}),
    "rbf_network": (_rbf_network, {**_SCALING, "means": "nf", "variances": "nf", "priors": "n", "weights": "dn"}),
}
_POSITIVE = ("scale", "variances", "gamma")


@dataclass(frozen=True, eq=False)
class Predictor:
    kind: str
    arrays: Mapping[str, Floats]

    @property
    def gives_scores(self) -> bool:
        """Whether its output needs calibrating to become a probability."""
        return self.kind in ("linear", "rbf_svm")

    def __call__(self, values: Floats) -> Floats:
        """From (row, feature) values, (row,) scores or (row, class) probabilities."""
        return _KINDS[self.kind][0](values, **self.arrays)

    def validate(self, features: int, classes: int) -> None:
        """Raise ValueError unless the arrays fit each other and these sizes."""
        if self.kind not in _KINDS or set(self.arrays) != set(_KINDS[self.kind][1]):
            raise ValueError(f"its classifier, {self.kind!r}, is unknown or incomplete")
        sizes = {"f": features, "c": classes, "d": classes - 1}
        for name, axes in _KINDS[self.kind][1].items():
            array = self.arrays[name]
            if array.shape != tuple(map(sizes.setdefault, axes, array.shape)) or array.ndim != len(axes):
                raise ValueError(f"the array {name!r} has the wrong shape")
            if not np.isfinite(array).all() or (name in _POSITIVE and array.min() <= 0):
                raise ValueError(f"the array {name!r} has impossible values")
        if self.kind == "neighbours" and not 1 <= self.arrays["k"] <= sizes["n"]:
            raise ValueError("it has fewer rows than neighbours")
