"""The six files of one case."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from SpineCADLib.core.case import Case
from SpineCADLib.core.errors import InputError
from SpineCADLib.core.exam import Exam
from SpineCADLib.core.result import LEVEL_TABLES, Analysis
from SpineCADLib.core.spine import Spine
from SpineCADLib.io.images.scans import write_series
from SpineCADLib.io.landmarks.markups import write_landmarks
from SpineCADLib.io.masks.seg_nrrd import write_segmentation
from SpineCADLib.report import tables
from SpineCADLib.report.case_page import write_report
from SpineCADLib.report.folders import replacing
from SpineCADLib.report.result import DamagedResultError, Provenance, read_result, to_json
from SpineCADLib.report.spreadsheet import write_csv

DISCS = "discs.csv"
VERTEBRAE = "vertebrae.csv"
SEGMENTATION = "segmentation.seg.nrrd"
LANDMARKS = "landmarks.mrk.json"
REPORT = "report.html"
RESULT = "result.json"
NAMES = (DISCS, VERTEBRAE, SEGMENTATION, LANDMARKS, REPORT, RESULT)


def write_outputs(
    analysis: Analysis, folder: Path, source: Case | None = None, model_files: Iterable[str] = ()
) -> None:
    """Write all six files or none. One that is itself an input of `source` stays as it is."""
    with staged_outputs(analysis, folder, Provenance.of(source, model_files), source):
        pass


@contextmanager
def staged_outputs(
    analysis: Analysis, folder: Path, provenance: Provenance, source: Case | None = None
) -> Iterator[Path]:
    """`write_outputs`, giving the staging folder for further files that stand or fall with the six."""
    if provenance.inputs and _holds_an_export(folder):
        raise InputError(
            f"{folder} holds an export from Slicer, which may be the only copy of a reader's corrections. "
            "Move it, or choose another output folder."
        )
    with replacing(folder) as staging:
        for table in LEVEL_TABLES:
            rows = tables.file_rows(analysis.case, analysis.table(table))
            write_csv(staging / f"{table}.csv", tables.file_header(table), rows)
        write_drawings(analysis.spines.primary, staging)
        write_report(analysis, staging / REPORT)
        (staging / RESULT).write_bytes(to_json(analysis, provenance).encode())
        for name in _inputs_among_outputs(source, folder):
            (staging / name).unlink()
        yield staging


def write_drawings(spine: Spine, folder: Path) -> None:
    stored_grid = spine.series.stored_grid if spine.series else None
    write_segmentation(spine.outlines, stored_grid, folder / SEGMENTATION, spine.concerns)
    write_landmarks(spine.landmarks, folder / LANDMARKS)


def write_exam(exam: Exam, folder: Path) -> list[str]:
    """Each series as a file named after its role, with no DICOM header. Gives the roles' names."""
    roles = [role.name for role, _ in exam.handed_in]
    for (_, series), (_, path) in zip(exam.handed_in, series_files(roles, folder), strict=True):
        write_series(series, path)
    return roles


def series_files(roles: list[str], folder: Path) -> tuple[tuple[str, Path], ...]:
    """`t2.nrrd`, `axial.nrrd`, `axial_2.nrrd` and so on, each with its role."""
    counts = [roles[: place + 1].count(role) for place, role in enumerate(roles)]
    return tuple((role, folder / f"{role}{f'_{n}' * (n > 1)}.nrrd") for role, n in zip(roles, counts, strict=True))


def _holds_an_export(folder: Path) -> bool:
    """Whether the results there were made from no files, so that no run could make them again."""
    try:
        return read_result(folder / RESULT).provenance.inputs is None
    except (OSError, DamagedResultError):
        return False


def _inputs_among_outputs(source: Case | None, folder: Path) -> list[str]:
    """The output files that were given back as input, as after a correction in place."""
    given = [path for _, path in source.paths if path.is_file()] if source else []
    return [name for name in NAMES if (folder / name).exists() and any(map((folder / name).samefile, given))]
