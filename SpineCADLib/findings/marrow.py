"""Whether a body's fatty marrow is preserved or replaced on T1, and in what pattern."""

from SpineCADLib.core.result import Row, Table
from SpineCADLib.core.roles import Weighting
from SpineCADLib.findings.declaration import Context, Finding, Grade, Measure, Observation, Severity, Unit
from SpineCADLib.findings.marrow_signs import marrow_signs

_STATES = {
    "preserved": Grade("preserved"),
    "unclear": Grade("unclear"),
    "replaced": Grade("replaced", Severity.ABNORMAL),
}
_PATTERNS = {
    "even": Grade("even"),
    "fatty_focus": Grade("bright focus, as of fat or a haemangioma"),
    "modic": Grade("changed on both sides of a disc"),
    "band": Grade("dark band under an endplate"),
    "focal": Grade("dark focus"),
    "extensive": Grade("extensively dark"),
}


def _observe(context: Context, body: str) -> Observation | None:
    t1, signs = context.spines.on(Weighting.T1), context.shared(marrow_signs).get(body)
    if not (t1 and signs):
        return None
    signal = signs.signal
    found = Observation({"marrow": signs.marrow, "marrow_pattern": signs.pattern, "fatty_share": signal.fatty_share})
    found.values |= {"marrow_to_disc": signal.to_disc, "marrow_to_bodies": signal.to_bodies}
    found.add_regions(t1, body, "marrow_to_disc", signal.samples)
    if focus := signs.focus:
        found.values |= {"lesion_mm": focus.diameter if t1.grid.sized else None, "lesion_slice": focus.sample.slice + 1}
        found.add_regions(t1, body, "lesion_mm", [focus.sample])
    return found


def _refine(row: Row, grade: Grade) -> Grade:
    """A focus or a band is worth a look, though the rest of the marrow is sound."""
    if row.marrow_pattern not in ("focal", "band"):
        return grade
    return Grade(f"with a {_PATTERNS[row.marrow_pattern].words}", max(grade.severity, Severity.MINOR), urgency=2)


def _phrase(row: Row, state: str) -> str:
    if row.reader_marrow or row.marrow_pattern not in ("focal", "band"):
        return f"marrow {state}"
    size = f", at least {row.lesion_mm:.0f} mm across" if row.lesion_mm else ""
    return f"{_PATTERNS[row.marrow_pattern].words} on T1{size}" + f" (slice {row.lesion_slice})" * bool(
        row.lesion_slice
    )


FINDING = Finding(
    "marrow",
    "Marrow",
    Table.VERTEBRAE,
    (
        Measure("marrow", "Marrow", grades=_STATES, in_report=True, refine=_refine),
        Measure("marrow_to_disc", "Marrow / discs", Unit.RATIO, colour="#3fffd8", is_labelled=True),
        Measure("marrow_to_bodies", "Marrow / other bodies", Unit.RATIO),
        Measure("marrow_pattern", "Marrow pattern", grades=_PATTERNS),
        Measure("fatty_share", "Fatty marrow left", Unit.SHARE),
        Measure("lesion_mm", "Dark focus", Unit.MM, colour="#ff7ad9", picks_slice=True),
        Measure("lesion_slice", "T1 slice of the focus"),
    ),
    _observe,
    graded_by="marrow",
    mark="Ma",
    needs=(Weighting.T1,),
    phrase=_phrase,
)
