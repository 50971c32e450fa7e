"""A case's files and options to the values that the analysis takes."""

from collections.abc import Iterable, Mapping
from contextlib import nullcontext, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from SpineCADLib.core.case import Case
from SpineCADLib.core.concerns import Concern
from SpineCADLib.core.errors import InputError
from SpineCADLib.core.exam import Exam, Series
from SpineCADLib.core.inputs import Inputs
from SpineCADLib.core.landmarks import Landmarks
from SpineCADLib.core.roles import ROLES, Weighting, role_named
from SpineCADLib.io import files, folders
from SpineCADLib.io.dicom.sources import is_dicom
from SpineCADLib.io.images.scans import is_mask
from SpineCADLib.io.landmarks.markups import read_landmarks
from SpineCADLib.io.masks.segmentations import read_segmentation, segmentation_files
from SpineCADLib.io.options import default_name, parse_lowest_level, parse_options
from SpineCADLib.io.overlap import require_overlap
from SpineCADLib.io.series.choice import Request, read_chosen
from SpineCADLib.io.series.image_files import ImageFile, sidecar_of

AnyPath = str | Path
Paths = AnyPath | Iterable[AnyPath]


def case_from_options(
    path: AnyPath | None = None,
    *,
    segmentation: AnyPath | None = None,
    landmarks: Paths | None = None,
    series: str | int | Iterable[str | int] | None = None,
    scheme: str | None = None,
    lowest_level: str | None = None,
    pixel_size: float | str | None = None,
    name: str | None = None,
    **images: Paths | None,
) -> Case:
    """Check what can be checked without reading a file. `images` are by the names of `ROLES`."""
    if unknown := images.keys() - {role.name for role in ROLES}:
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    path, segmentation = (_absolute(given) if given else None for given in (path, segmentation))
    by_role = tuple((role.name, image) for role in ROLES for image in _each(images.get(role.name)))
    options = parse_options(series, scheme, lowest_level, pixel_size)
    case = Case("", "", path, by_role, segmentation, _each(landmarks), **options)
    _require_files(case)
    return replace(case, name=name or default_name(case.paths[0][1]))


def input_files(case: Case) -> list[Path]:
    """Every file that the result depends on. One that is missing is listed too."""
    found = []
    for _, path in case.paths:
        with suppress(InputError, OSError):  # reading the case reports it
            if path == case.segmentation:
                found += segmentation_files(path)
            elif path in case.landmarks:
                found += _landmark_files([path])
            else:
                found += folders.study_files(path) if path.is_dir() else [path]
                found += filter(Path.is_file, [sidecar_of(path)])
    detached = [
        path for path in map(files.header_of, found) if files.has_ending(path, files.DETACHED) and path.is_file()
    ]
    return list(dict.fromkeys([*found, *detached, *(data for header in detached for data in files.data_files(header))]))


def may_be_dicom(case: Case) -> bool:
    """Whether any of the files that could hold its images is DICOM."""
    with suppress(OSError):  # reading the case reports it
        return any(map(is_dicom, input_files(replace(case, segmentation=None, landmarks=()))))
    return False


def read_case(case: Case, seen: Mapping[str, Weighting] | None = None) -> Inputs:
    """`seen` is what the pixels showed of the series that were picked at earlier tries."""
    try:
        _require_files(case)
        with folders.unpacked(case.path) if case.path else nullcontext() as path:
            inputs = _read(*folders.with_drawings(replace(case, path=path)), seen or {})
    except OSError as error:
        raise InputError(f"{error.filename or case.name} can't be read: {error.strerror or error}.") from error
    picked = {series.key for series in inputs.exam.sagittal} - {""}
    return replace(inputs, choose_again=partial(_choose_again, case, picked, seen or {})) if picked else inputs


def _choose_again(
    case: Case, picked: set[str], earlier: Mapping[str, Weighting], seen: Mapping[str, Weighting]
) -> Inputs | None:
    if seen.keys() & picked <= earlier.keys():
        return None
    with suppress(InputError):  # the first choice then stands
        inputs = read_case(case, {**seen, **earlier})
        if any(series.key not in {"", *picked} for series in inputs.exam.sagittal):
            return inputs
    return None


