"""Disc degeneration: Pfirrmann's grade on T2, and the disc's height."""

from SpineCADLib.core.result import Table
from SpineCADLib.findings.declaration import DEGENERATIVE, Context, Finding, Grade, Measure, Observation, Severity, Unit
from SpineCADLib.findings.disc_network import graded_discs
from SpineCADLib.findings.disc_slices import examined_slices

_PFIRRMANN = {
    1: Grade("I"),
    2: Grade("II"),
    3: Grade("III"),
    4: Grade("IV", Severity.MINOR, summed_up_as=DEGENERATIVE),
    5: Grade("V", Severity.MINOR, summed_up_as=DEGENERATIVE),
}


def _observe(context: Context, disc: str) -> Observation:
    midline, grades = context.shared(examined_slices)[disc][0], context.shared(graded_discs).get(disc)
    found = Observation({"pfirrmann": grades and grades.pfirrmann})
    found.add_length(context.spine, disc, "height_mm", midline.height, midline.index)
    return found


FINDING = Finding(
    "degeneration",
    "Degeneration",
    Table.DISCS,
    (
        Measure("height_mm", "Disc height", Unit.MM, colour="#7dff8a", in_report=True),
        Measure("pfirrmann", "Pfirrmann", grades=_PFIRRMANN, in_report=True),
    ),
    _observe,
    graded_by="pfirrmann",
    phrase=lambda _, grade: f"disc degeneration (Pfirrmann {_PFIRRMANN[grade].words})",
)
