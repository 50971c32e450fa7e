"""How far a fractured body reaches into the canal, and how much of the canal is left behind it."""

from SpineCADLib.core import anatomy
from SpineCADLib.core.geometry import axes_along, unit
from SpineCADLib.core.landmarks import BOTTOM_BACK, TOP_BACK
from SpineCADLib.core.result import Table
from SpineCADLib.findings.declaration import Context, Finding, Measure, Observation, Unit
from SpineCADLib.localize.corners import edge_points
from SpineCADLib.measure.body_map import LOWER, UPPER, across_the_disc
from SpineCADLib.measure.morphometry import Measurement, canal_diameter
from SpineCADLib.measure.roi import DiscFrame


def _observe(context: Context, body: str) -> Observation | None:
    """On the midline, behind the line that joins the back walls of the bodies above and below."""
    spine = context.spine
    above, below = (across_the_disc(spine, body, endplate) for endplate in (UPPER, LOWER))
    if not (context.values[body].get("fractured") and above and below):
        return None
    index, spacing = spine.slice_of(body), spine.grid.spacing[1:]
    edge = edge_points(spine.midline_mask(body), spacing)
    if not len(edge):
        return None
    top, bottom = spine.points(above)[BOTTOM_BACK], spine.points(below)[TOP_BACK]
    back = axes_along(unit(bottom - top))[1]
    apex = edge[(edge @ back).argmax()]
    reach, found = max(float((apex - top) @ back), 0.0), Observation()
    found.add_length(spine, body, "retropulsion_mm", Measurement.between(apex - reach * back, apex), index)
    canal = canal_diameter(spine.outlines.mask(anatomy.CANAL, index), spacing, DiscFrame(apex, back, 0))
    found.add_length(spine, body, "canal_left_mm", canal, index)
    return found


_MEASURES = (
    Measure("retropulsion_mm", "Retropulsion", Unit.MM, colour="#ff5ea8", in_report=True),
    Measure("canal_left_mm", "Canal behind it", Unit.MM, colour="#1f9bff", is_labelled=True),
)
FINDING = Finding("retropulsion", "Retropulsion", Table.VERTEBRAE, _MEASURES, _observe)
