"""Fit the fracture model: real bodies and simulated look-alikes against simulated fractures, on folds 1 to 4."""

import json
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from sklearn.linear_model import LogisticRegression

from SpineCADLib.core.spine import Spines
from SpineCADLib.findings.declaration import Context
from SpineCADLib.findings.deformity import GENANT_LOSSES, deformities
from SpineCADLib.findings.fracture_model import FILE_NAME, features
from Training.datasets import is_held_out
from Training.fracture_samples import real_spines, training_changes
from Training.shipping import ship

IMAGES_OF_A_PATIENT = 2
Sample = tuple[dict[str, float], bool]


def _contexts(spines: Spines) -> tuple[Context, Context]:
    """With every series, and with the outlined one alone."""
    return Context(spines), Context(replace(spines, others=()))


def _samples(name: str, spines: Spines) -> Iterator[Sample]:
    """SPIDER has no labels of fractures, so a real body counts as sound only below Genant grade 2."""
    for context in _contexts(spines):
        sound = (body for body, shape in context.shared(deformities).items() if shape.loss < GENANT_LOSSES[1])
        yield from ((features(context, body), False) for body in sound)
    for found, changes in training_changes(name, spines, IMAGES_OF_A_PATIENT):
        whole, alone = _contexts(found)
        for body, (change, is_fracture) in changes.items():
            if body in whole.shared(deformities):
                yield features(whole, body), is_fracture
                if change.band == 1 or change.loss >= GENANT_LOSSES[1]:  # a slight one may show on the T1 only
                    yield features(alone, body), is_fracture


def train() -> None:
    samples = [
        sample
        for source in ("sudirman", "spider")
        for case, spines in real_spines(source)
        if not is_held_out(source, case)
        for sample in _samples(f"{source}-{case}", spines)
    ]
    table, labels = np.array([list(row.values()) for row, _ in samples]), [label for _, label in samples]
    spread = table.std(axis=0)
    fitted = LogisticRegression(max_iter=500).fit(table / spread, labels)
    weights = dict(zip(samples[0][0], (fitted.coef_[0] / spread).round(3).tolist(), strict=True))
    model = {"intercept": round(fitted.intercept_[0], 3), "weights": weights, "samples": len(labels)}
    ship(FILE_NAME, json.dumps(model | {"fractures": sum(labels)}, indent=1) + "\n")


if __name__ == "__main__":
    train()
