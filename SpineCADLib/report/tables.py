"""Rows as cells for files, and as words for people."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

from SpineCADLib.core.concerns import Effect
from SpineCADLib.core.result import Result, Row, Table
from SpineCADLib.findings import catalogue
from SpineCADLib.findings.declaration import Finding, Grade, Measure, Severity, Sign, Unit

NOT_ASSESSABLE = Grade("not assessable", Severity.UNASSESSED)


def file_header(table: Table) -> tuple[str, ...]:
    return ("case", *catalogue.columns(table))


def file_rows(case: str, rows: Iterable[Row]) -> list[list[object]]:
    """Rows as a CSV file has them: lengths to 0.01 mm, other numbers to four significant figures."""
    return [[case, *(rounded(measure(row, column), value) for column, value in vars(row).items())] for row in rows]


def rounded(column: Measure, value: object) -> object:
    if not isinstance(value, float):
        return value
    return (round(value, 2) if column.unit is Unit.MM else float(f"{value:.4g}")) + 0.0  # -0.0 becomes 0.0


def measure(row: Row, column: str) -> Measure:
    return catalogue.measures(Table.of(row.level))[column]


def heading(column: Measure) -> str:
    return f"{column.heading}, mm" if column.unit is Unit.MM else column.heading


def cell_text(row: Row, column: str, *, with_unit: bool = False) -> str:
    """One cell, for people. A value that couldn't be had is empty, but the headline's answer never is."""
    own = measure(row, column)
    text = grade.words if (grade := own.grade_in(row)) else own.text(getattr(row, column))
    if not text and column == catalogue.headline(Table.of(row.level)).graded_by:
        return NOT_ASSESSABLE.words
    return f"{text} mm" if text and with_unit and own.unit is Unit.MM else text


def filled(candidates: Iterable[Measure], rows: Sequence[Row]) -> list[Measure]:
    """The columns in which some row has something to show."""
    return [each for each in candidates if any(cell_text(row, each.column) for row in rows)]


def answer(row: Row, finding: Finding) -> Any:
    """The product's, or None where it has none."""
    return getattr(row, finding.graded_by)


def verdict(row: Row, finding: Finding) -> Any:
    return getattr(row, catalogue.verdict_column(finding))


def final_answer(row: Row, finding: Finding) -> Any:
    """The reader's verdict if there is one, or else the product's answer."""
    return answer(row, finding) if verdict(row, finding) is None else verdict(row, finding)


def final_grade(row: Row, finding: Finding) -> Grade:
    column = finding.graded_by if verdict(row, finding) is None else catalogue.verdict_column(finding)
    return measure(row, column).grade_in(row) or NOT_ASSESSABLE


@lru_cache(maxsize=64)  # a report asks it of each row many times
def positive_findings(row: Row) -> Sequence[tuple[Finding, Grade]]:
    """Those that are not normal at this level."""
    grades = [(finding, final_grade(row, finding)) for finding in catalogue.graded(Table.of(row.level))]
    return [(finding, grade) for finding, grade in grades if grade.severity >= Severity.MINOR]


def count(result: Result, finding: Finding) -> int | None:
    """With the reader's verdicts. None if no level was judged."""
    assert finding.count is not None
    answers = [(row, final_answer(row, finding)) for row in result.table(finding.table)]
    counted = [finding.count.includes(row, answer) for row, answer in answers if answer is not None]
    return sum(counted) if counted else None


@lru_cache(maxsize=64)
def severity(row: Row) -> Severity:
    """How strongly a row should stand out: as its gravest finding does."""
    headline = final_grade(row, catalogue.headline(Table.of(row.level)))
    return max([headline.severity, *(grade.severity for _, grade in positive_findings(row))])


def grade_words(finding: Finding, grade: Grade) -> str:
    """Words that can stand alone, such as `Slip II`."""
    return (
        grade.words.capitalize() if finding is catalogue.headline(finding.table) else f"{finding.title} {grade.words}"
    )


def further_findings(row: Row, *, brief: bool = False) -> str:
    """What was found beside the headline's answer: in words, or as each finding's mark."""
    headline = catalogue.headline(Table.of(row.level))
    further = [(finding, grade) for finding, grade in positive_findings(row) if finding is not headline]
    if brief:
        return " ".join(finding.mark or finding.title[0] for finding, _ in further)
    return ", ".join(grade_words(*found) for found in further)


def gravity(row: Row) -> tuple[int, int]:
    """For putting the gravest rows first."""
    return max((grade.gravity for _, grade in positive_findings(row)), default=(severity(row), 0))


def signs(row: Row) -> list[Sign]:
    return [sign for each in catalogue.findings_of(Table.of(row.level)) if each.signs for sign in each.signs(row)]


def summary(row: Row) -> str:
    """A row's findings in a few words, with the reader's class where it differs."""
    headline = catalogue.headline(Table.of(row.level))
    words = cell_text(row, headline.graded_by)
    if row.reader_verdict not in (None, answer(row, headline)):
        words = f"{cell_text(row, 'reader_verdict')} by the reader (automatic: {words})"
    elif final_grade(row, headline).severity is Severity.NORMAL:
        return further_findings(row) or words  # "none seen" beside another finding would seem to deny it
    return "; ".join(filter(None, (words, further_findings(row))))


def remarks(result: Result, mark: str = "") -> list[str]:
    """Each warning once, with the levels that it is about, and then the notes on the whole study."""
    levels: dict[str, list[str]] = defaultdict(list)
    for concern in result.warnings:
        levels[concern.text] += [concern.level] * bool(concern.level)
    warnings = [f"{mark}{', '.join(dict.fromkeys(names))}{': ' * bool(names)}{text}" for text, names in levels.items()]
    return warnings + [each.text for each in result.concerns_at("") if each.effect is Effect.NOTE]
