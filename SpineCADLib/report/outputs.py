"""The files of one case, and its DICOM objects."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from SpineCADLib.core.case import Case
from SpineCADLib.core.errors import InputError
from SpineCADLib.core.exam import Exam
from SpineCADLib.core.result import LEVEL_TABLES, Analysis
from SpineCADLib.core.spine import Spine
from SpineCADLib.io.files import DICOM_OUTPUT
from SpineCADLib.io.images.scans import write_series
from SpineCADLib.io.landmarks.markups import write_landmarks
from SpineCADLib.io.masks.seg_nrrd import write_segmentation
from SpineCADLib.io.masks.segmentations import segmentation_files
from SpineCADLib.localize.signature import signature_of
from SpineCADLib.report import tables
from SpineCADLib.report.case_page import write_report
from SpineCADLib.report.dicom.sources import Sources
from SpineCADLib.report.folders import replacing, written_names
from SpineCADLib.report.result import DamagedResultError, Provenance, read_result, to_json
from SpineCADLib.report.spreadsheet import write_csv
from SpineCADLib.report.summary import summary_header, summary_row

DISCS = "discs.csv"
VERTEBRAE = "vertebrae.csv"
SUMMARY = "summary.csv"
SEGMENTATION = "segmentation.seg.nrrd"
LANDMARKS = "landmarks.mrk.json"
REPORT = "report.html"
RESULT = "result.json"
NAMES = (DISCS, VERTEBRAE, SUMMARY, SEGMENTATION, LANDMARKS, REPORT, RESULT)
DICOM = "dicom"
DICOM_NAMES = tuple(f"{DICOM}/{name}.dcm" for name in ("seg", "sr", "key-1"))


def write_outputs(
    analysis: Analysis,
    folder: Path,
    source: Case | None = None,
    model_files: Iterable[str] = (),
    dicom: Sources | None = None,
) -> None:
    """Write all the files or none. One that is itself an input of `source` stays as it is.

    Earlier DICOM objects are replaced, or without `dicom` removed, since they would contradict the new results.
    """
    with staged_outputs(analysis, folder, Provenance.of(source, model_files), source, dicom):
        pass


@contextmanager
def staged_outputs(
    analysis: Analysis,
    folder: Path,
    provenance: Provenance,
    source: Case | None = None,
    dicom: Sources | None = None,
    index: str = "",
) -> Iterator[Path]:
    """`write_outputs`, giving the staging folder for further files that stand or fall with them.

    `index` is the address of the worklist that the report links back to.
    """
    if provenance.inputs and _holds_an_export(folder):
        raise InputError(
            f"{folder} holds an export from Slicer, which may be the only copy of a reader's corrections. "
            "Move it, or choose another output folder."
        )
    with replacing(folder, _outdated_dicom(folder, source, dicom)) as staging:
        for table in LEVEL_TABLES:
            rows = tables.file_rows(analysis.case, analysis.table(table))
            write_csv(staging / f"{table}.csv", tables.file_header(table), rows)
        write_csv(staging / SUMMARY, summary_header(), [summary_row(analysis)])
        write_drawings(analysis.spines.primary, staging)
        write_report(analysis, staging / REPORT, index)
        write_result(analysis, provenance, staging)
        for name in _inputs_among(NAMES, source, folder):
            (staging / name).unlink()
        if dicom:
            _write_dicom(analysis, dicom, staging)
        yield staging


def add_dicom(analysis: Analysis, folder: Path, source: Case, dicom: Sources) -> None:
    """To results that are there already."""
    with replacing(folder, _outdated_dicom(folder, source, dicom)) as staging:
        _write_dicom(analysis, dicom, staging)


def _write_dicom(analysis: Analysis, dicom: Sources, staging: Path) -> None:
    from SpineCADLib.report.dicom.objects import write_objects

    write_objects(analysis, dicom, staging / DICOM)


def _outdated_dicom(folder: Path, source: Case | None, dicom: Sources | None) -> list[str]:
    """Those of an earlier run, unless one was given back as input."""
    earlier = list(filter(DICOM_OUTPUT.fullmatch, written_names(folder)))
    given = _inputs_among(earlier, source, folder) if earlier else []
    if given and dicom:
        raise InputError(
            f"{folder / given[0]} is an input, and --dicom would replace it. Choose another output folder."
        )
    return [name for name in earlier if name not in given]


def write_result(analysis: Analysis, provenance: Provenance, folder: Path) -> None:
    signed = replace(provenance, signature=signature_of(analysis.spines.primary))
    (folder / RESULT).write_bytes(to_json(analysis, signed).encode())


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


def _given_files(source: Case) -> list[Path]:
    inside = segmentation_files(source.segmentation) if source.segmentation else []
    return [*(path for _, path in source.paths), *inside]


def _inputs_among(names: Iterable[str], source: Case | None, folder: Path) -> list[str]:
    """The output files that were given back as input, as after a correction in place."""
    given = [path for path in _given_files(source) if path.is_file()] if source else []
    return [name for name in names if (folder / name).exists() and any(map((folder / name).samefile, given))]
