"""The depth of the thecal sac behind each disc."""

from SpineCADLib.core import anatomy
from SpineCADLib.core.result import Table
from SpineCADLib.findings.declaration import Context, Finding, Measure, Observation, Unit
from SpineCADLib.measure.morphometry import canal_diameter
from SpineCADLib.measure.roi import DiscFrame


def _observe(context: Context, disc: str) -> Observation:
    spine, found = context.spine, Observation()
    midline = spine.slice_of(disc)
    depth = canal_diameter(
        spine.outlines.mask(anatomy.CANAL, midline), spine.grid.spacing[1:], DiscFrame.of(spine, disc)
    )
    found.add_length(spine, disc, "canal_ap_mm", depth, midline)
    return found


_DEPTH = Measure(
    "canal_ap_mm", "Canal AP", Unit.MM, colour="#1f9bff", is_labelled=True, in_report=True, brief_heading="Canal"
)
FINDING = Finding("canal", "Canal", Table.DISCS, (_DEPTH,), _observe)
