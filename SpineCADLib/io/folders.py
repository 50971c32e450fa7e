"""Plain image files that belong together, told apart by their names: `t1.nii.gz`, `0007_T2w.nrrd`, `mask.png`."""

import re
import tempfile
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np

from SpineCADLib.core.anatomy import CANAL
from SpineCADLib.core.case import Case
from SpineCADLib.core.concerns import Concern, note
from SpineCADLib.core.errors import InputError
from SpineCADLib.core.geometry import to_sagittal
from SpineCADLib.core.roles import ROLES
from SpineCADLib.io import files
from SpineCADLib.io.dicom.sources import is_dicom, members_of, starts_as_dicom
from SpineCADLib.io.images.scans import read_volume
from SpineCADLib.io.images.volume import MAX_BYTES
from SpineCADLib.io.names import SEQUENCE, structure_of_file
from SpineCADLib.io.series.image_files import several

_MASK = re.compile(r"(?<![a-z])(seg(-[a-z]+|mentation)?|ma?sks?|labels?(?!-)|labelmap)(?![a-z])", re.I)
_LANDMARKS = re.compile(r"(?<![a-z])landmarks?(?![a-z])", re.I)
_OUTPUTS = ("segmentation", "landmarks", "result", "report.html", "discs.csv", "vertebrae.csv")
_FURTHER = re.compile(r"(?<![a-z])(stir|axial(?:[_-]\d{1,2}(?!\d))?)(?![a-z])", re.I)
_MAX_UNPACKED = 4 * MAX_BYTES
_LEAST_CANAL_LENGTH_MM, _MOST_CANAL_DEPTH_MM = 50, 22
"""Chosen so that one body is too short, and a run of bodies too deep."""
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
    if further := _FURTHER.findall(path.name):
        return "axial" if "axial" in path.name.lower() else str(further[0]).lower()
    sequences = set(SEQUENCE.findall(files.stem(path)))
    return f"t{sequences.pop()}" if len(sequences) == 1 else "path"


def subject_of(path: Path) -> str:
    """A file's name without the words that say what it holds."""
    name = files.stem(path)
    for word in (SEQUENCE, _FURTHER, _MASK, _LANDMARKS):
        name = word.sub("", name)
    return re.sub(r"([ ._-])[ ._-]+", r"\1", name).strip(" ._-")


def study_files(folder: Path) -> list[Path]:
    """The files in a study's folder, apart from results that were written into it."""
    found = list(files.files_under(folder))
    results = {path.parent for path in found if path.name == "result.json"}
    return [path for path in found if not _is_output(path, results)]


def _is_output(path: Path, results: set[Path]) -> bool:
    if files.DICOM_OUTPUT.fullmatch(f"{path.parent.name}/{path.name}"):
        return path.parent.parent in results
    return path.parent in results and files.stem(path) in _OUTPUTS


@contextmanager
def unpacked(path: Path) -> Iterator[Path]:
    """A zip file of plain images, as a folder for the time being. Any other path stands for itself."""
    if not (files.has_ending(path, ".zip") and path.is_file() and zipfile.is_zipfile(path)):
        yield path
        return
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary, "zip")
        try:
            yield folder if _unpack(path, folder) else path
        except InputError as error:
            error.args = (str(error).replace(str(folder), str(path)),)
            raise


