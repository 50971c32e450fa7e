"""`spinecad score`: the figures, the disagreements and their page."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from SpineCADLib.learning.metrics import ALL_LEVELS, RESAMPLES
from SpineCADLib.report.folders import check_replaceable, replacing
from SpineCADLib.report.outputs import REPORT
from SpineCADLib.report.pages import link, write_page
from SpineCADLib.report.spreadsheet import write_csv
from SpineCADLib.studies.agreement import Agreement
from SpineCADLib.studies.ratings import NO_ANSWER, read_ratings

METRICS, DISAGREEMENTS = "metrics.csv", "disagreements.csv"
_MOST_ON_THE_PAGE = 100
"""Disagreements of one finding."""
_UNASSESSED_ERROR = 0.5
"""No answer is less wrong than a sure wrong one, and more wrong than a near miss."""


class Disagreement(NamedTuple):
    case: str
    level: str
    measure: str
    label: object
    answer: object
    probability: float | None
    error: float
    """From 0 to 1: how far the probability, or else the grade, is from the label."""


def run_scoring(results: Path, labels_file: Path, out: Path) -> list[str]:
    """Gives what the user should be told."""
    check_replaceable(out, (METRICS, DISAGREEMENTS, REPORT))
    rated = read_ratings(results, labels_file)
    agreements = [Agreement(ratings) for ratings in rated.ratings]
    records = [record for each in agreements for record in _records(each)]
    disagreements = _disagreements(agreements)
    reports = {name: case.folder / REPORT for name, case in rated.cases.items()}
    links = {name: link(report, out) for name, report in reports.items() if report.exists()}
    with replacing(out) as staging:
        write_csv(staging / METRICS, records[0], (record.values() for record in records))
        rows = ((*each, links.get(each.case)) for each in disagreements)
        write_csv(staging / DISAGREEMENTS, (*Disagreement._fields, "report"), rows)
        write_page(
            staging / REPORT,
            "score.html",
            agreements=agreements,
            disagreements=disagreements,
            most=_MOST_ON_THE_PAGE,
            links=links,
            models=list(dict.fromkeys(model for case in rated.cases.values() for model in case.models)),
            notes=rated.notes,
            resamples=RESAMPLES,
            all_levels=ALL_LEVELS,
        )
    return [*rated.notes, *_lines(agreements), f"Report: {out / REPORT}"]


def _records(agreement: Agreement) -> Iterator[dict[str, object]]:
    question = agreement.ratings.question
    for level, each in agreement.by_level.items():
        figures = {
            name + suffix: None if math.isnan(value) else round(value, 4)
            for name, figure in each.figures.items()
            for suffix, value in zip(("", "_low", "_high"), figure, strict=True)
        }
        yield {"measure": question.name, "level": level, **figures, **each.counts, "positive": question.positive_words}


def _disagreements(agreements: Sequence[Agreement]) -> list[Disagreement]:
    """Worst first. A level that is wrong on several questions of a column is listed for the first."""
    found: dict[tuple[str, str, str], Disagreement] = {}
    for agreement in agreements:
        wrong = agreement.ratings[agreement.ratings.truth != agreement.ratings.called]
        column, grades = wrong.question.event.column, [*wrong.question.measure.grades, None]
        by_grade = np.abs(wrong.labels - wrong.answers) / (len(wrong.question.measure.grades) - 1)
        errors = np.where(np.isnan(wrong.chances), by_grade, np.abs(wrong.truth - wrong.chances))
        errors[wrong.answers == NO_ANSWER] = _UNASSESSED_ERROR
        columns = (wrong.cases, wrong.levels, wrong.labels, wrong.answers, wrong.chances.round(4), errors.round(4))
        for case, level, label, answer, chance, error in zip(*(each.tolist() for each in columns), strict=True):
            said = grades[label], grades[answer], None if math.isnan(chance) else chance
            found.setdefault((case, level, column), Disagreement(case, level, wrong.question.name, *said, error))
    return sorted(found.values(), key=lambda each: -each.error)


def _lines(agreements: Sequence[Agreement]) -> Iterator[str]:
    for each in agreements:
        question, counts, figures = each.ratings.question, each.counts, each.figures
        yield (
            f"{question.event.column} is {question.positive_words}: labelled so at {counts['positives']} of "
            f"{counts['tested']} levels; {counts['unassessed']} not assessed"
        )
        names = {"auroc": "AUROC", "kappa": "kappa", "sensitivity": "sensitivity", "specificity": "specificity"}
        yield "  " + ", ".join(f"{words} {figures[name]}" for name, words in names.items() if str(figures[name]))
