"""The six files of one case."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from SpineCADLib.core.case import Case
from SpineCADLib.core.errors import InputError
from SpineCADLib.core.findings import DiscRow, Findings, VertebraRow
from SpineCADLib.io.landmarks.markups import write_landmarks
from SpineCADLib.io.masks.segmentations import write_segmentation
from SpineCADLib.report import tables
from SpineCADLib.report.case_page import write_report
from SpineCADLib.report.folders import replacing
from SpineCADLib.report.result import DamagedResultError, Origin, Result, read_result, to_json
from SpineCADLib.report.spreadsheet import write_csv

DISCS = "discs.csv"
VERTEBRAE = "vertebrae.csv"
SEGMENTATION = "segmentation.seg.nrrd"
LANDMARKS = "landmarks.mrk.json"
REPORT = "report.html"
RESULT = "result.json"
NAMES = (DISCS, VERTEBRAE, SEGMENTATION, LANDMARKS, REPORT, RESULT)


def write_outputs(
    findings: Findings, folder: Path, source: Case | None = None, model_files: Iterable[str] = ()
) -> None:
    """Write all six files or none. One that is itself an input of `source` stays as it is."""
    with staged_outputs(findings, folder, Origin(source, model_references(model_files))):
        pass


@contextmanager
def staged_outputs(findings: Findings, folder: Path, origin: Origin) -> Iterator[Path]:
    """`write_outputs`, giving the staging folder for further files that stand or fall with the six."""
    if origin.source and _holds_an_export(folder):
        raise InputError(
            f"{folder} holds an export from Slicer, which may be the only copy of a reader's corrections. "
            "Move it, or choose another output folder."
        )
    spine = findings.views.primary
    with replacing(folder) as staging:
        for name, row_type, rows in ((DISCS, DiscRow, findings.discs), (VERTEBRAE, VertebraRow, findings.vertebrae)):
            write_csv(staging / name, tables.file_header(row_type), tables.file_rows(findings.case, rows))
        write_segmentation(spine.outlines, spine.scan.stored_grid if spine.scan else None, staging / SEGMENTATION)
        write_landmarks(spine.landmarks, staging / LANDMARKS)
        write_report(findings, staging / REPORT)
        (staging / RESULT).write_bytes(to_json(Result.of(findings, origin)).encode())
        for name in _inputs_among_outputs(origin.source, folder):
            (staging / name).unlink()
        yield staging


def model_references(model_files: Iterable[str]) -> tuple[str, ...]:
    """Values of `--model` that hold from any working folder."""
    return tuple(str(Path(name).absolute() if Path(name).is_file() else name) for name in model_files)


def _holds_an_export(folder: Path) -> bool:
    """Whether the results there were made from no files, so that no run could make them again."""
    try:
        return read_result(folder / RESULT).origin.source is None
    except (OSError, DamagedResultError):
        return False


def _inputs_among_outputs(source: Case | None, folder: Path) -> list[str]:
    """The output files that were given back as input, as after a correction in place."""
    named = (source.path, source.t1, source.t2, source.segmentation, *source.landmarks) if source else ()
    given = [path for path in named if path and path.is_file()]
    return [name for name in NAMES if (folder / name).exists() and any(map((folder / name).samefile, given))]
