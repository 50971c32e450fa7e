"""Measure a cohort's features, each case once: what was measured before on the same input is read back."""

import json
import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import astuple, dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from SpineCADLib.cohort.fingerprints import contents, fingerprint
from SpineCADLib.cohort.privacy import without_paths
from SpineCADLib.cohort.progress import track
from SpineCADLib.cohort.workers import run_each
from SpineCADLib.core import anatomy
from SpineCADLib.core.case import Case
from SpineCADLib.core.errors import InputError, NotAssessableError
from SpineCADLib.core.spine import Spines
from SpineCADLib.features.ibsi import require_pyradiomics
from SpineCADLib.features.recipe import Recipe
from SpineCADLib.inference import runtime
from SpineCADLib.io.cases import read_case
from SpineCADLib.learning.rbf_network import Floats
from SpineCADLib.localize.lone_bodies import separate_bodies, with_levels
from SpineCADLib.localize.spines import locate

FORMAT_VERSION = 1
_UNNAMED = "bodies with no level"
Row = tuple[str, str]
"""A case and a level."""
Block = dict[str, Any]
"""One set's `names`, and for each of its `levels` their values or else the reason why there are none."""


@dataclass(frozen=True, eq=False)
class FeatureTable:
    recipe: Recipe
    names: tuple[str, ...]
    rows: dict[Row, Floats]
    unmeasured: dict[Row, str]
    """The reason for each level that has no row."""


@dataclass
class Extraction:
    cases: Sequence[Case]
    failures: dict[str, str] = field(default_factory=dict)
    reused: int = 0
    names: dict[Recipe, tuple[str, ...]] = field(default_factory=dict)
    values: dict[Recipe, dict[str, dict[str, Floats | str]]] = field(default_factory=dict)
    """By single-set recipe, case and level."""

    def table(self, candidates: Sequence[Recipe]) -> FeatureTable:
        """The table of the first recipe that fits most of the cohort, so that all rows are made the same way."""
        sizes = {recipe: len(self._table(recipe).rows) for recipe in candidates}
        return self._table(next(recipe for recipe, size in sizes.items() if 2 * size >= max(sizes.values())))

    def _table(self, recipe: Recipe) -> FeatureTable:
        parts = recipe.parts()
        table = FeatureTable(recipe, tuple(name for part in parts for name in self.names.get(part, ())), {}, {})
        for case in self.cases:
            for level in self.values[parts[0]].get(case.name, ()):
                measured = [self.values[part][case.name][level] for part in parts]
                if reasons := [value for value in measured if isinstance(value, str)]:
                    table.unmeasured[case.name, level] = reasons[0]
                else:
                    table.rows[case.name, level] = np.concatenate(measured)
        return table

    def add(self, case: Case, blocks: Mapping[Recipe, Block]) -> None:
        for part, block in blocks.items():
            if block["names"]:
                self.names[part] = tuple(block["names"])
            levels = {
                level: each if isinstance(each, str) else np.array(each) for level, each in block["levels"].items()
            }
            self.values.setdefault(part, {})[case.name] = levels


def default_cache() -> Path:
    return Path(os.environ.get("SPINECAD_CACHE") or Path.home() / ".cache" / "spinecad") / "features"


def extract(
    cases: Sequence[Case], recipes: Iterable[Recipe], cache: Path, labels: Mapping[Row, str], **workers: Any
) -> Extraction:
    """Raises InputError if no case can be read. `workers` are the options of `cohort.workers.run_each`.

    The `labels` of bodies give their levels to outlines that have none.
    """
    parts = list(dict.fromkeys(part for recipe in recipes for part in recipe.parts()))
    if any(part.sets == ("ibsi",) for part in parts):
        require_pyradiomics()
    result = Extraction(cases)
    bodies: dict[str, dict[str, str]] = defaultdict(dict)
    for (name, level), label in labels.items():
        if anatomy.is_body(level):
            bodies[name][level] = label
    jobs = ((case, bodies[case.name]) for case in cases)
    for outcome in track(run_each(partial(_blocks, parts, cache.absolute()), jobs, **workers), len(cases), "cases"):
        case, _ = outcome.case
        if outcome.error:
            result.failures[case.name] = without_paths(outcome.error, case)
        else:
            blocks, was_reused = outcome.value
            result.add(case, dict(zip(parts, blocks, strict=True)))
            result.reused += was_reused
    if not result.values:
        name, reason = min(result.failures.items(), default=("", "the cohort is empty"))
        raise InputError(f"No case could be measured. {name}: {reason}")
    return result


def commonest_reason(table: FeatureTable) -> str:
    return Counter(table.unmeasured.values()).most_common(1)[0][0]


def _blocks(parts: list[Recipe], cache: Path, job: tuple[Case, Mapping[str, str]]) -> tuple[list[Block], bool]:
    """Runs in a worker, on a case and the labels of its bodies. Also tells whether everything came from the cache."""
    case, labels = job
    settings = [f"features {FORMAT_VERSION}", f"network {runtime.is_installed()}"]
    path = cache / f"{fingerprint(case, settings, contents(case))}.json"
    stored: dict[str, Any] = {}
    with suppress(OSError, ValueError):
        stored = json.loads(path.read_bytes())
    inputs = None
    if _UNNAMED not in stored:
        inputs = read_case(case)
        stored = {_UNNAMED: len(separate_bodies(inputs.outlines)) if inputs.outlines else 0}
    levels = _drawn_levels(labels, stored[_UNNAMED])
    keys = {part: str((*astuple(part), *levels)) for part in parts}
    missing = [part for part in parts if keys[part] not in stored]
    if missing:
        inputs = inputs or read_case(case)
        if inputs.outlines and levels:
            inputs = replace(inputs, outlines=with_levels(inputs.outlines, levels), lowest_level=None)
        spines = locate(inputs)
        stored |= {keys[part]: _block(spines, part) for part in missing}
        with suppress(OSError):  # a cache that can't be written only costs time
            cache.mkdir(parents=True, exist_ok=True)
            unfinished = path.with_suffix(f".{os.urandom(4).hex()}")
            unfinished.write_text(json.dumps(stored), encoding="utf-8")
            unfinished.replace(path)
    return [stored[keys[part]] for part in parts], not missing


def _drawn_levels(labels: Mapping[str, str], drawn: int) -> list[str]:
    """The levels of so many outlines: the fractured bodies, or else all the labelled ones, if the number fits.

    Counted from the image, a level could be off by one, and the label would then go to the body beside the outline.
    """
    fractured = [level for level, label in labels.items() if label != "normal"]
    return anatomy.head_to_foot(next((levels for levels in (fractured, labels) if len(levels) == drawn), ()))


def _block(spines: Spines, part: Recipe) -> Block:
    block: Block = {"names": [], "levels": {}}
    for level in part.levels(spines):
        try:
            values = part.measure(spines, level)
            block["names"], block["levels"][level] = list(values), list(values.values())
        except NotAssessableError as error:
            block["levels"][level] = str(error)
    return block
