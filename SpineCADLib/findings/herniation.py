"""Disc bulge and herniation, from the disc network or from a model file."""

from SpineCADLib.core.concerns import block, doubt
from SpineCADLib.core.errors import NotAssessableError
from SpineCADLib.core.result import Row, Table
from SpineCADLib.findings.declaration import BASIS, Context, Finding, Grade, Measure, Observation, Severity, Unit
from SpineCADLib.findings.disc_network import graded_discs
from SpineCADLib.findings.disc_slices import examined_slices

CENTRAL_MM = 3.0
"""From the midline: less than one slice of a routine stack."""

_CLASSES = {
    "normal": Grade("none seen"),
    "bulge": Grade("bulge", Severity.MINOR),
    "herniation": Grade("herniation suspected", Severity.ABNORMAL),
}
_SIDES = {"left": "left of the midline", "central": "in the midline", "right": "right of the midline"}


def _observe(context: Context, disc: str) -> Observation:
    slices, found = context.shared(examined_slices)[disc], Observation()
    # Rounded, so that the midline wins a tie.
    furthest = max(slices, key=lambda each: round(each.displacement.value, 3) if each.displacement else -1)
    found.add_length(context.spine, disc, "displacement_mm", furthest.displacement, furthest.index)
    found.values |= {"slice": furthest.index + 1, "slices_examined": len(slices)}
    try:
        _classify(context, disc, found)
    except NotAssessableError as reason:  # the measurements stand all the same
        found.concerns.append(block("not_measurable", str(reason)))
    if len(slices) > 1 and found.values.get("finding") in ("bulge", "herniation"):
        sideways = furthest.sideways_mm
        found.values["side"] = "central" if abs(sideways) < CENTRAL_MM else "right" if sideways > 0 else "left"
    return found


def _classify(context: Context, disc: str, found: Observation) -> None:
    if model := context.model_for("herniation"):
        prediction = model.predict(context.spines, disc)
        label = "herniation" if prediction.label == "herniation" else "normal"
        found.values |= {"finding": label, "p_herniation": prediction.probabilities["herniation"], "basis": model.name}
    elif grades := context.shared(graded_discs).get(disc):
        found.values |= {"finding": grades.finding, "p_herniation": grades.p_herniation, "basis": "network"}
        if grades.borderline:
            found.concerns.append(doubt("borderline_herniation", "borderline between bulge and herniation"))
    else:
        raise NotAssessableError("the image is blank or missing there")


def _phrase(row: Row, grade: str) -> str:
    if grade == "bulge":
        return "disc bulge"
    parts = ["disc herniation suspected", *([_SIDES[row.side]] if row.side else [])]
    if round(row.displacement_mm or 0):
        parts.append(f"reaching {row.displacement_mm:.0f} mm behind the bodies")
    if row.canal_ap_mm is not None:
        parts.append(f"with the canal {row.canal_ap_mm:.0f} mm from front to back")
    return ", ".join(parts)


FINDING = Finding(
    "herniation",
    "Herniation",
    Table.DISCS,
    (
        Measure("finding", "Finding", grades=_CLASSES, in_report=True, brief_heading="Herniation"),
        Measure("p_herniation", "P(herniation)", Unit.PROBABILITY, in_report=True, brief_heading="P"),
        Measure(
            "displacement_mm",
            "Displacement",
            Unit.MM,
            colour="#ff5ad1",
            is_labelled=True,
            in_report=True,
            brief_heading="Displ.",
        ),
        Measure("side", "Side", grades={side: Grade(side) for side in _SIDES}, in_report=True),
        Measure("slice", "Slice"),
        Measure("slices_examined", "Slices examined"),
        BASIS,
    ),
    _observe,
    graded_by="finding",
    phrase=_phrase,
    when_normal="No herniation seen on the slices examined at {levels}.",
)
