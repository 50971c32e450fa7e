"""Defects of the endplates beside a disc: Schmorl's nodes, erosions and irregularity.

An endplate is named as its body's, as in SPIDER's labels: at L4-L5, `upper` is the upper endplate of L5.
"""

from collections.abc import Mapping
from typing import Any

from SpineCADLib.core import anatomy
from SpineCADLib.core.result import Row, Table
from SpineCADLib.findings.declaration import (
    DEGENERATIVE,
    Context,
    Event,
    Finding,
    Grade,
    Measure,
    Observation,
    Severity,
    Unit,
    hedged,
)
from SpineCADLib.findings.disc_network import graded_discs, shipped_calibration
from SpineCADLib.findings.disc_slices import examined_slices
from SpineCADLib.measure.endplate_picture import endplates

_SHOWN_MM = (-1, 1)
_GRADES = {
    "none": Grade("none seen"),
    "upper": Grade("below the disc", Severity.MINOR, summed_up_as=DEGENERATIVE),
    "lower": Grade("above the disc", Severity.MINOR, summed_up_as=DEGENERATIVE),
    "both": Grade("above and below", Severity.MINOR, summed_up_as=DEGENERATIVE),
}


def endplate_probabilities(context: Context) -> dict[tuple[str, str], float]:
    """The chance of a defect in each endplate that was judged, by its body and `upper` or `lower`."""
    chances: dict[tuple[str, str], float] = {}
    for disc, grades in context.shared(graded_discs).items():
        above, below = anatomy.bodies_beside(disc)
        chances |= {(above, "lower"): grades.p_lower_endplate, (below, "upper"): grades.p_upper_endplate}
    return chances


def defect_class(cells: Mapping[str, Any], cuts: Mapping[str, float]) -> str:
    """From a row's probabilities. The two endplates together decide whether there is a defect, and each alone where."""
    if cells["p_endplate_defect"] < cuts["p_endplate_defect"]:
        return "none"
    upper, lower = (cells[column] - cuts[column] for column in ("p_upper_endplate", "p_lower_endplate"))
    return "both" if min(upper, lower) >= 0 else "upper" if upper > lower else "lower"


def _observe(context: Context, disc: str) -> Observation | None:
    if not (grades := context.shared(graded_discs).get(disc)):
        return None
    (above, below), chances = anatomy.bodies_beside(disc), context.shared(endplate_probabilities)
    cells = {
        "p_endplate_defect": grades.p_endplate_defect,
        "p_upper_endplate": chances[below, "upper"],
        "p_lower_endplate": chances[above, "lower"],
    }
    cuts = shipped_calibration().cuts
    found = Observation({"endplate_defect": defect_class(cells, cuts), **cells})
    context.calibrate(FINDING, found, likeliest=defect_class(cells | {"p_endplate_defect": 1}, cuts))
    for name, endplate in endplates(*context.shared(examined_slices)[disc][0].bodies).items():
        if found.values["endplate_defect"] in (name, "both"):
            found.add_region(context.spine, disc, "endplate_defect", endplate.band(*_SHOWN_MM))
    return found


def _phrase(row: Row, grade: str) -> str:
    above, below = anatomy.bodies_beside(row.level)
    one = f"defect of the {grade} endplate of {below if grade == 'upper' else above}"
    words = "defects of both endplates" if grade == "both" else one
    return hedged(words, row.p_endplate_defect, row.reader_endplate_defect)


FINDING = Finding(
    "endplate_defect",
    "Endplate defect",
    Table.DISCS,
    (
        Measure("endplate_defect", "Endplate defect", grades=_GRADES, colour="#5ee7ff"),
        Measure(
            "p_endplate_defect",
            "P(endplate defect)",
            Unit.PROBABILITY,
            chance_of=Event("endplate_defect", ("upper", "lower", "both")),
        ),
        Measure("p_upper_endplate", "P(defect below)", Unit.PROBABILITY),
        Measure("p_lower_endplate", "P(defect above)", Unit.PROBABILITY),
    ),
    _observe,
    graded_by="endplate_defect",
    phrase=_phrase,
)
