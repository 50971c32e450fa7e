"""Run every finding at every level, and set the observations out as rows."""

from collections.abc import Iterator
from dataclasses import replace

from SpineCADLib.core import anatomy
from SpineCADLib.core.concerns import Concern, Effect, block, joined
from SpineCADLib.core.errors import NotAssessableError
from SpineCADLib.core.result import LEVEL_TABLES, Marker, Row, Table
from SpineCADLib.core.roles import role_named
from SpineCADLib.core.spine import Spine
from SpineCADLib.findings import catalogue
from SpineCADLib.findings.declaration import Context, Finding, Observation


def observe_all(context: Context) -> tuple[list[Row], list[Marker], list[Concern]]:
    """The rows end with that of the whole study."""
    spine = context.spine
    levels = {table: _levels(spine, table) for table in LEVEL_TABLES} | {Table.STUDY: [""]}
    every_level = [level for table in Table for level in levels[table]]
    context.values = {level: {} for level in every_level}
    concerns = [each for each in (*spine.concerns, *context.spines.concerns) if each.level in every_level]
    concerns += _of_other_series(context, every_level)
    concerns += _absent(spine, every_level)
    markers = []
    for finding in catalogue.FINDINGS:
        if not all(map(context.spines.on, finding.needs)):
            continue
        for level in levels[finding.table]:
            if not any(each.effect is Effect.BLOCK and _applies(each, finding, level) for each in concerns):
                observation = _observe(context, finding, level)
                context.values[level] |= observation.values
                markers += observation.markers
                concerns += [replace(each, level=level, finding=finding.name) for each in observation.concerns]
    return (
        [_row(level, context.values[level], concerns) for level in every_level],
        markers,
        list(dict.fromkeys(concerns)),
    )


def _levels(spine: Spine, table: Table) -> list[str]:
    """The lumbar levels have a row even if they can't be judged. Those above have one only if they can."""
    expected, found = anatomy.LUMBAR_DISCS, spine.discs
    if table is Table.VERTEBRAE:
        expected, found = anatomy.LUMBAR_BODIES, [body for body in spine.bodies if body != anatomy.SACRUM]
    listed = (level for level in found if level not in spine.blocked or level[0] == "L" or level == "T12")
    return anatomy.head_to_foot({*expected, *listed})


def _of_other_series(context: Context, levels: list[str]) -> Iterator[Concern]:
    """Where a second series is spoilt, if a finding would have read it there."""
    for concern in (each for spine in context.spines.others for each in spine.concerns if each.series):
        readers = catalogue.findings_of(Table.of(concern.level)) if concern.level in levels else []
        if any(_applies(concern, finding, concern.level) for finding in readers):
            yield concern


def _absent(spine: Spine, levels: list[str]) -> Iterator[Concern]:
    for level in filter(None, levels):
        if level in (*spine.bodies, *spine.discs, *spine.blocked):
            continue
        bodies = level.split("-")
        if missing := [body for body in bodies if body not in spine.bodies]:
            yield block("not_in_view", f"{missing[0]} is not in view or not outlined", level)
        else:
            yield block("not_in_view", f"this spine has another body between {bodies[0]} and {bodies[1]}", level)


def _observe(context: Context, finding: Finding, level: str) -> Observation:
    try:
        found = finding.observe(context, level) or Observation()
    except NotAssessableError as reason:
        return Observation(concerns=[block("not_measurable", str(reason))])
    context.calibrate(finding, found)
    return found


def _applies(concern: Concern, finding: Finding, level: str) -> bool:
    reads_series = not concern.series or role_named(concern.series).weighting in finding.needs
    return concern.level in ("", level) and concern.finding in ("", finding.name) and reads_series


def _row(level: str, values: dict[str, object], concerns: list[Concern]) -> Row:
    table = Table.of(level)
    cells = dict.fromkeys(catalogue.columns(table)) | {"level": level}
    if table is Table.STUDY:
        return Row.of(cells | values)
    is_judged = values.get(catalogue.headline(table).graded_by) is not None
    own = [each for each in concerns if each.level == level and (is_judged or each.effect is Effect.BLOCK)]
    own += [each for each in concerns if is_judged and not each.level and each.effect is not Effect.NOTE]
    own.sort(key=lambda each: each.effect is not Effect.NOTE)
    status = {"status": "ok" if is_judged else "not_assessable", "basis": ""}
    return Row.of(
        cells | status | values | {"note": joined(own), "doubtful": any(each.effect is Effect.DOUBT for each in own)}
    )
