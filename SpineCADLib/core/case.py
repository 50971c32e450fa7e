"""What a user asks to have analysed: files and options, as on the command line or in a row of a cohort."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Case:
    name: str
    patient: str = ""
    """Empty when the case is the patient's only one."""
    path: Path | None = None
    """An image, a folder or a zip file whose series SpineCAD tells apart itself."""
    images: tuple[tuple[str, Path], ...] = ()
    """Each with the name of its `Role`."""
    segmentation: Path | None = None
    landmarks: tuple[Path, ...] = ()
    series: tuple[str, ...] = ()
    """DICOM series to use, by number, UID or description."""
    scheme: str | None = None
    """The tool whose label values the segmentation has."""
    lowest_level: str | None = None
    pixel_size: float | None = None

    @property
    def paths(self) -> list[tuple[str, Path]]:
        """Every file or folder that was given, with the name of its option."""
        given = [("path", self.path), *self.images, ("segmentation", self.segmentation)]
        return [(name, path) for name, path in given if path] + [("landmarks", path) for path in self.landmarks]
