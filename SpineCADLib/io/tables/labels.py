"""A researcher's labels: a class for each level of each case."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from SpineCADLib.core import anatomy
from SpineCADLib.core.errors import InputError
from SpineCADLib.io.files import words
from SpineCADLib.io.tables.rows import Row, read_table


def _spellings(**classes: str) -> dict[str, str]:
    return {spelling: name for name, spellings in classes.items() for spelling in spellings.split(",")}


_YES, _NO = "yes,y,true,positive,present", "normal,no,n,false,negative,absent,none,healthy"
_LEFT_OUT = ("", "unknown", "unstated", "na", "n a", "nan", "null", "not assessable", "indeterminate")
_FINDINGS = _spellings(
    normal=f"{_NO},0,no herniation,not herniated",
    mild_bulge="mild bulge",
    bulge="bulge,bulging,disc bulge",
    herniation=f"{_YES},1,herniation,herniated,hernia,disc herniation,protrusion,extrusion,sequestration",
)
_CAUSES = _spellings(
    benign="benign,osteoporotic,osteoporosis", malignant="malignant,metastatic,metastasis,pathological"
)
_VCF_CLASSES = _CAUSES | _spellings(normal=f"{_NO},no fracture,not fractured", fractured=f"{_YES},fractured,fracture")
_FRACTURED = _VCF_CLASSES | {"0": "normal", "1": "fractured"}

_YES_OR_NO = dict.fromkeys(f"{_NO},0".split(","), False) | dict.fromkeys(f"{_YES},1".split(","), True)
_COMMON_GRADES = 4
"""A finding that SpineCAD gives as yes or no is often labelled from 0 to 3, by its type or its degree."""
_ENDPLATES = ("upper_endplate", "lower_endplate")
_DEFECTS: dict[tuple[bool, ...], str] = {
    (False, False): "none",
    (True, False): "upper",
    (False, True): "lower",
    (True, True): "both",
}
_NO_LABELS = "holds no labels: every row is empty or unknown."

_ANY_CLASS = ("label", "class", "diagnosis")
_PATIENT = ("patient", "patient id", "subject", "subject id")
_WHO = {"case": ("case id", "case name", "id", *_PATIENT, "study", "exam"), "patient": _PATIENT}
_COLUMNS = {
    "herniation": {
        **_WHO,
        "level": ("disc", "disc level"),
        "finding": ("findings", "herniation", "herniated", "label", "class", "diagnosis"),
    },
    "vcf": {
        **_WHO,
        "level": ("levels", "segmented vertebra", "segmented vertebrae", "vertebra", "vertebrae"),
        "vcf_class": ("class", "vcf", "label", "diagnosis"),
        "fractured": ("fracture",),
        "cause": (),
    },
}
_CLASS_COLUMNS = {"herniation": ("finding",), "vcf": ("vcf_class", "fractured")}


@dataclass(frozen=True)
class Labels:
    classes: dict[tuple[str, str], Any]
    """By (case, level): a grade, which for a study may also be `mild_bulge` or `fractured`."""
    unmatched: list[str]
    """The cases that have labels but are not in the cohort."""
    patients: dict[str, str]
    """By case, where the table says."""


@dataclass(frozen=True)
class GradedColumn:
    """How a column of the results may be written in a table of labels."""

    name: str
    is_of_discs: bool
    grades: Mapping[Any, str]
    """Each grade with its words, mildest first."""
    yes: Any
    """The grade that a plain yes stands for."""
    headings: tuple[str, ...] = ()


class _Cohort:
    """Gives a table's labels to the cases that they name."""

    def __init__(self, case_names: Iterable[str]) -> None:
        self._names, self._alike = set(case_names), defaultdict(list)
        for name in sorted(self._names):
            self._alike[_loosely(name)].append(name)

    def labels(self, labelled: Iterable[tuple[Row, Any]], *, is_of_discs: bool) -> Labels:
        classes: dict[tuple[str, str], Any] = {}
        lines: dict[tuple[str, str], int] = {}
        unmatched, patients = [], {}
        for row, label in labelled:
            if label is None:
                continue
            if not row["case"]:
                raise row.error("the case is empty. Fill it in on every row.")
            levels = _discs(row) if is_of_discs else _bodies(row)
            cases = [row["case"]] if row["case"] in self._names else self._alike.get(_loosely(row["case"]), [])
            if len(cases) > 1:
                raise row.error(f"'{row['case']}' could be the case {' or '.join(cases)}. Spell it as the cohort does.")
            if not cases:
                unmatched.append(row["case"])
                continue
            if row["patient"]:
                patients[cases[0]] = _loosely(row["patient"])
            for key in ((cases[0], level) for level in levels):
                if classes.setdefault(key, label) != label:
                    raise row.error(
                        f"{key[1]} of case {key[0]} is {label} here, but {classes[key]} in row {lines[key]}."
                    )
                lines[key] = row.line
        return Labels(classes, list(dict.fromkeys(unmatched)), patients)


def read_labels(path: Path | str, target: str, case_names: Iterable[str]) -> Labels:
    """`target` is `herniation` or `vcf`. Rows whose class is unknown or empty are left out."""
    rows = read_table(Path(path), _COLUMNS[target], [("case",), ("level",), _CLASS_COLUMNS[target]])
    labelled = ((row, _class(row, "finding", _FINDINGS) if target == "herniation" else _vcf_class(row)) for row in rows)
    labels = _Cohort(case_names).labels(labelled, is_of_discs=target == "herniation")
    if not labels.classes and not labels.unmatched:
        raise InputError(f"{path} {_NO_LABELS}")
    return labels


