"""Compression fractures: fractured or not from shape and band, and the cause from the T1 signs or a trained model."""

from collections.abc import Iterator

from SpineCADLib.core.concerns import Concern, Effect, block, doubt
from SpineCADLib.core.errors import NotAssessableError
from SpineCADLib.core.result import Table
from SpineCADLib.core.roles import Weighting
from SpineCADLib.findings import fracture_words
from SpineCADLib.findings.declaration import (
    BASIS,
    YES_OR_NO,
    Context,
    Count,
    Event,
    Finding,
    Grade,
    Measure,
    Observation,
    Severity,
    Unit,
)
from SpineCADLib.findings.deformity import deformities
from SpineCADLib.findings.fracture_model import fracture_probability
from SpineCADLib.findings.marrow_signs import marrow_signs
from SpineCADLib.findings.normals import normal_for
from SpineCADLib.measure.morphometry import body_heights, wall_convexity

BORDERLINE = (0.25, 0.75)
"""Between these probabilities a reader should decide. Chosen on folds 1 to 4, so that few studies are doubted."""
CONVEX_WALL_MM = 1.5
"""How much further back than normal a wall must bow to count as convex: about two pixels."""

_HEIGHTS = {"anterior_mm": "Anterior", "middle_mm": "Middle", "posterior_mm": "Posterior"}
_CLASSES = {
    "normal": Grade("no fracture seen"),
    "benign": Grade("benign pattern", Severity.ABNORMAL, urgency=1),
    "malignant": Grade("malignant pattern", Severity.ABNORMAL, urgency=4),
    "indeterminate": Grade("indeterminate", Severity.ABNORMAL, urgency=3),
}
_GENANT = {grade: Grade(str(grade), Severity.ABNORMAL if grade else Severity.NORMAL) for grade in range(4)}
_CAUSE_BY_MARROW_AND_CONVEX_WALL = {("preserved", False): "benign", ("replaced", True): "malignant"}
_DEFORMITIES = {"mild_wedge": Grade("mild wedge"), "schmorl": Grade("Schmorl's node"), "fracture": Grade("fracture")}


def _observe(context: Context, body: str) -> Observation:
    found = _measured(context, body)
    try:
        is_fractured = _is_fractured(context, body, found)
    except NotAssessableError as reason:  # the measurements stand all the same
        found.concerns.append(block("not_measurable", str(reason)))
        return found
    found.values["fractured"] = is_fractured
    context.calibrate(FINDING, found)
    if is_fractured and not found.values["fractured"]:
        found.concerns.append(
            doubt("model_disagrees", "it is a fracture by the default cut, though not by your site's")
        )
    found.values["deformity"] = (
        "fracture" if found.values["fractured"] else context.shared(deformities)[body].look_alike
    )
    signs = context.shared(marrow_signs)
    if not found.values["fractured"]:
        is_replaced = body in signs and signs[body].marrow == "replaced"
        found.values |= {"vcf_class": "indeterminate", "basis": "signs"} if is_replaced else {"vcf_class": "normal"}
        found.concerns += _doubts_of_a_whole_body(context, body)
    elif "vcf_class" not in found.values:
        _add_cause(context, body, found)
    # `benign` is less reassuring with replaced marrow: in another body, or in this one if a model overlooked it.
    replaced = [
        other
        for other in context.values
        if other in signs and signs[other].marrow == "replaced" and other not in context.spine.blocked
    ]
    if replaced and found.values["vcf_class"] == "benign":
        found.concerns.append(
            doubt(
                "replaced_marrow",
                f"A benign cause is less sure, since the marrow of {', '.join(replaced)} is replaced.",
            )
        )
    return found


def _measured(context: Context, body: str) -> Observation:
    spine, deformity = context.spine, context.shared(deformities)[body]
    wall = wall_convexity(spine.points(body))
    found = Observation({"genant": deformity.genant, "height_loss": deformity.loss})
    found.values["shape"] = deformity.shape if deformity.genant else None
    found.values["convex_wall"] = wall.value - normal_for(spine, body).convexity >= CONVEX_WALL_MM
    for column, length in zip((*_HEIGHTS, "wall_convexity_mm"), (*body_heights(spine.points(body)), wall), strict=True):
        found.add_length(spine, body, column, length, spine.slice_of(body))
    return found


