"""Narrowing of the disc space, as SPIDER's radiologist graded it."""

from collections.abc import Mapping
from typing import Any

from SpineCADLib.core.result import Table
from SpineCADLib.findings.declaration import (
    DEGENERATIVE_SIGN,
    Context,
    Event,
    Finding,
    Measure,
    Observation,
    Unit,
    hedged,
)
from SpineCADLib.findings.disc_network import graded_discs, shipped_calibration
from SpineCADLib.findings.disc_slices import examined_slices
from SpineCADLib.measure.roi import disc_polygon


def is_narrowed(cells: Mapping[str, Any], cuts: Mapping[str, float]) -> bool:
    """From a row. The probability also rises with a disc's darkness, so a disc of full height is ruled out."""
    return cells["p_narrowing"] >= cuts["p_narrowing"] and cells["relative_height"] < 1


def _observe(context: Context, disc: str) -> Observation | None:
    if not (grades := context.shared(graded_discs).get(disc)) or disc[0] != "L":
        return None  # thoracic discs are thin by nature, and none was graded
    found = Observation({"p_narrowing": grades.p_narrowing, "relative_height": grades.relative_height})
    found.values["narrowing"] = is_narrowed(found.values, shipped_calibration().cuts)
    context.calibrate(FINDING, found)
    if found.values["narrowing"]:
        space = disc_polygon(*context.shared(examined_slices)[disc][0].bodies)
        found.add_region(context.spine, disc, "narrowing", space)
    return found


FINDING = Finding(
    "narrowing",
    "Narrowing",
    Table.DISCS,
    (
        Measure("narrowing", "Narrowing", grades=DEGENERATIVE_SIGN, colour="#7dff8a"),
        Measure("p_narrowing", "P(narrowing)", Unit.PROBABILITY, chance_of=Event("narrowing", (True,))),
        Measure("relative_height", "Of the usual height", Unit.SHARE),
    ),
    _observe,
    graded_by="narrowing",
    phrase=lambda row, _: hedged("narrowed disc space", row.p_narrowing, row.reader_narrowing),
)
