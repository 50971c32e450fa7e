"""A radiology report for a reader to copy and correct. It follows the findings' declarations, and verdicts."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from SpineCADLib.core.exam import Exam
from SpineCADLib.core.result import Analysis, Result, Row, Table
from SpineCADLib.core.roles import Weighting
from SpineCADLib.findings import catalogue
from SpineCADLib.findings.declaration import Finding, Section, Severity
from SpineCADLib.report import tables
from SpineCADLib.report.cautions import cautions, limits, listed, named

_NOT_EXAMINED = "Not examined: coronal alignment, the conus, the facet joints and the soft tissues."


def draft_sections(result: Result) -> dict[str, list[str]]:
    """The sentences under each heading that has any."""
    sections = {
        "Technique": _technique(result),
        **{str(section): _findings(result, section) for section in Section},
        "Impression": _impression(result),
        "Cautions": map(str, cautions(result)),
    }
    return {heading: sentences for heading, lines in sections.items() if (sentences := list(lines))}


def draft_findings(result: Result) -> list[list[str]]:
    """The same as paragraphs, each led by its heading."""
    return [[f"{heading.upper()}:", *sentences] for heading, sentences in draft_sections(result).items()]


def _technique(result: Result) -> Iterator[str]:
    if isinstance(result, Analysis):
        yield _series_used(result.spines.exam)
    yield from limits(result)
    for finding in (each for each in catalogue.FINDINGS if each.when_unassessed):
        judged = (row for row in result.table(finding.table) if not row.level or row.status == "ok")
        if levels := [row.level for row in judged if tables.final_answer(row, finding) is None]:
            yield finding.when_unassessed.format(levels=named(levels))
    yield _NOT_EXAMINED


def _series_used(exam: Exam) -> str:
    planes = []
    for plane, series in (("sagittal", exam.sagittal), ("axial", exam.axial)):
        known = (str(each.weighting) for each in series if each.weighting not in (Weighting.UNSTATED, Weighting.OTHER))
        planes += [f"{plane} {listed(list(dict.fromkeys(known))) or 'images'}"] * bool(series)
    return _sentence(
        "; ".join(planes + ["no axial series was used"] * (not exam.axial)) if planes else "outlines, with no image"
    )


def _findings(result: Result, section: Section) -> Iterator[str]:
    """What was found at each level, the whole spine first, and then what is normal."""
    findings = [each for each in catalogue.FINDINGS if each.section is section]
    for row in (result.study, *result.rows):
        own = [each for each in findings if each.table is Table.of(row.level)]
        if phrases := [phrase for finding in own for phrase in _phrases(row, finding)]:
            yield _sentence(_joined(phrases), [row.level])
    for sentence in dict.fromkeys(each.when_normal for each in findings if each.when_normal):
        sharing = [each for each in findings if each.when_normal == sentence]
        rows = result.table(sharing[0].table)
        if normal := [row.level for row in rows if all(_is_normal(row, each) for each in sharing)]:
            yield sentence.format(levels=named(normal) if all(normal) else "")


def _is_normal(row: Row, finding: Finding) -> bool:
    return tables.final_grade(row, finding).severity is Severity.NORMAL


def _phrases(row: Row, finding: Finding) -> list[str]:
    if not finding.graded_by:  # a level's plain measurements stay in the tables
        texts = ((each, tables.cell_text(row, each.column, with_unit=True)) for each in finding.measures)
        return [] if row.level else [f"{each.heading} {text}" for each, text in texts if text]
    is_positive = tables.final_grade(row, finding).severity >= Severity.MINOR
    return [_phrase(row, finding)] if is_positive or (finding.is_notable and finding.is_notable(row)) else []


def _phrase(row: Row, finding: Finding, *, brief: bool = False) -> str:
    final, say = tables.final_answer(row, finding), (finding.brief if brief else None) or finding.phrase
    phrase = say(row, final) if say else f"{finding.title.lower()} {tables.final_grade(row, finding).words}"
    return phrase if brief or final == tables.answer(row, finding) else f"{phrase}, by the reader"


def _impression(result: Result) -> Iterator[str]:
    """The levels, gravest first; then what was not found; then the minor changes, in a line."""
    if all(tables.severity(row) is Severity.UNASSESSED for row in result.rows):
        yield "No level could be assessed."
        return
    in_doubt = {level for each in cautions(result) if each.is_doubt for level in each.levels}
    told: list[tuple[tuple[int, int], str, str]] = []
    minor: dict[str, list[str]] = defaultdict(list)
    for row in (result.study, *result.rows):
        found = sorted(tables.positive_findings(row), key=lambda each: each[1].gravity, reverse=True)
        if leading := [(finding, grade) for finding, grade in found if not grade.summed_up_as]:
            text = _joined(_phrase(row, finding, brief=True) for finding, _ in leading)
            told.append((leading[0][1].gravity, text + " (to be checked)" * (row.level in in_doubt), row.level))
        for words in dict.fromkeys(grade.summed_up_as for _, grade in found if grade.summed_up_as):
            minor[words].append(row.level)
    alike: dict[str, list[str]] = defaultdict(list)
    for _, text, level in sorted(told, key=lambda each: each[0], reverse=True):
        alike[text].append(level)
    yield from (_sentence(text, levels) for text, levels in alike.items())
    yield from (_sentence(f"{words} at {named(levels)}") for words, levels in minor.items())
    yield from _not_found(result)


def _not_found(result: Result) -> Iterator[str]:
    """The counted findings of which nothing was told. It claims only the levels that were judged."""
    told = {each for row in result.rows for each, grade in tables.positive_findings(row) if not grade.summed_up_as}
    counted = [
        each for each in catalogue.FINDINGS if each.count and each not in told and tables.count(result, each) == 0
    ]
    if counted:
        is_whole = all(
            tables.final_answer(row, each) is not None for each in counted for row in result.table(each.table)
        )
        names = listed([each.title.lower() for each in counted], "or")
        yield f"No {names} seen{' at the levels assessed' * (not is_whole)}."
    for each in catalogue.FINDINGS:
        if each.count and result.table(each.table) and tables.count(result, each) is None:
            yield f"{each.title} was not assessed."


def _joined(phrases: Iterable[str]) -> str:
    """Two findings may share a phrase, as the two foramina do."""
    return "; ".join(dict.fromkeys(phrases))


def _sentence(text: str, levels: Sequence[str] = ()) -> str:
    return f"{named(levels)}: {text}." if any(levels) else f"{text[0].upper()}{text[1:]}."
