"""The figures of the card on fractures and marrow, and how well measurements repeat between T1 and T2."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from SpineCADLib.core import anatomy
from SpineCADLib.core.concerns import Effect
from SpineCADLib.core.errors import InputError
from SpineCADLib.core.exam import Exam
from SpineCADLib.core.inputs import Inputs
from SpineCADLib.core.result import Analysis, Row, Table
from SpineCADLib.core.roles import Weighting
from SpineCADLib.core.spine import Spines
from SpineCADLib.findings import catalogue
from SpineCADLib.findings.declaration import Context
from SpineCADLib.findings.marrow_signs import marrow_signs
from SpineCADLib.io.cases import case_from_options, read_case
from SpineCADLib.localize.spines import locate
from SpineCADLib.pipeline import analyze_inputs, judge
from SpineCADLib.report.tables import cell_text
from Training.cards import share, write_table
from Training.datasets import FRACTURE_CASES, data_folder, is_held_out, rows
from Training.fracture_samples import real_spines, seeded, simulated
from Training.spines import held_out_cases, is_complete, t1_and_t2
from Training.vertebral_changes import Change, broken_endplate, changed, schmorls_node, with_lesion

CARD = "normal_values.md"
_LESIONS_IN_A_STACK = 60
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
    return changed(case.exam.series, case.outlines, {body: Change(shape, loss, marrow=marrow)})


_TRIALS: dict[str, Callable[[np.random.Generator], Change]] = {
    "30% wedge": lambda _: Change("wedge", 0.3),
    "30% biconcave": lambda _: Change("biconcave", 0.3),
    "30% crush": lambda _: Change("crush", 0.3),
    "75% biconcave": lambda _: Change("biconcave", 0.75),
    "30% wedge, marrow at 40%": lambda _: Change("wedge", 0.3, marrow=0.4),
    "Endplate sunk by 15 to 20%, with a band": lambda rng: broken_endplate(rng, rng.uniform(0.15, 0.2), is_recent=True),
    "No fracture: Schmorl's node of 15 to 35%": schmorls_node,
    "No fracture: wedge of 12%": lambda _: Change("wedge", 0.12),
    "No fracture: marrow at 40%": lambda _: Change("crush", 0, marrow=0.4),
}


def _is_flagged(row: Row) -> bool:
    """Whether the row is anything but a sure `normal`."""
    return row.vcf_class != "normal" or row.doubtful


def _simulated(hosts: dict[str, Spines]) -> Iterator[list[str]]:
    """Each patient gives one body to each trial, and the level goes round."""
    for turn, (title, draw) in enumerate(_TRIALS.items()):
        read = []
        for index, (case, spines) in enumerate(hosts.items()):
            body = anatomy.LUMBAR_BODIES[(index + turn) % 5]
            found = simulated(f"sudirman-{case}", spines, {body: draw(seeded(case, title))})
            read.append(_row(judge(case, found) if found else None, body))
        counts = [sum(row.vcf_class == each for row in read) for each in ("benign", "malignant", None)]
        fractured = share(list(hosts), [bool(row.fractured) for row in read])
        yield [title, fractured, str(sum(map(_is_flagged, read))), *map(str, counts)]


def _lesions(hosts: dict[str, Spines]) -> Iterator[list[str]]:
    """The lesion is painted on the T1 alone, so the outlines stay."""
    stack = locate(read_case(case_from_options(data_folder() / "dicom" / "ge")))
    for title, studies in (("Middle slices", list(hosts.values())), ("One whole stack", [stack] * _LESIONS_IN_A_STACK)):
        for diameter, signal in ((15, 0.7), (15, 0.9), (10, 0.7)):
            flagged = []
            for index, spines in enumerate(studies):
                body, t1 = anatomy.LUMBAR_BODIES[index % 5], spines.on(Weighting.T1)
                assert t1 is not None
                painted = with_lesion(t1, body, diameter, signal, seeded(index, diameter, signal))
                flagged.append(marrow_signs(Context(replace(spines, others=(painted,))))[body].suspicious)
            yield [title, f"{diameter} mm", str(signal), f"{np.mean(flagged):.1%}, {sum(flagged)} of {len(flagged)}"]


def _verse() -> list[list[str]]:
    found = defaultdict(list)
    grades = rows("verse", "grades")
    for name in dict.fromkeys(row["segmentation"] for row in grades):
        result = analyze_inputs(read_case(case_from_options(None, segmentation=data_folder() / "verse" / name)))
        for row in grades:
            if row["segmentation"] == name and row["level"] in ("T12", *anatomy.LUMBAR_BODIES):
                found["2 or 3" if row["genant"] > "1" else row["genant"]].append(
                    bool(_row(result, row["level"]).fractured)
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


def _sound(results: dict[str, dict[str, Analysis]]) -> Iterator[list[str]]:
    def labelled(source: str) -> list[tuple[str, str]]:
        return [(row["case"], row["level"]) for row in rows(source, "vertebrae") if row["fractured"] == "0"]

    sudirman = [(case, body) for case, body in labelled("sudirman") if body in anatomy.LUMBAR_BODIES]
    defects = {
        (row["case"], body)
        for row in rows("spider", "discs")
        for body, column in zip(row["level"].split("-"), ("upper_endplate", "lower_endplate"), strict=True)
        if row[column] == "1" and body in anatomy.LUMBAR_BODIES and is_held_out("spider", row["case"])
    }
    for title, source, bodies in (
        ("Sudirman, fold 0", "sudirman", [each for each in sudirman if is_held_out("sudirman", each[0])]),
        (
            "Sudirman, folds 1 to 4 (learnt from)",
            "sudirman",
            [e for e in sudirman if not is_held_out("sudirman", e[0])],
        ),
        ("Wia-Spine", "wiaspine", labelled("wiaspine")),
        ("SPIDER, fold 0, with an endplate defect (some are fractures)", "spider", sorted(defects)),
    ):
        read = [(case, row) for case, body in bodies if (row := _row(results[source].get(case), body)).vcf_class]
        patients = [case for case, _ in read]
        columns = [not row.fractured for _, row in read], [row.vcf_class == "normal" for _, row in read]
        yield [title, *(share(patients, hits) for hits in columns)]


def _real(results: dict[str, dict[str, Analysis]]) -> Iterator[list[str]]:
    for source, title in (("sudirman", "Sudirman"), ("wiaspine", "Wia-Spine")):
        for label in (row for row in rows(source, "vertebrae") if row["fractured"] == "1"):
            row = _row(results[source].get(label["case"]), label["level"])
            columns = ("fractured", "vcf_class", "height_loss", "marrow", "retropulsion_mm")
            yield [f"{title} {label['case']} {row.level}", *(cell_text(row, column) for column in columns)]


def _diffuse(results: dict[str, Analysis]) -> Iterator[list[str]]:
    for title, label in (("Diffusely low or altered", "1"), ("Not mentioned", "0")):
        cases = [row["case"] for row in rows("sudirman", "study") if row["diffuse_low_marrow"] == label]
        for part, own in (("All", cases), ("Fold 0", [case for case in cases if is_held_out("sudirman", case)])):
            states = [results[case].marrow for case in own if case in results]
            yield [title, part, str(len(states)), *(str(states.count(each)) for each in ("diffusely_low", "mottled"))]


def _doubts(results: dict[str, dict[str, Analysis]]) -> Iterator[list[str]]:
    def has_doubt(result: Analysis) -> bool:
        return any(
            each.effect is Effect.DOUBT and each.finding and each.level in anatomy.LUMBAR_BODIES
            for each in result.concerns
        )

    for source, title in (("sudirman", "Sudirman"), ("spider", "SPIDER")):
        parts = list(results[source]), [case for case in results[source] if is_held_out(source, case)]
        yield [title, *(share(cases, [has_doubt(results[source][case]) for case in cases]) for cases in parts)]


def write_vertebral_figures() -> None:
    sources = ("sudirman", "spider", "wiaspine")
    results = {source: {case: judge(case, spines) for case, spines in real_spines(source)} for source in sources}
    write_table(CARD, "sound", ("Sound bodies, L1 to L5", "Not called fractured", "Read `normal`"), _sound(results))
    write_table(CARD, "real", ("Body", "Fractured", "Class", "Loss", "Marrow", "Retropulsion, mm"), _real(results))
    header = ("Marrow in the notes", "Folds", "Patients", "`diffusely_low`", "`mottled`")
    write_table(CARD, "diffuse", header, _diffuse(results["sudirman"]))
    write_table(CARD, "doubts", ("Source", "All folds", "Fold 0"), _doubts(results))
    hosts = {
        case: result.spines
        for case, result in results["sudirman"].items()
        if is_held_out("sudirman", case)
        and case not in FRACTURE_CASES
        and result.spines.on(Weighting.T1) in result.spines.others
        and not result.spines.apart
        and all(_row(result, body).vcf_class for body in anatomy.LUMBAR_BODIES)
    }
    columns = ("Simulated change", "Called fractured", "Not a sure `normal`", "`benign`", "`malignant`", "Not assessed")
    write_table(CARD, "simulated", columns, _simulated(hosts))
    write_table(CARD, "lesions", ("Scans", "Lesion", "Signal over the discs'", "Flagged"), _lesions(hosts))
    write_table(CARD, "verse", ("Published Genant grade", "Bodies", "Called fractured"), _verse())


def write_figures() -> None:
    write_vertebral_figures()
    sound = [case for case in held_out_cases("sudirman") if is_complete(case) and case.case not in FRACTURE_CASES]
    columns = ("Measurement", "Pairs", "Mean T1 - T2", "Median size of the difference", "95th percentile")
    write_table(CARD, "repeatability", columns, _repeatability(sound))