def _read(case: Case, concerns: list[Concern], seen: Mapping[str, Weighting]) -> Inputs:
    lowest_level = parse_lowest_level(case.lowest_level)
    exam = _read_exam(case, concerns, seen)
    outlines = None
    if case.segmentation:
        grids = [series.grid for series in exam.sagittal]
        origins = [series.origin for series in exam.series if series.origin]
        outlines, more = read_segmentation(case.segmentation, grids, case.scheme, case.pixel_size, origins)
        concerns += more
    landmarks: Landmarks = {}
    if case.landmarks:
        landmarks, more = read_landmarks(_landmark_files(case.landmarks))
        concerns += more
    if not (exam.primary or outlines or landmarks):
        raise InputError(f"The case {case.name} has no sagittal T1 or T2 image.")
    inputs = Inputs(case.name, exam, outlines, landmarks, lowest_level, tuple(concerns))
    require_overlap(inputs, case.segmentation)
    return inputs


def _read_exam(case: Case, concerns: list[Concern], seen: Mapping[str, Weighting]) -> Exam:
    """The images that were given by role take the place of the series that `path` offers."""
    given: list[Series] = []
    for name, path in case.images:
        given += _read_series(case, Request(path, case.series, role_named(name), seen=seen), concerns)
    filled = [name for name, _ in case.images]
    offered = _read_series(case, Request(case.path, case.series, None, filled, seen), concerns) if case.path else []
    exam = Exam((*given, *offered))
    if len({series.origin.patient for series in (*given, *offered) if series.origin} - {""}) > 1:
        raise InputError("The DICOM series belong to different patients, by their ids. Give those of one patient.")
    lacking = [weighting for weighting in (Weighting.T2, Weighting.T1) if not exam.find(weighting)]
    if (unstated := exam.find(Weighting.UNSTATED)) and len(lacking) < 2:
        if not lacking:
            raise InputError(f"{case.path} is one image too many beside a T1 and a T2. Leave one of them out.")
        return Exam(tuple(replace(each, weighting=lacking[0]) if each is unstated else each for each in exam.series))
    return exam


def _read_series(case: Case, request: Request, concerns: list[Concern]) -> list[Series]:
    with folders.unpacked(request.source) as path:
        if path.is_dir() and (scans := folders.scans_in(path)):
            # The option names DICOM series, and those that dcm2niix has converted.
            request = request if any(sidecar_of(each).is_file() for each in scans) else replace(request, series=())
            found, more = read_chosen([ImageFile(each, scans, case.pixel_size) for each in scans], request)
        elif path.is_dir() or is_dicom(path):
            from SpineCADLib.io.dicom.study import read_dicom

            found, more = read_dicom(path, request)
        else:
            file = ImageFile(path, (), case.pixel_size)
            if not request.role and not case.segmentation and is_mask(file.volume):
                raise InputError(f"{path} is a segmentation, not a scan. Give it with --segmentation.")
            found, more = file.read_alone(request.role)
    concerns += more
    return found


def _landmark_files(paths: Iterable[Path]) -> list[Path]:
    found = []
    for path in paths:
        inside = [file for file in files.files_under(path) if files.has_ending(file, files.MARKUPS)]
        found += inside or [path]
    return found


def _absolute(path: AnyPath) -> Path:
    path = Path(path).expanduser().absolute()
    return path.parent if path.name.upper() == "DICOMDIR" else path


def _each(paths: Paths | None) -> tuple[Path, ...]:
    return tuple(map(_absolute, [paths] if paths and isinstance(paths, AnyPath) else paths or ()))  # type: ignore[arg-type]


def _require_files(case: Case) -> None:
    if not case.paths:
        raise InputError("There is nothing to analyse. Give an image, a DICOM folder, a segmentation or landmarks.")
    for _, path in case.paths:
        if not path.is_dir():
            files.require_file(path)
