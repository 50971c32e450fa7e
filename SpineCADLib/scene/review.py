"""Cases that a reader has checked, saved under `reviewed/` as a cohort with labels that `spinecad train` takes."""

from pathlib import Path

from SpineCADLib.cohort.names import coded_name
from SpineCADLib.core.case import Case
from SpineCADLib.core.errors import InputError
from SpineCADLib.core.findings import DiscRow
from SpineCADLib.io.images.scans import write_scan
from SpineCADLib.io.landmarks.markups import write_landmarks
from SpineCADLib.io.masks.segmentations import write_segmentation
from SpineCADLib.report import tables
from SpineCADLib.report.folders import replacing
from SpineCADLib.report.outputs import LANDMARKS, RESULT, SEGMENTATION
from SpineCADLib.report.result import Origin, Result, read_result, to_json
from SpineCADLib.report.spreadsheet import write_csv
from SpineCADLib.scene import current
from SpineCADLib.scene.reading import Reading
from SpineCADLib.scene.tables import rows_of

REVIEWED = "reviewed"
_FILE_COLUMNS = ("t1", "t2", "segmentation", "landmarks")


def save(reading: Reading, results: Path) -> Path:
    """Add the case to `results/reviewed`, with copies of its images, all or nothing. Gives that folder."""
    findings, reviewed = reading.findings(), results.absolute() / REVIEWED
    folder, spine = _case_folder(reviewed, findings.case), findings.views.primary
    with replacing(reviewed) as staging:
        new = staging / folder.relative_to(reviewed)
        new.mkdir(parents=True)
        images = {}
        for kind in ("t1", "t2"):
            if scan := getattr(findings.inputs.study, kind):
                write_scan(scan, new / f"{kind}.nrrd")
                images[kind] = folder / f"{kind}.nrrd"
        write_segmentation(spine.outlines, spine.scan.stored_grid if spine.scan else None, new / SEGMENTATION)
        write_landmarks(spine.landmarks, new / LANDMARKS)
        files = {**images, "segmentation": folder / SEGMENTATION, "landmarks": (folder / LANDMARKS,)}
        source = Case(findings.case, reading.record["patient"] or "", **files)  # type: ignore[arg-type]
        result = Result.of(findings, Origin(source, tuple(reading.record.choices.models)))
        (new / RESULT).write_bytes(to_json(result).encode())
        others = [read_result(path) for path in reviewed.glob(f"cases/*/{RESULT}") if path.parent != folder]
        _write_tables(sorted([result, *others], key=lambda each: each.case), staging)
    reading.record["reviewed_folder"], reading.record["saved_in"] = str(results.absolute()), str(folder)
    return reviewed


def would_replace_another(reading: Reading, results: Path) -> bool:
    """Whether a review of this name is there that wasn't saved from, or opened as, this reading."""
    folder = _case_folder(results.absolute() / REVIEWED, reading.result.case)
    return folder.exists() and reading.record["saved_in"] != str(folder)


def finished_cases(results: Path) -> list[Path]:
    """The folders of the cases that `batch` has finished, even if it is still running or was cancelled."""
    return [path.parent for path in results.glob(f"cases/*/{RESULT}")]


def open_finished(folder: Path) -> Reading:
    """Open a case from its folder in the results of `batch`, or its review if one was saved."""
    results, result = folder.parents[1], read_result(folder / RESULT)
    saved = _case_folder(results / REVIEWED, result.case)
    if reviewed := (saved / RESULT).exists():
        result = read_result(saved / RESULT)
    case = _saved_case(result, saved) if reviewed else result.origin.source
    if case is None:
        raise InputError(f"{folder / RESULT} doesn't say which files it was made from.")
    reading = current.open_case(case, result.origin.model_files)
    reading.record["reviewed_folder"] = str(results)
    rows = rows_of(result)
    if reviewed:
        reading.record["saved_in"] = str(saved)
        reading.set_verdicts({row.level: row.reader_verdict for row in rows})
    if [tables.class_of(row) for row in rows] != [tables.class_of(row) for row in reading.rows]:
        reading.add_note("These findings differ from the saved ones: the files, a model or SpineCAD have changed.")
    return reading


def _case_folder(reviewed: Path, case: str) -> Path:
    return reviewed / "cases" / coded_name(case)


def _saved_case(result: Result, folder: Path) -> Case:
    """A review's files, wherever its folder has been moved to."""
    source = result.origin.source or Case(result.case)
    t1, t2 = (path and folder / path.name for path in (source.t1, source.t2))
    return Case(result.case, source.patient, None, t1, t2, folder / SEGMENTATION, (folder / LANDMARKS,))


def _write_tables(results: list[Result], folder: Path) -> None:
    cases = [_saved_case(result, _case_folder(Path(), result.case)) for result in results]
    files = [(case.t1, case.t2, case.segmentation, *case.landmarks) for case in cases]
    write_csv(
        folder / "cohort.csv",
        ("case", "patient", *_FILE_COLUMNS),
        (
            (case.name, case.patient, *(path and path.as_posix() for path in paths))
            for case, paths in zip(cases, files, strict=True)
        ),
    )
    write_csv(
        folder / "labels.csv",
        ("case", "level", "finding", "vcf_class", "spinecad_answer"),
        (
            (result.case, row.level, *_label_cells(row), tables.class_of(row))
            for result in results
            for row in rows_of(result)
            if row.reader_verdict
        ),
    )


def _label_cells(row: tables.Row) -> tuple[str | None, str | None]:
    return (row.reader_verdict, None) if isinstance(row, DiscRow) else (None, row.reader_verdict)
