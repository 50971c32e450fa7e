"""Findings as plain text for the terminal."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from SpineCADLib.core.result import LEVEL_TABLES, Result, Row, Table
from SpineCADLib.findings import catalogue
from SpineCADLib.findings.declaration import Unit
from SpineCADLib.report import tables
from SpineCADLib.report.draft import draft_sections
from SpineCADLib.report.outputs import REPORT


def print_findings(result: Result, out: Path) -> None:
    blocks = [
        *(_table(table, result.table(table)) for table in LEVEL_TABLES),
        ["Impression:", *(f"  {sentence}" for sentence in draft_sections(result)["Impression"])],
        tables.remarks(result),
        [f"Report: {out / REPORT}"],
    ]
    print("\n\n".join(filter(None, map("\n".join, blocks))))


def _table(table: Table, rows: Sequence[Row]) -> Iterator[str]:
    """Level and class to the left, numbers to the right, and then what else was found."""
    shown = tables.filled([each for each in catalogue.measures(table).values() if each.in_report], rows)
    columns = ["level", *(each.column for each in shown if each.brief_heading or each.unit is not Unit.MM)]
    lines = [[*(tables.heading(catalogue.measures(table)[column]) for column in columns), "", ""]]
    lines += [
        [*(tables.cell_text(row, column) for column in columns), "check" * row.doubtful, tables.further_findings(row)]
        for row in rows
    ]
    widths = [max(map(len, cells)) for cells in zip(*lines, strict=True)]
    for line in lines:
        cells = ((cell.rjust if 2 <= at < len(columns) else cell.ljust)(widths[at]) for at, cell in enumerate(line))
        yield "  ".join(cells).rstrip()
