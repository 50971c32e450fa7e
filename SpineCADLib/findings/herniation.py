"""Disc bulge and herniation on one ordered scale, from the disc network or from a model file."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from SpineCADLib.core.concerns import block, doubt
from SpineCADLib.core.errors import NotAssessableError
from SpineCADLib.core.result import Row, Table
from SpineCADLib.core.spine import Spine
from SpineCADLib.findings import stenosis_model
from SpineCADLib.findings.declaration import (
    BASIS,
    DEGENERATIVE,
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
from SpineCADLib.findings.disc_network import graded_discs, plain_spine, shipped_calibration
from SpineCADLib.findings.disc_slices import DiscSlice, examined_slices
from SpineCADLib.inference import runtime
from SpineCADLib.localize.corners import edge_points
from SpineCADLib.measure.morphometry import overhangs

NORMAL_REACH_MM = 3.0
"""A disc that reaches this far is never normal, whatever the network says. Measured: 98 % of normal discs don't."""
POSSIBLE_HERNIATION = 0.1
CLEAR_BULGE = 0.8
"""These two probabilities only choose a bulge's words."""
CENTRAL_MM = 3.0
"""From the midline: less than one slice of a routine stack."""
ASYMMETRY_MM = 2.0
"""Measured on SPIDER's slabs: the two sides of 95 % of discs with no herniation reach equally far to within this."""
DISPLACED_MM = 1.0
"""Closer to the walls than this, an outline may only be lining their corners."""
EXTRUSION_MM, MIGRATION_MM = 2.0, 4.0
"""Past a body's corner. Measured: 97 % of bulges stay within the first. The second is chosen as twice that."""

_CLASSES = {
    "normal": Grade("none seen"),
    "bulge": Grade("bulge", Severity.MINOR),
    "herniation": Grade("herniation suspected", Severity.ABNORMAL, urgency=1),
}
_SIDES = {"left": "left of the midline", "central": "in the midline", "right": "right of the midline"}
_EXTRUSIONS = {"extruded": "extruded", "migrated_up": "migrated upwards", "migrated_down": "migrated downwards"}


def disc_class(cells: Mapping[str, Any], cuts: Mapping[str, float]) -> str:
    """From a row's probabilities and displacement."""
    if cells["p_herniation"] >= cuts["p_herniation"]:
        return "herniation"
    is_displaced = (cells.get("displacement_mm") or 0) >= NORMAL_REACH_MM
    return "bulge" if is_displaced or cells["p_bulge"] >= cuts["p_bulge"] else "normal"


def _observe(context: Context, disc: str) -> Observation:
    slices, found = context.shared(examined_slices)[disc], Observation()
    # Rounded, so that the midline wins a tie.
    furthest = max(slices, key=lambda each: round(_reach(each), 3))
    found.add_length(context.spine, disc, "displacement_mm", furthest.displacement, furthest.index)
    found.values |= {"slice": furthest.index + 1, "slices_examined": len(slices)}
    try:
        _classify(context, disc, found)
    except NotAssessableError as reason:  # the measurements stand all the same
        found.concerns.append(block("not_measurable", str(reason)))
    if found.values.get("finding") in ("bulge", "herniation"):
        found.values["side"] = _side(slices, furthest)
    if found.values.get("finding") == "herniation":
        _add_extrusion(context.spine, disc, slices, found)
    return found


def _reach(where: DiscSlice) -> float:
    return where.displacement.value if where.displacement else 0


def _classify(context: Context, disc: str, found: Observation) -> None:
    if model := context.model_for("herniation", level=disc):
        prediction = model.predict(context.spines, disc)
        label = "herniation" if prediction.label == "herniation" else "normal"
        found.values |= {"finding": label, "p_herniation": prediction.probabilities["herniation"], "basis": model.name}
    elif grades := context.shared(graded_discs).get(disc):
        chance, seen = grades.p_herniation, context.shared(stenosis_model.evidence).get(disc)
        if seen and seen.views == "axial":
            chance = seen.herniation(stenosis_model.shipped_calibration())
        found.values |= {"p_herniation": chance, "p_bulge": max(grades.p_bulge, chance), "basis": "network"}
        found.values["finding"] = disc_class(found.values, shipped_calibration().cuts)
        context.calibrate(FINDING, found)
        if not plain_spine(context):
            found.concerns.append(doubt("not_plain", "it was graded on an image that is no plain T1 or T2"))
    elif not (context.spine.series and runtime.is_installed()):
        raise NotAssessableError(f"no model that can be used here was trained on {disc}")
    else:
        raise NotAssessableError("the image is blank or missing there")