def _unpack(path: Path, folder: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            members = [each for each in archive.infolist() if not each.is_dir()]
            names = [Path(each.filename) for each in members]
            if not any(files.has_ending(name, files.NIFTI + files.ITK) and _is_scan(name) for name in names):
                return False
            if len(members) > files.MAX_FOLDER_FILES or sum(each.file_size for each in members) > _MAX_UNPACKED:
                raise InputError(f"{path} is too large: the limit is {_MAX_UNPACKED // 2**30} GB, once unpacked.")
            endings = (*files.IMAGES, *files.MARKUPS, ".json", ".img", ".raw", ".zraw", ".raw.gz")
            plain = [each for each, name in zip(members, names, strict=True) if files.has_ending(name, endings)]
            if any(starts_as_dicom(source) for source in members_of(archive, path)):
                return False
            archive.extractall(folder, plain)
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise files.damaged(path, "it can't be opened as a zip file") from error
    except RuntimeError as error:
        raise InputError(f"{path} has a password or an unusual compression. Unpack it first.") from error
    return True


def _is_scan(path: Path) -> bool:
    return field_of(path) not in (None, "segmentation", "landmarks")


def scans_in(folder: Path) -> list[Path]:
    """The plain images of a study's folder. DICOM files come before them, and a zip file comes before pictures."""
    found = study_files(folder)
    scans = list(filter(_is_scan, found))
    volumes = [path for path in scans if not files.has_ending(path, files.PICTURES)]
    zipped = [path for path in found if files.has_ending(path, ".zip")]
    if not scans or any(is_dicom(path) for path in found if path not in zipped):
        return []
    # BIDS keeps processed copies apart.
    raw = [path for path in volumes if "derivatives" not in path.relative_to(folder).parts]
    return raw or volumes or ([] if zipped else scans)


def with_drawings(case: Case) -> tuple[Case, list[Concern]]:
    """Take the outlines and landmarks that the case lacks from its folder. Beside DICOM, pictures are only logos."""
    if not case.path or not case.path.is_dir():
        return case, []
    found = study_files(case.path)
    has_scans = bool(scans_in(case.path)) or any(map(is_dicom, found))
    if has_scans and not scans_in(case.path):
        found = [path for path in found if not files.has_ending(path, files.PICTURES)]
    masks = [path for path in found if field_of(path) == "segmentation" and not case.segmentation]
    taken = {
        "segmentation": _only(
            [path for path in masks if not (has_scans and _is_canal(path))], "segmentation", case.path
        ),
        "landmarks": () if case.landmarks else tuple(path for path in found if field_of(path) == "landmarks"),
    }
    taken = {name: value for name, value in taken.items() if value}
    # Not the files' names, which may be the patient's.
    notes = [note("files_chosen", f"Read from the folder, by the files' names: {', '.join(taken)}.")] * bool(taken)
    return replace(case, path=case.path if has_scans or not taken else None, **taken), notes  # type: ignore[arg-type]


def _is_canal(path: Path) -> bool:
    """Whether a mask is of the cord or canal alone, like the Spinal Cord Toolbox's `_seg`: one long, thin piece."""
    if structure_of_file(path) == CANAL:
        return True
    volume = read_volume(path)
    if volume.is_picture or len(volume.channels) > 1 or any(key.startswith("Segment") for key in volume.header):
        return False
    labels, grid = to_sagittal(volume.channels[0], volume.grid)
    inside = labels > labels.max() / 2
    if not inside.any() or (labels.max() > 1 and not np.array_equal(inside, labels > 0)):
        return False
    depths = inside.sum(axis=2).max(axis=0) * grid.spacing[2]
    rows = np.flatnonzero(depths)
    is_long = len(rows) * grid.spacing[1] > _LEAST_CANAL_LENGTH_MM and len(rows) > 0.95 * (np.ptp(rows) + 1)
    return bool(is_long and np.median(depths[rows]) < _MOST_CANAL_DEPTH_MM)


def _only(found: list[Path], what: str, source: Path) -> Path | None:
    for preferred in _PREFERRED:
        found = list(filter(preferred, found)) or found
    if len(found) > 1:
        raise several(source, what, found)
    return found[0] if found else None


def case_of_files(name: str, paths: Iterable[Path], source: Path) -> Case:
    """Loose files whose names differ only in the words that say what each holds."""
    by_field = defaultdict(list)
    for file in paths:
        by_field[field_of(file)].append(file)
    images = [(role.name, _only(by_field[role.name], role.name, source)) for role in ROLES if not role.repeats]
    by_role = tuple((role, path) for role, path in images if path) + tuple(
        ("axial", path) for path in by_field["axial"]
    )
    bare = None if by_field["t1"] or by_field["t2"] else _only(by_field["path"], "image", source)
    mask = _only(by_field["segmentation"], "segmentation", source)
    return Case(name, "", bare, by_role, mask, tuple(by_field["landmarks"]))
