"""The two tables: their columns, their cells for files, and their words for people."""

from collections.abc import Iterable, Sequence
from dataclasses import fields
from typing import Literal

from SpineCADLib.core.findings import DiscRow, VertebraRow

Row = DiscRow | VertebraRow
Severity = Literal["normal", "minor", "abnormal", "unassessed"]

NOT_ASSESSABLE = "not assessable"
DISC_WORDS = {"normal": "none seen", "bulge": "bulge", "herniation": "herniation suspected"}
VERTEBRA_WORDS = {
    "normal": "no fracture seen",
    "benign": "benign pattern",
    "malignant": "malignant pattern",
    "indeterminate": "indeterminate",
}
MAIN_COLUMNS: dict[type[Row], tuple[str, ...]] = {
    DiscRow: (
        "level",
        "finding",
        "p_herniation",
        "displacement_mm",
        "height_mm",
        "canal_ap_mm",
        "slip_mm",
        "pfirrmann",
    ),
    VertebraRow: (
        *("level", "vcf_class", "p_fracture", "p_malignant", "genant", "height_loss"),
        *("anterior_mm", "middle_mm", "posterior_mm"),
    ),
}
"""The columns that a reader looks at first."""

_HEADINGS = {
    "vcf_class": "Finding",
    "p_herniation": "P(herniation)",
    "p_fracture": "P(fracture)",
    "p_malignant": "P(malignant)",
    "canal_ap_mm": "Canal AP, mm",
    "anterior_mm": "Front, mm",
    "posterior_mm": "Back, mm",
    "marrow_to_disc": "Marrow / discs",
    "marrow_to_bodies": "Marrow / other bodies",
    "reader_verdict": "Reader",
    "lordosis_deg": "Lordosis",
    "vbq": "VBQ",
}
_ROMAN = ("0", "I", "II", "III", "IV", "V")


def columns(row_type: type[Row]) -> tuple[str, ...]:
    return tuple(field.name for field in fields(row_type))


def by_level(*tables: Iterable[Row]) -> dict[str, Row]:
    return {row.level: row for rows in tables for row in rows}


def file_header(row_type: type[Row]) -> tuple[str, ...]:
    return ("case", *columns(row_type))


def file_rows(case: str, rows: Iterable[Row]) -> list[list[object]]:
    """Rows as a CSV file has them: lengths to 0.01 mm, other numbers to four significant figures."""
    return [[case, *(_rounded(column, getattr(row, column)) for column in columns(type(row)))] for row in rows]


def _rounded(column: str, value: object) -> object:
    if not isinstance(value, float):
        return value
    return (round(value, 2) if column.endswith("_mm") else float(f"{value:.4g}")) + 0.0  # -0.0 becomes 0.0


def heading(column: str) -> str:
    return _HEADINGS.get(column) or column.replace("_mm", ", mm").replace("_", " ").capitalize()


def class_of(row: Row) -> str | None:
    """The product's answer, or None where it has none."""
    return row.finding if isinstance(row, DiscRow) else row.vcf_class


def final_class(row: Row) -> str | None:
    """The reader's verdict if there is one, or else the product's."""
    return row.reader_verdict or class_of(row)


def class_words(row: Row, name: str | None) -> str:
    """A class of this kind of row, for people."""
    return (DISC_WORDS if isinstance(row, DiscRow) else VERTEBRA_WORDS)[name] if name else NOT_ASSESSABLE


def severity(row: Row) -> Severity:
    """How strongly a row should stand out."""
    by_class: dict[str | None, Severity] = {None: "unassessed", "normal": "normal", "bulge": "minor"}
    return by_class.get(final_class(row), "abnormal")


def cell_text(row: Row, column: str) -> str:
    """One cell, for people. A value that couldn't be had is empty, but a class never is."""
    value = getattr(row, column)
    if column in ("finding", "vcf_class"):
        return class_words(row, value)
    if value is None:
        return ""
    if column == "reader_verdict":
        return class_words(row, value)
    if column == "status":
        return value.replace("_", " ")
    if column in ("pfirrmann", "meyerding"):
        return _ROMAN[value]
    if column.startswith("p_"):
        return "<1%" if value < 0.005 else ">99%" if value > 0.995 else f"{value:.0%}"
    if column == "height_loss":
        return f"{value:z.0%}"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:z.1f}" if column.endswith("_mm") else f"{value:z.2f}"
    return str(value)


def filled(candidates: Iterable[str], rows: Sequence[Row]) -> list[str]:
    """The columns in which some row has something to show."""
    return [column for column in candidates if any(cell_text(row, column) for row in rows)]


def summary(row: Row) -> str:
    """A row's class in a few words, with the reader's where they differ."""
    words = class_words(row, class_of(row))
    if row.reader_verdict not in (None, class_of(row)):
        return f"{class_words(row, row.reader_verdict)} by the reader (automatic: {words})"
    return words