def _side(slices: Sequence[DiscSlice], furthest: DiscSlice) -> str | None:
    """None unless both sides were examined, and the disc clearly falls away from where it reaches furthest."""
    left, right = ([_reach(each) for each in slices if sign * each.sideways_mm >= CENTRAL_MM] for sign in (-1, 1))
    if not left or not right:
        return None
    if abs(furthest.sideways_mm) >= CENTRAL_MM and abs(max(left) - max(right)) >= ASYMMETRY_MM:
        return "right" if furthest.sideways_mm > 0 else "left"
    is_focal = _reach(furthest) - max(min(left), min(right)) >= ASYMMETRY_MM
    return "central" if is_focal and abs(furthest.sideways_mm) < CENTRAL_MM else None


def _add_extrusion(spine: Spine, disc: str, slices: Sequence[DiscSlice], found: Observation) -> None:
    """Displaced disc that runs past a body's corner is taller than its base, which makes it an extrusion."""
    lengths = []
    for where in slices:
        edge = edge_points(spine.outlines.mask(disc, where.index), spine.grid.spacing[1:])
        upwards, downwards = overhangs(edge, *where.bodies, DISPLACED_MM)
        lengths += [(upwards, "migrated_up", where.index), (downwards, "migrated_down", where.index)]
    length, migrated, index = max(lengths, key=lambda each: each[0].value)
    if length.value >= EXTRUSION_MM:
        found.add_length(spine, disc, "overhang_mm", length, index)
        found.values["extrusion"] = migrated if length.value >= MIGRATION_MM else "extruded"


def _graded(row: Row, grade: Grade) -> Grade:
    if row.finding != "bulge" or row.p_bulge is None:
        return grade
    if row.p_herniation >= POSSIBLE_HERNIATION:
        return replace(grade, words=f"bulge; a small herniation is possible ({row.p_herniation:.0%})", urgency=1)
    is_slight = row.p_bulge < CLEAR_BULGE and (row.displacement_mm or 0) < NORMAL_REACH_MM
    return replace(grade, words="slight bulge", summed_up_as=DEGENERATIVE) if is_slight else grade


def _brief(row: Row, grade: str) -> str:
    if grade == "bulge":
        is_possible = not row.reader_verdict and _graded(row, _CLASSES[grade]).urgency > 0
        return "disc bulge" + ", possibly a small herniation" * is_possible
    name = "disc herniation" if row.reader_verdict else "disc herniation suspected"
    return ", ".join(filter(None, (name, _SIDES.get(row.side), _EXTRUSIONS.get(row.extrusion))))


def _phrase(row: Row, grade: str) -> str:
    if grade == "bulge":
        words = (_CLASSES[grade] if row.reader_verdict else _graded(row, _CLASSES[grade])).words
        return words.replace("bulge", "disc bulge")
    parts = [_brief(row, grade)]
    if round(row.displacement_mm or 0):
        parts.append(f"reaching {row.displacement_mm:.0f} mm behind the bodies")
    return ", ".join(parts)


FINDING = Finding(
    "herniation",
    "Herniation",
    Table.DISCS,
    (
        Measure("finding", "Finding", grades=_CLASSES, in_report=True, brief_heading="Herniation", refine=_graded),
        Measure(
            "p_herniation",
            "P(herniation)",
            Unit.PROBABILITY,
            chance_of=Event("finding", ("herniation",)),
            in_report=True,
            brief_heading="P",
        ),
        Measure("p_bulge", "P(bulge or worse)", Unit.PROBABILITY, chance_of=Event("finding", ("bulge", "herniation"))),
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
        Measure("extrusion", "Extrusion", grades={name: Grade(words) for name, words in _EXTRUSIONS.items()}),
        Measure("overhang_mm", "Overhang", Unit.MM, colour="#ff5ad1"),
        Measure("slice", "Slice"),
        Measure("slices_examined", "Slices examined"),
        BASIS,
    ),
    _observe,
    graded_by="finding",
    count=Count("herniations", lambda _, answer: answer == "herniation", "Bulge"),
    phrase=_phrase,
    brief=_brief,
    when_normal="No herniation seen on the slices examined at {levels}.",
)
