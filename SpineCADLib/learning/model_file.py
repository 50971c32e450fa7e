"""Model files: versioned JSON that holds only data."""

import hashlib
import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

import SpineCADLib
from SpineCADLib.core.errors import InputError
from SpineCADLib.features.ibsi import require_pyradiomics
from SpineCADLib.features.recipe import Recipe
from SpineCADLib.inference.runtime import MODELS
from SpineCADLib.learning.adjustment import Adjustment
from SpineCADLib.learning.choices import CLASSES, TASKS
from SpineCADLib.learning.model import CALIBRATION, Fit, Model, Part, Variant
from SpineCADLib.learning.predictors import Predictor

FORMAT = "spinecad-model"
FORMAT_VERSION = 1
LARGEST_MB = 100
SHIPPED = {"koh": MODELS / "koh.json"}


def load_model(name_or_path: str | Path) -> Model:
    """Read and validate a model file, or the shipped model of that name."""
    path = SHIPPED.get(str(name_or_path), Path(name_or_path))
    try:
        with path.open("rb") as file:
            content = file.read(LARGEST_MB * 2**20 + 1)
    except OSError as error:
        raise InputError(
            f"The model {path} can't be read: {error.strerror}. "
            "Give a file from `spinecad train` or `spinecad calibrate`, or `koh`."
        ) from error
    if len(content) > LARGEST_MB * 2**20:
        raise InputError(f"{path} is not a SpineCAD model: it is larger than {LARGEST_MB} MB.")
    try:
        document = json.loads(content)
        _check_header(document, path)
        model = _read_model(document, path.stem, hashlib.sha256(content).hexdigest())
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError) as error:
        cause = {KeyError: f"it lacks {error}", ValueError: error}.get(type(error), "its content can't be read")
        raise InputError(
            f"{path} is damaged or is not a SpineCAD model: {cause}. Copy it again, or make it with `spinecad train`."
        ) from error
    if any("ibsi" in variant.recipe.sets for variant in model.variants):
        require_pyradiomics()
    return model


def model_text(model: Model) -> str:
    """The content of a model's file."""
    document = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "product_version": SpineCADLib.__version__,
        "task": model.task,
        "about": model.about,
    }
    if model.task == CALIBRATION:
        document["adjustments"] = {column: asdict(each) for column, each in model.adjustments.items()}
    else:
        document["classes"] = CLASSES[model.task]
        document["variants"] = [{"recipe": asdict(each.recipe), **asdict(each.fit)} for each in model.variants]
    plain = json.loads(json.dumps(document, default=lambda array: array.tolist(), allow_nan=False))
    text = json.dumps({**plain, "checksum": checksum(plain)}, indent=1) + "\n"
    if len(text) > LARGEST_MB * 2**20:
        raise InputError(f"The model would be larger than {LARGEST_MB} MB. Choose another classifier.")
    return text


def checksum(document: dict[str, Any]) -> str:
    """Of the values, so that a changed digit shows and changed line ends don't."""
    values = {key: value for key, value in document.items() if key != "checksum"}
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()


def _check_header(document: dict[str, Any], path: Path) -> None:
    if document["format"] != FORMAT:
        raise ValueError("it has another format")
    if document["format_version"] > FORMAT_VERSION:
        raise InputError(
            f"The model {path} has format version {document['format_version']}, and this SpineCAD reads version "
            f"{FORMAT_VERSION}. Update SpineCAD."
        )
    if document["checksum"] != checksum(document):
        raise ValueError("its values don't match its checksum")


def _read_model(document: dict[str, Any], name: str, digest: str) -> Model:
    task = document["task"]
    if task == CALIBRATION:
        adjustments = {column: Adjustment(**each) for column, each in document["adjustments"].items()}
        return Model(task, (), dict(document["about"]), name, digest, adjustments)
    if tuple(document["classes"]) != CLASSES.get(task) or not document["variants"]:
        raise ValueError("its task or classes are unknown, or it has no classifier")
    variants = tuple(_read_variant(variant, task) for variant in document["variants"])
    return Model(task, variants, dict(document["about"]), name, digest)


def _read_variant(stored: dict[str, Any], task: str) -> Variant:
    try:
        recipe = Recipe(**{**stored["recipe"], "sets": tuple(stored["recipe"]["sets"])})
    except InputError as error:
        raise ValueError("its recipe is unknown") from error
    features, classes = tuple(stored["features"]), len(CLASSES[task])
    if task not in TASKS[recipe.target] or not features or not all(map(recipe.gives, features)):
        raise ValueError("its features don't fit its task")
    weights = np.array(stored["class_weights"], float)
    if weights.shape != (classes,) or not (np.isfinite(weights) & (weights > 0)).all() or not stored["parts"]:
        raise ValueError("its decision rule is impossible")
    parts = tuple(_read_part(part, len(features), classes) for part in stored["parts"])
    return Variant(recipe, Fit(features, parts, weights))


def _read_part(stored: dict[str, Any], features: int, classes: int) -> Part:
    arrays = {name: np.array(values, float) for name, values in stored["predictor"]["arrays"].items()}
    predictor = Predictor(stored["predictor"]["kind"], arrays)
    predictor.validate(features, classes)
    calibration = {level: (float(slope), float(offset)) for level, (slope, offset) in stored["calibration"].items()}
    fits = predictor.gives_scores == bool(calibration) and (classes == 2 or not calibration)
    if not fits or not np.isfinite(list(calibration.values())).all():
        raise ValueError("its calibration is impossible")
    return Part(predictor, calibration)
