"""What has changed between two examinations of one patient."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np

from SpineCADLib.core import anatomy
from SpineCADLib.core.errors import InputError
from SpineCADLib.core.geometry import Grid, unit
from SpineCADLib.core.outlines import Outlines
from SpineCADLib.core.result import Row, Table
from SpineCADLib.core.spine import Spine
from SpineCADLib.findings import catalogue
from SpineCADLib.findings.declaration import Finding, Measure, Unit
from SpineCADLib.inference import runtime
from SpineCADLib.localize.identity import relative_size
from SpineCADLib.localize.signature import Match, best_match
from SpineCADLib.measure.morphometry import body_depth
from SpineCADLib.report.result import SavedResult

REPEATABILITY = "repeatability.json"
HEIGHTS = ("anterior_mm", "middle_mm", "posterior_mm")
LEAST_COLLAPSE = 0.1
"""Half of the loss of height that makes a fracture. A smaller one is listed as a changed length only."""
_SURE = 0.98
"""Probabilities are compared as log odds, and those beyond this count as equal."""
_SCALE_TOLERANCE = 0.03
"""Measured on Sudirman: a column's length on T1 and on T2 differs by half of this at most."""
_GRADES_APART = 2


@dataclass(frozen=True)
class Change:
    level: str
    """As the later examination names it."""
    earlier_level: str
    measure: Measure
    earlier: Any
    later: Any
    beyond_noise: bool | None
    """None where it isn't known how well the measure repeats."""


@cache
def shipped_limits() -> dict[str, float]:
    """By column: the greatest `difference` that is put down to measuring."""
    return runtime.read_json(REPEATABILITY, dict)


def difference(measure: Measure, earlier: float, later: float, scale: float = 1) -> float:
    """`scale` is the later lengths' size against the earlier ones'."""
    if measure.unit is Unit.PROBABILITY:
        earlier, later = (math.log(p / (1 - p)) for p in np.clip((earlier, later), 1 - _SURE, _SURE))
    return later - earlier * (scale if measure.unit is Unit.MM else 1)


