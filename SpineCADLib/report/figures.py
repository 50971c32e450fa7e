"""A picture with what is drawn over it, ready for an SVG whose x and y are columns and rows in mm."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from SpineCADLib.core import anatomy
from SpineCADLib.core.geometry import Grid, Points
from SpineCADLib.core.landmarks import slice_index
from SpineCADLib.core.result import Analysis, Marker, Row, Table
from SpineCADLib.core.spine import Spine
from SpineCADLib.findings import catalogue
from SpineCADLib.findings.declaration import Measure, Severity
from SpineCADLib.findings.disc_slices import slices_in_reach
from SpineCADLib.measure.roi import roi_rectangle
from SpineCADLib.report import tables
from SpineCADLib.report.labels import Label, placed
from SpineCADLib.report.pictures import Picture, centre, jpeg_uri, view_of

if TYPE_CHECKING:
    from SpineCADLib.report.axial_figures import AxialPicture

SEVERITY_COLOURS = dict(zip(Severity, ("#ffffff", "#b8c0c9", "#ffd166", "#ff6b5e"), strict=True))

_ROI_COLOUR = "#e0a800"
_OVERVIEW_PIXELS = 640
CLOSE_UP_PIXELS = 256


@dataclass(frozen=True)
class Shape:
    path: str
    colour: str
    style: str
    """CSS classes."""
    title: str


@dataclass(frozen=True)
class Figure:
    picture: "Picture | AxialPicture"
    image: str | None
    caption: str
    shapes: list[Shape]
    labels: list[Label]
    font_mm: float
    bar_mm: int
    """The length of the scale bar; 0 with no pixel size."""
    before: Sequence["Figure"] = ()
    after: Sequence["Figure"] = ()
    """The same view on the slices to the patient's left and right."""


def overview(analysis: Analysis, picture: Picture) -> Figure:
    """Every level, outline and measurement."""
    rows = {row.level: row for row in analysis.rows}
    shapes = [*_outlines(picture, rows), *_markers(picture, _markers_on(analysis, picture.spine), rows)]
    font = float(np.ptp(picture.view, axis=0).max()) / 52
    return _figure(picture, _OVERVIEW_PIXELS, shapes, level_labels(picture, rows), font, 20)


def close_up(analysis: Analysis, whole: Picture, row: Row) -> Figure:
    """One level with its measurements: a disc where it reaches furthest, a body at its midline or its lesion."""
    spine, level, rows = whole.spine, row.level, {row.level: row}
    furthest = getattr(row, "slice", None)
    markers = {each: _slice_of(each, spine.grid) for each in _markers_on(analysis, spine) if each.level == level}
    picked = (index for marker, index in markers.items() if measure_of(marker).picks_slice)
    key, view = next(picked, furthest - 1 if furthest else spine.slice_of(level)), view_of(spine, level)
    font = float(np.ptp(view, axis=0).max()) / 25

    def on_slice(index: int) -> Figure:
        """The key slice has every measurement, and each other slice its own."""
        picture, shown = whole.close_up(view, index), [each for each, own in markers.items() if index in (own, key)]
        shapes = _outlines(picture, rows, rows) + _markers(picture, shown, rows)
        if index == key and _is_by_koh(row):
            shapes.append(Shape(path(_grid_lines(roi_rectangle(spine, level))), _ROI_COLOUR, "measure grid", "ROI"))
        # The rest are stored at about the scan's own resolution, which keeps the report small and quick.
        pixels = CLOSE_UP_PIXELS if index == key else min(picture.rows.stop - picture.rows.start, CLOSE_UP_PIXELS)
        return _figure(picture, pixels, shapes, _value_labels(picture, shown, row, font), font, 10)

    indices = sorted({*slices_in_reach(spine, level), *markers.values(), key})
    before, after = ([on_slice(index) for index in indices if side * (index - key) > 0] for side in (-1, 1))
    return replace(on_slice(key), before=before, after=after)


def level_labels(picture: Picture, rows: Mapping[str, Row]) -> list[Label]:
    """Bodies are named in front of the spine, and discs behind it."""
    spine, labels = picture.spine, []
    for level in (*spine.bodies, *spine.discs):
        row = rows.get(level)
        colour = SEVERITY_COLOURS[tables.severity(row) if row else Severity.UNASSESSED]
        text = level + ("?" if row and row.doubtful else "")
        if anatomy.is_body(level):
            front = spine.points(level)[:4].mean(axis=0)
            labels.append(Label(front + np.array([1, -5]), text, colour, "end", "name"))
        else:
            labels.append(Label(centre(spine, level) + np.array([-3, 21]), text, colour, "start", "name"))
    return labels


