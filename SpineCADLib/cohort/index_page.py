"""`index.html`: a worklist, with a card for each case."""

import sys
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from SpineCADLib.core import anatomy
from SpineCADLib.core.result import Result, Row
from SpineCADLib.findings import catalogue
from SpineCADLib.findings.declaration import Finding, Grade, Severity
from SpineCADLib.report import tables
from SpineCADLib.report.cautions import cautions, named
from SpineCADLib.report.outputs import REPORT
from SpineCADLib.report.pages import write_page
from SpineCADLib.report.summary import concern_codes

THUMBNAIL = "thumbnail.jpg"

_EXPECTED = (*anatomy.LUMBAR_BODIES, *anatomy.LUMBAR_DISCS)
_MOST_REASONS = 3
_STATES = {"doubtful": "To check", "abnormal": "Abnormal", "unremarkable": "Nothing abnormal seen", "failed": "Failed"}


class Line(NamedTuple):
    style: str
    text: str
    terms: str
    """What a search finds it by, parted by `|`. A reason is left out, since it may name what was not found."""


@dataclass(frozen=True, slots=True)
class Card:
    """The little that is held in memory of each case."""

    case: str
    folder: str
    groups: tuple[str, ...]
    """The filters that show it."""
    lines: tuple[Line, ...]
    urgency: tuple[bool, int, int]

    @classmethod
    def of(cls, result: Result, folder: str) -> "Card":
        found = [(row, *each) for row in (*result.rows, result.study) for each in tables.positive_findings(row)]
        lines = [*_findings(found), *_reasons(result)]
        doubts = sum(row.doubtful or (row.status != "ok" and row.level in _EXPECTED) for row in result.rows)
        is_abnormal = any(grade.severity is Severity.ABNORMAL or not row.level for row, _, grade in found)
        groups = ["doubtful"] * bool(doubts) + ["abnormal"] * is_abnormal or ["unremarkable"]
        groups += [f"finding:{each.name}{'' if _is_counted(row, each) else ':other'}" for row, each, _ in found]
        groups += [f"concern:{code}" for code in concern_codes(result)]
        gravest = max((grade.gravity for _, _, grade in found), default=(0, 0))
        return cls(
            result.case, folder, tuple(dict.fromkeys(map(sys.intern, groups))), tuple(lines), (doubts > 0, *gravest)
        )


def write_index(path: Path, cards: Sequence[Card], failures: Sequence[tuple[str, str]]) -> None:
    counts = Counter(group for card in cards for group in card.groups) + Counter(failed=len(failures))
    findings = {}
    for each in (each for each in catalogue.FINDINGS if each.graded_by):
        findings[f"finding:{each.name}"] = each.title
        if each.count:
            findings[f"finding:{each.name}:other"] = each.count.others
    codes = sorted(group for group in counts if group.startswith("concern:"))
    concerns = {code: code.removeprefix("concern:").replace("_", " ").capitalize() for code in codes}
    write_page(
        path,
        "index.html",
        cards=sorted(cards, key=lambda card: card.urgency, reverse=True),
        failures=failures,
        filters=[
            ("state", "All cases", _STATES),
            ("finding", "Any finding", findings),
            ("concern", "Any concern", concerns),
        ],
        counts=counts,
        report=REPORT,
        thumbnail=THUMBNAIL,
    )


def _is_counted(row: Row, finding: Finding) -> bool:
    return not finding.count or finding.count.includes(row, tables.final_answer(row, finding))


def _words(row: Row, finding: Finding, grade: Grade) -> str:
    """They name the finding, so that they stand alone and a search for it finds them."""
    if finding.count and not _is_counted(row, finding):
        return finding.count.others
    if tables.final_answer(row, finding) is True:
        return finding.title
    if finding.title.lower() in grade.words:
        return grade.words.capitalize()
    return f"{finding.title}{',' * bool(finding.count)} {grade.words}"


def _findings(found: Sequence[tuple[Row, Finding, Grade]]) -> Iterator[Line]:
    """Gravest first. Minor changes share a line, in which a search still finds each."""
    lines: dict[tuple[Severity, str], list[tuple[str, str]]] = defaultdict(list)
    for row, finding, grade in sorted(found, key=lambda each: each[2].gravity, reverse=True):
        words = _words(row, finding, grade)
        lines[grade.severity, grade.summed_up_as.capitalize() or words].append((row.level, words))
    for (severity, title), parts in lines.items():
        levels = anatomy.head_to_foot({level for level, _ in parts if level})
        terms = "|".join(" ".join(dict.fromkeys((title, *part))) for part in parts)
        yield Line(str(severity), f"{title}: {named(levels)}" if levels else title, terms)


def _reasons(result: Result) -> Iterator[Line]:
    reasons = cautions(result)
    for each in reasons[:_MOST_REASONS]:
        yield Line(str(each.effect), sys.intern(str(each)), " ".join([each.title, *each.levels]))
    if more := reasons[_MOST_REASONS:]:
        levels = anatomy.head_to_foot({level for each in more for level in each.levels})
        yield Line(
            "doubt", f"More to check at {named(levels)}." if levels else "More to check.", " ".join(["check", *levels])
        )
