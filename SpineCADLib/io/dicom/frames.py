"""One slice's header, the same whether it is a file of its own or a frame of an enhanced file."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
from pydicom.datadict import keyword_dict
from pydicom.multival import MultiValue

from SpineCADLib.core.geometry import Points, unit
from SpineCADLib.io.dicom.sources import Source, file_source

_MACROS = (
    "PixelMeasuresSequence",
    "PlanePositionSequence",
    "PlaneOrientationSequence",
    "FrameContentSequence",
    "PixelValueTransformationSequence",
    "MREchoSequence",
    "MRTimingAndRelatedParametersSequence",
    "MRModifierSequence",
    "MRImageFrameTypeSequence",
)


class Header:
    """Looks a field up in a frame's own functional groups, then in the shared ones, then in the file."""

    def __init__(self, *datasets: pydicom.Dataset) -> None:
        self._datasets = datasets

    @property
    def file(self) -> pydicom.Dataset:
        return self._datasets[-1]

    def values(self, *keywords: str) -> list[Any]:
        """Those of the first of these fields that has any."""
        for keyword in keywords:
            tag = keyword_dict[keyword]
            for dataset in self._datasets:
                if (value := _value(dataset, tag)) not in (None, ""):
                    return list(value) if isinstance(value, MultiValue | list | pydicom.Sequence) else [value]
        return []

    def text(self, *keywords: str) -> str:
        return " ".join(map(str, self.values(*keywords)))

    def number(self, *keywords: str) -> float:
        """0 if the field is absent or isn't a number."""
        try:
            return float(self.values(*keywords)[0])
        except (IndexError, ValueError):
            return 0.0


def _value(dataset: pydicom.Dataset, tag: int) -> Any:
    try:
        return dataset[tag].value if tag in dataset.keys() else None  # noqa: SIM118 (faster)
    except Exception:  # a field is parsed only now, and pydicom raises many kinds on a damaged one
        return None


@dataclass(frozen=True, eq=False)
class Frame:
    source: Source
    index: int
    """Within its file."""
    header: Header
    shape: tuple[int, int]
    position: Points
    steps: Points
    """(2, 3): from one row to the next, and from one column to the next."""

    @cached_property
    def normal(self) -> Points:
        return unit(np.cross(self.steps[1], self.steps[0]))

    @property
    def patient(self) -> str:
        """Only ever compared with another frame's."""
        return self.header.text("PatientID", "PatientName")


def read_frames(source: Source) -> list[Frame]:
    """No frames for what isn't an image with a place in the patient: reports, screen shots and damaged headers."""
    return frames_or_loss(source)[0]


def frames_or_loss(source: Source) -> tuple[list[Frame], str | None]:
    """With the series UID of what may have been a slice and can't be read, which is empty if it is lost too."""
    dataset = pydicom.Dataset()
    try:
        with source.open() as stream:
            dataset = pydicom.dcmread(stream, stop_before_pixels=True, force=True)
        for tag in [tag for tag in dataset.keys() if tag.is_private]:  # noqa: SIM118 (iterating would parse them)
            del dataset[tag]  # they are most of a header's bytes, and every header of the study is kept
        return [_frame(source, index, header) for index, header in enumerate(_headers(dataset))], None
    except Exception:  # pydicom raises many kinds on a damaged file
        header = Header(dataset)
        return [], header.text("SeriesInstanceUID") if header.text("Modality") in ("MR", "") else None


def study_uid(path: Path) -> str:
    frames = read_frames(file_source(path))
    return frames[0].header.text("StudyInstanceUID") if frames else ""


def _headers(dataset: pydicom.Dataset) -> Iterator[Header]:
    if "PerFrameFunctionalGroupsSequence" not in dataset:
        if Header(dataset).number("NumberOfFrames") <= 1:
            yield Header(dataset)
        return
    shared = [item for group in dataset.get("SharedFunctionalGroupsSequence", []) for item in _macro_items(group)]
    for group in dataset.PerFrameFunctionalGroupsSequence:
        yield Header(*_macro_items(group), *shared, dataset)


def _macro_items(group: pydicom.Dataset) -> list[pydicom.Dataset]:
    return [item for macro in _MACROS for item in group.get(macro, [])[:1]]


def _frame(source: Source, index: int, header: Header) -> Frame:
    along_row, down_column = np.array(header.values("ImageOrientationPatient"), float).reshape(2, 3)
    row_spacing, column_spacing = map(float, header.values("PixelSpacing"))
    position = np.array(header.values("ImagePositionPatient"), float).reshape(3)
    steps = np.stack([unit(down_column) * row_spacing, unit(along_row) * column_spacing])
    shape = int(header.number("Rows")), int(header.number("Columns"))
    if not (min(shape) and np.isfinite([position, *steps]).all() and np.cross(*steps).any()):
        raise ValueError("no geometry")
    return Frame(source, index, header, shape, position, steps)
