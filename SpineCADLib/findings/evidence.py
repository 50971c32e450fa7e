"""Turn measurements into markers on the image, and a level's doubts into its note."""

from SpineCADLib.core.findings import Marker
from SpineCADLib.core.spine import Spine
from SpineCADLib.measure.marrow import Sample
from SpineCADLib.measure.morphometry import Measure


def line_markers(spine: Spine, level: str, quantity: str, measure: Measure, index: int) -> list[Marker]:
    return [Marker(level, quantity, "line", spine.grid.from_plane(index, line)) for line in measure.lines]


def region_markers(t1: Spine, level: str, quantity: str, samples: list[Sample]) -> list[Marker]:
    return [Marker(level, quantity, "region", t1.grid.from_plane(s.slice, s.region), "t1") for s in samples]


def millimetres(spine: Spine, measure: Measure | None) -> float | None:
    return measure.value if measure and spine.grid.sized else None


def doubts_of(spine: Spine, level: str) -> list[str]:
    return [doubt for doubt in (spine.doubts.get(level), spine.naming_doubt) if doubt]


def sentences(*remarks: str) -> str:
    return " ".join(f"{remark[0].upper()}{remark[1:].rstrip('.')}." for remark in remarks if remark)
