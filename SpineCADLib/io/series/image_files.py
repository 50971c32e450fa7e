"""An image file as a series of a study. Its sidecar from dcm2niix, or else its name, stands in for a DICOM header."""

import json
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np

from SpineCADLib.core.concerns import Concern, note
from SpineCADLib.core.errors import InputError
from SpineCADLib.core.exam import Series
from SpineCADLib.core.geometry import Grid, to_sagittal
from SpineCADLib.core.roles import Plane, Role, Weighting
from SpineCADLib.io import files
from SpineCADLib.io.images.scans import WEIGHTING_FIELD, read_volume, series_from_volume, unsuitable_plane
from SpineCADLib.io.images.volume import Volume, picture_grid
from SpineCADLib.io.series.acquisition import Acquisition, weighting_as, weightings
from SpineCADLib.io.series.choice import Candidate

_IN_SECONDS = ("RepetitionTime", "EchoTime", "InversionTime")
_ENTITY = re.compile(r"(?:^|_)(sub|ses)-([a-zA-Z\d]+)")
_COUNTED = re.compile(r"(?<![a-z])(chunk|station|run)[-_ ]?(\d{1,4})", re.I)
_STUDY_TIME = re.compile(r"(?<!\d)(?:19|20)\d{12}(?!\d)")
"""As dcm2niix writes it into names."""
_FIRST_TERM = re.compile(r"(?<![a-z])(t[12](?!\d)|(stir|tirm|sag|ax|axial|gad|contrast)(?![a-z])|(acq|ce|part)-)", re.I)
_CAMEL_CASE = re.compile(r"(?<=[a-z]{2})(?=[A-Z])|(?<=-sag)|(?<=-ax)(?!ial)")


def sidecar_of(image: Path) -> Path:
    return image.with_name(f"{files.stem(image)}.json")


def acquisition_of(image: Path, beside: Sequence[Path] = ()) -> Acquisition:
    """A name begins with the subject's, which says nothing of the scan unless the images `beside` it differ there."""
    name, fields = files.stem(image), _sidecar_fields(sidecar_of(image))
    start = os.path.commonprefix([f"{files.stem(each)}_" for each in (image, *beside)])  # noqa: RUF071 (not paths)
    shared = re.sub(r"[^\W_]+$", "", start)
    term = _FIRST_TERM.search(name)
    said = _CAMEL_CASE.sub(" ", _ENTITY.sub("", name[min(len(shared), term.start() if term else len(name)) :]))
    if described := fields.get("SeriesDescription") or fields.get("ProtocolName"):
        said = f"{said} {described}" if _ENTITY.search(name) else described
    fields["SeriesDescription"] = said
    counts = {kind.lower(): count for kind, count in _COUNTED.findall(name)}
    fields.setdefault("SeriesNumber", counts.get("run", ""))
    return Acquisition(lambda *keywords: next(filter(None, map(fields.get, keywords)), ""))


def _sidecar_fields(path: Path) -> dict[str, str]:
    """In DICOM's units and spelling. A file that is no sidecar has none."""
    fields = {}
    with suppress(OSError, ValueError, AttributeError, RecursionError):
        for key, value in json.loads(files.start_of(path)).items():
            if key in _IN_SECONDS and isinstance(value, int | float):
                value = value * 1000 if value < 30 else value
            text = " ".join(map(str, value)) if isinstance(value, list) else "" if value is None else str(value)
            if key.endswith("Time") and ":" in text:
                text = "".join(part.zfill(2) for part in re.split("[:.]", text)[:3])
            fields[{"BodyPart": "BodyPartExamined"}.get(key, key.removesuffix("DICOM"))] = text
    return fields


def said_of(image: Path) -> Weighting:
    """What a file's name and sidecar say that it is. Its neighbours' sidecars tell when the agent was given."""
    own = acquisition_of(image)
    if not own.names_agent:
        return weightings([own])[0]
    beside = [each for each in image.parent.iterdir() if files.has_ending(each, files.IMAGES) and each != image]
    return weightings([own, *(acquisition_of(each) for each in beside if _visit(each) == _visit(image))])[0]


