"""A researcher's labels: a class for each level of each case."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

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
    classes: dict[tuple[str, str], str]
    """By (case, level): normal, mild_bulge, bulge or herniation; or normal, benign, malignant or fractured."""
    unmatched: list[str]
    """The cases that have labels but are not in the cohort."""
    patients: dict[str, str]
    """By case, where the table says."""


def read_labels(path: Path | str, target: str, case_names: Iterable[str]) -> Labels:
    """`target` is `herniation` or `vcf`. Rows whose class is unknown or empty are left out."""
    names = set(case_names)
    alike = defaultdict(list)
    for name in sorted(names):
        alike[_loosely(name)].append(name)
    classes: dict[tuple[str, str], str] = {}
    lines: dict[tuple[str, str], int] = {}
    unmatched, patients = [], {}
    for row in read_table(Path(path), _COLUMNS[target], [("case",), ("level",), _CLASS_COLUMNS[target]]):
        label = _class(row, "finding", _FINDINGS) if target == "herniation" else _vcf_class(row)
        if not label:
            continue
        if not row["case"]:
            raise row.error("the case is empty. Fill it in on every row.")
        levels = _discs(row) if target == "herniation" else _bodies(row)
        cases = [row["case"]] if row["case"] in names else alike.get(_loosely(row["case"]), [])
        if len(cases) > 1:
            raise row.error(f"'{row['case']}' could be the case {' or '.join(cases)}. Spell it as the cohort does.")
        if not cases:
            unmatched.append(row["case"])
            continue
        if row["patient"]:
            patients[cases[0]] = _loosely(row["patient"])
        for key in ((cases[0], level) for level in levels):
            if classes.setdefault(key, label) != label:
                raise row.error(f"{key[1]} of case {key[0]} is {label} here, but {classes[key]} in row {lines[key]}.")
            lines[key] = row.line
    if not classes and not unmatched:
        raise InputError(f"{path} holds no labels: every row is empty or unknown.")
    return Labels(classes, list(dict.fromkeys(unmatched)), patients)


def _loosely(name: str) -> str:
    """A name without what Excel and typing change in it: `0007`, `7` and `7.0` are one case."""
    number = re.fullmatch(r"0*(\d+)(?:[.,]0+)?", name)
    return number[1] if number else " ".join(unicodedata.normalize("NFC", name).casefold().split())


def _class(row: Row, column: str, spellings: Mapping[str, str]) -> str | None:
    said = " ".join(words(re.sub(r"^([01])[.,]0+$", r"\1", row[column])))
    if said in _LEFT_OUT:
        return None
    if label := spellings.get(said) or spellings.get(re.sub(r" (vcf|fracture)$", "", said)):
        return label
    raise row.error(
        f"'{row[column]}' is not understood as {column}. Use {', '.join(dict.fromkeys(spellings.values()))} or unknown."
    )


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
