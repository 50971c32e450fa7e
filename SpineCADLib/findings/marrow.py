"""Whether a body's fatty marrow is preserved or replaced, on T1."""

from SpineCADLib.core.result import Table
from SpineCADLib.core.roles import Weighting
from SpineCADLib.findings.declaration import Context, Finding, Grade, Measure, Observation, Severity, Unit
from SpineCADLib.findings.marrow_signs import marrow_signs

_STATES = {
    "preserved": Grade("preserved"),
    "unclear": Grade("unclear"),
    "replaced": Grade("replaced", Severity.ABNORMAL),
}


def _observe(context: Context, body: str) -> Observation | None:
    t1, signs = context.spines.on(Weighting.T1), context.shared(marrow_signs).get(body)
    if not (t1 and signs):
        return None
    found = Observation({"marrow": signs.marrow, "marrow_to_disc": signs.to_disc, "marrow_to_bodies": signs.to_bodies})
    found.add_regions(t1, body, "marrow_to_disc", signs.samples)
    return found


FINDING = Finding(
    "marrow",
    "Marrow",
    Table.VERTEBRAE,
    (
        Measure("marrow", "Marrow", grades=_STATES, in_report=True),
        Measure("marrow_to_disc", "Marrow / discs", Unit.RATIO, colour="#3fffd8", is_labelled=True),
        Measure("marrow_to_bodies", "Marrow / other bodies", Unit.RATIO),
    ),
    _observe,
    graded_by="marrow",
    needs=(Weighting.T1,),
)
