"""Cases that a reader has checked, saved under `reviewed/` as a cohort with labels that `spinecad train` takes."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from SpineCADLib.cohort.fingerprints import contents
from SpineCADLib.cohort.names import coded_name
from SpineCADLib.core.case import Case
from SpineCADLib.core.concerns import Concern
from SpineCADLib.core.errors import InputError
from SpineCADLib.core.result import LEVEL_TABLES, Row, Table
from SpineCADLib.core.roles import ROLES
from SpineCADLib.findings import catalogue
from SpineCADLib.io.cases import case_from_options
from SpineCADLib.io.tables.cohorts import read_cohort
from SpineCADLib.report import tables
from SpineCADLib.report.folders import replacing
from SpineCADLib.report.outputs import (
    LANDMARKS,
    RESULT,
    SEGMENTATION,
    series_files,
    write_drawings,
    write_exam,
    write_result,
)
from SpineCADLib.report.result import Provenance, SavedResult, read_result
from SpineCADLib.report.spreadsheet import write_csv
from SpineCADLib.scene import current
from SpineCADLib.scene.reading import Reading
from SpineCADLib.scene.verdicts import verdicts_of

REVIEWED = "reviewed"


def save(reading: Reading, results: Path) -> Path:
    """Add the case to `results/reviewed`, with copies of its images, all or nothing. Gives that folder."""
    analysis, reviewed = reading.analysis(), results.absolute() / REVIEWED
    folder = _case_folder(reviewed, analysis.case)
    with replacing(reviewed) as staging:
        new = staging / folder.relative_to(reviewed)
        new.mkdir(parents=True)
        roles = write_exam(analysis.spines.exam, new)
        write_drawings(analysis.spines.primary, new)
        source = _saved_case(analysis.case, reading.record["patient"] or "", roles, folder)
        provenance = Provenance.of(source, reading.record.choices.models)
        provenance = replace(provenance, inputs=tuple(name for name, _ in source.paths))  # a role may repeat
        write_result(analysis, provenance, new)
        others = [path for path in reviewed.glob(f"cases/*/{RESULT}") if path.parent != folder]
        _write_tables(sorted(map(read_result, [new / RESULT, *others]), key=lambda each: each.case), staging)
    reading.record["reviewed_folder"], reading.record["saved_in"] = str(results.absolute()), str(folder)
    return reviewed


def would_replace_another(reading: Reading, results: Path) -> bool:
    """Whether a review of this name is there that wasn't saved from, or opened as, this reading."""
    folder = _case_folder(results.absolute() / REVIEWED, reading.result.case)
    return folder.exists() and reading.record["saved_in"] != str(folder)


def finished_cases(results: Path) -> list[Path]:
    """The folders of the cases that `batch` has finished, even if it is still running or was cancelled."""
    return [path.parent for path in results.glob(f"cases/*/{RESULT}")]


def open_finished(folder: Path, cohort: Path | None) -> Reading:
    """Open a case from its folder in the results of `batch` on a cohort, or its review if one was saved."""
    results, result = folder.parents[1], read_result(folder / RESULT)
    saved = _case_folder(results / REVIEWED, result.case)
    if is_reviewed := (saved / RESULT).exists():
        result = read_result(saved / RESULT)
    case = _reviewed_case(result, saved) if is_reviewed else _case_in_cohort(result, cohort)
    # A result has only its models' names, so their files are looked for among those chosen in the panel.
    chosen = {Path(model).name: model for model in current.current_choices().models}
    models = [chosen.get(Path(model).name, model) for model in result.provenance.model_files]
    lacking = [model for model in models if model != "koh" and not (Path(model).is_absolute() and Path(model).exists())]
    reading = current.open_case(case, tuple(model for model in models if model not in lacking))
    reading.record["reviewed_folder"] = str(results)
    if is_reviewed:
        reading.record["saved_in"] = str(saved)
        reading.set_verdicts(verdicts_of(result))
    for model in lacking:
        sentence = f"The saved findings used the model {Path(model).name}. Choose it under Model files to see those."
        reading.add_note(Concern("model_not_chosen", sentence))
    if list(map(_answer, result.rows)) != list(map(_answer, reading.rows)):
        sentence = "These findings differ from the saved ones: the files, a model or SpineCAD have changed."
        reading.add_note(Concern("differs_from_saved", sentence))
    return reading


def _case_in_cohort(result: SavedResult, cohort: Path | None) -> Case:
    made_from = result.provenance
    if paths := made_from.paths:
        images = {name: [path for key, path in paths if key == name] for name in dict(paths)}
        single = {name: images.pop(name)[0] for name in ("path", "segmentation") if name in images}
        return replace(case_from_options(name=result.case, **single, **images), **made_from.settings)  # type: ignore[arg-type]
    if cohort is None:
        raise InputError("Choose the cohort that these results were made from. They don't hold the images' paths.")
    case = next((each for each in read_cohort(cohort) if each.name == result.case), None)
    # Another cohort may use the same names for other patients.
    if case is None or contents(case) != made_from.contents:
        raise InputError(
            f"The cohort has no case {result.case} with the files that these results were made from. "
            "Choose the right cohort, or analyze this one again."
        )
    return replace(case, **made_from.settings)


def _case_folder(reviewed: Path, case: str) -> Path:
    return reviewed / "cases" / coded_name(case)


def _saved_case(name: str, patient: str, given: Sequence[str], folder: Path) -> Case:
    images = series_files([role.name for role in ROLES for each in given if each == role.name], folder)
    return Case(name, patient, None, images, folder / SEGMENTATION, (folder / LANDMARKS,))


def _reviewed_case(result: SavedResult, folder: Path) -> Case:
    """A review's files, wherever its folder has been moved to."""
    return _saved_case(result.case, result.provenance.settings["patient"], result.provenance.inputs or (), folder)


def _answer(row: Row) -> object:
    return tables.answer(row, catalogue.headline(Table.of(row.level)))


def _write_tables(results: list[SavedResult], folder: Path) -> None:
    cases = [_reviewed_case(result, _case_folder(Path(), result.case)) for result in results]
    files = ["t1", "t2", "segmentation", "landmarks"]
    files += sorted({name for case in cases for name, _ in case.images} - {*files})
    paths = [[";".join(path.as_posix() for key, path in case.paths if key == name) for name in files] for case in cases]
    rows = ((case.name, case.patient, *own) for case, own in zip(cases, paths, strict=True))
    write_csv(folder / "cohort.csv", ("case", "patient", *files), rows)
    graded = [finding.graded_by for table in LEVEL_TABLES for finding in catalogue.graded(table)]
    header = list(dict.fromkeys(("case", "level", "finding", "vcf_class", "spinecad_answer", *graded)))
    write_csv(
        folder / "labels.csv", header, (map(cells.get, header) for result in results for cells in _labels(result))
    )


def _labels(result: SavedResult) -> Iterator[dict[str, object]]:
    for row in result.rows:
        verdicts = {each.graded_by: tables.verdict(row, each) for each in catalogue.graded(Table.of(row.level))}
        if any(verdict is not None for verdict in verdicts.values()):
            yield {"case": result.case, "level": row.level, "spinecad_answer": _answer(row), **verdicts}
