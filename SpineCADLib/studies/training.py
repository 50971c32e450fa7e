"""Train a model on a whole cohort, and record how it did in cross-validation."""

from pathlib import Path

from SpineCADLib.features.recipe import Recipe
from SpineCADLib.learning.fitting import Method
from SpineCADLib.learning.model import Model, Variant
from SpineCADLib.learning.model_file import model_text
from SpineCADLib.report.folders import replacing
from SpineCADLib.studies.evaluation import TaskResults


def train_model(validated: TaskResults, method: Method, recipe: Recipe, protocol: str) -> Model:
    """The model holds no case's name and no patient's."""
    samples = validated.samples
    about = {
        "classifier": method.classifier,
        "pooled_levels": method.pooled,
        "seed": method.seed,
        "patients": len(set(samples.patients)),
        "levels_by_class": dict(zip(samples.class_names, samples.class_counts().tolist(), strict=True)),
        "protocol": protocol,
        "cross_validated": [record for result in validated.results for record in result.records()],
    }
    return Model(samples.task, (Variant(recipe, method.fit(samples)),), about)


def save_model(model: Model, path: Path) -> None:
    with replacing(path.parent) as staging:
        (staging / path.name).write_text(model_text(model), encoding="utf-8")
