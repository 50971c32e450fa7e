"""What is left for the reader to check, and why. A verdict settles the doubts about its finding."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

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
        Caution(effect, title, anatomy.head_to_foot(set(names)), reason)
        for (effect, title, reason), names in levels.items()
    ]


def limits(result: Result) -> list[str]:
    """What the input leaves unknown."""
    return _notes(result, are_details=False)


def details(result: Result) -> list[str]:
    return _notes(result, are_details=True)


def named(levels: Sequence[str]) -> str:
    """`L1, L2 and L4`, or for a run of bodies or of discs, `L1 to L5`."""
    first = anatomy.BODIES.index(levels[0].split("-")[0])
    is_run = tuple(level.split("-")[0] for level in levels) == tuple(anatomy.BODIES[first : first + len(levels)])
    return f"{levels[0]} to {levels[-1]}" if is_run and len(levels) > 2 else listed(levels)


def listed(items: Sequence[str], last: str = "and") -> str:
    return f" {last} ".join(filter(None, (", ".join(items[:-1]), *items[-1:])))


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
