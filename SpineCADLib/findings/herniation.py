"""The table of discs: measurements, and a finding from the disc network or from a model file."""

from dataclasses import replace
from itertools import pairwise
from typing import Literal

from SpineCADLib.core import anatomy
from SpineCADLib.core.errors import NotAssessableError
from SpineCADLib.core.findings import DiscRow, Marker
from SpineCADLib.core.spine import Spine, Views
from SpineCADLib.findings import disc_network
from SpineCADLib.findings.disc_slices import DiscSlice, disc_slices
from SpineCADLib.findings.evidence import doubts_of, line_markers, millimetres, sentences
from SpineCADLib.inference import runtime
from SpineCADLib.learning.model_file import Model
from SpineCADLib.measure.morphometry import canal_diameter, meyerding_grade, slip

_CENTRAL_MM = 3.0


def judge_discs(views: Views, model: Model | None) -> tuple[list[DiscRow], list[Marker]]:
    """With no `model`, the disc network gives the findings. It gives the Pfirrmann grades either way."""
    spine = views.primary
    slices = disc_slices(spine)
    grades = disc_network.grade_discs(views, slices) if runtime.is_installed() else {}
    rows, markers = [], []
    for disc in anatomy.head_to_foot({*anatomy.LUMBAR_DISCS, *slices, *(d for d in spine.discs if "L6" in d)}):
        try:
            _require(spine, disc)
        except NotAssessableError as reason:
            rows.append(DiscRow(disc, "not_assessable", note=sentences(str(reason))))
            continue
        row, evidence = _measured(spine, disc, slices[disc])
        try:
            row = _classified(row, views, grades.get(disc), model)
        except NotAssessableError as reason:
            row = replace(row, status="not_assessable", note=sentences(str(reason)))
        rows.append(row if row.finding in ("bulge", "herniation") else replace(row, side=None))
        markers += evidence
    return rows, markers


def _require(spine: Spine, disc: str) -> None:
    bodies = anatomy.bodies_beside(disc)
    if (
        disc not in spine.discs
        and all(body in spine.bodies for body in bodies)
        and bodies not in pairwise(spine.bodies)
    ):
        raise NotAssessableError(f"this spine has another body between {bodies[0]} and {bodies[1]}")
    for body in bodies:
        if body not in spine.bodies:
            raise NotAssessableError(f"{body} is not in view or not outlined")
    spine.require(disc)


def _measured(spine: Spine, disc: str, slices: list[DiscSlice]) -> tuple[DiscRow, list[Marker]]:
    upper, lower = map(spine.points, anatomy.bodies_beside(disc))
    midline = slices[0]
    furthest = max(slices, key=lambda each: round(each.displacement.value, 3) if each.displacement else -1)
    height, offset = midline.height, slip(upper, lower)
    canal = canal_diameter(spine.outlines.mask(anatomy.CANAL, midline.index), spine.grid.spacing[1:], midline.frame)
    measures = {
        "displacement_mm": (furthest.displacement, furthest),
        "height_mm": (height, midline),
        "canal_ap_mm": (canal, midline),
        "slip_mm": (offset, midline),
    }
    markers = [
        marker
        for quantity, (measure, where) in measures.items()
        if measure
        for marker in line_markers(spine, disc, quantity, measure, where.index)
    ]
    row = DiscRow(
        disc,
        "ok",
        displacement_mm=millimetres(spine, furthest.displacement),
        height_mm=millimetres(spine, height),
        canal_ap_mm=millimetres(spine, canal),
        slip_mm=millimetres(spine, offset),
        meyerding=meyerding_grade(offset.value, lower),
        side=_side(furthest.sideways_mm) if len(slices) > 1 else None,
        slice=furthest.index + 1,
        slices_examined=len(slices),
    )
    return row, markers


def _side(sideways_mm: float) -> Literal["left", "central", "right"]:
    return "central" if abs(sideways_mm) < _CENTRAL_MM else "right" if sideways_mm > 0 else "left"


def _classified(row: DiscRow, views: Views, grade: disc_network.Grade | None, model: Model | None) -> DiscRow:
    doubts = doubts_of(views.primary, row.level)
    if model:
        prediction = model.predict(views, row.level)
        row = replace(
            row,
            finding="herniation" if prediction.label == "herniation" else "normal",
            p_herniation=prediction.probabilities["herniation"],
            basis=model.name,
        )
    elif grade:
        row = replace(row, finding=grade.finding, p_herniation=grade.p_herniation, basis="network")
        doubts += ["borderline between bulge and herniation"] * grade.borderline
    else:
        raise NotAssessableError("the image is blank or missing there")
    return replace(row, pfirrmann=grade.pfirrmann if grade else None, note=sentences(*doubts), doubtful=bool(doubts))
