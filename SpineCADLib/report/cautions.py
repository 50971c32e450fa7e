"""What is left for the reader to check, and why. A verdict settles the doubts about its finding."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from SpineCADLib.core import anatomy
from SpineCADLib.core.concerns import Concern, Effect
from SpineCADLib.core.result import Result, Table
from SpineCADLib.findings import catalogue
from SpineCADLib.report import tables

_DETAILS = {
    "series_chosen",
    "files_chosen",
    "segmentation_read",
    "landmarks_read",
    "arches_removed",
    "outlines_added",
    "levels_stated",
}
"""Notes that only tell how the input was read. Any other may change what a finding means."""


@dataclass(frozen=True)
class Caution:
    effect: Effect
    title: str
    levels: Sequence[str]
    """Empty for the whole study."""
    reason: str

    @property
    def is_doubt(self) -> bool:
        return self.effect is Effect.DOUBT

    def __str__(self) -> str:
        return f"{self.title} {named(self.levels)}: {self.reason}" if self.levels else self.reason


def cautions(result: Result) -> list[Caution]:
    """Each reason once, with its levels. Those of the whole study come first, and then the doubts."""
    levels: dict[tuple[Effect, str, str], list[str]] = defaultdict(list)
    warnings = sorted(result.warnings, key=lambda each: (bool(each.level), each.effect is Effect.BLOCK))
    for concern in (each for each in warnings if not _is_settled(result, each)):
        reason = f"{concern.sentence.rstrip('.')}." if concern.level else concern.text
        levels[concern.effect, _title(result, concern), reason] += filter(None, [concern.level])
    return [
        Caution(effect, title, sorted(anatomy.head_to_foot(set(names)), key=anatomy.is_disc), reason)
        for (effect, title, reason), names in levels.items()
    ]


def limits(result: Result) -> list[str]:
    """What the input leaves unknown."""
    return _notes(result, are_details=False)


def details(result: Result) -> list[str]:
    return _notes(result, are_details=True)


def named(levels: Sequence[str]) -> str:
    """Levels from head to foot, with each run of three or more by its ends: `T11, L1 to L3 and L5`."""
    runs: list[list[str]] = []
    for level in levels:
        if not (runs and _is_next(runs[-1][-1], level)):
            runs.append([])
        runs[-1].append(level)
    return listed([name for run in runs for name in ([f"{run[0]} to {run[-1]}"] if len(run) > 2 else run)])


def listed(items: Sequence[str], last: str = "and") -> str:
    return f" {last} ".join(filter(None, (", ".join(items[:-1]), *items[-1:])))


def _is_next(upper: str, lower: str) -> bool:
    if anatomy.is_disc(upper) and anatomy.is_disc(lower):
        return anatomy.bodies_beside(upper)[1] == anatomy.bodies_beside(lower)[0]
    return (upper, lower) in pairwise(anatomy.USUAL_BODIES)


def _notes(result: Result, *, are_details: bool) -> list[str]:
    notes = (each for each in result.concerns_at("") if each.effect is Effect.NOTE)
    return list(dict.fromkeys(each.text for each in notes if (each.code in _DETAILS) == are_details))


def _title(result: Result, concern: Concern) -> str:
    row = result.row(concern.level)
    if concern.effect is Effect.DOUBT:
        return "Check"
    return "Only partly assessed at" if concern.level and row and row.status == "ok" else "Not assessed at"


def _is_settled(result: Result, concern: Concern) -> bool:
    row, graded = result.row(concern.level), catalogue.graded(Table.of(concern.level))
    about = [each for each in graded if each.name == concern.finding] if concern.finding else graded[:1]
    return bool(concern.level and row and any(tables.verdict(row, each) is not None for each in about))
