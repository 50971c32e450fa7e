"""Cross-validate classifiers on a labelled cohort, beside trivial baselines."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from SpineCADLib.cohort.progress import track
from SpineCADLib.core import anatomy
from SpineCADLib.learning.fitting import Method
from SpineCADLib.learning.folds import outer_splits
from SpineCADLib.learning.metrics import ALL_LEVELS, METRICS, Figure, summarise
from SpineCADLib.learning.samples import Samples
from SpineCADLib.learning.validation import LEVEL_ALONE, HeldOut, commonest_class, cross_validate, level_alone
from SpineCADLib.studies.labelling import Labelled, TooFewError, trainable_levels


@dataclass(frozen=True, eq=False)
class Result:
    """One classifier or baseline on one task."""

    held_out: HeldOut

    @cached_property
    def by_level(self) -> dict[str, HeldOut]:
        """All rows, and for herniation each level's. Within a level, knowing the level is no baseline."""
        samples = self.held_out.samples
        per_level = samples.task == "herniation" and self.held_out.name != LEVEL_ALONE
        levels = anatomy.head_to_foot(set(samples.levels.tolist())) if per_level else []
        return {ALL_LEVELS: self.held_out} | {level: self.held_out[samples.levels == level] for level in levels}

    @cached_property
    def figures(self) -> dict[str, dict[str, Figure]]:
        """By level and metric."""
        return {level: summarise(held_out) for level, held_out in self.by_level.items()}

    def records(self) -> Iterator[dict[str, object]]:
        """The rows of `metrics.csv`."""
        for level, figures in self.figures.items():
            samples = self.by_level[level].samples
            record: dict[str, object] = {"task": samples.task, "classifier": self.held_out.name, "level": level}
            for metric in METRICS:
                for suffix, value in zip(("", "_low", "_high"), figures[metric], strict=True):
                    record[metric + suffix] = round(value, 4) if value >= 0 else None
            counts = {"patients": len(set(samples.patients)), "tested": len(samples)}
            yield record | counts | {"positives": int(samples.class_counts()[-1])}


@dataclass(frozen=True, eq=False)
class TaskResults:
    samples: Samples
    classifiers: list[Result]
    baselines: list[Result]

    @property
    def results(self) -> list[Result]:
        return self.classifiers + self.baselines


def usable_tasks(labelled: Labelled, tasks: Sequence[str], *, pooled: bool) -> tuple[list[Samples], list[str]]:
    """The rows of each task that has enough cases, and a note on each task or level that hasn't."""
    usable, notes = [], []
    for task in tasks:
        try:
            samples = labelled.samples(task)
            if task == "herniation" and not pooled:
                samples, level_notes = trainable_levels(samples)
                notes += level_notes
            usable.append(samples)
        except TooFewError as error:
            notes.append(str(error))
    if not usable:
        raise TooFewError(" ".join(notes + labelled.notes))
    return usable, notes


def evaluate(tasks: Sequence[Samples], methods: Sequence[Method], protocol: str) -> list[TaskResults]:
    """Every method on every task. Within a task, all have the same splits."""
    splits = {samples: outer_splits(samples, protocol, methods[0].seed) for samples in tasks}
    results = {}
    for samples in tasks:
        baselines = [Result(guess(samples, splits[samples])) for guess in (level_alone, commonest_class)]
        results[samples] = TaskResults(samples, [], baselines)
    runs = [(samples, method) for samples in tasks for method in methods]
    for samples, method in track(runs, len(runs), "classifiers"):
        results[samples].classifiers.append(Result(cross_validate(samples, method, splits[samples])))
    return list(results.values())
