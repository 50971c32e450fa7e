"""Finding DICOM files by their content, in folders and zip files. Nothing is unpacked to disk."""

import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

from SpineCADLib.core.errors import InputError
from SpineCADLib.io import files

_OTHER_FORMATS = (*files.NIFTI, *files.ITK, ".raw", ".zraw")
_SLICE_NAME = re.compile(r".*\.(dcm|ima)|(im?g?|mr)?[\d._-]+", re.I)
_FIRST_GROUPS = (b"\x02\x00", b"\x08\x00")


@dataclass(frozen=True, eq=False)
class Source:
    name: str
    """Without its folders, which exports often name after the patient."""
    size: int
    open: Callable[[], IO[bytes]]


def is_dicom(path: Path) -> bool:
    """Whether a file is a DICOM file or a zip file, which may hold some."""
    if files.has_ending(path, ".zip"):
        return True
    return not files.has_ending(path, _OTHER_FORMATS) and starts_as_dicom(file_source(path))


def dicom_sources(path: Path, open_files: ExitStack) -> Iterator[Source]:
    """Beside loose DICOM files, a zip file that can't be opened is a stray one, such as a part of the disc's viewer."""
    found = list(files.files_under(path)) if path.is_dir() else [path]
    found = [file for file in found if is_dicom(file) or _is_ruined(file_source(file))]
    loose = [file for file in found if not files.has_ending(file, ".zip")]
    yield from map(file_source, loose)
    for file in (file for file in found if files.has_ending(file, ".zip")):
        try:
            members = members_of(open_files.enter_context(zipfile.ZipFile(file)), file)
            yield from (member for member in members if starts_as_dicom(member) or _is_ruined(member))
        except (zipfile.BadZipFile, zlib.error, EOFError) as error:
            if not loose:
                raise files.damaged(file, "it can't be opened as a zip file") from error
        except RuntimeError as error:
            if not loose:
                raise InputError(f"{file} has a password or an unusual compression. Unpack it first.") from error


def file_source(path: Path) -> Source:
    return Source(path.name, path.stat().st_size, lambda: path.open("rb"))


def members_of(archive: zipfile.ZipFile, path: Path) -> Iterator[Source]:
    if len(archive.infolist()) > files.MAX_FOLDER_FILES:
        raise InputError(f"{path} holds more than {files.MAX_FOLDER_FILES:,} files. Give the files of one study.")
    for member in archive.infolist():
        inner = PurePosixPath(member.filename.replace("\\", "/"))
        if not member.is_dir() and not files.is_hidden(inner.name):
            yield Source(inner.name, member.file_size, partial(archive.open, member))


def _is_ruined(source: Source) -> bool:
    """Whether a file that doesn't start as DICOM is named like a slice."""
    return bool(_SLICE_NAME.fullmatch(source.name))


def starts_as_dicom(source: Source) -> bool:
    """By the marker after the preamble, or by the first tag in old files that have no preamble."""
    with source.open() as stream:
        start = stream.read(132)
    return source.name.upper() != "DICOMDIR" and (
        start[128:] == b"DICM" or (start[:2] in _FIRST_GROUPS and start[3:4] == b"\0")
    )
