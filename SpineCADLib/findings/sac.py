"""How far the thecal sac is compressed behind each disc, and its area on axial T2."""

import numpy as np

from SpineCADLib.core.concerns import Concern
from SpineCADLib.core.result import Row, Table
from SpineCADLib.core.roles import Weighting
from SpineCADLib.findings import stenosis_model
from SpineCADLib.findings.declaration import Context, Event, Finding, Grade, Measure, Observation, Severity, Unit
from SpineCADLib.findings.disc_network import level_index
from SpineCADLib.localize.axial import AxialSlice
from SpineCADLib.localize.sac import NAME, outline_sac

NARROW_MM, NARROW_MM2 = 10.0, 100.0
"""The usual limits for stenosis of the dural sac (Verbiest 1977; Bolender et al. 1985)."""
AGREEMENT_MM = 3.0
"""Between the sac's depth in the two views. Chosen as the error of about two pixels in each."""

_GRADES = {
    "normal": Grade("normal"),
    "indented": Grade("indented", Severity.MINOR),
    "compressed": Grade("compressed", Severity.MINOR, urgency=1),
    "stenotic": Grade("stenotic", Severity.ABNORMAL, urgency=2),
}
_COMPRESSED = ("compressed", "stenotic")
_CANAL_MM = np.array([(-2, -10), (-2, 10), (16, 10), (16, -10)])
"""Where the sac lies on an axial slice. It is no outline."""


def _observe(context: Context, disc: str) -> Observation:
    found, matched = Observation(), context.shared(stenosis_model.matched_slices)
    if seen := context.shared(stenosis_model.evidence).get(disc):
        found.values["sac"], found.values["p_sac"] = seen.sac(stenosis_model.shipped_calibration())
        context.calibrate(FINDING, found)
        if isinstance(where := stenosis_model.t1_slice(matched, disc), AxialSlice):
            found.markers.append(stenosis_model.region(context, disc, "sac", where, _CANAL_MM))
    if slices := matched.get(disc, {}).get(Weighting.T2):
        _add_area(context, disc, slices, found)
    if "sac_area_mm2" in found.values:
        found.values["sac"] = grade_with_area(disc, found.values.get("sac"), found.values["sac_area_mm2"])
    return found


def _add_area(context: Context, disc: str, slices: list[AxialSlice], found: Observation) -> None:
    """Only if the slice nearest the disc gives an outline: those beside it would understate a stenosis."""
    context.used[f"{NAME}.onnx"] = None
    depth, outlines = stenosis_model.sac_depth(context.spine, disc), list(map(outline_sac, slices))
    agreeing = [each for each in outlines if each and depth and abs(each.depth_mm - depth) <= AGREEMENT_MM]
    if outlines[0] is None:
        found.concerns.append(Concern("sac_unclear", "the sac's edge is not clear on the axial T2, so it has no area"))
    elif outlines[0] not in agreeing:
        sentence = "the axial and sagittal images disagree on the sac's depth, so it has no area"
        found.concerns.append(Concern("views_disagree", sentence))
    else:
        narrowest = min(agreeing, key=lambda each: each.area_mm2)
        found.values["sac_area_mm2"] = narrowest.area_mm2
        found.markers.append(stenosis_model.region(context, disc, "sac_area_mm2", narrowest.on, narrowest.edge))


def grade_with_area(disc: str, grade: str | None, area_mm2: float) -> str | None:
    """A measured area decides stenosis. But the sac tapers at the lowest disc, so there it must be compressed too."""
    if area_mm2 < NARROW_MM2 and (level_index(disc) > 0 or grade in _COMPRESSED):
        return "stenotic"
    return "compressed" if grade == "stenotic" else grade


def _is_narrow(row: Row) -> bool:
    return (row.canal_ap_mm or np.inf) < NARROW_MM or (row.sac_area_mm2 or np.inf) < NARROW_MM2


def _phrase(row: Row, grade: str | None) -> str:
    sizes = [f"{row.canal_ap_mm:.1f} mm deep"] if row.canal_ap_mm else []
    sizes += [f"{row.sac_area_mm2:.0f} mm² in area"] if row.sac_area_mm2 else []
    if grade not in ("normal", None):
        return ", ".join(filter(None, (f"thecal sac {grade}", " and ".join(sizes))))
    return f"thecal sac {' and '.join(sizes)}" + ", where it normally tapers" * (level_index(row.level) == 0)


FINDING = Finding(
    "sac",
    "Sac",
    Table.DISCS,
    (
        Measure("sac", "Sac", grades=_GRADES, colour="#7fd4ff"),
        Measure("p_sac", "P(sac compressed)", Unit.PROBABILITY, chance_of=Event("sac", _COMPRESSED)),
        Measure("sac_area_mm2", "Sac area", Unit.AREA, colour="#1f9bff", in_report=True),
    ),
    _observe,
    graded_by="sac",
    phrase=_phrase,
    brief=lambda _, grade: f"thecal sac {grade}",
    when_unassessed="The thecal sac was not graded at {levels}.",
    is_notable=_is_narrow,
    mark="Sac",
)
