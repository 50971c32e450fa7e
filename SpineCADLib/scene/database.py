"""Slicer's DICOM database: the study that a volume was loaded from, and its files."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import slicer

from SpineCADLib.core.errors import InputError
from SpineCADLib.scene.nodes import Node

INSTANCES = "DICOM.instanceUIDs"
_STUDY_UID = "0020,000D"


def instances_of(node: Node) -> list[str]:
    return (node.GetAttribute(INSTANCES) or "").split()


def study_of(node: Node) -> str:
    """Its UID. Empty unless the database holds the volume."""
    instances = instances_of(node)
    is_held = instances and _database() and _database().fileForInstance(instances[0])
    return _database().instanceValue(instances[0], _STUDY_UID) if is_held else ""


def first_files(node: Node) -> list[Path]:
    """A file of the volume's own series, and then one of each series of its study. None if it isn't in the database."""
    if not (study := study_of(node)):
        return []
    own = Path(_database().fileForInstance(instances_of(node)[0]))
    return [own, *(file for series in _files(study) for file in series[:1])]


@contextmanager
def as_folder(study: str) -> Iterator[Path]:
    """The database's files may lie anywhere. A private copy in one folder is read just as the command would read it."""
    with tempfile.TemporaryDirectory() as folder:
        for number, file in enumerate(file for series in _files(study) for file in series):
            if not file.is_file():
                raise InputError(f"The DICOM database lists {file}, which is gone. Import the study again.")
            shutil.copyfile(file, Path(folder, f"{number:06}.dcm"))
        try:
            yield Path(folder)
        except InputError as error:
            raise InputError(str(error).replace(folder, "This study")) from error


def _files(study: str) -> list[list[Path]]:
    return [list(map(Path, _database().filesForSeries(series))) for series in _database().seriesForStudy(study)]


def _database() -> Any:
    """Only the desktop application has one."""
    return getattr(slicer, "dicomDatabase", None)
