"""Segments, as Slicer and other tools name them, to outlines with SpineCAD's names."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from SpineCADLib.core import anatomy
from SpineCADLib.core.anatomy import CANAL, SACRUM, UNNAMED_BODIES, UNNAMED_DISCS
from SpineCADLib.core.concerns import Concern, note
from SpineCADLib.core.errors import InputError
from SpineCADLib.core.geometry import Grid, to_sagittal
from SpineCADLib.core.outlines import Outlines
from SpineCADLib.io.files import damaged
from SpineCADLib.io.names import is_other_part, structure_in
from SpineCADLib.localize.recognition import recognise

TERMINOLOGY = "SpineCAD"
"""The name of the terminology that the extension ships."""
CONCERNS_TAG = "SpineCAD.Concerns"
"""Slicer keeps a segment's tags through editing and saving, so the lasting concerns of a body are kept in one."""

_MAX_VALUE = np.iinfo(np.uint16).max
_NAME_OF_CODE = {code: name for name, (code, _) in anatomy.SNOMED.items()} | {
    "54735007": SACRUM,
    "75782005": "L5-S1",
    "2748008": CANAL,
    "3572006": UNNAMED_BODIES,
}
_PLAIN_NAME = re.compile(
    r"(segment|segmentation|label|mask|bone|body|fracture|fractured|vcf|benign|malignant|normal|[\W\d_])*", re.I
)


@dataclass(frozen=True)
class Segment:
    name: str = ""
    terminology: str = ""
    """Slicer's terminology entry."""
    value: int = 1
    layer: int = 0
    concerns: str = ""
    """The value of its `CONCERNS_TAG`."""


def terminology_entry(name: str) -> str:
    """Slicer's terminology entry for a body, a disc or the canal."""
    code, meaning = anatomy.snomed_code(name)
    region = "Anatomic codes - DICOM master list"
    return f"{TERMINOLOGY}~SCT^123037004^Anatomical Structure~SCT^{code}^{meaning}~^^~{region}~^^~^^"


def concerns_tag(concerns: Iterable[Concern], name: str) -> str:
    own = [vars(concern) for concern in concerns if name in concern.rests_on]
    return json.dumps(own) if own else ""


def _saved_concerns(segments: Iterable[Segment], source: object) -> list[Concern]:
    try:
        return [Concern.from_dict(each) for segment in segments for each in json.loads(segment.concerns or "[]")]
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError) as error:
        raise damaged(source, f"its tag {CONCERNS_TAG} can't be read") from error


def segment_name(name: str, terminology_entry: str = "") -> str | None:
    """SpineCAD's name for a segment, or None if it is no body, disc or canal.

    A level in the name outranks the code, because renaming a segment in Slicer leaves its old code in place.
    """
    spoken = structure_in(name)
    if spoken and spoken not in (UNNAMED_BODIES, UNNAMED_DISCS):
        return spoken
    if is_other_part(name):
        return None
    types = [part.split("^") for part in terminology_entry.split("~")[2:3] if part.count("^") == 2]
    return next((_NAME_OF_CODE.get(code) or structure_in(meaning) for _, code, meaning in types), None) or spoken


def outlines_from_segments(
    layers: Sequence[NDArray[Any]], segments: Sequence[Segment], grid: Grid, source: object, scheme: str | None = None
) -> tuple[Outlines, list[Concern]]:
    """Outlines on the sagittal form of `grid`, with notes on how they were read and any saved concerns.

    `layers` are (k, j, i) arrays of unsigned integers. Each segment is one value of one layer, so separate masks are
    a layer each. Where no segment has a known name, the values are taken as a tool's labels.
    """
    layers = [np.ascontiguousarray(to_sagittal(layer, grid)[0]) for layer in layers]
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
    return outlines, [*(note("segmentation_read", sentence) for sentence in notes), *_saved_concerns(segments, source)]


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
    # Slicer numbers new segments in the order that they are drawn, which says nothing of their levels.
    values = [segment.value for segment in segments]
    drawn = any(segment.name for segment in segments) and max(values) < 2 * len(values) + 5
    if drawn and not scheme and not all(_PLAIN_NAME.fullmatch(segment.name) for segment in segments):
        raise InputError(
            f"No segment of {source} is named like L4, L4-L5 or canal (the first is '{segments[0].name}'). "
            "Rename them, or give --scheme unnamed if each is a vertebra."
        )
    if len(set(values)) < len(values):
        values = list(range(1, len(values) + 1))
    numbers = dict(zip(segments, values, strict=True))
    by_value, scheme_used = recognise(_renumbered(layers, numbers), grid, source, scheme, numbered_freely=drawn)
    return {segment: by_value.get(number) for segment, number in numbers.items()}, [scheme_used]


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
    labels = _renumbered(layers, {segment: ranked.index(name) + 1 for segment, name in names.items()})
    return Outlines(labels, grid, ranked)


def _renumbered(layers: Sequence[NDArray[Any]], numbers: Mapping[Segment, int]) -> NDArray[Any]:
    """One layer, with each segment's new number."""
    labels = np.zeros(layers[0].shape, np.min_scalar_type(max(numbers.values(), default=0)))
    for index, layer in enumerate(layers):
        table = np.zeros(_MAX_VALUE + 1, labels.dtype)
        for segment, number in numbers.items():
            if segment.layer == index and 0 < segment.value <= _MAX_VALUE:
                table[segment.value] = number
        for painted, plane in zip(labels, layer, strict=True):  # by slice: indexing takes 8 bytes a voxel
            if plane.any():
                np.maximum(painted, table.take(plane), out=painted)
    return labels


def _weakest_first(names: set[str]) -> tuple[str, ...]:
    discs = anatomy.head_to_foot(filter(anatomy.is_disc, names))
    return tuple(name for name in (CANAL, UNNAMED_DISCS, *discs, UNNAMED_BODIES, *anatomy.BODIES) if name in names)
