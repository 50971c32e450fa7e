"""The lumbar lordosis."""

from SpineCADLib.core import anatomy
from SpineCADLib.core.result import Marker, Table
from SpineCADLib.findings.declaration import Context, Finding, Measure, Observation, Section, Unit
from SpineCADLib.measure.morphometry import lordosis


def _observe(context: Context, _: str) -> Observation | None:
    spine, ends = context.spine, ("L1", anatomy.SACRUM)
    if any(body not in spine.bodies for body in ends) or "L1" in spine.blocked:
        return None
    angle = lordosis(*map(spine.points, ends))
    endplates = [
        spine.grid.from_plane(spine.slice_of(body), line) for body, line in zip(ends, angle.lines, strict=True)
    ]
    return Observation({"lordosis_deg": angle.value}, [Marker("", "lordosis_deg", "line", line) for line in endplates])


_ANGLE = Measure("lordosis_deg", "Lordosis", Unit.DEGREES, colour="#b9a4ff", is_labelled=True)
FINDING = Finding(
    "lordosis", "Between the upper endplates of L1 and S1", Table.STUDY, (_ANGLE,), _observe, under=Section.ALIGNMENT
)
