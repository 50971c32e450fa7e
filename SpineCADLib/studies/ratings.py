"""Finished results beside a site's labels: for each finding, what SpineCAD said and what the readers did."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from SpineCADLib.cohort.summary import STATUS
from SpineCADLib.core.errors import InputError
from SpineCADLib.core.geometry import Mask
from SpineCADLib.core.result import LEVEL_TABLES, Table
from SpineCADLib.findings import catalogue
from SpineCADLib.findings.declaration import Event, Measure, Severity
from SpineCADLib.io.tables.labels import GradedColumn, read_grades
from SpineCADLib.io.tables.rows import read_table
from SpineCADLib.report.outputs import RESULT
from SpineCADLib.report.result import SavedResult, read_result

NO_ANSWER = -1
_EXAMPLES = 10


@dataclass(frozen=True, eq=False)
class Question:
    """Whether a level has an event: one line of the figures."""

    name: str
    """The graded column, or for its further events their probability's column."""
    title: str
    table: Table
    measure: Measure
    event: Event
    probability: str = ""

    @property
    def positive_words(self) -> str:
        if len(self.event.grades) == len(self.measure.grades) - 1 > 2:
            return f"not {next(iter(self.measure.grades))}"
        return " or ".join(str(grade).lower() for grade in self.event.grades)


@dataclass(frozen=True, eq=False)
class Ratings:
    """One question at each labelled level."""

    question: Question
    cases: NDArray[np.str_]
    patients: NDArray[np.str_]
    levels: NDArray[np.str_]
    labels: NDArray[np.intp]
    answers: NDArray[np.intp]
    """Both are places among the column's grades. An answer may be `NO_ANSWER`."""
    chances: NDArray[np.float64]
    """NaN where no probability was given."""

    def __getitem__(self, rows: np.ndarray) -> "Ratings":
        return replace(self, **{name: value[rows] for name, value in vars(self).items() if name in _BY_ROW})

    @cached_property
    def truth(self) -> Mask:
        return self._has_event(self.labels)

    @cached_property
    def called(self) -> Mask:
        """A level with no answer counts as answered wrongly."""
        return np.where(self.answers == NO_ANSWER, ~self.truth, self._has_event(self.answers))

    def _has_event(self, places: NDArray[np.intp]) -> Mask:
        return np.isin(places, list(map(list(self.question.measure.grades).index, self.question.event.grades)))


_BY_ROW = ("cases", "patients", "levels", "labels", "answers", "chances")


@dataclass(frozen=True)
class RatedCase:
    """The little that is held in memory of each case."""

    folder: Path
    patient: str
    version: str
    models: tuple[str, ...]
    used_model_files: bool


@dataclass(frozen=True)
class Rated:
    ratings: list[Ratings]
    cases: Mapping[str, RatedCase]
    """Those with a label and a result."""
    notes: list[str]


def questions() -> Iterator[Question]:
    """A graded column is asked about each event that has a probability, or else whether it is abnormal."""
    for table in LEVEL_TABLES:
        for finding in catalogue.findings_of(table):
            for measure in finding.measures:
                title = finding.title if measure.column == finding.graded_by else measure.heading
                chances = [
                    each for each in finding.measures if each.chance_of and each.chance_of.column == measure.column
                ]
                for place, chance in enumerate(chances):
                    assert chance.chance_of is not None
                    name = chance.column if place else measure.column
                    yield Question(name, title, table, measure, chance.chance_of, chance.column)
                abnormal = tuple(
                    value
                    for value, grade in measure.grades.items()
                    if value is True or grade.severity >= Severity.MINOR
                )
                if abnormal and not chances:
                    yield Question(measure.column, title, table, measure, Event(measure.column, abnormal))


