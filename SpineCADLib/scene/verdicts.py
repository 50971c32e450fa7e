"""A reader's verdicts, apart from the rows that show them, so that they outlive each new analysis."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, TypeVar

from SpineCADLib.core.errors import InputError
from SpineCADLib.core.result import Result, Row, Table
from SpineCADLib.findings import catalogue
from SpineCADLib.findings.declaration import Finding
from SpineCADLib.report import tables

Verdicts = Mapping[str, Any]
"""By level for its table's headline, as in `L4-L5`, and by level and finding for the others, as in `L4-L5 slip`."""
AnyResult = TypeVar("AnyResult", bound=Result)


def verdict_key(level: str, finding: Finding) -> str:
    return level if finding is catalogue.headline(finding.table) else f"{level} {finding.name}"


def verdicts_of(result: Result) -> dict[str, Any]:
    return {
        verdict_key(row.level, finding): verdict
        for row in result.rows
        for finding in catalogue.graded(Table.of(row.level))
        if (verdict := tables.verdict(row, finding)) is not None
    }


def with_verdicts(result: AnyResult, verdicts: Verdicts) -> AnyResult:
    return replace(result, rows=tuple(_with_verdicts(row, verdicts) for row in result.rows))


def _with_verdicts(row: Row, verdicts: Verdicts) -> Row:
    cells = {}
    for finding in catalogue.graded(Table.of(row.level)):
        key = verdict_key(row.level, finding)
        cells[catalogue.verdict_column(finding)] = verdict = verdicts.get(key)
        if verdict is not None and verdict not in finding.grades:
            raise InputError(f"A verdict on {key} is one of {', '.join(map(str, finding.grades))}, and not {verdict}.")
    return row.but(**cells)
