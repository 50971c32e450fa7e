"""Cohorts: a table with a row for each case, or a folder with an entry for each."""

import re
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path

from SpineCADLib.core.case import Case
from SpineCADLib.core.errors import InputError
from SpineCADLib.core.roles import ROLES
from SpineCADLib.io import files, folders
from SpineCADLib.io.dicom.sources import is_dicom
from SpineCADLib.io.layouts import bids_cases, holds_only_results, paired_cases
from SpineCADLib.io.options import default_name, parse_pixel_size, split_series
from SpineCADLib.io.tables.rows import Row, read_table

_FILE_COLUMNS = {
    column: tuple(f"{name} {ending}" for ending in ("", "path", "file", "filename", "folder") for name in names)
    for column, names in {
        "path": ("image", "folder", "dicom", "file"),
        **{role.name: (role.name, f"{role.name}w", f"{role.name} image") for role in ROLES},
        "segmentation": ("segmentation", "segmentations", "mask", "seg"),
        "landmarks": ("landmarks", "landmark", "markups"),
    }.items()
}
_COLUMNS = _FILE_COLUMNS | {
    "case": ("case id", "case name", "id"),
    "patient": ("patient id", "subject"),
    "series": (),
    "scheme": (),
    "lowest_level": (),
    "pixel_size": ("pixel size mm",),
}
_NO_VALUE = ("-", "na", "n/a", "#n/a", "nan", "none", "null")


def read_cohort(path: Path | str) -> list[Case]:
    """The cases of a table or a folder. A case's own files are not looked at, so a bad one fails alone, later."""
    path = Path(path).absolute()
    if path.is_dir() and (path / "cases.csv").is_file():
        path /= "cases.csv"
    if path.is_file() and files.has_ending(path, (*files.IMAGES, ".zip", ".dcm")):
        raise InputError(f"{path} is neither a table nor a folder of cases. For one study, use `spinecad analyze`.")
    cases = bids_cases(path) or paired_cases(path) or _from_folder(path) if path.is_dir() else _from_table(path)
    if not cases:
        raise InputError(f"{path} holds no cases.")
    return cases


def _from_table(path: Path) -> list[Case]:
    cases: dict[str, tuple[Case, int]] = {}
    for row in read_table(path, _COLUMNS, [("case",), tuple(_FILE_COLUMNS)]):
        case = _case(row)
        earlier, line = cases.setdefault(case.name, (case, row.line))
        if earlier != case:
            raise row.error(f"the case '{case.name}' is in row {line} too, with other files or options. Rename one.")
    return [case for case, _ in cases.values()]


def _case(row: Row) -> Case:
    cells = {column: text for column, text in row.cells.items() if text.lower() not in _NO_VALUE}

    def located(text: str) -> Path:
        return row.path.parent / text.strip().strip('"').replace("\\", "/")

    path, segmentation = (located(cells[column]) if column in cells else None for column in ("path", "segmentation"))
    images = tuple(
        (role.name, located(text))
        for role in ROLES
        for text in cells.get(role.name, "").split(";", -1 if role.repeats else 0)
        if text.strip()
    )
    listed = re.split(r"[;|\n]|(?<=json)[\s,]+|(?<=fcsv)[\s,]+", cells.get("landmarks", ""))
    landmarks = tuple(located(text) for text in listed if text.strip())
    named = [file for file in (path, *dict(images).values(), segmentation, *landmarks) if file]
    if not row["case"] and not named:
        raise row.error("it has neither a case nor a file.")
    try:
        pixel_size = parse_pixel_size(cells.get("pixel_size"))
    except InputError as error:
        raise row.error(str(error)) from error
    name, series = row["case"] or default_name(named[0]), split_series(cells.get("series"))
    options = series, cells.get("scheme"), cells.get("lowest_level"), pixel_size
    return Case(name, cells.get("patient", ""), path, images, segmentation, landmarks, *options)


def _from_folder(folder: Path) -> list[Case]:
    entries = sorted(entry for entry in folder.iterdir() if not files.is_hidden(entry.name))
    studies, loose, slices = [], defaultdict(list), []
    for entry in entries:
        if entry.is_dir():
            if not holds_only_results(entry):
                studies.append(entry)
        elif files.has_ending(entry, ".zip"):
            studies.append(entry)
        elif folders.field_of(entry):
            loose[folders.subject_of(entry)].append(entry)
        elif entry.is_file() and is_dicom(entry):
            slices.append(entry)
    if slices and not studies and _are_one_study(slices):
        return [Case(default_name(folder), path=folder)]
    cases = [Case(default_name(study), path=study) for study in sorted(studies + slices)]
    for subject, paths in loose.items():
        cases += _loose_cases(subject or default_name(folder), paths, folder)
    return _with_unique_names(cases)


def _are_one_study(paths: list[Path]) -> bool:
    """Loose DICOM files are a study's slices, unless each is a study of its own, as multi-frame files may be."""
    from SpineCADLib.io.dicom.frames import study_uid

    return len(paths) > 1 and len({study_uid(path) for path in paths[:2]}) == 1


def _loose_cases(subject: str, paths: list[Path], folder: Path) -> list[Case]:
    """Images that differ only in their endings, like `a.nii` and `a.nrrd`, are a case each."""
    if len(paths) > 1 and all(folders.field_of(path) == "path" for path in paths):
        return [Case(path.name, path=path) for path in paths]
    return [folders.case_of_files(subject, paths, folder)]


def _with_unique_names(cases: list[Case]) -> list[Case]:
    """`a/` and `a.zip` are told apart by their endings."""
    counts = Counter(case.name for case in cases)
    return [replace(case, name=case.path.name) if counts[case.name] > 1 and case.path else case for case in cases]
