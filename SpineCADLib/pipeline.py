"""The one way from inputs to findings, shared by Python, the command line and the panel."""

from collections.abc import Iterator, Sequence

from SpineCADLib.core.concerns import Concern
from SpineCADLib.core.errors import InputError
from SpineCADLib.core.inputs import Inputs
from SpineCADLib.core.result import Analysis
from SpineCADLib.core.roles import Weighting
from SpineCADLib.core.spine import Spines
from SpineCADLib.findings import catalogue
from SpineCADLib.findings.declaration import Context
from SpineCADLib.findings.rows import observe_all
from SpineCADLib.inference import runtime
from SpineCADLib.learning.model_file import Model, load_model
from SpineCADLib.localize.spines import locate

_DECISIONS = {
    "herniation": {"herniation"},
    "fracture": {"fracture"},
    "cause": {"cause of a fracture"},
    "three_class": {"fracture", "cause of a fracture"},
}


def analyze_inputs(inputs: Inputs, models: Sequence[Model] = (), *, complete: bool = True) -> Analysis:
    """With `complete`, the network outlines what the user's segmentation lacks."""
    return judge(inputs.case, locate(inputs, complete=complete), models)


def judge(case: str, spines: Spines, models: Sequence[Model] = ()) -> Analysis:
    """The second half of an analysis, which is all that is repeated after an edit."""
    check_models(models)
    for model in models:
        model.check(spines)
    limits = list(_limits(spines))
    if not (spines.primary.series and runtime.is_installed()) and (koh := _koh_if_needed(spines, models)):
        which = "The discs that the given model didn't learn" if _disc_models(models) else "The discs"
        lack = "onnxruntime is not available" if spines.primary.series else "there is no image"
        limits.append(Concern("koh_model", f"{which} were judged by Koh's model, from their outlines, since {lack}."))
        models = [*models, koh]
    context = Context(spines, models)
    (*rows, study), markers, concerns = observe_all(context)
    shipped = map(runtime.describe, ["outlines.onnx"] * spines.by_network + list(context.used))
    used = (*shipped, *(f"{model.name} {model.digest[:12]}" for model in models))
    return Analysis(
        case, tuple(rows), study, (*concerns, *limits), tuple(markers), spines.primary.landmarks, used, spines
    )


def check_models(models: Sequence[Model]) -> None:
    """Refuse two models for one decision."""
    deciders: dict[str, Model] = {}
    for model in models:
        if unknown := sorted(set(model.adjustments) - set(catalogue.calibrated_columns())):
            raise InputError(f"The model {model.name} calibrates {unknown[0]}, which this SpineCAD lacks. Update it.")
        for decision in sorted(_DECISIONS.get(model.task, model.adjustments)):
            if deciders.setdefault(decision, model) is not model:
                raise InputError(
                    f"The models {deciders[decision].name} and {model.name} both decide {decision}. Give one."
                )


def _disc_models(models: Sequence[Model]) -> list[Model]:
    return [model for model in models if model.task == "herniation"]


def _koh_if_needed(spines: Spines, models: Sequence[Model]) -> Model | None:
    """It is the default where the disc network can't run."""
    koh, given = load_model("koh"), _disc_models(models)
    discs = filter(koh.has_learned, spines.primary.discs)
    return koh if not given or not all(map(given[0].has_learned, discs)) else None


def _limits(spines: Spines) -> Iterator[Concern]:
    """What the input leaves unknown."""
    if spines.primary.series and not spines.on(Weighting.T1):
        yield Concern(
            "no_t1", "There is no T1, so the marrow was not judged: a normal body here is one of normal shape."
        )
    if not spines.primary.grid.sized:
        yield Concern("no_pixel_size", "The picture has no pixel size, so no length is given in mm.")
