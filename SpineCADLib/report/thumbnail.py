"""A small picture of a case, by which to spot wrong outlines or names among many."""

from functools import cache
from pathlib import Path

from PIL import ImageDraw, ImageFont

from SpineCADLib.core import anatomy
from SpineCADLib.core.result import Analysis
from SpineCADLib.report.figures import level_labels, outline_colour
from SpineCADLib.report.pictures import Picture

_HEIGHT_PIXELS = 400


def write_thumbnail(analysis: Analysis, path: Path) -> None:
    picture = Picture.midline(analysis.spines.primary)
    rows = {row.level: row for row in analysis.rows}
    image = picture.image(_HEIGHT_PIXELS).convert("RGB")
    scale = image.height / picture.size[0]
    draw = ImageDraw.Draw(image)
    for name, lines in picture.outlines().items():
        for line in lines:
            corners = ((line - picture.corner) * scale)[:, ::-1].ravel().tolist()
            draw.line(corners + corners[:2], outline_colour(name, rows.get(name)))
    for label in level_labels(picture, rows):
        if anatomy.is_body(label.text.rstrip("?")):
            top, left = (label.point - picture.corner) * scale
            draw.text((left, top), label.text, label.colour, _font(), "rm", stroke_width=2, stroke_fill="black")
    image.save(path, quality=75, subsampling=0)


@cache
def _font() -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(_HEIGHT_PIXELS // 24)