def measure_of(marker: Marker) -> Measure:
    return catalogue.measures(Table.of(marker.level))[marker.quantity]


def outline_colour(name: str, row: Row | None) -> str:
    if row and tables.severity(row) is Severity.ABNORMAL:
        return SEVERITY_COLOURS[Severity.ABNORMAL]
    return "#" + bytes(round(255 * part) for part in anatomy.colour(name)).hex()


def _figure(picture: Picture, pixels: int, shapes: list[Shape], labels: list[Label], font: float, bar: int) -> Figure:
    spine = picture.spine
    caption = str(spine.weighting or "Outlines")
    first, last = int(picture.depths.min()) + 1, int(np.ceil(picture.depths.max())) + 1
    if spine.grid.shape[0] > 1:
        slices = f"slice {first}" if first == last else f"following the midline through slices {first} to {last}"
        caption += f", {slices} of {spine.grid.shape[0]}"
    image = jpeg_uri(picture.image(pixels)) if spine.series else None
    return Figure(picture, image, caption, shapes, labels, font, bar if spine.grid.sized else 0)


def _outlines(picture: Picture, rows: Mapping[str, Row], only: Collection[str] = ()) -> list[Shape]:
    shapes = []
    for name, lines in picture.outlines(only).items():
        row = rows.get(name)
        title = f"{name}: {tables.summary(row)}" if row else name
        style = f"outline of-{tables.severity(row)!s}" if row else "outline"
        shapes.append(Shape(path(lines, "Z"), outline_colour(name, row), style, title))
    return shapes


def _markers_on(analysis: Analysis, spine: Spine) -> list[Marker]:
    sequences = {marker.sequence for marker in analysis.markers}
    own = {sequence for sequence in sequences if analysis.spines.series_named(sequence) is spine.series}
    return [marker for marker in analysis.markers if marker.sequence in own]


@lru_cache(maxsize=256)  # the overview and the close-ups draw the same markers
def _slice_of(marker: Marker, grid: Grid) -> int:
    return slice_index(marker.points, grid)


@lru_cache(maxsize=256)
def _in_plane(marker: Marker, grid: Grid) -> Points:
    return grid.to_plane(marker.points)


def _markers(picture: Picture, markers: Iterable[Marker], rows: Mapping[str, Row]) -> list[Shape]:
    grid, shapes = picture.spine.grid, []
    for marker in markers:
        row, style = rows.get(marker.level), "measure"
        title = f"{marker.level} {tables.heading(measure_of(marker))}".strip()
        if row and (value := tables.cell_text(row, marker.quantity)):
            title += f": {value}"
        if row and grid.shape[0] > 1:
            own_slice = _slice_of(marker, grid)
            if own_slice != picture.slice_showing(marker.level):
                style, title = "measure elsewhere", f"{title}, on slice {own_slice + 1}"
        line = path([_in_plane(marker, grid)], "Z" if marker.kind == "region" else "")
        shapes.append(Shape(line, measure_of(marker).colour, f"{style} {marker.kind}", title))
    return shapes


def _value_labels(picture: Picture, markers: Sequence[Marker], row: Row, font: float) -> list[Label]:
    """One number for each quantity: beside the middle one of its lines, or the first of its regions."""
    wanted = []
    for quantity in dict.fromkeys(marker.quantity for marker in markers):
        own = [marker for marker in markers if marker.quantity == quantity]
        marker = own[len(own) // 2 if own[0].kind == "line" else 0]
        if not measure_of(marker).grades and (text := tables.cell_text(row, quantity)):
            wanted.append((_in_plane(marker, picture.spine.grid), text, measure_of(marker).colour))
    return placed(wanted, picture.view, font)


def _is_by_koh(row: Row) -> bool:
    """The network also gives the chance of a bulge, which Koh's classifiers don't."""
    return anatomy.is_disc(row.level) and row.p_herniation is not None and row.p_bulge is None


def _grid_lines(rectangle: Points) -> list[Points]:
    """The edges of the ROI's 3 x 3 sub-windows."""
    start, across, down = rectangle[0], rectangle[1] - rectangle[0], rectangle[3] - rectangle[0]
    return [
        np.array([start + share * step, start + share * step + along])
        for step, along in ((across, down), (down, across))
        for share in np.linspace(0, 1, 4)
    ]


def path(lines: Iterable[Points], ending: str = "") -> str:
    return "".join(("M" + "%.1f,%.1f " * len(line) + ending) % tuple(line[:, ::-1].ravel().tolist()) for line in lines)
