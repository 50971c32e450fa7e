"""File names, and the checks that come before any reading."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from SpineCADLib.core.errors import InputError

NIFTI = (".nii", ".nii.gz", ".hdr")
DETACHED = (".nhdr", ".mhd", ".hdr")
ITK = (".nrrd", ".nhdr", ".mha", ".mhd")
PICTURES = (".tif", ".tiff", ".png", ".bmp", ".jpg", ".jpeg")
IMAGES = NIFTI + ITK + PICTURES
MARKUPS = (".mrk.json", ".fcsv")

LEDGER = ".spinecad.json"
"""In each folder that SpineCAD has written to."""

DICOM_OUTPUT = re.compile(r"dicom/(seg|sr|key-\d+)\.dcm")
"""The DICOM objects among a case's results, by their paths from its folder."""

MEGABYTE = 2**20
MAX_FOLDER_FILES = 50_000

_ENDINGS = (".seg.nrrd", *IMAGES, *MARKUPS, ".img", ".json", ".zip", ".dcm", ".ima")
_ENDING = re.compile(f"(?:{'|'.join(map(re.escape, _ENDINGS))})$", re.I)


def has_ending(path: Path, endings: str | tuple[str, ...]) -> bool:
    return path.name.lower().endswith(endings)


def stem(path: Path) -> str:
    """The name without a known ending, however many dots that has."""
    return _ENDING.sub("", path.name) or path.name


def words(text: str) -> list[str]:
    """The runs of letters and digits, in lower case."""
    return re.findall(r"[^\W_]+", text.lower())


def is_hidden(name: str) -> bool:
    """Whether an operating system or Excel left this entry, not the user."""
    return name.startswith((".", "~$", "__MACOSX"))


def require_file(path: Path, max_megabytes: int | None = None) -> None:
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    if not path.is_file():
        raise InputError(f"{path} is not a file.")
    if not os.access(path, os.R_OK):
        raise InputError(f"{path} can't be read: permission is denied.")
    size = path.stat().st_size
    if not size:
        raise InputError(f"{path} is empty (0 bytes). Copy or export it again.")
    if max_megabytes and size > max_megabytes * MEGABYTE:
        raise InputError(f"{path} has {size // MEGABYTE} MB; the limit for such a file is {max_megabytes} MB.")


def damaged(name: object, cause: str) -> InputError:
    return InputError(f"{name} is damaged or cut short ({cause}). Copy or export it again.")


def files_under(folder: Path) -> Iterator[Path]:
    """The visible files at any depth, in a fixed order. Linked folders are followed, each once."""
    visited, count = set(), 0
    for parent, folders, names in os.walk(folder, followlinks=True):
        visited.add(Path(parent).resolve())
        folders[:] = sorted(f for f in folders if not is_hidden(f) and Path(parent, f).resolve() not in visited)
        count += len(names)
        if count > MAX_FOLDER_FILES:
            raise InputError(f"{folder} holds more than {MAX_FOLDER_FILES:,} files. Give the folder of one study.")
        yield from filter(Path.is_file, (Path(parent, name) for name in sorted(names) if not is_hidden(name)))


def start_of(path: Path) -> bytes:
    """Enough of a file to hold a text header."""
    with path.open("rb") as file:
        return file.read(MEGABYTE)


def header_of(path: Path) -> Path:
    """The `.hdr` beside an `.img`, which is read in its place. Any other file stands for itself."""
    header = path.with_name(path.stem + (".HDR" if path.suffix.isupper() else ".hdr"))
    return header if path.suffix.lower() == ".img" and header.is_file() else path


def data_files(header: Path) -> list[Path]:
    """The file of voxels that a `.nhdr` or `.mhd` header names, or the `.img` beside a `.hdr`."""
    if has_ending(header, ".hdr"):
        return [header.with_suffix(".IMG" if header.suffix.isupper() else ".img")]
    names = re.findall(rb"(?im)^(?:ElementDataFile *=|data ?file:) *(.*\S)", start_of(header))
    return [header.parent / os.fsdecode(name) for name in names]
