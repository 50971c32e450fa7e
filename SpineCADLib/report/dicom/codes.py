"""Coded concepts: the standard's where a declaration has one, and otherwise SpineCAD's own."""

from typing import Any

import highdicom as hd
from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code

from SpineCADLib.core import anatomy
from SpineCADLib.core.concerns import Effect
from SpineCADLib.core.result import Table
from SpineCADLib.findings.declaration import Measure, Unit

SCHEME = "99SPINECAD"
_LONGEST_MEANING = 64
_UNITS = {"mm": "mm", "mm2": "mm2", "deg": "degree"}


def scheme() -> hd.coding_schemes.CodingSchemeIdentificationItem:
    return hd.coding_schemes.CodingSchemeIdentificationItem(
        SCHEME, name="SpineCAD's tables, columns and values", responsible_organization="SpineCAD"
    )


def own(value: str, meaning: str) -> Code:
    return Code(value, SCHEME, meaning[:_LONGEST_MEANING])


NOT_ASSESSED = own("not_assessed", "Not assessed")
DRAFT = own("draft", "Draft of the findings")
CONCERNS = {
    Effect.NOTE: own("concern.note", "Note"),
    Effect.DOUBT: own("concern.doubt", "To be checked"),
    Effect.BLOCK: own("concern.block", "Why it was not assessed"),
}


def site(name: str) -> Code:
    """Of a body, a disc or the canal, or with no name the lumbar spine."""
    if not name:
        return codes.SCT.LumbarSpine
    value, meaning = anatomy.snomed_code(name)
    return Code(value, "SCT", meaning)


def concept(table: Table, measure: Measure, meaning: str) -> Code:
    return Code(*measure.code) if measure.code else own(f"{table}.{measure.column}", meaning)


def grade(table: Table, measure: Measure, value: Any) -> Code:
    given = measure.grades[value]
    return Code(*given.code) if given.code else own(f"{table}.{measure.column}.{str(value).lower()}", given.words)


def unit(measure: Measure) -> Code:
    """In UCUM. A column with a dimension ends in its unit; shares and probabilities run from 0 to 1."""
    ending = {Unit.MM: "mm", Unit.DEGREES: "deg"}.get(measure.unit, measure.column.rpartition("_")[2])
    return Code(ending, "UCUM", _UNITS[ending]) if ending in _UNITS else codes.UCUM.NoUnits
