"""The one way from inputs to findings, shared by Python, the command line and the panel."""

from collections.abc import Sequence
from dataclasses import replace

from SpineCADLib.core import anatomy
from SpineCADLib.core.errors import InputError
from SpineCADLib.core.exam import Study
from SpineCADLib.core.findings import Findings, Marker, VertebraRow
from SpineCADLib.core.inputs import Inputs
from SpineCADLib.core.landmarks import Landmarks
from SpineCADLib.core.outlines import Outlines
from SpineCADLib.core.spine import Spine, Views
from SpineCADLib.findings import disc_network, normals
from SpineCADLib.findings.evidence import line_markers, region_markers, sentences
from SpineCADLib.findings.fracture import judge_vertebrae
from SpineCADLib.findings.herniation import judge_discs
from SpineCADLib.findings.signs import vbq_score
from SpineCADLib.inference import runtime
from SpineCADLib.learning.model_file import Model, load_model
from SpineCADLib.localize.spines import locate, relocate
from SpineCADLib.measure.morphometry import Measure, lordosis

_DECISIONS = {
    "herniation": {"herniation"},
    "fracture": {"fracture"},
    "cause": {"cause of a fracture"},
    "three_class": {"fracture", "cause of a fracture"},
}


def analyze_inputs(inputs: Inputs, models: Sequence[Model] = (), *, complete: bool = True) -> Findings:
    """With `complete`, the network outlines what the user's segmentation lacks."""
    views = locate(inputs, complete=complete)
    if inputs.study.unsorted and not inputs.study.t1 and not inputs.study.t2:
        scan = inputs.study.unsorted
        inputs = replace(inputs, study=Study(t1=scan) if views.t1 else Study(t2=scan))
    return _judge(inputs, views, models)


def reanalyze(
    findings: Findings, *, outlines: Outlines, landmarks: Landmarks, models: Sequence[Model] = ()
) -> Findings:
    """Judge again after an edit. `landmarks` are the user's own points; the rest follow the outlines."""
    return _judge(findings.inputs, relocate(findings.views, outlines, landmarks), models)


def check_models(models: Sequence[Model]) -> None:
    """Refuse two models for one decision."""
    deciders: dict[str, Model] = {}
    for model in models:
        for decision in sorted(_DECISIONS[model.task]):
            if deciders.setdefault(decision, model) is not model:
                raise InputError(
                    f"The models {deciders[decision].name} and {model.name} both decide {decision}. Give one."
                )


def _judge(inputs: Inputs, views: Views, models: Sequence[Model]) -> Findings:
    check_models(models)
    for model in models:
        model.check(views)
    spine, notes = views.primary, [*inputs.notes, *views.notes]
    used = [*views.models, runtime.describe(normals.FILE_NAME)]
    disc_model = next((model for model in models if model.target == "herniation"), None)
    if spine.scan and runtime.is_installed():
        used.append(runtime.describe(f"{disc_network.NAME}.onnx"))
    elif disc_model is None:
        models = [*models, disc_model := load_model("koh")]
        lack = "onnxruntime is not installed" if spine.scan else "there is no image"
        notes.append(f"The discs were judged by Koh's model, from their outlines, since {lack}.")
    discs, disc_markers = judge_discs(views, disc_model)
    vertebrae, body_markers = judge_vertebrae(views, [model for model in models if model.target == "vcf"])
    angle, angle_markers = _lordosis(spine)
    vbq, vbq_markers = _vbq(views, vertebrae)
    return Findings(
        inputs,
        views,
        tuple(discs),
        tuple(vertebrae),
        angle,
        vbq,
        (*disc_markers, *body_markers, *angle_markers, *vbq_markers),
        (*notes, *_limits(views)),
        (*used, *(f"{model.name} {model.digest[:12]}" for model in models)),
    )


def _lordosis(spine: Spine) -> tuple[float | None, list[Marker]]:
    ends = ("L1", anatomy.SACRUM)
    if any(body not in spine.bodies for body in ends) or "L1" in spine.faults:
        return None, []
    angle = lordosis(*map(spine.points, ends))
    markers = [
        marker
        for body, line in zip(ends, angle.lines, strict=True)
        for marker in line_markers(spine, "", "lordosis_deg", Measure(angle.value, line[None]), spine.slice_of(body))
    ]
    return angle.value, markers


def _vbq(views: Views, vertebrae: list[VertebraRow]) -> tuple[float | None, list[Marker]]:
    left_out = {row.level for row in vertebrae if row.vcf_class != "normal"}
    if views.t1 is None or (score := vbq_score(views.t1, left_out)) is None:
        return None, []
    return score[0], region_markers(views.t1, "", "vbq", score[1])


def _limits(views: Views) -> list[str]:
    """What the input leaves unknown."""
    spine = views.primary
    notes = [sentences(spine.naming_doubt)] if spine.naming_doubt else []
    if spine.scan and views.t1 is None:
        notes.append("There is no T1, so the marrow was not judged: a normal body here is one of normal shape.")
    if not spine.grid.sized:
        notes.append("The picture has no pixel size, so no length is given in mm.")
    return notes
