"""A DICOM folder, zip file or single file to scans."""

import logging
import warnings
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from SpineCADLib.core.errors import InputError
from SpineCADLib.core.exam import Scan
from SpineCADLib.io.dicom.choice import choose, listed
from SpineCADLib.io.dicom.frames import read_frames
from SpineCADLib.io.dicom.pixels import read_voxels
from SpineCADLib.io.dicom.sources import dicom_sources
from SpineCADLib.io.dicom.stacks import Stack, sort_into_stacks
from SpineCADLib.io.dicom.weighting import Weighting
from SpineCADLib.io.images.scans import scan_from_array

_USED_AS = {"t1": "T1", "t2": "T2", "unsorted": "The image"}


def read_dicom(path: Path, series: Sequence[str] = (), role: str | None = None) -> tuple[dict[str, Scan], list[str]]:
    """The scans for the fields of a `Study`, and notes that state the choice."""
    with ExitStack() as held:
        # pydicom's complaints quote the values that they are about, which may be the patient's.
        held.enter_context(warnings.catch_warnings(action="ignore"))
        logger = logging.getLogger("pydicom")
        held.callback(logger.setLevel, logger.level)
        logger.setLevel(logging.CRITICAL)

        sources = list(dicom_sources(path, held))
        stacks = sort_into_stacks(frame for source in sources for frame in read_frames(source))
        if not stacks:
            cause = "its DICOM files are damaged, or aren't slices with a position" if sources else "no DICOM file"
            raise InputError(f"{path} holds no scan: {cause}.")
        chosen = choose(stacks, path, series, role)
        scans, notes = {}, []
        for field, stack in sorted(chosen.items()):
            scans[field] = _scan(stack)
            notes += _notes(field, stack, scans[field])
        # With a role, the other sequence may be read from the same folder.
        others = {Weighting.T1, Weighting.T2} - {chosen[role].weighting} if role else set()
        if unused := [stack for stack in stacks if stack not in chosen.values() and stack.weighting not in others]:
            notes.append(f"Not used: {listed(unused)}. Choose others with --series.")
    return scans, notes


def _scan(stack: Stack) -> Scan:
    grid, slots = stack.layout()
    scan = scan_from_array(read_voxels(stack, grid, slots), grid, f"DICOM {stack}")
    absent = ~np.isin(np.arange(grid.shape[0]), slots)
    if absent.any() and stack.plane != "sagittal":
        raise InputError(f"DICOM {stack} lacks {absent.sum()} slices across the spine. Export the whole series again.")
    return scan


def _notes(field: str, stack: Stack, scan: Scan) -> list[str]:
    notes = [f"{_USED_AS[field]} is DICOM {stack}."]
    if stack.weighting not in (_USED_AS[field], Weighting.UNSTATED):
        notes.append(f"Series {stack.number} was used as asked, but the findings are meant for plain T1 and T2.")
    if scan.missing_slices:
        places = ", ".join(str(index + 1) for index in scan.missing_slices)
        notes.append(
            f"Series {stack.number} is missing slice {places} of {scan.grid.shape[0]} from the patient's left. "
            "The gap was left blank."
        )
    return notes