def read_grades(path: Path, columns: Sequence[GradedColumn], case_names: Iterable[str]) -> dict[str, Labels]:
    """The labels of each of `columns` that the table has, as that column's grades."""
    discs, bodies = _COLUMNS["herniation"], _COLUMNS["vcf"]
    headings: dict[str, Sequence[str]] = {each.name: each.headings for each in columns} | dict.fromkeys(_ENDPLATES, ())
    headings |= {name: [each for each in others if each not in _ANY_CLASS] for name, others in (discs | bodies).items()}
    headings |= {"level": (*discs["level"], *bodies["level"]), "label": _ANY_CLASS}
    rows = read_table(path, headings, [("case",), ("level",), (*(each.name for each in columns), "label", *_ENDPLATES)])
    if not any(row["finding"] or row["vcf_class"] for row in rows):
        are_discs = all(anatomy.is_disc(anatomy.parse_level(row["level"]) or "") for row in rows if row["label"])
        rows = [
            replace(row, cells={**row.cells, "finding" if are_discs else "vcf_class": row["label"]}) for row in rows
        ]
    cohort = _Cohort(case_names)
    found = {
        column.name: cohort.labels(zip(rows, _grades(rows, column), strict=True), is_of_discs=column.is_of_discs)
        for column in columns
    }
    if not (found := {name: labels for name, labels in found.items() if labels.classes or labels.unmatched}):
        raise InputError(f"{path} {_NO_LABELS}")
    return found


def _grades(rows: Sequence[Row], column: GradedColumn) -> Iterator[Any]:
    """None for a row with no label."""
    spellings = _grade_spellings(column, {_said(row[column.name]) for row in rows})
    for row in rows:
        if column.name == "finding":
            label = _class(row, "finding", _FINDINGS)
            yield "bulge" if label == "mild_bulge" else label
        elif column.name == "vcf_class":
            yield label if (label := _vcf_class(row)) in column.grades else None
        elif column.name == "fractured":
            yield (label := _vcf_class(row)) and label != "normal"
        elif column.name == "endplate_defect" and not row[column.name]:
            yield _DEFECTS.get(tuple(_class(row, plate, _YES_OR_NO) for plate in _ENDPLATES))
        else:
            yield _class(row, column.name, spellings)


def _grade_spellings(column: GradedColumn, said: set[str]) -> dict[str, Any]:
    """Numbers count the grades from 0, unless the grades are numbers. A column of only 0 and 1 means no and yes."""
    grades = list(column.grades)
    own = {_said(text): grade for grade in grades for text in (str(grade), column.grades[grade])}
    plain = {spelling: column.yes if is_yes else grades[0] for spelling, is_yes in _YES_OR_NO.items()}
    numbers = set(filter(str.isdigit, said))
    if numbers == {"0", "1"} or (numbers <= {"0", "1"} and "1" not in own):
        counted = {"0": grades[0], "1": column.yes}
    elif "1" in own:
        counted = {}
    else:
        counted = {str(at): grades[min(at, len(grades) - 1)] for at in range(max(len(grades), _COMMON_GRADES))}
    return own | {text: grade for text, grade in plain.items() if text not in own and not text.isdigit()} | counted


def _loosely(name: str) -> str:
    """A name without what Excel and typing change in it: `0007`, `7` and `7.0` are one case."""
    number = re.fullmatch(r"0*(\d+)(?:[.,]0+)?", name)
    return number[1] if number else " ".join(unicodedata.normalize("NFC", name).casefold().split())


@lru_cache(maxsize=1000)
def _said(cell: str) -> str:
    """A cell's words. A minus is kept, since -1 is no 1."""
    return " ".join(words(re.sub(r"^-(?=\d)", "minus ", re.sub(r"^(\d)[.,]0+$", r"\1", cell))))


def _class(row: Row, column: str, spellings: Mapping[str, Any]) -> Any:
    if (said := _said(row[column])) in _LEFT_OUT:
        return None
    for spelling in (said, re.sub(r"^(grade|type) | (vcf|fracture)$", "", said)):
        if spelling in spellings:
            return spellings[spelling]
    choices = ", ".join(dict.fromkeys(str(label).lower() for label in spellings.values()))
    raise row.error(f"'{row[column]}' is not understood as {column}. Use {choices} or unknown.")


def _vcf_class(row: Row) -> str | None:
    """0 and 1 count only under `fractured`. As a class, they could as well be benign and malignant."""
    label = _class(row, "vcf_class", _VCF_CLASSES) or _class(row, "fractured", _FRACTURED)
    return (_class(row, "cause", _CAUSES) or label) if label == "fractured" else label


def _discs(row: Row) -> list[str]:
    discs = [anatomy.parse_level(part) or "" for part in re.split(r"[,;+&\n]|\band\b", row["level"].strip(",;"))]
    if not all(map(anatomy.is_disc, discs)):
        raise row.error(f"'{row['level']}' is not a disc. Write it like L4-L5.")
    return discs


def _bodies(row: Row) -> list[str]:
    """`L1`, `L1, L3`, `L1/3`, `T12 and L2` or the run `L1-L3`."""
    bodies: list[str] = []
    for dash, region, number in re.findall(r"(?i)([-\u2013]|\bto\b)?\s*(th|[ctls])?[ _]?(\d+)", row["level"]):
        body = anatomy.parse_level((region or (bodies[-1][0] if bodies else "")) + number)
        if not body:
            bodies = []
            break
        if dash and bodies:
            first, last = sorted(map(anatomy.BODIES.index, (bodies[-1], body)))
            bodies += [between for between in anatomy.BODIES[first + 1 : last] if between in anatomy.USUAL_BODIES]
        bodies.append(body)
    if not bodies:
        raise row.error(f"'{row['level']}' is not a vertebra. Write it like L1, or several like L1, L3.")
    return bodies
