"""What an object that is derived from a DICOM series must say of it."""

from dataclasses import dataclass

import pydicom

from SpineCADLib.core.geometry import Grid
from SpineCADLib.io.dicom.stacks import Stack


@dataclass(frozen=True)
class Instance:
    sop_class: str
    uid: str
    frame: int | None
    """From 1, in a file of several frames."""


@dataclass(frozen=True, eq=False, repr=False)
class References:
    """It holds the patient's identity, so it stays in memory and reaches no file but a DICOM object."""

    header: pydicom.Dataset
    """That of the first file."""
    grid: Grid
    instances: dict[int, Instance]
    """By slice of the grid. A slice that the series lacks has none."""

    @classmethod
    def of(cls, stack: Stack) -> "References":
        grid, slots = stack.layout()
        instances = {
            slot: Instance(
                frame.header.text("SOPClassUID"),
                frame.header.text("SOPInstanceUID"),
                frame.index + 1 if "PerFrameFunctionalGroupsSequence" in frame.header.file else None,
            )
            for slot, frame in zip(slots, stack.frames, strict=True)
        }
        return cls(pydicom.Dataset(stack.header.file), grid, instances)
