"""A few sentences of findings, for a reader to copy and correct."""

from collections.abc import Iterator, Sequence

from SpineCADLib.core.result import Result, Row, Table
from SpineCADLib.findings import catalogue
from SpineCADLib.findings.declaration import Finding, Grade, Severity
from SpineCADLib.report import tables


def draft_findings(result: Result) -> list[list[str]]:
    """A list of sentences each for the study, the bodies, the discs and what is left to check, if any."""
    paragraphs = [
        *(_findings(table, result.table(table)) for table in (Table.STUDY, Table.VERTEBRAE, Table.DISCS)),
        _cautions(result),
    ]
    return [sentences for sentences in map(list, paragraphs) if sentences]


def _findings(table: Table, rows: Sequence[Row]) -> Iterator[str]:
    for row in rows:
        positive = dict(tables.positive_findings(row))
        told = (
            each for each in catalogue.graded(table) if each in positive or (each.is_notable and each.is_notable(row))
        )
        if phrases := [_phrase(row, finding, tables.final_grade(row, finding)) for finding in told]:
            text = "; ".join(phrases)
            yield f"{row.level}: {text}." if row.level else f"{text[0].upper()}{text[1:]}."
    for finding in catalogue.graded(table):
        normal = [row.level for row in rows if tables.final_grade(row, finding).severity is Severity.NORMAL]
        if normal and finding.when_normal:
            yield finding.when_normal.format(levels=_listed(normal))
    for finding in (each for each in catalogue.graded(table) if each.when_unassessed):
        if levels := [row.level for row in rows if row.status == "ok" and tables.final_answer(row, finding) is None]:
            yield finding.when_unassessed.format(levels=_listed(levels))


def _phrase(row: Row, finding: Finding, grade: Grade) -> str:
    final = tables.final_answer(row, finding)
    phrase = finding.phrase(row, final) if finding.phrase else f"{finding.title.lower()} {grade.words}"
    return phrase if final == tables.answer(row, finding) else f"{phrase}, by the reader"


def _cautions(result: Result) -> Iterator[str]:
    unread = [row for row in (*result.vertebrae, *result.discs) if not row.reader_verdict]
    if unassessed := [row.level for row in unread if row.status != "ok"]:
        yield (
            "No level could be assessed."
            if len(unassessed) == len(result.rows)
            else f"Not assessed: {_listed(unassessed)}."
        )
    yield from (concern.text for concern in result.warnings if not concern.level)
    in_doubt = {concern.level for concern in result.warnings}
    if doubtful := [row.level for row in unread if row.doubtful and row.level in in_doubt]:
        yield f"Uncertain, to be checked on the images: {_listed(doubtful)}."


def _listed(items: Sequence[str]) -> str:
    return " and ".join(filter(None, (", ".join(items[:-1]), *items[-1:])))
