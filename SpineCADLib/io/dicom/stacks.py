"""Frames to stacks: parallel slices of one series and one echo, each place once."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from SpineCADLib.core.errors import InputError
from SpineCADLib.core.geometry import Grid, plane_across
from SpineCADLib.core.roles import Plane
from SpineCADLib.io.dicom.frames import Frame, Header
from SpineCADLib.io.images.volume import LONE_SLICE_MM

_SAME_PLACE_MM = 0.05
_SIDEWAYS_MM = 3.0
_BLOCK_GAP = 1.2


@dataclass(frozen=True, eq=False)
class Stack:
    frames: tuple[Frame, ...]
    """In order along their normal."""

    @property
    def header(self) -> Header:
        return self.frames[0].header

    @property
    def plane(self) -> Plane:
        return plane_across(self.frames[0].normal)

    @cached_property
    def depths(self) -> NDArray[np.float64]:
        first = self.frames[0]
        return np.array([frame.position - first.position for frame in self.frames]) @ first.normal

    def __str__(self) -> str:
        return f"series {int(self.header.number('SeriesNumber'))}"

    def blocks(self) -> list["Stack"]:
        """Split at the gaps, as between discs that happen to be parallel."""
        gaps = np.diff(self.depths)
        usual = min(gaps.min(initial=np.inf), 2 * self.header.number("SliceThickness") or np.inf)
        starts = [0, *np.flatnonzero(gaps > _BLOCK_GAP * usual) + 1, len(self.frames)]
        return [Stack(self.frames[start:stop]) for start, stop in itertools.pairwise(starts)]

    def layout(self) -> tuple[Grid, list[int]]:
        """The grid, and the slice of it that each frame fills. A gap leaves slices unfilled."""
        first = self.frames[0]
        if len(self.frames) == 1:
            thickness = abs(self.header.number("SpacingBetweenSlices", "SliceThickness")) or LONE_SLICE_MM
            slots, step = np.zeros(1, int), first.normal * thickness
        else:
            gaps = np.diff(self.depths)
            slots = np.append(0, np.rint(gaps / np.median(gaps[gaps < 1.5 * gaps.min()])).cumsum()).astype(int)
            step = (self.frames[-1].position - first.position) / slots[-1]
            if np.abs(self.depths / (step @ first.normal) - slots).max() > 0.2 or slots[-1] >= 2 * len(slots):
                raise InputError(
                    f"The slices of DICOM {self} are from {gaps.min():.1f} to {gaps.max():.1f} mm apart, so they "
                    "don't form one stack. Export the whole series again."
                )
        affine = np.vstack([np.column_stack([step, *first.steps, first.position]), [0, 0, 0, 1]])
        return Grid((int(slots[-1]) + 1, *first.shape), affine), slots.tolist()


def sort_into_stacks(frames: Sequence[Frame]) -> list[Stack]:
    counts = Counter(frame.header.text("SeriesInstanceUID") for frame in frames)
    groups: dict[tuple[object, ...], list[list[Frame]]] = defaultdict(list)
    for frame in frames:
        header = frame.header
        uid = header.text("SeriesInstanceUID")
        key = (
            # Some anonymisers give each slice a series UID of its own, and some give every series the same.
            uid if counts[uid] > 1 else "",
            header.text("SeriesNumber"),
            header.text("SeriesDescription"),
            frame.patient,
            frame.shape,
            round(header.number("EchoTime", "EffectiveEchoTime")),
            header.text("FrameType", "ImageType"),
        )
        if parallel := next((group for group in groups[key] if _stacks_on(frame, group[0])), None):
            parallel.append(frame)
        else:
            groups[key].append([frame])
    return [stack for series in groups.values() for parallel in series for stack in _repeats(parallel)]


def _stacks_on(frame: Frame, other: Frame) -> bool:
    if np.abs(frame.steps - other.steps).max() > 0.005 * np.abs(other.steps).max():
        return False
    offset = frame.position - other.position
    return bool(np.linalg.norm(offset - (offset @ other.normal) * other.normal) < _SIDEWAYS_MM)


def _repeats(parallel: list[Frame]) -> Iterator[Stack]:
    """A place that was scanned again starts another stack. A second copy of the same file doesn't."""
    normal = parallel[0].normal
    places: list[list[Frame]] = []
    distinct = {_identity(frame): frame for frame in parallel}.values()
    for frame in sorted(distinct, key=lambda frame: frame.position @ normal):
        if not places or (frame.position - places[-1][0].position) @ normal > _SAME_PLACE_MM:
            places.append([frame])
        else:
            places[-1].append(frame)
    for place in places:
        if len(place) > 1:
            place.sort(key=_acquisition_order)
    for repeat in range(max(map(len, places))):
        yield Stack(tuple(place[repeat] for place in places if repeat < len(place)))


def _identity(frame: Frame) -> tuple[object, ...]:
    """With its place, since some anonymisers give every file the same UID."""
    return frame.header.text("SOPInstanceUID"), frame.index, *frame.position


def _acquisition_order(frame: Frame) -> tuple[float, ...]:
    fields = ("EchoNumbers", "StackID", "TemporalPositionIdentifier", "AcquisitionNumber", "InstanceNumber")
    return *map(frame.header.number, fields), frame.index
