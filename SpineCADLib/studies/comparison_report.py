"""`spinecad compare`: the table of changes and its page."""

import base64
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from SpineCADLib.cohort.index_page import THUMBNAIL
from SpineCADLib.core import anatomy
from SpineCADLib.core.errors import InputError
from SpineCADLib.core.landmarks import disc_list, level_of
from SpineCADLib.core.spine import Spine
from SpineCADLib.report import tables
from SpineCADLib.report.folders import check_replaceable, replacing
from SpineCADLib.report.outputs import REPORT, RESULT
from SpineCADLib.report.pages import link, write_page
from SpineCADLib.report.result import SavedResult, read_result
from SpineCADLib.report.spreadsheet import write_csv
from SpineCADLib.studies.comparison import Change, Comparison, shipped_limits

CHANGES = "changes.csv"
_HEADER = ("level", "measure", "earlier", "later", "beyond_noise", "earlier_level")
_MARGINS_MM = np.array([(-6, -22), (6, 12)])


def run_comparison(earlier: Path, later: Path, out: Path) -> list[str]:
    """Gives what the user should be told."""
    check_replaceable(out, (CHANGES, REPORT))
    if (out / RESULT).exists():
        raise InputError(f"{out} holds a case's results, whose report would be lost. Choose another output folder.")
    files = [_result_file(earlier), _result_file(later)]
    comparison = Comparison(read_result(files[0]), read_result(files[1]), shipped_limits())
    if not comparison.match.is_same_spine:
        raise InputError(
            f"{earlier} and {later} seem to show two different spines, so they were not compared. If they are of one "
            "patient, check the outlines in both reports."
        )
    judged = [each for each in comparison.changes if each.beyond_noise is not None]
    collapses, notes = comparison.collapses(), list(_notes(comparison))
    changed = [each for each in judged if each.beyond_noise]
    unjudged = [each for each in comparison.changes if each.beyond_noise is None]
    regraded = [each for each in unjudged if each.measure.grades and each.earlier != each.later]
    sentences = [f"{level}: {sentence}." for level, sentence in collapses.items()]
    with replacing(out) as staging:
        write_csv(staging / CHANGES, _HEADER, map(_cells, judged))
        write_page(
            staging / REPORT,
            "compare.html",
            comparison=comparison,
            sides=[
                _side(comparison.earlier, comparison.spines[0], files[0].parent, out),
                _side(comparison.later, comparison.spines[1], files[1].parent, out),
            ],
            collapses=collapses,
            changed=changed,
            unjudged=unjudged,
            regraded=regraded,
            judged=judged,
            notes=notes,
            tables=tables,
        )
    lines = [f"{len(changed)} of {len(judged)} measures changed beyond their repeatability.", *map(_line, changed)]
    if regraded:
        lines += ["These grades differ too, but how well they repeat is not known.", *map(_line, regraded)]
    return [*notes, *sentences, *lines, f"Report: {out / REPORT}"]


def _result_file(given: Path) -> Path:
    if not (path := given if given.is_file() else given / RESULT).is_file():
        raise InputError(f"{given} has no {RESULT}. Give one case's folder, from 'spinecad analyze' or 'batch'.")
    return path


def _line(change: Change) -> str:
    earlier, later = map(change.measure.text, (change.earlier, change.later))
    return f"  {change.level or 'Spine':8}{tables.heading(change.measure)}: {earlier}, now {later}"


def _cells(change: Change) -> tuple[object, ...]:
    values = (tables.rounded(change.measure, value) for value in (change.earlier, change.later))
    return (change.level, change.measure.column, *values, change.beyond_noise, change.earlier_level)


def _notes(comparison: Comparison) -> Iterator[str]:
    earlier, later = comparison.earlier, comparison.later
    if not comparison.match.is_sure:
        yield "It is mostly shape that says this is one patient, and strangers' spines can be alike. Check that it is."
    if comparison.is_recounted:
        now, then = next(pair for pair in reversed(comparison.match.bodies.items()) if pair[0] != pair[1])
        yield f"The levels were counted differently: the later {now} is the earlier {then}. The later names are used."
    if not comparison.is_judged_alike:
        yield "The level names or the models differ, so a change counts only if a length shows it too."
    if not all(spine.grid.sized for spine in comparison.spines):
        yield "A picture has no pixel size, so no length was compared, and a new collapse shows only as height loss."
    elif comparison.scale != 1:
        yield f"A wrong pixel size was allowed for: the bodies measure {comparison.scale:.0%} of their earlier size."
    pairs = [(before, after) for before, after in comparison.row_pairs() if after.level]
    compared = [(before.level, after.level) for before, after in pairs if before.status == after.status == "ok"]
    for side, (name, result) in enumerate((("earlier", earlier), ("later", later))):
        done = {pair[side] for pair in compared}
        if alone := [row.level for row in result.rows if row.status == "ok" and row.level not in done]:
            yield f"Not compared, as assessed only in the {name} examination: {', '.join(anatomy.head_to_foot(alone))}."
    if doubtful := [after.level for before, after in pairs if before.doubtful or after.doubtful]:
        yield f"Marked for checking in one of the two reports: {', '.join(anatomy.head_to_foot(doubtful))}."


def _side(result: SavedResult, spine: Spine, folder: Path, out: Path) -> dict[str, object]:
    """One examination's landmarks, as (x, y) in mm, and what else its folder has to show."""
    names = [name for name in spine.landmarks if anatomy.is_body(name) or name == disc_list(level_of(name))]
    points = np.concatenate([spine.points(name) for name in names])
    corner, end = np.stack([points.min(axis=0), points.max(axis=0)]) + _MARGINS_MM
    thumbnail = folder / THUMBNAIL
    return {
        "case": result.case,
        "lines": [(level_of(name), anatomy.is_body(name), (spine.points(name) - corner)[:, ::-1]) for name in names],
        "size": (end - corner)[::-1].tolist(),
        "thumbnail": base64.b64encode(thumbnail.read_bytes()).decode() if thumbnail.is_file() else "",
        "report": link(folder / REPORT, out) if (folder / REPORT).is_file() else "",
    }
