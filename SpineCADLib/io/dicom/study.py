"""A DICOM folder, zip file or single file to scans."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import numpy as np

from SpineCADLib.core.concerns import Concern, note
from SpineCADLib.core.errors import InputError
from SpineCADLib.core.exam import Origin, Series
from SpineCADLib.core.roles import AXIAL, Plane, Role, Weighting
from SpineCADLib.io.dicom.frames import frames_or_loss, read_frames
from SpineCADLib.io.dicom.pixels import read_voxels
from SpineCADLib.io.dicom.quiet import quietly
from SpineCADLib.io.dicom.references import References
from SpineCADLib.io.dicom.sources import dicom_sources, file_source
from SpineCADLib.io.dicom.stacks import Stack, sort_into_stacks
from SpineCADLib.io.images.scans import THIN_SLICE_MM, series_from_array
from SpineCADLib.io.series.acquisition import Acquisition, weightings
from SpineCADLib.io.series.choice import Candidate, Request, read_chosen

_FEWEST_THIN_SLICES = 16


def read_dicom(path: Path, request: Request) -> tuple[list[Series], list[Concern]]:
    """The series to analyse, and notes that state the choice."""
    with quietly(), ExitStack() as held:
        parsed = [frames_or_loss(source) for source in dicom_sources(path, held)]
        stacks = _without_segmentations(sort_into_stacks([frame for frames, _ in parsed for frame in frames]), path)
        if not stacks:
            cause = "its DICOM files are damaged, or aren't slices with a position" if parsed else "no DICOM file"
            raise InputError(f"{path} holds no scan: {cause}.")
        lost = [uid for _, uid in parsed if uid is not None]
        offered = [_Offered(stack, f"{path}:{place}", lost) for place, stack in enumerate(stacks)]
        found, concerns = read_chosen(offered, request)
        known = {stack.header.text("SeriesInstanceUID") for stack in stacks} - {""}
        if strays := sum(uid not in known for uid in lost):
            concerns.append(note("unreadable_files", f"{_files(strays)} of no known series could not be read."))
    return found, concerns


def said_of_first(paths: Sequence[Path]) -> Weighting:
    """What the headers say of the first of these files. The others are one from each series of its study."""
    with quietly():
        own, *others = (read_frames(file_source(path))[:1] if path.is_file() else [] for path in paths)
        study = [Acquisition(frames[0].header.text) for frames in (own, *others) if frames]
        return weightings(study)[0] if own else Weighting.UNSTATED


def _without_segmentations(stacks: list[Stack], path: Path) -> list[Stack]:
    """Their frames have places too, but they are outlines."""
    images = [stack for stack in stacks if stack.header.text("Modality") != "SEG"]
    if stacks and not images:
        raise InputError(f"{path} is a segmentation, not a scan. Give it with --segmentation.")
    return images


class _Offered(Candidate):
    def __init__(self, stack: Stack, key: str, lost: list[str]) -> None:
        self.stack, self.key, self.acquisition = stack, key, Acquisition(stack.header.text)
        self._lost = lost.count(stack.header.text("SeriesInstanceUID") or "?")

    def __str__(self) -> str:
        """Free text is left out, since a description may hold the patient's name."""
        return f"DICOM {self.stack} ({self.plane}, {self.weighting}, {self.slices} slice{'s' * (self.slices > 1)})"

    @property
    def plane(self) -> Plane:
        return self.stack.plane

    @property
    def shows_sagittal(self) -> bool:
        is_fine = self.slices >= _FEWEST_THIN_SLICES and np.diff(self.stack.depths).min() <= THIN_SLICE_MM
        return self.plane is Plane.SAGITTAL or bool(is_fine)

    @property
    def slices(self) -> int:
        return len(self.stack.frames)

    @property
    def height(self) -> float:
        middle = self.stack.frames[self.slices // 2]
        return float((middle.position + np.array(middle.shape) / 2 @ middle.steps)[2])

    def read(self, role: Role | None) -> tuple[list[Series], list[Concern]]:
        found = [_series(block, role) for block in (self.stack.blocks() if role is AXIAL else [self.stack])]
        concerns = []
        if missing := found[0].missing_slices * (role is not AXIAL):
            places = f"{', '.join(str(index + 1) for index in missing)} of {found[0].grid.shape[0]}"
            sentence = (
                f"Series {self.number} is missing slice {places} from the patient's left. The gap was left blank."
            )
            concerns.append(note("missing_slices", sentence))
        if self._lost:
            concerns.append(note("unreadable_files", f"{_files(self._lost)} of {self.stack} could not be read."))
        return found, concerns


def _files(count: int) -> str:
    return f"{count} DICOM file{'s' * (count > 1)}"


def _series(stack: Stack, role: Role | None) -> Series:
    grid, slots = stack.layout()
    series = series_from_array(read_voxels(stack, grid, slots), grid, f"DICOM {stack}", role)
    if (absent := grid.shape[0] - len(slots)) and stack.plane is not series.plane:
        raise InputError(f"DICOM {stack} lacks {absent} slices across the spine. Export the whole series again.")
    uids = map(stack.header.text, ("StudyInstanceUID", "FrameOfReferenceUID"))
    instances = tuple(frame.header.text("SOPInstanceUID") for frame in stack.frames)
    return replace(
        series, origin=Origin(stack.frames[0].patient, next(uids), next(uids), instances, References.of(stack))
    )
