"""What the panel says of the selected level, and the key to the marks in the rows."""

from collections.abc import Iterable

from SpineCADLib.core.result import Row, Table
from SpineCADLib.findings import catalogue
from SpineCADLib.findings.declaration import Finding, Measure
from SpineCADLib.report import tables

_SPACE = "\N{NO-BREAK SPACE}"


def mark(finding: Finding) -> str:
    return finding.mark or finding.title[0]


def key_to_marks(rows: Iterable[Row]) -> str:
    """Only those that the tables have, and that are not a title already."""
    marked = {finding for row in rows for finding in found_at(row)[1:]}
    keys = (f"{mark(each)}: {each.title}" for each in catalogue.FINDINGS if each in marked and mark(each) != each.title)
    return ",  ".join(key.replace(" ", _SPACE) for key in keys)


def found_at(row: Row) -> list[Finding]:
    """The headline, and each other finding that is not normal."""
    headline = catalogue.headline(Table.of(row.level))
    return list(dict.fromkeys([headline, *(finding for finding, _ in tables.positive_findings(row))]))


def title(row: Row) -> str:
    return f"{row.level}: {tables.final_grade(row, found_at(row)[0]).words}{' (you)' * bool(row.reader_verdict)}"


def findings(row: Row) -> str:
    """The headline's numbers, each further finding in words, what has no answer, and why to check the row."""
    headline, *further = found_at(row)
    lines = [_details(row, (each for each in headline.measures if each.in_report and not each.grades))]
    for finding in further:
        words = tables.grade_words(finding, tables.final_grade(row, finding))
        numbers = _details(
            row, (each for each in finding.measures if (each.in_report or each.colour) and not each.grades)
        )
        lines.append(f"{words}{'.  ' * bool(numbers)}{numbers}")
    if present := [sign.name for sign in tables.signs(row) if sign.is_present]:
        lines.append(f"Signs: {', '.join(present)}")
    unjudged = [each.title for each in catalogue.graded(headline.table)[1:] if tables.final_answer(row, each) is None]
    if unjudged:
        lines.append(f"Not assessed: {', '.join(unjudged)}")
    lines.append("⚠ " * row.doubtful + (row.note or ""))
    return "\n".join(filter(None, lines))


def measurements(row: Row) -> str:
    """All of them, with a line for each finding and each sign."""
    lines = [_details(row, finding.measures) for finding in catalogue.findings_of(Table.of(row.level))]
    lines += [f"{sign.name}: {sign.state}. {sign.literature}" for sign in tables.signs(row)]
    return "\n".join(filter(None, lines))


def _details(row: Row, measures: Iterable[Measure]) -> str:
    texts = (
        f"{each.heading}: {tables.cell_text(row, each.column, with_unit=True)}"
        for each in tables.filled(measures, [row])
    )
    return ",  ".join(text.replace(" ", _SPACE) for text in texts)
