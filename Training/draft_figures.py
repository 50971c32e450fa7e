"""How often a draft needs no edit, and how many studies are marked for checking."""

from collections import Counter
from contextlib import suppress
from dataclasses import fields, replace
from functools import cache

import numpy as np

from SpineCADLib.core import anatomy
from SpineCADLib.core.concerns import Effect
from SpineCADLib.core.errors import InputError
from SpineCADLib.core.result import Result
from SpineCADLib.findings.stenosis_model import SAC_GRADES
from SpineCADLib.io.cases import read_case
from SpineCADLib.io.tables.cohorts import read_cohort
from SpineCADLib.pipeline import analyze_inputs
from Training import calibrate_discs, calibrate_stenosis
from Training.axial_cases import SOURCE, axial_cases
from Training.cards import share, write_table
from Training.datasets import data_folder, is_held_out, rows
from Training.disc_figures import with_axial_t1

CARD = "draft.md"
_LUMBAR = (*anatomy.LUMBAR_BODIES, *anatomy.LUMBAR_DISCS)
_FINDINGS = ("Herniation", "Sac", "Foramina", "Fracture")
_REFUSED = "the study is refused"


@cache
def results(source: str) -> dict[str, Result | None]:
    """By the shipped models, from the images alone. None for a study that is refused."""
    tables = ("cases", "cases-axial") if source == SOURCE else ("cases",)
    cases = {case.name: case for table in tables for case in read_cohort(data_folder() / source / f"{table}.csv")}
    found: dict[str, Result | None] = dict.fromkeys(cases)
    for name, case in cases.items():
        with suppress(InputError):
            analysis = analyze_inputs(read_case(replace(case, segmentation=None)))
            found[name] = Result(*(getattr(analysis, each.name) for each in fields(Result)))  # lets the images go
    return found


def _wrong_herniations() -> set[str]:
    return {disc.case for disc in with_axial_t1() if (disc.cells.get("finding") == "herniation") != disc.herniated}


def _wrong_stenoses() -> tuple[set[str], set[str]]:
    """For the sac, and for the foramina."""
    discs, others = calibrate_stenosis.every_disc(), calibrate_stenosis.fold_calibrations()
    stated = {}
    for disc in discs:
        seen, calibration = disc.seen, others[disc.case.fold]
        stated[disc.case.name, disc.level] = [
            seen.sac(calibration)[0] in SAC_GRADES[1:],
            *(
                seen.axial is not None and seen.foramen(side, calibration)[0] == "narrowed"
                for side in ("left", "right")
            ),
        ]
    sac, foramina = set[str](), set[str]()
    for case in axial_cases():
        for level, labels in case.labels.items():
            answers = stated.get((case.name, level), [False] * 3)
            for wrong, least, label, answer in zip((sac, foramina, foramina), (2, 1, 1), labels, answers, strict=True):
                if not np.isnan(label) and (label >= least) != answer:
                    wrong.add(case.name)
    return sac, foramina


def _wrong_fractures() -> set[str]:
    wrong = set()
    for label in (each for each in rows(SOURCE, "vertebrae") if each["fractured"]):
        result = results(SOURCE).get(label["case"])
        row = result.row(label["level"]) if result else None
        if bool(row and row.fractured) != (label["fractured"] == "1"):
            wrong.add(label["case"])
    return wrong


def _agreement() -> list[list[str]]:
    wrong = dict(zip(_FINDINGS, (_wrong_herniations(), *_wrong_stenoses(), _wrong_fractures()), strict=True))
    wrong["All four"] = set().union(*wrong.values())
    patients = [each.name for each in axial_cases() if each.exam.axial and calibrate_discs.is_unseen(SOURCE, each.name)]
    groups = ([name for name in patients if is_held_out(SOURCE, name)], patients)
    return [
        [finding, *(share(group, [name not in cases for name in group]) for group in groups)]
        for finding, cases in wrong.items()
    ]


def doubt_codes(result: Result | None) -> set[str]:
    """Why its lumbar rows are doubtful."""
    if result is None:
        return {_REFUSED}
    levels = {row.level for row in result.rows if row.doubtful and row.level in _LUMBAR}
    doubts = (each for each in result.concerns if each.effect is Effect.DOUBT)
    return {f"`{each.code}`" for each in doubts if levels and each.level in ("", *levels)}


def _doubts(sources: tuple[str, ...]) -> list[list[object]]:
    studies = [{name: doubt_codes(result) for name, result in results(source).items()} for source in sources]
    counts = [Counter(code for codes in each.values() for code in codes) for each in studies]
    return [
        ["Any doubt", *(share(list(each), list(map(bool, each.values()))) for each in studies)],
        *([code, *(each[code] for each in counts)] for code, _ in sum(counts, Counter[str]()).most_common()),
    ]


def write_figures() -> None:
    sources = (SOURCE, "spider")
    write_table(CARD, "doubtful studies", ("", *(f"`{source}`" for source in sources)), _doubts(sources))
    write_table(CARD, "drafts", ("The draft agrees on", "Fold 0", "All folds"), _agreement())


if __name__ == "__main__":
    write_figures()
