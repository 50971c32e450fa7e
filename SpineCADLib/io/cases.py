"""A case's files and options to the values that the analysis takes."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from SpineCADLib.core.case import Case
from SpineCADLib.core.errors import InputError
from SpineCADLib.core.exam import Scan, Study
from SpineCADLib.core.inputs import Inputs
from SpineCADLib.core.landmarks import Landmarks
from SpineCADLib.io import files, folders
from SpineCADLib.io.dicom.sources import is_dicom
from SpineCADLib.io.images.scans import is_mask, read_volume, scan_from_volume
from SpineCADLib.io.landmarks.markups import read_landmarks
from SpineCADLib.io.masks.segmentations import read_segmentation, segmentation_files
from SpineCADLib.io.options import default_name, parse_lowest_level, parse_options
from SpineCADLib.io.overlap import require_overlap
from SpineCADLib.io.tables.cohorts import read_cohort

__all__ = ["case_from_options", "input_files", "read_case", "read_cohort"]

AnyPath = str | Path


def case_from_options(
    path: AnyPath | None = None,
    *,
    t1: AnyPath | None = None,
    t2: AnyPath | None = None,
    segmentation: AnyPath | None = None,
    landmarks: AnyPath | Iterable[AnyPath] | None = None,
    series: str | int | Iterable[str | int] | None = None,
    scheme: str | None = None,
    lowest_level: str | None = None,
    pixel_size: float | str | None = None,
    name: str | None = None,
) -> Case:
    """Check what can be checked without reading a file."""
    path, t1, t2, segmentation = (_absolute(given) if given else None for given in (path, t1, t2, segmentation))
    points = tuple(map(_absolute, [landmarks] if isinstance(landmarks, AnyPath) else landmarks or ()))
    first = next(filter(None, (path, t2, t1, segmentation, *points)), Path())
    options = parse_options(series, scheme, lowest_level, pixel_size)
    case = Case(name or default_name(first), "", path, t1, t2, segmentation, points, **options)
    _require_files(case)
    return case


def input_files(case: Case) -> list[Path]:
    """Every file that the result depends on. One that is missing is listed too."""
    found = []
    for path in _paths(case):
        with suppress(InputError, OSError):  # reading the case reports it
            if path == case.segmentation:
                found += segmentation_files(path)
            elif path in case.landmarks:
                found += _landmark_files([path])
            else:
                found += folders.study_files(path) if path.is_dir() else [path]
    detached = [path for path in found if files.has_ending(path, files.DETACHED) and path.is_file()]
    return list(dict.fromkeys([*found, *(data for header in detached for data in files.data_files(header))]))


def read_case(case: Case) -> Inputs:
    try:
        _require_files(case)
        return _read(*folders.with_folder_opened(case))
    except OSError as error:
        raise InputError(f"{error.filename or case.name} can't be read: {error.strerror or error}.") from error


def _read(case: Case, notes: list[str]) -> Inputs:
    lowest_level = parse_lowest_level(case.lowest_level)
    scans = _read_scans(case, notes)
    grids = [scans[field].grid for field in ("t2", "t1", "unsorted") if field in scans]
    outlines = None
    if case.segmentation:
        outlines, more = read_segmentation(case.segmentation, grids, case.scheme, case.pixel_size)
        notes += more
    landmarks: Landmarks = {}
    if case.landmarks:
        landmarks, more = read_landmarks(_landmark_files(case.landmarks))
        notes += more
    if not (scans or outlines or landmarks):
        raise InputError(f"The case {case.name} has no sagittal T1 or T2 image.")
    inputs = Inputs(case.name, Study(**scans), outlines, landmarks, lowest_level, tuple(dict.fromkeys(notes)))
    require_overlap(inputs, case.segmentation)
    return inputs


def _read_scans(case: Case, notes: list[str]) -> dict[str, Scan]:
    """`t1` and `t2` take the place of the series that `path` offers."""
    scans: dict[str, Scan] = {}
    for role, path in ((None, case.path), ("t1", case.t1), ("t2", case.t2)):
        if not path:
            continue
        if path.is_dir() or is_dicom(path):
            from SpineCADLib.io.dicom.study import read_dicom

            found, more = read_dicom(path, case.series, role)
            scans |= found
            notes += more
        else:
            volume = read_volume(path)
            if not role and not case.segmentation and is_mask(volume):
                raise InputError(f"{path} is a segmentation, not a scan. Give it with --segmentation.")
            scans[role or "unsorted"] = scan_from_volume(volume, path, case.pixel_size)
            if case.pixel_size and not volume.is_picture:
                notes.append("The pixel size that was given is not used, since the image has its own.")
    if "unsorted" in scans and len(scans) > 1:
        if len(scans) > 2:
            raise InputError(f"{case.path} is one image too many beside a T1 and a T2. Leave one of them out.")
        scans["t1" if "t2" in scans else "t2"] = scans.pop("unsorted")
    return scans


def _landmark_files(paths: Iterable[Path]) -> list[Path]:
    found = []
    for path in paths:
        inside = [file for file in files.files_under(path) if files.has_ending(file, files.MARKUPS)]
        found += inside or [path]
    return found


def _absolute(path: AnyPath) -> Path:
    path = Path(path).expanduser().absolute()
    return path.parent if path.name.upper() == "DICOMDIR" else path


def _paths(case: Case) -> list[Path]:
    return [path for path in (case.path, case.t1, case.t2, case.segmentation, *case.landmarks) if path]


def _require_files(case: Case) -> None:
    if not _paths(case):
        raise InputError("There is nothing to analyse. Give an image, a DICOM folder, a segmentation or landmarks.")
    for path in _paths(case):
        if not path.is_dir():
            files.require_file(path)
