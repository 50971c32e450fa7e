"""The table of vertebrae: fractured or not from shape, and the cause from the T1 signs or a trained model."""

from collections.abc import Sequence
from dataclasses import replace
from typing import cast

from SpineCADLib.core import anatomy
from SpineCADLib.core.errors import NotAssessableError
from SpineCADLib.core.findings import Marker, VcfClass, VertebraRow
from SpineCADLib.core.spine import Views
from SpineCADLib.findings.deformity import GENANT_LOSSES, MEASURING_ERROR, Deformity, measure_deformities, standard_name
from SpineCADLib.findings.evidence import doubts_of, line_markers, millimetres, region_markers, sentences
from SpineCADLib.findings.normals import normal_for
from SpineCADLib.findings.signs import MarrowSigns, read_marrow
from SpineCADLib.learning.model_file import Model
from SpineCADLib.measure.morphometry import body_heights, wall_convexity

CONVEX_WALL_MM = 1.5
"""How much further back than normal a wall must bow to count as convex."""


def judge_vertebrae(views: Views, models: Sequence[Model]) -> tuple[list[VertebraRow], list[Marker]]:
    spine = views.primary
    deformities = measure_deformities(spine)
    marrow = read_marrow(views.t1, [body for body, each in deformities.items() if each.genant]) if views.t1 else {}
    rows, markers = [], []
    for body in anatomy.head_to_foot(
        {*anatomy.LUMBAR_BODIES, *deformities, *(b for b in spine.bodies if b in ("T12", "L6"))}
    ):
        try:
            spine.require(body)
        except NotAssessableError as reason:
            rows.append(VertebraRow(body, "not_assessable", note=sentences(str(reason))))
            continue
        row, evidence = _measured(views, body, deformities[body], marrow.get(body))
        rows.append(_classified(row, views, deformities[body], marrow.get(body), models))
        markers += evidence
    return _with_warning_of_spread(rows), markers


def _with_warning_of_spread(rows: list[VertebraRow]) -> list[VertebraRow]:
    """`benign` is less reassuring with replaced marrow: in another body, or in this one if a model overlooked it."""
    replaced = ", ".join(row.level for row in rows if row.marrow == "replaced")
    warning = f"But the marrow of {replaced} is replaced."
    return [
        replace(row, note=f"{row.note} {warning}".strip(), doubtful=True)
        if replaced and row.vcf_class == "benign"
        else row
        for row in rows
    ]


def _measured(
    views: Views, body: str, deformity: Deformity, signs: MarrowSigns | None
) -> tuple[VertebraRow, list[Marker]]:
    spine = views.primary
    points = spine.points(body)
    front, middle, back = body_heights(points)
    wall = wall_convexity(points)
    measures = {"anterior_mm": front, "middle_mm": middle, "posterior_mm": back, "wall_convexity_mm": wall}
    markers = [
        marker
        for quantity, measure in measures.items()
        for marker in line_markers(spine, body, quantity, measure, spine.slice_of(body))
    ]
    if signs and views.t1:
        markers += region_markers(views.t1, body, "marrow_to_disc", list(signs.samples))
    row = VertebraRow(
        body,
        "ok",
        p_fracture=deformity.probability,
        genant=deformity.genant,
        height_loss=deformity.loss,
        anterior_mm=millimetres(spine, front),
        middle_mm=millimetres(spine, middle),
        posterior_mm=millimetres(spine, back),
        shape=deformity.shape if deformity.genant else None,
        wall_convexity_mm=millimetres(spine, wall),
        convex_wall=wall.value - normal_for(standard_name(spine, body)).convexity >= CONVEX_WALL_MM,
        marrow=signs.marrow if signs else None,
        marrow_to_disc=signs.to_disc if signs else None,
        marrow_to_bodies=signs.to_bodies if signs else None,
    )
    return row, markers


def _classified(
    row: VertebraRow, views: Views, deformity: Deformity, signs: MarrowSigns | None, models: Sequence[Model]
) -> VertebraRow:
    doubts = doubts_of(views.primary, row.level)
    fractured, basis, cause = deformity.genant > 0, "morphometry", None
    if model := next((model for model in models if model.task in ("fracture", "three_class")), None):
        try:
            prediction = model.predict(views, row.level)
        except NotAssessableError as reason:
            return replace(row, status="not_assessable", p_fracture=None, note=sentences(str(reason)))
        chances = prediction.probabilities
        fractured, basis = prediction.label != "normal", model.name
        row = replace(row, p_fracture=1 - chances["normal"])
        if model.task == "three_class":
            row, cause = replace(row, p_malignant=chances["malignant"]), prediction.label
        if deformity.genant and not fractured:
            doubts.append(f"the model calls it normal, but it has lost {deformity.loss:.0%} of its height")
    elif abs(deformity.loss - GENANT_LOSSES[0]) < MEASURING_ERROR:
        doubts.append(f"its loss of height, {deformity.loss:.0%}, is near the 20% that makes a fracture")
    if not fractured and deformity.only_a_corner_is_low:
        doubts.append("one wall is low but the middle is not, which was taken as a blunt corner")
    if not fractured and deformity.could_hide_collapse:
        doubts.append("the other bodies are few or low, so an even collapse could be missed")
    remark = ""
    if not fractured:
        cause, basis = ("indeterminate", "signs") if row.marrow == "replaced" else ("normal", basis)
        if signs and signs.suspicious:
            doubts.append(f"its height is kept, but {signs.reason}")
        elif views.t1 and not signs:
            doubts.append("its marrow could not be read on the T1")
    elif not cause:
        row, cause, basis, remark = _cause(row, views, signs, models)
    note = sentences(remark, *doubts)
    return replace(row, vcf_class=cast(VcfClass, cause), basis=basis, note=note, doubtful=bool(doubts))


def _cause(
    row: VertebraRow, views: Views, signs: MarrowSigns | None, models: Sequence[Model]
) -> tuple[VertebraRow, str, str, str]:
    """The row, cause, basis and explanation of a body that was found fractured."""
    if model := next((model for model in models if model.task == "cause"), None):
        try:
            prediction = model.predict(views, row.level)
        except NotAssessableError as reason:
            return row, "indeterminate", model.name, f"the cause could not be judged: {reason}"
        return replace(row, p_malignant=prediction.probabilities["malignant"]), prediction.label, model.name, ""
    if signs is None:
        return row, "indeterminate", "signs", "the cause can't be told without the marrow's T1 signal"
    if signs.marrow == "preserved" and row.level in views.primary.doubts:
        return row, "indeterminate", "signs", f"{signs.reason}, but the outline is in doubt"
    pattern = {("preserved", False): "benign", ("replaced", True): "malignant"}
    cause = pattern.get((signs.marrow, bool(row.convex_wall)), "indeterminate")
    return row, cause, "signs", f"{signs.reason}, and the back wall is {'' if row.convex_wall else 'not '}convex"
