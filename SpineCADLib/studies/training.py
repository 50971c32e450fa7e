"""Train a model on a whole cohort, and record how it did in cross-validation."""

from collections.abc import Mapping
from pathlib import Path

from SpineCADLib.features.recipe import Recipe
from SpineCADLib.learning.fitting import Method
from SpineCADLib.learning.model import Model, Variant
from SpineCADLib.learning.model_file import model_text
from SpineCADLib.report.folders import replacing
from SpineCADLib.studies.evaluation import TaskResults


def train_model(validated: Mapping[Recipe, TaskResults], method: Method, protocol: str) -> Model:
    """One fit for each recipe, the preferred one first. The model holds no case's name and no patient's."""
    samples = next(iter(validated.values())).samples
    about = {
        "classifier": method.classifier,
        "pooled_levels": method.pooled,
        "seed": method.seed,
        "patients": len(set(samples.patients)),
        "levels_by_class": dict(zip(samples.class_names, samples.class_counts().tolist(), strict=True)),
        "protocol": protocol,
        "cross_validated": [
            record | {"roi_rule": recipe.roi_rule}
            for recipe, task in validated.items()
            for result in task.results
            for record in result.records()
        ],
    }
    variants = tuple(Variant(recipe, method.fit(task.samples)) for recipe, task in validated.items())
    return Model(samples.task, variants, about)


def save_model(model: Model, path: Path) -> None:
    with replacing(path.parent) as staging:
        (staging / path.name).write_text(model_text(model), encoding="utf-8")