def _visit(path: Path) -> tuple[str, str]:
    """The subject and the session that a file's name, or the folders of a BIDS tree, give."""
    entities = dict(pair for part in path.parts[-4:] for pair in _ENTITY.findall(part))
    return entities.get("sub", ""), entities.get("ses", "") + "".join(_STUDY_TIME.findall(path.name))


class ImageFile(Candidate):
    def __init__(self, path: Path, beside: Sequence[Path] = (), pixel_size: float | None = None) -> None:
        self.path, self._pixel_size = path, pixel_size
        self.key, self.acquisition = f"{path.parent.name}/{path.name}", acquisition_of(path, beside)
        self.station = next((int(n) for kind, n in _COUNTED.findall(path.name) if kind.lower() != "run"), 0)

    def __str__(self) -> str:
        """Without its name, which may be the patient's."""
        if self.number:
            return f"series {self.number} ({self.weighting})"
        what = f"chunk {self.station}" if self.station else "a file"
        return what if self.weighting is Weighting.UNSTATED else f"{what} marked as {self.weighting}"

    @property
    def visit(self) -> tuple[str, str, str]:
        (patient, study, day), (subject, session) = super().visit, _visit(self.path)
        return subject or patient, session + study, session or day

    @cached_property
    def volume(self) -> Volume:
        return read_volume(self.path)

    @cached_property
    def _grid(self) -> Grid:
        """Turned sagittal. That a file is damaged matters only once it is chosen."""
        try:
            return to_sagittal(self.volume.channels[0], self.volume.grid)[1]
        except InputError:
            return picture_grid(256, 256)

    @property
    def plane(self) -> Plane:
        said = None if self._grid.sized else self.acquisition.plane
        return Plane(unsuitable_plane(self._grid) or said or Plane.SAGITTAL)

    @property
    def shows_sagittal(self) -> bool:
        return self.plane is Plane.SAGITTAL

    @property
    def slices(self) -> int:
        return self._grid.shape[0]

    @property
    def height(self) -> float:
        return float(np.mean(self._grid.bounds()[:, 2]))

    def require_comparable(self, rivals: Sequence[Candidate], role: Role | None) -> None:
        """Only a scanner's numbers, or counts in their names, show that files are of one study, and in what order."""
        images = [each for each in rivals if isinstance(each, ImageFile)]
        names = {_COUNTED.sub("", files.stem(each.path)) for each in images}
        is_counted = len({(each.number, each.station) for each in images}) == len(images)
        has_sidecars = all(each.number and sidecar_of(each.path).is_file() for each in images)
        if len(images) > 1 and not (is_counted and (has_sidecars or len(names) == 1)):
            raise several(self.path.parent, role.name if role else "image", [each.path for each in images])

    def read(self, role: Role | None) -> tuple[list[Series], list[Concern]]:
        volume, concerns = self.volume, []
        if self._pixel_size and not volume.is_picture:
            sentence = "The pixel size that was given is not used, since the image has its own."
            concerns.append(note("own_pixel_size", sentence))
        if volume.forms_differ:
            sentence = "The NIfTI header's qform and sform differ. The image was placed as Slicer places it."
            concerns.append(note("two_placements", sentence))
        series = series_from_volume(volume, self.path, self._pixel_size, role)
        return [series], concerns

    def read_alone(self, role: Role | None) -> tuple[list[Series], list[Concern]]:
        """As a file that the user has named."""
        (series,), concerns = self.read(role)
        stored = self.volume.header.get(WEIGHTING_FIELD)
        said = Weighting(stored) if stored in list(Weighting) else said_of(self.path)
        return [replace(series, weighting=weighting_as(role, said))], concerns


def several(source: Path, what: str, found: Sequence[Path]) -> InputError:
    return InputError(
        f"{source} holds several files that could be the {what}, such as {found[0].name} and {found[1].name}. "
        "Name the files to use with --t1, --t2 and --segmentation, or in a cohort table."
    )