def read_ratings(results: Path, labels_file: Path) -> Rated:
    """A reader's verdicts in the results are in columns of their own, and so are never taken for answers."""
    folders, asked = _case_folders(results), list(questions())
    columns = [_label_column(each) for each in asked if each.name == each.event.column]
    labels = read_grades(labels_file, columns, folders)
    unmatched = list(dict.fromkeys(case for each in labels.values() for case in each.unmatched))
    notes = [f"Labels that match no case of the results: {listed(unmatched)}."] if unmatched else []
    labelled = {case for each in labels.values() for case, _ in each.classes}
    if not labelled:
        raise InputError(" ".join([f"{labels_file} has no label for any case in {results}.", *notes]))
    if failed := sorted(case for case in labelled if not folders[case]):
        notes.append(f"Labelled cases that failed, and so have no answers: {listed(failed)}.")
    asked = [each for each in asked if each.event.column in labels]
    wanted = {column for each in asked for column in (each.event.column, each.probability)}
    cases = {}
    cells: dict[tuple[str, str], dict[str, Any]] = {}
    for case, folder in folders.items():
        if folder and case in labelled:
            result = read_result(folder / RESULT)
            cases[case] = _rated_case(folder, result)
            cells |= {(case, row.level): {name: vars(row).get(name) for name in wanted} for row in result.rows}
    patients = {case: patient for each in labels.values() for case, patient in each.patients.items()}
    patients |= {case: each.patient for case, each in cases.items() if each.patient}
    found: list[Ratings] = []
    for question in asked:
        ratings = _ratings(question, labels[question.event.column].classes, cells, patients)
        siblings = [each for each in found if each.question.measure is question.measure]
        if (ratings.answers != NO_ANSWER).any():
            # Labels of only yes and no answer the first question alone.
            found += [] if any(np.array_equal(each.truth, ratings.truth) for each in siblings) else [ratings]
        elif question.name in labels:
            notes.append(f"Left out, as the results have it at none of the labelled levels: {question.name}.")
    if not found:
        raise InputError(" ".join([f"No label in {labels_file} has an answer in {results}.", *notes]))
    return Rated(found, cases, notes)


def listed(names: Sequence[str]) -> str:
    return f"{len(names)} ({', '.join(names[:_EXAMPLES])}{', ...' * (len(names) > _EXAMPLES)})"


def _case_folders(results: Path) -> dict[str, Path | None]:
    """None for a case that failed. Saved reviews, and a batch that was stopped, have no list of their cases."""
    if (results / STATUS).is_file():
        rows = read_table(results / STATUS, {"case": (), "folder": ()}, [("case",), ("folder",)])
        return {row["case"]: results / row["folder"] if row["folder"] else None for row in rows}
    if paths := sorted(results.glob(f"cases/*/{RESULT}")):
        return {read_result(path).case: path.parent for path in paths}
    raise InputError(f"{results} holds no results. Give the folder that 'spinecad batch' wrote.")


def _label_column(question: Question) -> GradedColumn:
    column = question.event.column
    names = tuple(each.name for each in catalogue.graded(question.table) if each.graded_by == column)
    words = {value: grade.words for value, grade in question.measure.grades.items()}
    return GradedColumn(column, question.table is Table.DISCS, words, question.event.grades[0], names)


def _rated_case(folder: Path, result: SavedResult) -> RatedCase:
    made_from = result.provenance
    used_files = bool(made_from.model_files) or any(model.startswith("koh ") for model in result.models)
    return RatedCase(folder, made_from.settings.get("patient", ""), result.product_version, result.models, used_files)


def _ratings(
    question: Question,
    labels: Mapping[tuple[str, str], Any],
    cells: Mapping[tuple[str, str], Mapping[str, Any]],
    patients: Mapping[str, str],
) -> Ratings:
    places = {grade: place for place, grade in enumerate(question.measure.grades)}
    rows = [cells.get(key, {}) for key in labels]
    return Ratings(
        question,
        np.array([case for case, _ in labels], str),
        np.array([patients.get(case, case) for case, _ in labels], str),
        np.array([level for _, level in labels], str),
        np.array([places[label] for label in labels.values()], np.intp),
        np.array([places.get(row.get(question.event.column), NO_ANSWER) for row in rows], np.intp),
        np.array([row.get(question.probability) for row in rows], float),
    )
