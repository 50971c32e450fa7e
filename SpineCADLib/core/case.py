"""What a user asks to have analysed: files and options, as on the command line or in a row of a cohort."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Case:
    name: str
    patient: str = ""
    """Empty when the case is the patient's only one."""
    path: Path | None = None
    t1: Path | None = None
    t2: Path | None = None
    segmentation: Path | None = None
    landmarks: tuple[Path, ...] = ()
    series: tuple[str, ...] = ()
    """DICOM series to use, by number, UID or description."""
    scheme: str | None = None
    """The tool whose label values the segmentation has."""
    lowest_level: str | None = None
    pixel_size: float | None = None
