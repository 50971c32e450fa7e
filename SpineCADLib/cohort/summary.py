"""The files at the top of a batch's folder: the joined tables, each case's status, and the page for checking them."""

import sys
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from SpineCADLib.core import anatomy
from SpineCADLib.core.result import Result, Table
from SpineCADLib.findings import catalogue
from SpineCADLib.findings.declaration import Severity
from SpineCADLib.report import tables
from SpineCADLib.report.folders import replacing
from SpineCADLib.report.outputs import DISCS, REPORT, RESULT, SUMMARY, VERTEBRAE
from SpineCADLib.report.pages import write_page
from SpineCADLib.report.result import read_result
from SpineCADLib.report.spreadsheet import csv_writer
from SpineCADLib.report.summary import summary_header, summary_row

STATUS = "status.csv"
INDEX = "index.html"
THUMBNAIL = "thumbnail.jpg"
NAMES = (DISCS, VERTEBRAE, SUMMARY, STATUS, INDEX)

_EXPECTED = (*anatomy.LUMBAR_BODIES, *anatomy.LUMBAR_DISCS)


@dataclass(frozen=True, slots=True)
class _Card:
    """The little that is held in memory of each case."""

    case: str
    folder: str
    groups: tuple[str, ...]
    """The index's filters that show it."""
    lines: tuple[tuple[str, str], ...]
    """A CSS class and a text."""
    urgency: tuple[int, int]

    @classmethod
    def of(cls, result: Result, folder: str) -> "_Card":
        found: dict[tuple[Severity, str], list[str]] = defaultdict(list)
        groups = []
        for row in (*result.rows, result.study):
            for finding, grade in tables.positive_findings(row):
                found[grade.severity, tables.grade_words(finding, grade)].append(row.level)
                groups.append(f"finding:{finding.name}")
        lines = [
            (str(severity), f"{words}: {', '.join(levels)}".removesuffix(": "))
            for (severity, words), levels in sorted(found.items(), reverse=True)
        ]
        doubtful = [row.level for row in result.rows if row.doubtful]
        unassessed = [row.level for row in result.rows if row.status != "ok" and row.level in _EXPECTED]
        for style, title, levels in (("doubt", "Check", doubtful), ("unassessed", "Not assessable", unassessed)):
            lines += [(style, f"{title}: {', '.join(levels)}")] if levels else []
        doubts, abnormal = (
            len(doubtful + unassessed),
            sum(tables.severity(row) is Severity.ABNORMAL for row in result.rows)
            + len(tables.positive_findings(result.study)),
        )
        groups += ["doubtful"] * bool(doubts) + ["abnormal"] * bool(abnormal) or ["unremarkable"]
        groups += [f"concern:{concern.code}" for concern in result.warnings]
        return cls(result.case, folder, tuple(dict.fromkeys(map(sys.intern, groups))), tuple(lines), (doubts, abnormal))


def _filters(cards: list[_Card]) -> dict[str, list[tuple[str, str, int]]]:
    """By heading: each filter's key, its title and how many cases it shows."""
    counts = Counter(group for card in cards for group in card.groups)
    codes = sorted(group.removeprefix("concern:") for group in counts if group.startswith("concern:"))
    titles = {
        "Cases": {"doubtful": "To check", "abnormal": "Abnormal", "unremarkable": "Nothing abnormal seen"},
        "Findings": {f"finding:{each.name}": each.title for each in catalogue.FINDINGS if each.graded_by},
        "Concerns": {f"concern:{code}": code.replace("_", " ").capitalize() for code in codes},
    }
    return {
        heading: [(key, title, counts[key]) for key, title in own.items()] for heading, own in titles.items() if own
    }


def write_summary(out: Path, folders: Mapping[str, str], failures: Mapping[str, str]) -> None:
    """`folders` has every case, in the cohort's order. Results are read back one at a time."""
    cards = []
    with (
        replacing(out) as staging,
        csv_writer(staging / DISCS, tables.file_header(Table.DISCS)) as discs,
        csv_writer(staging / VERTEBRAE, tables.file_header(Table.VERTEBRAE)) as vertebrae,
        csv_writer(staging / SUMMARY, summary_header()) as summary,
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
            summary(summary_row(result))
            cards.append(_Card.of(result, folder))
        cards.sort(key=lambda card: card.urgency, reverse=True)
        write_page(
            staging / INDEX,
            "index.html",
            cards=cards,
            failures=[(case, failures[case]) for case in folders if case in failures],
            filters=_filters(cards),
            report=REPORT,
            thumbnail=THUMBNAIL,
        )
