"""The DICOM series that volume nodes came from. Nothing here is saved with a scene."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import slicer

from SpineCADLib.core.errors import InputError
from SpineCADLib.core.exam import Exam, Series
from SpineCADLib.report.dicom.sources import Sources
from SpineCADLib.scene import database, volumes
from SpineCADLib.scene.choices import Choices
from SpineCADLib.scene.nodes import Node

if TYPE_CHECKING:
    from SpineCADLib.io.dicom.references import References

_SAME_PICTURE = 0.999
"""The least correlation between two readings of one series, which may scale or invert its values differently."""


def sources_of(exam: Exam, choices: Choices) -> Sources:
    """Raises InputError unless each sagittal volume is still the DICOM series that it was loaded from."""
    if not exam.sagittal:
        raise InputError("DICOM can't be written for a case with no images.")
    return {series: _references(volumes.node_of(series, exam, choices), series) for series in exam.sagittal}


def _references(node: Node, series: Series) -> "References":
    opened = getattr(node, volumes.OPENED_SERIES, None)
    originals = [(opened, opened.origin.references)] if opened else list(_from_database(node))
    if not originals:
        raise InputError(
            f"DICOM can't be written, since the DICOM files of {node.GetName()} are not known. Load the study from "
            "Slicer's DICOM database, or with Open DICOM; a saved scene remembers only the former."
        )
    for original, references in originals:
        if original.grid.matches(series.grid) and _is_same_picture(original, series):
            return references
    raise InputError(
        f"DICOM can't be written, since {node.GetName()} was moved, resampled or changed after it was loaded. "
        "The results would not lie on the study's images."
    )


def _from_database(node: Node) -> Iterator[tuple[Series, "References"]]:
    from SpineCADLib.io.dicom.frames import read_frames
    from SpineCADLib.io.dicom.pixels import read_voxels
    from SpineCADLib.io.dicom.quiet import quietly
    from SpineCADLib.io.dicom.references import References
    from SpineCADLib.io.dicom.sources import file_source
    from SpineCADLib.io.dicom.stacks import sort_into_stacks

    uids = dict.fromkeys(database.instances_of(node))
    paths = filter(Path.is_file, (Path(slicer.dicomDatabase.fileForInstance(uid)) for uid in uids))
    with quietly():
        for stack in sort_into_stacks([frame for path in paths for frame in read_frames(file_source(path))]):
            grid, slots = stack.layout()
            yield Series.from_array(read_voxels(stack, grid, slots), grid), References.of(stack)


def _is_same_picture(first: Series, second: Series) -> bool:
    samples = [series.voxels[:, ::4, ::4].ravel() for series in (first, second)]
    return bool(abs(np.corrcoef(samples)[0, 1]) > _SAME_PICTURE)
