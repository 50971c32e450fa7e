"""The files at the top of a batch's folder: the joined tables, each case's status, and the page for checking them."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from SpineCADLib.core import anatomy
from SpineCADLib.core.findings import DiscRow, VertebraRow
from SpineCADLib.report import tables
from SpineCADLib.report.folders import replacing
from SpineCADLib.report.outputs import DISCS, REPORT, RESULT, VERTEBRAE
from SpineCADLib.report.pages import write_page
from SpineCADLib.report.result import Result, read_result
from SpineCADLib.report.spreadsheet import csv_writer

STATUS = "status.csv"
INDEX = "index.html"
THUMBNAIL = "thumbnail.jpg"
NAMES = (DISCS, VERTEBRAE, STATUS, INDEX)

_GROUPS = {"doubtful": "To check", "abnormal": "Abnormal", "unremarkable": "No herniation or fracture seen"}
_EXPECTED = (*anatomy.LUMBAR_BODIES, *anatomy.LUMBAR_DISCS)


@dataclass(frozen=True, slots=True)
class _Card:
    """The little that is held in memory of each case."""

    case: str
    folder: str
    groups: str
    lines: tuple[tuple[str, str], ...]
    """A CSS class and a text."""
    urgency: tuple[int, int]

    @classmethod
    def of(cls, result: Result, folder: str) -> "_Card":
        rows: list[tables.Row] = [*result.vertebrae, *result.discs]
        unassessed = [row for row in rows if row.status != "ok" and row.level in _EXPECTED]
        doubtful = [row for row in rows if row.doubtful and row not in unassessed]
        abnormal = [row for row in rows if tables.severity(row) == "abnormal"]
        lines = [("abnormal", f"{row.level} {tables.summary(row)}") for row in abnormal]
        for style, title, some in (
            ("minor", "Bulge", [row for row in rows if tables.severity(row) == "minor"]),
            ("doubt", "Check", doubtful),
            ("unassessed", "Not assessable", unassessed),
        ):
            if some:
                lines.append((style, f"{title}: {', '.join(row.level for row in some)}"))
        doubts = len(unassessed) + len(doubtful)
        groups = " ".join(["doubtful"] * bool(doubts) + ["abnormal"] * bool(abnormal)) or "unremarkable"
        return cls(result.case, folder, groups, tuple(lines), (doubts, len(abnormal)))


def write_summary(out: Path, folders: Mapping[str, str], failures: Mapping[str, str]) -> None:
    """`folders` has every case, in the cohort's order. Results are read back one at a time."""
    cards = []
    with (
        replacing(out) as staging,
        csv_writer(staging / DISCS, tables.file_header(DiscRow)) as discs,
        csv_writer(staging / VERTEBRAE, tables.file_header(VertebraRow)) as vertebrae,
        csv_writer(staging / STATUS, ("case", "status", "message", "folder")) as status,
    ):
        for case, folder in folders.items():
            if case in failures:
                status((case, "failed", failures[case], None))
                continue
            result = read_result(out / folder / RESULT)
            status((case, "ok", None, folder))
            for add, rows in ((discs, result.discs), (vertebrae, result.vertebrae)):
                for cells in tables.file_rows(case, rows):
                    add(cells)
            cards.append(_Card.of(result, folder))
        cards.sort(key=lambda card: card.urgency, reverse=True)
        write_page(
            staging / INDEX,
            "index.html",
            cards=cards,
            failures=[(case, failures[case]) for case in folders if case in failures],
            groups=_GROUPS,
            counts=Counter(group for card in cards for group in card.groups.split()),
            report=REPORT,
            thumbnail=THUMBNAIL,
        )
