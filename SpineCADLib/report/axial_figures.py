"""The axial slices that a level was judged on, with the front up and the patient's left on the right."""

from dataclasses import dataclass

import numpy as np
from PIL import Image

from SpineCADLib.core.geometry import Points
from SpineCADLib.core.landmarks import slice_index
from SpineCADLib.core.result import Analysis, Marker, Row
from SpineCADLib.core.spine import Spines
from SpineCADLib.localize.axial import AxialSlice, slices_through
from SpineCADLib.report import figures, tables
from SpineCADLib.report.figures import Figure, Shape
from SpineCADLib.report.labels import Label
from SpineCADLib.report.pictures import jpeg_uri

_HALF_MM = 32.0
_STEP_MM = 0.5
_GAMMA = 0.75


@dataclass(frozen=True, eq=False)
class AxialPicture:
    where: AxialSlice
    view = np.array([(-_HALF_MM, -_HALF_MM), (_HALF_MM, _HALF_MM)])
    corner, size, aspect = view[0], view[1] - view[0], 1.0

    def image(self, height: int) -> Image.Image:
        signal = self.where.picture(self.view - np.sign(self.view) * _STEP_MM / 2, _STEP_MM)
        low, high = np.percentile(signal, (0.5, 99.5))
        greys = 255 * ((signal - low) / (high - low or 1)).clip(0, 1) ** _GAMMA
        return Image.fromarray(greys.astype(np.uint8)).resize((height, height), Image.Resampling.BICUBIC)

    def offsets(self, marker: Marker) -> Points:
        return (self.where.series.grid.to_plane(marker.points) - self.where.origin) @ self.where.axes.T


def close_ups(analysis: Analysis, row: Row) -> list[Figure]:
    """One for each slice that holds a marker of the level. A disc with none has its nearest slice, bare."""
    axials, on_slice = analysis.spines.exam.axial_by_name, dict[tuple[str, int], list[Marker]]()
    for marker in analysis.markers:
        if marker.level == row.level and (series := axials.get(marker.sequence)):
            on_slice.setdefault((marker.sequence, slice_index(marker.points, series.grid)), []).append(marker)
    shown = []
    for (name, index), markers in on_slice.items():
        grid = axials[name].grid
        middle = grid.to_plane(np.concatenate([marker.points for marker in markers])).mean(axis=0)
        weighting = "T2" if markers[0].quantity == "sac_area_mm2" else "T1"
        caption = f"Axial {weighting}, slice {index + 1} of {grid.shape[0]}"
        shown.append(_figure(AxialPicture(AxialSlice(axials[name], index, middle)), markers, row, caption))
    return shown or _nearest(analysis.spines, row)


def _nearest(spines: Spines, row: Row) -> list[Figure]:
    spine = spines.primary
    if row.level not in spine.discs or not spine.grid.sized:
        return []
    through = [each for series in spines.exam.axial for each in slices_through(spine, row.level, series)]
    if not (where := min(through, key=lambda each: each.from_disc_mm, default=None)):
        return []
    caption = f"Axial, slice {where.index + 1} of {where.series.grid.shape[0]}, placed by its header"
    return [_figure(AxialPicture(where), [], row, caption)]


def _figure(picture: AxialPicture, markers: list[Marker], row: Row, caption: str) -> Figure:
    shapes = []
    labels = [Label(np.array([-22, at]), side, "#ffffff", "middle", "name") for side, at in (("R", -29), ("L", 29))]
    for marker in markers:
        measure, edge = figures.measure_of(marker), picture.offsets(marker)
        text = tables.cell_text(row, marker.quantity)
        shapes.append(Shape(figures.path([edge], "Z"), measure.colour, "measure region", f"{measure.heading}: {text}"))
        below = np.array([edge[:, 0].max() + 3, edge[:, 1].mean()])
        labels.append(Label(below, text, measure.colour, "middle", "measure"))
    return Figure(picture, jpeg_uri(picture.image(figures.CLOSE_UP_PIXELS)), caption, shapes, labels, 3.2, 10)
