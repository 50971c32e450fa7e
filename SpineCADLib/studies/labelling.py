"""Join labels to features, and account for every label that is left out."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from SpineCADLib.core import anatomy
from SpineCADLib.core.errors import InputError
from SpineCADLib.learning.choices import CLASSES
from SpineCADLib.learning.samples import Samples
from SpineCADLib.studies.extraction import FeatureTable, Row

FEWEST_PATIENTS = 5
"""With each class. Below this, some inner fold would have none to learn from or to be tested on."""


class TooFewError(InputError):
    """A task can't be learned from these labels."""


@dataclass(frozen=True, eq=False)
class Labelled:
    table: FeatureTable
    labels: dict[Row, str]
    """Of the rows that are used."""
    patients: Mapping[str, str]
    notes: list[str]

    def measured_as(self, table: FeatureTable) -> "Labelled":
        """The same rows with other features, where those could be measured."""
        return replace(self, table=table, labels={row: self.labels[row] for row in self.labels if row in table.rows})

    def samples(self, task: str) -> Samples:
        """The rows of one task. Raises TooFewError if a class has too few patients."""
        classes = {row: name for row, label in self.labels.items() if (name := _task_class(label, task))}
        samples = Samples(
            task,
            self.table.names,
            np.array([self.table.rows[row] for row in classes]),
            np.array([CLASSES[task].index(name) for name in classes.values()], np.intp),
            np.array([self.patients[case] for case, _ in classes], str),
            np.array([anatomy.usual_level(level) for _, level in classes], str),
        )
        if shortage := _shortage(samples):
            raise TooFewError(f"Too few cases for the {task} task: {shortage}.")
        return samples


def join_labels(
    table: FeatureTable, labels: Mapping[Row, str], patients: Mapping[str, str], *, keep_unfractured: bool = False
) -> Labelled:
    """By default, an unfractured body is `normal` only if its patient has no malignant fracture."""
    notes = []
    with_cancer = {patients[case] for (case, _), label in labels.items() if label == "malignant"}
    doubted = {row for row, label in labels.items() if label == "normal" and patients[row[0]] in with_cancer}
    if doubted and not keep_unfractured:
        labels = {row: label for row, label in labels.items() if row not in doubted}
        notes.append(f"Left out, as unfractured bodies of patients with a malignant fracture: {len(doubted)}.")
    measured_cases = {case for case, _ in (*table.rows, *table.unmeasured)}
    reasons = Counter(
        table.unmeasured.get(row, f"{row[1]} is not in view or not outlined")
        if row[0] in measured_cases
        else "the case failed"
        for row in labels
        if row not in table.rows
    )
    if reasons:
        commonest = "; ".join(f"{reason} ({count})" for reason, count in reasons.most_common(5))
        notes.append(
            f"Left out, as labelled levels that could not be measured: {reasons.total()}. Reasons: {commonest}."
        )
    used = {row: labels[row] for row in sorted(labels) if row in table.rows}
    if not used:
        raise InputError(" ".join(["No level has both a label and features.", *notes]))
    if unknown := sum(label == "fractured" for label in used.values()):
        notes.append(f"Used only for the fracture task, as fractures with no stated cause: {unknown}.")
    return Labelled(table, used, patients, notes)


def trainable_levels(samples: Samples) -> tuple[Samples, list[str]]:
    """The rows of the levels that can have a classifier of their own, and a note on each of the others."""
    levels = anatomy.head_to_foot(set(samples.levels.tolist()))
    shortages = {level: text for level in levels if (text := _shortage(samples[samples.levels == level]))}
    advice = "With --pool-levels, all levels share one classifier."
    if len(shortages) == len(levels):
        raise TooFewError(f"Too few cases at every level. At {levels[-1]}, {shortages[levels[-1]]}. {advice}")
    notes = [f"{level} has too few cases for a classifier: {text}." for level, text in shortages.items()]
    return samples[~np.isin(samples.levels, list(shortages))], notes + [advice] * bool(notes)


def _task_class(label: str, task: str) -> str | None:
    if task == "herniation":
        return "herniation" if label == "herniation" else "normal"
    if task == "fracture":
        return "normal" if label == "normal" else "fractured"
    return label if label in CLASSES[task] else None


def _shortage(samples: Samples) -> str:
    count, name = min(zip(samples.patient_counts(), samples.class_names, strict=True))
    if count >= FEWEST_PATIENTS:
        return ""
    return f"the class {name} has {count} {'patient' if count == 1 else 'patients'} and needs {FEWEST_PATIENTS}"
