"""Plain image files that belong together, told apart by their names: `t1.nii.gz`, `0007_T2w.nrrd`, `mask.png`."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path

from SpineCADLib.core.case import Case
from SpineCADLib.core.concerns import Concern, note
from SpineCADLib.core.errors import InputError
from SpineCADLib.core.roles import ROLES
from SpineCADLib.io import files
from SpineCADLib.io.dicom.sources import is_dicom
from SpineCADLib.io.names import SEQUENCE

_MASK = re.compile(r"(?<![a-z])(seg(-[a-z]+|mentation)?|ma?sks?|labels?(?!-)|labelmap)(?![a-z])", re.I)
_LANDMARKS = re.compile(r"(?<![a-z])landmarks?(?![a-z])", re.I)
_OUTPUTS = ("segmentation", "landmarks", "result", "report.html", "discs.csv", "vertebrae.csv")
_UNSUITED = {"ax", "axial", "tra", "cor", "coronal", "stir", "fs", "fatsat", "post", "gd", "ce", "loc", "scout"}
_PREFERRED: tuple[Callable[[Path], bool], ...] = (
    lambda path: not files.has_ending(path, files.PICTURES),
    lambda path: "seg-vert_" in path.name,
    lambda path: "2" in SEQUENCE.findall(path.name),
)


def field_of(path: Path) -> str | None:
    """The field of a `Case` that a file's name suggests, or None if it isn't an image or landmarks."""
    if files.has_ending(path, files.MARKUPS):
        return "landmarks"
    if not files.has_ending(path, files.IMAGES):
        return None
    if _MASK.search(path.name):
        return "segmentation"
    if "vertebrae" in files.words(path.name):  # one of TotalSegmentator's masks, such as `vertebrae_T1`
        return None
    sequences = set(SEQUENCE.findall(files.stem(path)))
    return f"t{sequences.pop()}" if len(sequences) == 1 else "path"


def subject_of(path: Path) -> str:
    """A file's name without the words that say what it holds."""
    name = files.stem(path)
    for word in (SEQUENCE, _MASK, _LANDMARKS):
        name = word.sub("", name)
    return re.sub(r"([ ._-])[ ._-]+", r"\1", name).strip(" ._-")


def study_files(folder: Path) -> list[Path]:
    """The files in a study's folder, apart from results that were written into it."""
    found = list(files.files_under(folder))
    results = {path.parent for path in found if path.name == "result.json"}
    return [path for path in found if not (path.parent in results and files.stem(path) in _OUTPUTS)]


def with_folder_opened(case: Case) -> tuple[Case, list[Concern]]:
    """Fill what the case lacks from the plain files in its folder, and say which they are.

    In a DICOM folder these are only outlines and landmarks, since its pictures are previews and logos.
    """
    if not case.path or not case.path.is_dir():
        return case, []
    found = study_files(case.path)
    is_plain = _is_plain(found)
    if not is_plain:
        drawn = [path for path in found if field_of(path) in ("segmentation", "landmarks")]
        found = [path for path in drawn if not files.has_ending(path, files.PICTURES)]
    candidates = [path for path in found if not (case.segmentation and field_of(path) == "segmentation")]
    inner = case_of_files(case.name, candidates, case.path)
    opened = replace(
        case,
        path=inner.path if is_plain else case.path,
        images=(*case.images, *(image for image in inner.images if image[0] not in dict(case.images))),
        segmentation=case.segmentation or inner.segmentation,
        landmarks=case.landmarks or inner.landmarks,
    )
    # Not the files' names, which may be the patient's.
    used = ", ".join(dict.fromkeys("image" if name == "path" else name for name, path in opened.paths if path in found))
    return opened, [note("files_chosen", f"Read from the folder, by the files' names: {used}.")] if used else []


def _is_plain(found: list[Path]) -> bool:
    """DICOM files come before images that lie among them, and a zip file comes before pictures."""
    zipped = any(files.has_ending(path, ".zip") for path in found)
    plain = any(field_of(path) and not (zipped and files.has_ending(path, files.PICTURES)) for path in found)
    return plain and not any(is_dicom(path) for path in found if not files.has_ending(path, ".zip"))


def case_of_files(name: str, paths: Iterable[Path], source: Path) -> Case:
    by_field = defaultdict(list)
    for file in paths:
        by_field[field_of(file)].append(file)
    images = by_field["t1"] + by_field["t2"] or by_field["path"]
    # A word that every image has is part of the subject's name.
    unsuited = _UNSUITED - set.intersection(*(set(files.words(path.name)) for path in images), set(_UNSUITED))
    chosen = {}
    for field in ("path", "t1", "t2", "segmentation"):
        found = [path for path in by_field[field] if unsuited.isdisjoint(files.words(path.name))]
        for preferred in _PREFERRED:
            found = list(filter(preferred, found)) or found
        if field == "path" and images != by_field["path"]:
            continue
        if len(found) > 1:
            raise InputError(
                f"{source} holds several files that could be the {'image' if field == 'path' else field}, such as "
                f"{found[0].name} and {found[1].name}. Name the files to use with --t1, --t2 and --segmentation, "
                "or in a cohort table."
            )
        if found:
            chosen[field] = found[0]
    by_role = tuple((role.name, chosen[role.name]) for role in ROLES if role.name in chosen)
    return Case(name, "", chosen.get("path"), by_role, chosen.get("segmentation"), tuple(by_field["landmarks"]))
