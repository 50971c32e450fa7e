"""Sudirman's patients with their axial slices, and the labels of the sac and the foramina."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from SpineCADLib.core.exam import Exam
from SpineCADLib.core.spine import Spine
from SpineCADLib.findings.disc_network import Scores
from SpineCADLib.io.cases import read_case
from SpineCADLib.io.tables.cohorts import read_cohort
from Training.datasets import data_folder, disc_labels, fold, rows
from Training.spines import outlined_spines

SOURCE = "sudirman"
_TWINS = {
    "0036": "0035",
    "0184": "0183",
    "0197": "0196",
    "0264": "0261",
    "0373": "0372",
    "0467": "0396",
    "0476": "0475",
}
"""Each pair may be one person, so it stays in one fold."""


@dataclass(frozen=True, eq=False)
class AxialCase:
    name: str
    spine: Spine
    exam: Exam
    """Empty where the patient has no axial slices."""
    labels: dict[str, Scores]
    """By disc: the sac from 0 to 3, and the left and the right foramen. NaN is unknown."""

    @property
    def findings(self) -> dict[str, str]:
        return {disc: label["finding"] for disc, label in disc_labels(SOURCE).get(self.name, {}).items()}

    @property
    def patient(self) -> str:
        return _TWINS.get(self.name, self.name)

    @property
    def fold(self) -> int:
        return fold(SOURCE, self.patient)


@cache
def axial_cases() -> list[AxialCase]:
    labels: dict[str, dict[str, Scores]] = {}
    for row in rows(SOURCE, "signs"):
        cells = (row[column] or "nan" for column in ("sac", "foramen_left", "foramen_right"))
        labels.setdefault(row["case"], {})[row["level"]] = np.array(list(map(float, cells)))
    cases = read_cohort(data_folder() / SOURCE / "cases-axial.csv")
    exams = {case.name: Exam(tuple(read_case(case).exam.axial)) for case in cases}
    return [
        AxialCase(name, spine, exams.get(name, Exam()), labels[name])
        for (source, name, sequence), spine in outlined_spines().items()
        if (source, sequence) == (SOURCE, "t2")
    ]
