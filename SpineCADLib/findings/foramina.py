"""Whether each foramen is narrowed, or its root compressed. It takes an axial T1."""

from functools import partial

import numpy as np

from SpineCADLib.core.concerns import Concern
from SpineCADLib.core.result import Row, Table
from SpineCADLib.findings import stenosis_model
from SpineCADLib.findings.declaration import Context, Event, Finding, Grade, Measure, Observation, Severity, Unit

_GRADES = {"normal": Grade("normal"), "narrowed": Grade("narrowed", Severity.MINOR, urgency=1)}
_LEFT_MM = np.array([(-6, 12), (-6, 27), (9, 27), (9, 12)])
"""Where the left foramen lies on an axial slice. It is no outline."""


def _observe(side: str, context: Context, disc: str) -> Observation | None:
    if not context.exam.axial:
        return None
    where = stenosis_model.t1_slice(context.shared(stenosis_model.matched_slices), disc)
    seen = context.shared(stenosis_model.evidence).get(disc)
    if isinstance(where, Concern):
        return Observation(concerns=[where])
    if seen is None:
        return None
    column, corners = f"foramen_{side}", _LEFT_MM * (1, 1 if side == "left" else -1)
    grade, chance = seen.foramen(side, stenosis_model.shipped_calibration())
    marker = stenosis_model.region(context, disc, column, where, corners)
    return Observation({column: grade, f"p_{column}": chance}, [marker])


def _phrase(side: str, row: Row, _: str) -> str:
    answers = {row.reader_foramen_left or row.foramen_left, row.reader_foramen_right or row.foramen_right}
    return "both foramina narrowed" if answers == {"narrowed"} else f"{side} foramen narrowed"


def _finding(side: str, when_unassessed: str = "") -> Finding:
    column, title = f"foramen_{side}", f"{side.capitalize()} foramen"
    measures = (
        Measure(column, title, grades=_GRADES, colour="#b6f25c"),
        Measure(f"p_{column}", f"P({side} foramen)", Unit.PROBABILITY, chance_of=Event(column, ("narrowed",))),
    )
    return Finding(
        column,
        title,
        Table.DISCS,
        measures,
        partial(_observe, side),
        graded_by=column,
        phrase=partial(_phrase, side),
        when_normal="Neither foramen is narrowed at {levels}.",
        when_unassessed=when_unassessed,
        mark=f"F{side[0].upper()}",
    )


FINDINGS = [_finding("left", "The foramina were not assessed at {levels}."), _finding("right")]
"""Both sides are assessed or neither is, so one speaks for both."""
