"""What is said of a fracture: its class in plain words, the signs of its cause, and its phrase in the draft."""

from dataclasses import replace

from SpineCADLib.core.result import Row
from SpineCADLib.findings.declaration import Grade, Sign

RETROPULSED_MM = 3.0
"""Set by hand, well above the error of the outlines."""
SOME_FATTY_MARROW = 0.15

_SEVERITY = {1: "mild ", 2: "moderate ", 3: "severe "}
_CAUSES = {"benign": "benign pattern", "malignant": "malignant pattern", "indeterminate": "cause unclear"}
_ACUTE_COLLAPSES, _FLUID = "Radiology 1996;199:541", "doi:10.1148/radiol.2253011413"


def is_a_fracture(row: Row, answer: str) -> bool:
    """`indeterminate` also stands for abnormal marrow in a whole body."""
    return bool(row.fractured) if answer == "indeterminate" else answer != "normal"


def plain_class(row: Row, grade: Grade) -> Grade:
    if row.vcf_class != "indeterminate":
        return grade
    if not is_a_fracture(row, row.vcf_class):
        return replace(grade, words="abnormal marrow, no fracture")
    return replace(grade, words=f"{_SEVERITY.get(row.genant, '')}fracture, cause unclear")


def signs_of_cause(row: Row) -> list[Sign]:
    """The counts are radiologists', of signs that overlap and that aren't measured as these are."""
    if not row.fractured:
        return []
    is_read = row.fatty_share is not None
    is_dark = row.marrow == "replaced" and row.fatty_share < SOME_FATTY_MARROW if is_read else None
    has_fat = row.fatty_share >= SOME_FATTY_MARROW if is_read else None
    has_band = row.marrow_pattern == "band" if is_read else None
    has_fragment = (
        None if row.retropulsion_mm is None else row.retropulsion_mm >= RETROPULSED_MM and not row.convex_wall
    )

    def counted(malignant: str, benign: str, source: str = _ACUTE_COLLAPSES) -> str:
        return f"{malignant} malignant, {benign} osteoporotic ({source})"

    return [
        Sign("convex posterior wall", row.convex_wall, counted("21 of 30", "4 of 63")),
        Sign("whole body dark on T1", is_dark, counted("23 of 30", "12 of 63")),
        Sign("dark pedicles", None, counted("24 of 30", "4 of 63")),
        Sign("fatty marrow left", has_fat, counted("4 of 30", "43 of 63")),
        Sign("retropulsed fragment", has_fragment, counted("0 of 30", "10 of 63")),
        Sign("fluid sign on STIR", None, counted("2 of 35", "21 of 52", _FLUID)),
        Sign("band under an endplate", has_band, "a benign sign (Clin Radiol 2004;59:124)"),
    ]


def brief(row: Row, answer: str) -> str:
    if not is_a_fracture(row, answer):
        return phrase(row, answer)
    retropulsed = " with retropulsion" * ((row.retropulsion_mm or 0) >= RETROPULSED_MM)
    return f"{_SEVERITY.get(row.genant, '')}compression fracture{retropulsed}, {_CAUSES[answer]}"


def phrase(row: Row, answer: str) -> str:
    if not is_a_fracture(row, answer):
        return "abnormal body, cause unclear" if row.reader_verdict else "abnormal marrow, no fracture"
    parts = [f"fracture with {row.height_loss:.0%} loss of height" if row.height_loss else "fracture"]
    if row.genant:
        parts = [f"{_SEVERITY[row.genant]}{row.shape} compression {parts[0]} (morphometric Genant grade {row.genant})"]
    if (row.retropulsion_mm or 0) >= RETROPULSED_MM:
        left = f", leaving {row.canal_left_mm:.1f} mm of the canal" if row.canal_left_mm else ""
        parts.append(f"retropulsion of {row.retropulsion_mm:.1f} mm{left}")
    if row.oedema is not True:  # which has a phrase of its own
        parts.append("age not known without STIR" if row.oedema is None else "no oedema on STIR, so probably old")
    signs = ", ".join(sign.name for sign in signs_of_cause(row) if sign.is_present and answer == row.vcf_class)
    return "; ".join([*parts, _CAUSES[answer] + f" ({signs})" * bool(signs)])
