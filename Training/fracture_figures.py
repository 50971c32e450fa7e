"""The figures of the fracture rules' card, and how well measurements repeat between T1 and T2."""

from collections import defaultdict
from dataclasses import replace

import numpy as np
from scipy import ndimage

from SpineCADLib.core import anatomy
from SpineCADLib.core.errors import InputError
from SpineCADLib.core.exam import Exam, Series
from SpineCADLib.core.inputs import Inputs
from SpineCADLib.core.result import Analysis, Row, Table
from SpineCADLib.findings import catalogue
from SpineCADLib.io.cases import case_from_options, read_case
from SpineCADLib.pipeline import analyze_inputs
from Training.cards import share, write_table
from Training.datasets import data_folder, rows
from Training.deformation import COLLAPSE_SHAPES, BodyBox, collapse
from Training.spines import held_out_cases, is_complete, t1_and_t2

CARD = "normal_values.md"
_REPEATED = {
    "discs": ("displacement_mm", "height_mm", "canal_ap_mm", "slip_mm"),
    "vertebrae": ("anterior_mm", "middle_mm", "posterior_mm", "wall_convexity_mm", "height_loss"),
}


def _analysed(exam: Exam) -> Analysis | None:
    try:
        return analyze_inputs(Inputs("", exam))
    except InputError:
        return None


def _row(result: Analysis | None, level: str) -> Row:
    """Empty if the exam was refused or the body has no row."""
    empty = Row.of(dict.fromkeys(catalogue.columns(Table.VERTEBRAE)) | {"level": level})
    return (result.row(level) if result else None) or empty


def collapsed(case: Inputs, body: str, shape: str, loss: float, marrow: float = 1) -> Exam:
    """A real exam with one body warped down, and its marrow darkened to the share `marrow`."""
    assert case.outlines is not None
    mask = case.outlines.mask(body, 0)
    grid = collapse(np.indices(mask.shape, np.float32), BodyBox.around(mask), shape, loss)
    gain = 1 - (1 - marrow) * ndimage.uniform_filter(mask.astype(np.float32), 3)

    def warped(series: Series) -> Series:
        return replace(series, voxels=ndimage.map_coordinates(series.image(0) * gain, grid, order=1)[None])

    return Exam(tuple(map(warped, case.exam.series)))


def _simulated(cases: list[Inputs]) -> list[list[str]]:
    """Each patient gives one body to each trial, and the level goes round."""
    patients, table = [case.case for case in cases], []
    trials = [
        *((shape, 0.3, 1.0) for shape in COLLAPSE_SHAPES),
        ("crush", 0.6, 1.0),
        ("wedge", 0.3, 0.4),
        ("crush", 0, 0.4),
    ]
    for turn, (shape, loss, marrow) in enumerate(trials):
        bodies = [anatomy.LUMBAR_BODIES[(index + turn) % 5] for index in range(len(cases))]
        read = [_row(_analysed(collapsed(c, b, shape, loss, marrow)), b) for c, b in zip(cases, bodies, strict=True)]
        name = f"{loss:.0%} {shape}" if loss else "No collapse"
        found = [row.vcf_class not in ("normal", None) for row in read]
        counts = [sum(row.vcf_class == each for row in read) for each in ("normal", "benign", "malignant", None)]
        table.append([name + f", marrow at {marrow:.0%}" * (marrow < 1), share(patients, found), *map(str, counts)])
    return table


def _verse() -> list[list[str]]:
    found = defaultdict(list)
    grades = rows("verse", "grades")
    for name in dict.fromkeys(row["segmentation"] for row in grades):
        result = analyze_inputs(read_case(case_from_options(None, segmentation=data_folder() / "verse" / name)))
        for row in grades:
            if row["segmentation"] == name and row["level"] in ("T12", *anatomy.LUMBAR_BODIES):
                found["2 or 3" if row["genant"] > "1" else row["genant"]].append(
                    bool(_row(result, row["level"]).genant)
                )
    return [[grade, str(len(hits)), str(sum(hits))] for grade, hits in sorted(found.items())]


def _repeatability(cases: list[Inputs]) -> list[list[str]]:
    differences: dict[str, list[float]] = defaultdict(list)
    for case in cases:
        t1, t2 = (_analysed(Exam((series,))) for series in t1_and_t2(case))
        if t1 is None or t2 is None:
            continue
        differences["lordosis_deg"] += (
            [t1.lordosis_deg - t2.lordosis_deg] if t1.lordosis_deg and t2.lordosis_deg else []
        )
        for table, columns in _REPEATED.items():
            others = {row.level: row for row in getattr(t2, table)}
            for row in (row for row in getattr(t1, table) if row.level[0] == "L" and row.level in others):
                for column in columns:
                    if None not in (pair := (getattr(row, column), getattr(others[row.level], column))):
                        differences[column].append(pair[0] - pair[1])
    return [
        [
            f"`{name}`",
            str(len(each)),
            *(f"{value:.2f}" for value in (np.mean(each), *np.percentile(np.abs(each), (50, 95)))),
        ]
        for name, each in differences.items()
    ]


def write_figures() -> None:
    cases = held_out_cases("sudirman")
    fractured = {(row["case"], row["level"]) for row in rows("sudirman", "vertebrae") if row["fractured"] == "1"}
    results = {case.case: _analysed(case.exam) for case in cases}
    table = []
    for levels in (anatomy.LUMBAR_BODIES, *zip(anatomy.LUMBAR_BODIES)):
        bodies = [(case, level) for case in results for level in levels if (case, level) not in fractured]
        normal = [_row(results[case], level).vcf_class == "normal" for case, level in bodies]
        table.append(["**L1 to L5**" if len(levels) > 1 else levels[0], share([case for case, _ in bodies], normal)])
    write_table(CARD, "normal", ("Unfractured bodies", "Read as normal"), table)
    read = [(case, _row(results[case], level)) for case, level in sorted(fractured)]
    table = [[f"{case} {row.level}", f"`{row.vcf_class}`", str(row.genant), str(row.marrow)] for case, row in read]
    write_table(CARD, "real", ("Body", "Class", "Genant grade", "Marrow"), table)
    sound = [case for case in cases if is_complete(case) and case.case not in {name for name, _ in fractured}]
    header = ("Simulated change", "Found", "Read `normal`", "`benign`", "`malignant`", "Not assessed")
    write_table(CARD, "simulated", header, _simulated(sound))
    write_table(CARD, "verse", ("Published Genant grade", "Bodies", "Read as fractured"), _verse())
    columns = ("Measurement", "Pairs", "Mean T1 - T2", "Median size of the difference", "95th percentile")
    write_table(CARD, "repeatability", columns, _repeatability(sound))
