"""Compare Koh's classifiers on the public scans, ship the best as `koh`, and rewrite the figures in its card.

python -m Training.train_koh
"""

from collections.abc import Iterable
from contextlib import suppress
from functools import cache

import numpy as np
from sklearn.metrics import log_loss

from SpineCADLib.core.errors import NotAssessableError
from SpineCADLib.core.spine import Spines
from SpineCADLib.features.recipe import Recipe
from SpineCADLib.learning.choices import CLASSES, CLASSIFIERS
from SpineCADLib.learning.fitting import Method
from SpineCADLib.learning.folds import fold_splits
from SpineCADLib.learning.model import Model, Variant
from SpineCADLib.learning.model_file import SHIPPED, model_text
from SpineCADLib.learning.samples import Samples
from SpineCADLib.learning.validation import HeldOut, cross_validate, level_alone
from SpineCADLib.studies.evaluation import Result
from Training import koh_card
from Training.datasets import FOLDS, fold
from Training.koh_inputs import Patient, as_bodies, as_landmarks, as_outlined, herniations, scans, without_image

TASK = "herniation"
FORMS = {"canal": as_outlined, "disc": as_landmarks, "bodies": as_bodies}
"""The kind of input that each ROI rule is for."""

# The first that can be measured is used. Where outlines say less, the signal makes up for some of it. Bodies with no
# image have no variant, since nothing in them shows the disc's back edge.
RECIPES = [
    Recipe(TASK, ("shares",) if sequence == "any" else ("shares", "signal"), sequence, "roi", rule)
    for rule, sequences in (("canal", ["any"]), ("disc", ["t2", "t1", "any"]), ("bodies", ["t2", "t1"]))
    for sequence in sequences
]
Scans = Iterable[tuple[Patient, Spines | None]]


@cache
def inputs(sequence: str, rule: str) -> Scans:
    return list(scans(sequence, FORMS[rule]))


def table(recipe: Recipe, sequences: Iterable[str]) -> Samples:
    """A row for each graded disc that can be measured, on each of the sequences."""
    graded, found = herniations(), []
    for sequence in sequences:
        for patient, spines in inputs(sequence, recipe.roi_rule):
            for level, herniated in graded.get(patient, {}).items():
                with suppress(NotAssessableError):
                    found += [(recipe.measure(spines, level), herniated, "/".join(patient), level)] if spines else []
    measured, classes, patients, levels = zip(*found, strict=True)
    values = np.array([list(row.values()) for row in measured])
    return Samples(TASK, tuple(measured[0]), values, np.array(classes, int), np.array(patients), np.array(levels))


def folds_of(samples: Samples) -> np.ndarray:
    return np.array([fold(*patient.split("/")) for patient in samples.patients])


def compare_methods() -> dict[Method, HeldOut]:
    """The paper's 27 shares on the network's T2 outlines, with a classifier for each level and with one for all."""
    samples = table(RECIPES[0], ["t2"])
    methods = [Method(name, pooled) for pooled in (False, True) for name in CLASSIFIERS[TASK]]
    return {method: cross_validate(samples, method, fold_splits(folds_of(samples))) for method in methods}


def loss(held_out: HeldOut) -> float:
    """Log loss, which asks for good calibration as well as good ranking. Fold 0 has no say in the choice."""
    rows = held_out[folds_of(held_out.samples) != 0]
    return log_loss(rows.samples.classes, rows.probabilities)


def fit_model(method: Method, tables: dict[Recipe, Samples], held_out_fold: int | None = None) -> Model:
    fits = {recipe: method.fit(samples[folds_of(samples) != held_out_fold]) for recipe, samples in tables.items()}
    return Model(TASK, tuple(Variant(recipe, fit) for recipe, fit in fits.items()), {}, "koh")


def end_to_end(name: str, models: list[Model], given: Scans) -> HeldOut:
    """Each graded disc, judged by the model that never saw its patient. One that isn't judged is as wrong as can be."""
    graded, found = herniations(), []
    for patient, spines in given:
        for level, herniated in graded.get(patient, {}).items():
            share, decision = float(not herniated), int(not herniated)
            with suppress(NotAssessableError):
                if spines:
                    prediction = models[fold(*patient)].predict(spines, level)
                    share, decision = prediction.probabilities[TASK], CLASSES[TASK].index(prediction.label)
            found.append((int(herniated), "/".join(patient), level, share, decision))
    classes, patients, levels, shares, decisions = map(np.array, zip(*found, strict=True))
    samples = Samples(TASK, (), np.empty((len(found), 0)), classes, patients, levels)
    return HeldOut(name, samples, np.column_stack([1 - shares, shares]), decisions)


def main() -> None:
    compared = compare_methods()
    tables = {recipe: table(recipe, recipe.sequences or ["t2", "t1"]) for recipe in RECIPES}
    # The shipped form learns from T1 too, which moves the ranking, so the two best are tried again in that form.
    finalists = {
        method: [fit_model(method, tables, held_out_fold) for held_out_fold in range(FOLDS)]
        for method in sorted(compared, key=lambda method: loss(compared[method]))[:2]
    }
    best = min(finalists, key=lambda method: loss(end_to_end("", finalists[method], inputs("t2", "canal"))))
    models = finalists[best]
    kinds = {
        "Network's outlines, T2": inputs("t2", "canal"),
        "Network's outlines, T1": inputs("t1", "canal"),
        "Landmarks, T2": inputs("t2", "disc"),
        "Landmarks, T1": inputs("t1", "disc"),
        "Landmarks, no image": [(patient, without_image(spines)) for patient, spines in inputs("t2", "disc")],
        "Bodies only, T2": inputs("t2", "bodies"),
        "Bodies only, T1": inputs("t1", "bodies"),
    }
    results = [end_to_end(name, models, given) for name, given in kinds.items()]
    samples = results[0].samples
    baseline = level_alone(samples, fold_splits(folds_of(samples)))

    about = {
        "classifier": best.classifier,
        "pooled_levels": best.pooled,
        "patients": len(set(tables[RECIPES[0]].patients)),
        "cross_validated": list(Result(results[0]).records()),
    }
    model = Model(TASK, fit_model(best, tables).variants, about)
    SHIPPED["koh"].write_text(model_text(model), encoding="utf-8")
    print(koh_card.rewrite(model, best, compared, results, baseline))


if __name__ == "__main__":
    main()
