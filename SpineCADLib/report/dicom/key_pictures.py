"""`key-N.dcm`: the report's figures as Secondary Capture images, which every viewer shows."""

import textwrap
import unicodedata
from collections.abc import Iterator, Sequence
from typing import Any

import highdicom as hd
import numpy as np
from PIL import Image, ImageDraw, ImageFont
from pydicom import Dataset

from SpineCADLib.core.concerns import Effect, joined
from SpineCADLib.core.geometry import Points
from SpineCADLib.core.result import Analysis
from SpineCADLib.report import tables
from SpineCADLib.report.case_page import case_figures, paired
from SpineCADLib.report.dicom import study
from SpineCADLib.report.draft import draft_findings
from SpineCADLib.report.figures import Figure

_SERIES_NUMBER = 9003
_OVERVIEW_PIXELS = 800
_CLOSE_UP_PIXELS = 448
_FONT_PIXELS = 15
_ANCHORS = {"start": "lm", "middle": "mm", "end": "rm"}
_HALO: dict[str, Any] = {"stroke_width": 1, "stroke_fill": "black"}


def key_pictures(analysis: Analysis, header: Dataset) -> Iterator[hd.sc.SCImage]:
    """The whole spine, and then each level that is not normal, gravest first."""
    overviews, close_ups = case_figures(analysis)
    pages = [("Whole spine", _page(overviews, _OVERVIEW_PIXELS, list(map(" ".join, draft_findings(analysis)))))]
    for each in (each for each in close_ups if each.figures):
        level = each.row.level
        warnings = joined(
            one for one in analysis.concerns if one.level in ("", level) and one.effect is not Effect.NOTE
        )
        pages.append(
            (level, _page(paired(each.figures), _CLOSE_UP_PIXELS, [f"{level}: {tables.summary(each.row)}", warnings]))
        )
    series = study.new_series(_SERIES_NUMBER, "key pictures")
    for number, (title, page) in enumerate(pages, 1):
        picture = hd.sc.SCImage.from_ref_dataset(
            header,
            np.asarray(page),
            "RGB",
            8,
            "PATIENT",
            sop_instance_uid=study.new_uid(),
            instance_number=number,
            patient_orientation=("P", "F"),
            **series,
        )
        picture.BodyPartExamined, picture.ImageComments = "LSPINE", f"{title}. {study.WARNING}"
        yield picture


def _page(figures: Sequence[Figure], height: int, paragraphs: Sequence[str]) -> Image.Image:
    """Figures side by side, with text below."""
    panels = [_drawn(figure, height) for figure in figures]
    width, font = sum(panel.width for panel in panels), ImageFont.load_default(_FONT_PIXELS)
    letters = int(width / (0.55 * _FONT_PIXELS))
    lines = [
        line for text in (*paragraphs, f"{study.PRODUCT}: {study.WARNING}") for line in textwrap.wrap(text, letters)
    ]
    leading = round(1.4 * _FONT_PIXELS)
    page, left = Image.new("RGB", (width, height + leading * (len(lines) + 1))), 0
    for panel in panels:
        page.paste(panel, (left, 0))
        left += panel.width
    for index, line in enumerate(lines):
        ImageDraw.Draw(page).text((8, height + leading * (index + 0.5)), _plain(line), "white", font)
    return page


def _drawn(figure: Figure, height: int) -> Image.Image:
    picture = figure.picture
    scale = height / (picture.view[1, 0] - picture.view[0, 0])

    def pixels(points: Points) -> list[float]:
        return ((points - picture.view[0])[..., ::-1] * scale).ravel().tolist()

    panel = Image.new("RGB", (round(height * picture.aspect), height))
    size = np.rint(picture.size[::-1] * scale).astype(int).clip(1).tolist()
    left, top = map(round, pixels(picture.corner))
    panel.paste(picture.image(size[1]).resize(size), (left, top))
    draw = ImageDraw.Draw(panel)
    for shape in (shape for shape in figure.shapes if not {"grid", "elsewhere"} & set(shape.style.split())):
        for line in _lines(shape.path):
            draw.line(pixels(line), shape.colour, 1 if "outline" in shape.style else 2)
    font = ImageFont.load_default(figure.font_mm * scale)
    for label in figure.labels:
        left, top = map(round, pixels(label.point))
        draw.text((left, top), _plain(label.text), label.colour, font, _ANCHORS[label.anchor], **_HALO)
    font = ImageFont.load_default(_FONT_PIXELS - 2)
    draw.text((8, 6), "\n".join(textwrap.wrap(figure.caption, panel.width // 8)), "white", font, **_HALO)
    if figure.bar_mm:
        draw.line([8, height - 10, 8 + figure.bar_mm * scale, height - 10], "white", 2)
        draw.text((8, height - 15), f"{figure.bar_mm} mm", "white", font, "ls", **_HALO)
    return panel


def _plain(text: str) -> str:
    """Pillow's own font has no superscripts, as in mm²."""
    return unicodedata.normalize("NFKC", text)


def _lines(path: str) -> Iterator[Points]:
    """The (row, column) points of a figure's SVG path, which has only straight lines."""
    for part in path.split("M")[1:]:
        points = np.array([pair.split(",")[::-1] for pair in part.rstrip("Z").split()], float)
        yield np.vstack([points, points[:1]]) if part.endswith("Z") else points
