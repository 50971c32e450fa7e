"""Spondylolisthesis: one body's slip on the next, graded after Meyerding."""

import math

import numpy as np

from SpineCADLib.core import anatomy
from SpineCADLib.core.landmarks import TOP_BACK, TOP_FRONT
from SpineCADLib.core.result import Row, Table
from SpineCADLib.findings.declaration import (
    Context,
    Event,
    Finding,
    Grade,
    Measure,
    Observation,
    Section,
    Severity,
    Unit,
)
from SpineCADLib.findings.disc_network import graded_discs, shipped_calibration
from SpineCADLib.measure.morphometry import slip

UNGRADED_MM = (-5.0, 3.0)
"""Wider backwards, since a normal L5 overhangs the sacrum by a few mm."""

_MEYERDING = {0: Grade("0")} | {
    grade: Grade(numeral, Severity.ABNORMAL) for grade, numeral in enumerate(("I", "II", "III", "IV", "V"), 1)
}


def _observe(context: Context, disc: str) -> Observation:
    spine = context.spine
    upper, lower = map(spine.points, anatomy.bodies_beside(disc))
    offset = slip(upper, lower)
    quarters = 4 * abs(offset.value) / float(np.linalg.norm(lower[TOP_BACK] - lower[TOP_FRONT]))
    is_graded = not UNGRADED_MM[0] < offset.value < UNGRADED_MM[1]
    found = Observation({"meyerding": min(math.ceil(quarters), max(_MEYERDING)) if is_graded else 0})
    found.add_length(spine, disc, "slip_mm", offset, spine.slice_of(disc))
    if grades := context.shared(graded_discs).get(disc):
        found.values["p_slip"] = grades.p_slip
    return found


def _is_borderline(row: Row) -> bool:
    """Whether a first-grade offset is one that radiologists mostly pass over, such as a blunt corner gives."""
    return row.meyerding == 1 and row.p_slip is not None and row.p_slip < shipped_calibration().cuts["p_slip"]


def _graded(row: Row, grade: Grade) -> Grade:
    return Grade("I, borderline", Severity.MINOR) if _is_borderline(row) else grade


def _phrase(row: Row, grade: int) -> str:
    upper, lower = anatomy.bodies_beside(row.level)
    kind, size = "slip", ""
    if row.slip_mm:
        kind, size = "anterolisthesis" if row.slip_mm > 0 else "retrolisthesis", f" by {abs(row.slip_mm):.0f} mm"
    if _is_borderline(row) and row.reader_meyerding is None:
        kind = f"borderline {kind}"
    return f"{kind} of {upper} on {lower}{size} (Meyerding {_MEYERDING[grade].words})"


FINDING = Finding(
    "slip",
    "Slip",
    Table.DISCS,
    (
        Measure("slip_mm", "Slip", Unit.MM, colour="#ffffff", in_report=True),
        Measure("meyerding", "Meyerding", grades=_MEYERDING, refine=_graded),
        Measure("p_slip", "P(slip)", Unit.PROBABILITY, chance_of=Event("meyerding", tuple(_MEYERDING)[1:])),
    ),
    _observe,
    graded_by="meyerding",
    phrase=_phrase,
    under=Section.ALIGNMENT,
    when_normal="No slip at {levels}.",
)
