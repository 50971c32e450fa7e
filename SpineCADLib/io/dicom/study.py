"""A DICOM folder, zip file or single file to scans."""

import logging
import warnings
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import numpy as np

from SpineCADLib.core.concerns import Concern, note
from SpineCADLib.core.errors import InputError
from SpineCADLib.core.exam import Origin, Series
from SpineCADLib.core.roles import ROLES, Role, Weighting
from SpineCADLib.io.dicom.choice import choose, listed
from SpineCADLib.io.dicom.frames import read_frames
from SpineCADLib.io.dicom.pixels import read_voxels
from SpineCADLib.io.dicom.sources import dicom_sources
from SpineCADLib.io.dicom.stacks import Stack, sort_into_stacks
from SpineCADLib.io.images.scans import series_from_array


def read_dicom(path: Path, series: Sequence[str] = (), role: Role | None = None) -> tuple[list[Series], list[Concern]]:
    """The series to analyse, and notes that state the choice."""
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
        chosen = choose(stacks, path, series, role.name if role else None)
        found: list[Series] = []
        concerns: list[Concern] = []
        for name, stack in sorted(chosen.items()):
            found.append(_series(stack, next((each for each in ROLES if each.name == name), None)))
            concerns += _notes(stack, found[-1])
        # With a role, the other sequence may be read from the same folder.
        others = {each.weighting for each in ROLES} - {chosen[role.name].weighting} if role else set()
        if unused := [stack for stack in stacks if stack not in chosen.values() and stack.weighting not in others]:
            concerns.append(note("series_chosen", f"Not used: {listed(unused)}. Choose others with --series."))
    return found, concerns


def _series(stack: Stack, role: Role | None) -> Series:
    grid, slots = stack.layout()
    series = series_from_array(read_voxels(stack, grid, slots), grid, f"DICOM {stack}", role)
    absent = ~np.isin(np.arange(grid.shape[0]), slots)
    if absent.any() and stack.plane != "sagittal":
        raise InputError(f"DICOM {stack} lacks {absent.sum()} slices across the spine. Export the whole series again.")
    uids = map(stack.header.text, ("StudyInstanceUID", "FrameOfReferenceUID"))
    instances = tuple(frame.header.text("SOPInstanceUID") for frame in stack.frames)
    return replace(series, origin=Origin(stack.frames[0].patient, next(uids), next(uids), instances))


def _notes(stack: Stack, series: Series) -> Iterator[Concern]:
    yield note("series_chosen", f"{series.weighting if series.role else 'The image'} is DICOM {stack}.")
    if stack.weighting not in (series.weighting, Weighting.UNSTATED):
        sentence = f"Series {stack.number} was used as asked, but the findings are meant for plain T1 and T2."
        yield note("unsuited_series", sentence)
    if series.missing_slices:
        places = ", ".join(str(index + 1) for index in series.missing_slices)
        yield note(
            "missing_slices",
            f"Series {stack.number} is missing slice {places} of {series.grid.shape[0]} from the patient's left. "
            "The gap was left blank.",
        )
