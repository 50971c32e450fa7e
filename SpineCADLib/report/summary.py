"""`summary.csv`: one row for a case."""

from SpineCADLib.core.result import Result, Table
from SpineCADLib.findings import catalogue
from SpineCADLib.report import tables


def summary_header() -> list[str]:
    counts = [finding.count.column for finding in catalogue.FINDINGS if finding.count]
    return ["case", *counts, *_study_columns(), "concerns"]


def summary_row(result: Result) -> list[object]:
    counts = [tables.count(result, finding) for finding in catalogue.FINDINGS if finding.count]
    study = dict(zip(("case", *vars(result.study)), tables.file_rows(result.case, [result.study])[0], strict=True))
    return [result.case, *counts, *(study[column] for column in _study_columns()), ";".join(concern_codes(result))]


def concern_codes(result: Result) -> list[str]:
    return list(dict.fromkeys(concern.code for concern in (*result.warnings, *result.concerns_at(""))))


def _study_columns() -> list[str]:
    return [measure.column for finding in catalogue.findings_of(Table.STUDY) for measure in finding.measures]