@dataclass(frozen=True, eq=False)
class Comparison:
    earlier: SavedResult
    later: SavedResult
    limits: Mapping[str, float]

    @cached_property
    def spines(self) -> tuple[Spine, Spine]:
        return _spine_of(self.earlier), _spine_of(self.later)

    @cached_property
    def match(self) -> Match:
        try:
            match = best_match(*self.spines, self.earlier.provenance.signature, self.later.provenance.signature)
        except ValueError:
            raise InputError("The signature in one of the results is damaged. Analyse the case again.") from None
        if match is None:
            raise InputError("Too few vertebrae are in both examinations to match their levels. It takes three.")
        return match

    @cached_property
    def levels(self) -> dict[str, str]:
        """Each later level that was in the earlier examination, with its name there. The whole spine is ""."""
        bodies = self.match.bodies
        names = {row.level: "-".join(bodies.get(body, "?") for body in row.level.split("-")) for row in self.later.rows}
        whole = {} if self.is_recounted else {"": ""}
        return {level: name for level, name in names.items() if self.earlier.row(name)} | whole

    @property
    def is_recounted(self) -> bool:
        return any(later != earlier for later, earlier in self.match.bodies.items())

    @property
    def is_judged_alike(self) -> bool:
        """If not, a class or a probability may differ with no change in the patient."""
        return not self.is_recounted and self.earlier.models == self.later.models

    @cached_property
    def scale(self) -> float:
        """1, unless a pixel size must be wrong. Fractures shorten a column too, but don't lessen its bodies' depths."""
        earlier, later = self.spines
        shared = [(a, b) for b, a in self.match.bodies.items() if a in earlier.bodies and b in later.bodies]
        depth = np.median([body_depth(later.points(b)) / body_depth(earlier.points(a)) for a, b in shared])
        length = relative_size(earlier, later, [a for a, _ in shared], [b for _, b in shared])
        is_wrong = min(depth, length) > 1 + _SCALE_TOLERANCE or max(depth, length) < 1 - _SCALE_TOLERANCE
        return length if is_wrong else 1.0

    @cached_property
    def changes(self) -> list[Change]:
        """Each measure that both examinations have, at each level."""
        return [
            change
            for before, after in self.row_pairs()
            for finding in catalogue.findings_of(Table.of(after.level))
            for change in self._changes(finding, before, after)
        ]

    def row_pairs(self) -> Iterator[tuple[Row, Row]]:
        for level, name in self.levels.items():
            before, after = self.earlier.row(name), self.later.row(level)
            if before and after:
                yield before, after

    def collapses(self) -> dict[str, str]:
        """The bodies that have lost height, each with a sentence."""
        found = {}
        for before, after in self.row_pairs():
            changed = [each for each in self.changes if each.level == after.level and each.beyond_noise]
            loss, words = max(filter(None, map(self._loss, changed)), default=(0, ""))
            if loss >= LEAST_COLLAPSE or (loss > 0 and after.genant > before.genant):
                kind = "new fracture" if after.fractured else "new loss of height"
                found[after.level] = f"{'worse fracture' if before.fractured else kind}: its {words}"
        return found

    def _loss(self, change: Change) -> tuple[float, str] | None:
        """The share of a body's height that this change shows to be lost, and the words for it."""
        earlier, later = change.earlier, change.later
        if change.measure.column == "height_loss":
            return later - earlier, f"loss of height rose from {earlier:.0%} to {later:.0%}"
        if change.measure.column in HEIGHTS and earlier:
            loss = 1 - later / earlier / self.scale
            return (
                loss,
                f"{change.measure.heading.lower()} height fell by {loss:.0%}, from {earlier:.1f} to {later:.1f} mm",
            )
        return None

    def _changes(self, finding: Finding, before: Row, after: Row) -> Iterator[Change]:
        values = [(each, getattr(before, each.column), getattr(after, each.column)) for each in finding.measures]
        values = [(each, earlier, later) for each, earlier, later in values if None not in (earlier, later)]
        moved = {
            each.column: abs(difference(each, earlier, later, self.scale)) > self.limits[each.column]
            for each, earlier, later in values
            if each.column in self.limits
        }
        if not self.is_judged_alike and not any(moved.get(each.column) for each, *_ in values if each.unit is Unit.MM):
            moved = dict.fromkeys(moved, False)
        for measure, earlier, later in values:
            beyond = moved.get(measure.column)
            if measure.grades and moved:
                # A grade flips at a cut, so it counts only with a measure that has moved, or if it has leapt.
                has_leapt = isinstance(later, int) and abs(later - earlier) >= _GRADES_APART
                beyond = earlier != later and (any(moved.values()) or has_leapt)
            if measure.grades or measure.unit is not Unit.NONE:
                yield Change(after.level, before.level, measure, earlier, later, beyond)


def _spine_of(result: SavedResult) -> Spine:
    """A spine of landmarks alone, in the plane of their slices."""
    bodies = np.array([points for name, points in result.landmarks.items() if anatomy.is_body(name)])
    if not len(bodies):
        raise InputError(f"The result of {result.case} has no vertebra to compare.")
    sideways = np.linalg.svd(np.concatenate(bodies - bodies.mean(axis=1, keepdims=True)), full_matrices=False)[2][-1]
    down = unit(np.cross(sideways * np.sign(sideways[0]), (0, -1, 0)))
    affine = np.eye(4)
    affine[:3, :3] = np.column_stack([sideways, down, np.cross(sideways * np.sign(sideways[0]), down)])
    sized = any(row.anterior_mm for row in result.vertebrae)
    scale = 1.0 if sized else anatomy.USUAL_DEPTH_MM / float(np.median([body_depth(body) for body in bodies]))
    outlines = Outlines(np.zeros((1, 1, 1), np.uint8), Grid((1, 1, 1), affine, sized, scale), ())
    return Spine(None, outlines, result.landmarks, result.concerns)
