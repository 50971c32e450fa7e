"""Segments, as Slicer and other tools name them, to outlines with SpineCAD's names."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from SpineCADLib import anatomy
from SpineCADLib.anatomy import CANAL, SACRUM, UNNAMED_BODIES, UNNAMED_DISCS
from SpineCADLib.errors import InputError
from SpineCADLib.geometry import Grid, to_sagittal
from SpineCADLib.io.files import words
from SpineCADLib.io.recognition import recognise
from SpineCADLib.io.schemes import UNNAMED
from SpineCADLib.values.outlines import Outlines

TERMINOLOGY = "SpineCAD"
"""The name of the terminology that the extension ships."""

_NAME_OF_CODE = {code: name for name, (code, _) in anatomy.SNOMED.items()} | {
    "54735007": SACRUM,
    "75782005": "L5-S1",
    "2748008": CANAL,
    "3572006": UNNAMED_BODIES,
}
_CANAL = re.compile(r"\b(spinal ?)?(canal|cord)\b|\b(thecal|dural)\b")
_DISC = re.compile(r"\b(dis[ck]s?|ivds?|intervertebral)\b")
_BODY = re.compile(r"\b(vertebra[els]?|vb|bodies)\b")
_OTHER_PART = re.compile(r"\b(arch|pedic|lamina|process|spinous|facet|endplate|nerve|root|rib|foram|roi\b|screw|cage)")


@dataclass(frozen=True)
class Segment:
    name: str = ""
    terminology: str = ""
    """Slicer's terminology entry."""
    value: int = 1
    layer: int = 0


def terminology_entry(name: str) -> str:
    """Slicer's terminology entry for a body, a disc or the canal."""
    code, meaning = anatomy.snomed_code(name)
    region = "Anatomic codes - DICOM master list"
    return f"{TERMINOLOGY}~SCT^123037004^Anatomical Structure~SCT^{code}^{meaning}~^^~{region}~^^~^^"


def segment_name(name: str, terminology_entry: str = "") -> str | None:
    """SpineCAD's name for a segment, or None if it is no body, disc or canal.

    A level in the name outranks the code, because renaming a segment in Slicer leaves its old code in place.
    """
    spoken = _name_from_text(name)
    if spoken and spoken not in (UNNAMED_BODIES, UNNAMED_DISCS):
        return spoken
    if _OTHER_PART.search(" ".join(words(name))):
        return None
    types = [part.split("^") for part in terminology_entry.split("~")[2:3] if part.count("^") == 2]
    return next((_NAME_OF_CODE.get(code) or _name_from_text(meaning) for _, code, meaning in types), None) or spoken


def _name_from_text(text: str) -> str | None:
    spaced = " ".join(words(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text)))
    level = anatomy.parse_level(text) or anatomy.parse_level(re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", text))
    if _OTHER_PART.search(spaced):
        return None
    if _CANAL.search(spaced):
        return CANAL
    if level and anatomy.is_disc(level):
        return level
    if _DISC.search(spaced):  # a disc that is called after one body lies below that body
        below = dict(zip(anatomy.USUAL_BODIES, anatomy.USUAL_BODIES[1:], strict=False)).get(level or "")
        return anatomy.disc_between(level, below) if level and below else UNNAMED_DISCS
    if level in ("T1", "T2") and spaced != level.lower() and "vertebra" not in spaced:
        level = None  # the sequence, as in `mask_T2`
    return level or (SACRUM if "sacrum" in spaced else UNNAMED_BODIES if _BODY.search(spaced) else None)


def outlines_from_segments(
    layers: Sequence[NDArray[Any]], segments: Sequence[Segment], grid: Grid, source: object, scheme: str | None = None
) -> tuple[Outlines, list[str]]:
    """Outlines on the sagittal form of `grid`, and notes on how they were read.

    `layers` are (k, j, i) arrays of unsigned integers. Each segment is one value of one layer, so separate masks are
    a layer each. Where no segment has a known name, the values are taken as a tool's labels.
    """
    layers = [to_sagittal(layer, grid)[0] for layer in layers]
    if not any(layer.any() for layer in layers):
        raise InputError(f"{source} is empty: nothing is outlined in it.")
    grid = to_sagittal(np.broadcast_to(np.uint8(0), grid.shape), grid)[1]
    names = {segment: segment_name(segment.name, segment.terminology) for segment in segments}
    if any(names.values()):
        notes = _notes_on_names(names)
    else:
        names, notes = _names_from_values(layers, segments, grid, source, scheme)
    outlines = _paint(layers, {segment: name for segment, name in names.items() if name}, grid)
    if not outlines.boxes:
        raise InputError(f"{source} outlines no vertebra, disc or canal.")
    return outlines, notes


def merged(first: Outlines, second: Outlines) -> Outlines:
    """Both sets of outlines, on the grid of the first."""
    parts = (first, second.on(first.grid))
    names = {
        Segment(value=value, layer=layer): name
        for layer, part in enumerate(parts)
        for value, name in enumerate(part.names, 1)
    }
    return _paint([part.labels for part in parts], names, first.grid)


def _names_from_values(
    layers: Sequence[NDArray[Any]], segments: Sequence[Segment], grid: Grid, source: object, scheme: str | None
) -> tuple[dict[Segment, str | None], list[str]]:
    values = [segment.value for segment in segments]
    if len(set(values)) < len(values):
        return dict.fromkeys(segments, UNNAMED_BODIES), [f"Segmentation: {UNNAMED.title}."]
    labels = layers[0] if len(layers) == 1 else np.max(layers, axis=0)
    # Slicer numbers new segments in the order that they are drawn, which says nothing of their levels.
    drawn = any(segment.name for segment in segments) and max(values) < 2 * len(values) + 5
    by_value, note = recognise(labels, grid, source, scheme, numbered_freely=drawn)
    return {segment: by_value.get(segment.value) for segment in segments}, [note]


def _notes_on_names(names: Mapping[Segment, str | None]) -> list[str]:
    notes = []
    if ignored := [segment.name or str(segment.value) for segment, name in names.items() if not name]:
        more = f" and {len(ignored) - 5} more" if len(ignored) > 5 else ""
        notes.append(f"Segments left out, as no body, disc or canal: {', '.join(ignored[:5])}{more}.")
    for segment, name in names.items():
        coded = segment_name("", segment.terminology)
        if name and coded not in (None, name, UNNAMED_BODIES, UNNAMED_DISCS):
            notes.append(f"The segment named {name} has the code of {coded}. Its name was followed.")
    return notes


def _paint(layers: Sequence[NDArray[Any]], names: Mapping[Segment, str], grid: Grid) -> Outlines:
    """Number the names so that the higher one wins where layers overlap."""
    ranked = _weakest_first(set(names.values()))
    labels = np.zeros(grid.shape, np.uint8)
    for index, layer in enumerate(layers):
        table = np.zeros(np.iinfo(np.uint16).max + 1, np.uint8)
        for segment, name in names.items():
            if segment.layer == index and 0 < segment.value < len(table):
                table[segment.value] = ranked.index(name) + 1
        for painted, plane in zip(labels, layer, strict=True):  # by slice: indexing takes 8 bytes a voxel
            if plane.any():
                np.maximum(painted, table.take(plane), out=painted)
    return Outlines(labels, grid, ranked)


def _weakest_first(names: set[str]) -> tuple[str, ...]:
    discs = anatomy.head_to_foot(filter(anatomy.is_disc, names))
    return tuple(name for name in (CANAL, UNNAMED_DISCS, *discs, UNNAMED_BODIES, *anatomy.BODIES) if name in names)
