"""Findings as plain text for the terminal."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from SpineCADLib.core.findings import Findings
from SpineCADLib.report import tables
from SpineCADLib.report.outputs import REPORT

_DISC_COLUMNS = ("level", "finding", "p_herniation", "displacement_mm", "pfirrmann")
_VERTEBRA_COLUMNS = ("level", "vcf_class", "p_fracture", "p_malignant", "height_loss", "genant")


def print_findings(findings: Findings, out: Path) -> None:
    rows: list[tables.Row] = [*findings.discs, *findings.vertebrae]
    levels_by_note: dict[str, list[str]] = {}
    for row in rows:
        if row.note and (row.doubtful or row.status != "ok"):
            levels_by_note.setdefault(row.note, []).append(row.level)
    blocks = [
        _table(findings.discs, _DISC_COLUMNS),
        _table(findings.vertebrae, _VERTEBRA_COLUMNS),
        [*findings.notes, *(f"{', '.join(levels)}: {note}" for note, levels in levels_by_note.items())],
        [f"Report: {out / REPORT}"],
    ]
    print("\n\n".join(filter(None, map("\n".join, blocks))))


def _table(rows: Sequence[tables.Row], candidates: Sequence[str]) -> Iterator[str]:
    """Level and class to the left, numbers to the right, and a last word on doubtful rows."""
    columns = tables.filled(candidates, rows)
    lines = [[*map(tables.heading, columns), ""]]
    lines += [[*(tables.cell_text(row, column) for column in columns), "check" * row.doubtful] for row in rows]
    widths = [max(map(len, cells)) for cells in zip(*lines, strict=True)]
    for line in lines:
        cells = (cell.ljust(widths[at]) if at < 2 else cell.rjust(widths[at]) for at, cell in enumerate(line))
        yield "  ".join(cells).rstrip()