def _is_fractured(context: Context, body: str, found: Observation) -> bool:
    deformity = context.shared(deformities)[body]
    loss = f"{deformity.loss:.0%}"
    if not (model := context.model_for("fracture", "three_class")):
        probability = fracture_probability(context, body)
        found.values |= {"p_fracture": probability, "basis": "morphometry"}
        # A look-alike is seldom as low as grade 2.
        if BORDERLINE[0] < probability < BORDERLINE[1] or (probability < 0.5 and deformity.genant > 1):
            sentence = f"it has lost {loss} of its height, and its endplates don't settle whether that is a fracture"
            found.concerns.append(doubt("borderline_fracture", sentence))
        return probability >= 0.5
    prediction = model.predict(context.spines, body)
    found.values |= {"p_fracture": 1 - prediction.probabilities["normal"], "basis": model.name}
    if model.task == "three_class":
        found.values |= {"p_malignant": prediction.probabilities["malignant"], "vcf_class": prediction.label}
    if deformity.genant and prediction.label == "normal":
        found.concerns.append(
            doubt("model_disagrees", f"the model calls it normal, but it has lost {loss} of its height")
        )
    return prediction.label != "normal"


def _doubts_of_a_whole_body(context: Context, body: str) -> Iterator[Concern]:
    deformity, signs = context.shared(deformities)[body], context.shared(marrow_signs).get(body)
    if deformity.could_hide_collapse:
        yield doubt("few_whole_bodies", "the other bodies are few or low, so an even collapse could be missed")
    if signs and signs.suspicious:
        yield doubt("dark_marrow", f"no fracture is seen, but {signs.reason}")
    elif context.spines.on(Weighting.T1) and not signs:
        yield doubt("marrow_not_read", "its marrow could not be read on the T1")


def _add_cause(context: Context, body: str, found: Observation) -> None:
    signs, model = context.shared(marrow_signs).get(body), context.model_for("cause")
    found.values |= {"vcf_class": "indeterminate", "basis": model.name if model else "signs"}
    t1 = context.spines.on(Weighting.T1) or context.spine
    is_in_doubt = any(c.level == body and c.effect is Effect.DOUBT for c in (*context.spine.concerns, *t1.concerns))
    if model:
        try:
            prediction = model.predict(context.spines, body)
            found.values |= {"vcf_class": prediction.label, "p_malignant": prediction.probabilities["malignant"]}
            return
        except NotAssessableError as reason:
            explanation = f"the cause could not be judged: {reason}"
    elif signs is None:
        explanation = "the cause can't be told without the marrow's T1 signal"
    elif signs.marrow == "preserved" and is_in_doubt:
        explanation = f"{signs.reason}, but its outline or its T1 is in doubt"
    else:
        is_convex = found.values["convex_wall"]
        found.values["vcf_class"] = _CAUSE_BY_MARROW_AND_CONVEX_WALL.get((signs.marrow, is_convex), "indeterminate")
        explanation = f"{signs.reason}, and the back wall is {'' if is_convex else 'not '}convex"
    found.concerns.append(Concern("cause", explanation))


FINDING = Finding(
    "fracture",
    "Fracture",
    Table.VERTEBRAE,
    (
        Measure(
            "vcf_class",
            "Finding",
            grades=_CLASSES,
            in_report=True,
            brief_heading="Fracture",
            refine=fracture_words.plain_class,
        ),
        Measure(
            "p_fracture",
            "P(fracture)",
            Unit.PROBABILITY,
            chance_of=Event("fractured", (True,)),
            in_report=True,
            brief_heading="P",
        ),
        Measure(
            "p_malignant",
            "P(malignant)",
            Unit.PROBABILITY,
            chance_of=Event("vcf_class", ("malignant",)),
            in_report=True,
        ),
        Measure("height_loss", "Height loss", Unit.SHARE, in_report=True, brief_heading="Loss"),
        Measure("genant", "Genant", grades=_GENANT, in_report=True, brief_heading="Genant"),
        *(Measure(*each, Unit.MM, colour="#ffe14d", is_labelled=True, in_report=True) for each in _HEIGHTS.items()),
        Measure("shape", "Shape"),
        Measure("wall_convexity_mm", "Wall convexity", Unit.MM, colour="#ff9d3b"),
        Measure("convex_wall", "Convex wall", grades=YES_OR_NO),
        BASIS,
        Measure("fractured", "Fractured", grades=YES_OR_NO),
        Measure("deformity", "Deformity", grades=_DEFORMITIES, in_report=True),
    ),
    _observe,
    graded_by="vcf_class",
    count=Count("fractures", fracture_words.is_a_fracture, "Abnormal marrow"),
    phrase=fracture_words.phrase,
    brief=fracture_words.brief,
    signs=fracture_words.signs_of_cause,
    when_normal="No compression fracture seen at {levels}.",
)
