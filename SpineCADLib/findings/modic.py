"""Modic change in the marrow beside a disc. Nearly all that it was taught is type 2, so no type is given."""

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
from SpineCADLib.findings.disc_network import graded_discs, plain_spine, shipped_calibration
from SpineCADLib.findings.disc_slices import examined_slices
from SpineCADLib.measure.endplate_picture import endplates

_SHOWN_MM = (2, 7)
"""The marrow that is marked on the image, by its depth under each endplate."""


def _observe(context: Context, disc: str) -> Observation | None:
    # Fat suppression hides a fatty change.
    if not (plain_spine(context) and (grades := context.shared(graded_discs).get(disc))):
        return None
    is_changed = grades.p_modic >= shipped_calibration().cuts["p_modic"]
    found = Observation({"modic": is_changed, "p_modic": grades.p_modic})
    context.calibrate(FINDING, found)
    if found.values["modic"]:
        for endplate in endplates(*context.shared(examined_slices)[disc][0].bodies).values():
            found.add_region(context.spine, disc, "modic", endplate.band(*_SHOWN_MM))
    return found


FINDING = Finding(
    "modic",
    "Modic change",
    Table.DISCS,
    (
        Measure("modic", "Modic change", grades=DEGENERATIVE_SIGN, colour="#d4f542"),
        Measure("p_modic", "P(Modic change)", Unit.PROBABILITY, chance_of=Event("modic", (True,))),
    ),
    _observe,
    graded_by="modic",
    mark="Mo",
    phrase=lambda row, _: hedged("Modic change", row.p_modic, row.reader_modic),
)
