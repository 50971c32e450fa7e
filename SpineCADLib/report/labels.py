"""Set each number beside its line, and clear of the others. Points are (row, column) in mm."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from SpineCADLib.core.geometry import Points

_LETTER_WIDTH = 0.6
"""Of the font's size: a little more than a bold digit's."""
_AROUND = np.array([(0, 1), (0, -1), (-1, 0), (1, 0), (-1, 1), (1, 1), (-1, -1), (1, -1)])
_RINGS = np.array([0, 1.2])[:, None, None]
"""Beside the line, or a line of text further out."""
_GAP_MM = 0.5
_COVERING_COST, _CLASH_COST = 1.0, 1000.0
"""In mm of distance: for hiding a point of a line, and for touching another label or the edge."""


@dataclass(frozen=True)
class Label:
    point: Points
    text: str
    colour: str
    anchor: str
    style: str


def placed(wanted: Sequence[tuple[Points, str, str]], view: Points, font: float) -> list[Label]:
    """For each line's points, text and colour, in turn, the best of the places round the line."""
    lines = [np.linspace(points[0], points[1], 9) if len(points) == 2 else points for points, _, _ in wanted]
    others = np.concatenate([np.empty((0, 2)), *lines])
    middles, halves, labels = np.empty((0, 2)), np.empty((0, 2)), []
    for line, (_, text, colour) in zip(lines, wanted, strict=True):
        half = font / 2 * np.array([1.1, _LETTER_WIDTH * len(text)])
        anchors = line[:: max(len(line) // 5, 1)]
        offsets = _AROUND * (half + _GAP_MM + _RINGS * font)
        places = (anchors[:, None, None] + offsets).reshape(-1, 2)
        clashes = (abs(places[:, None] - middles) < half + halves + _GAP_MM).all(axis=2).sum(axis=1)
        clashes += ((places - half < view[0]) | (places + half > view[1])).any(axis=1)
        covered = (abs(places[:, None] - others) < half).all(axis=2).sum(axis=1)
        gaps = np.linalg.norm((abs(places[:, None] - line) - half).clip(0), axis=2).min(axis=1)
        off_centre = np.linalg.norm(places - line.mean(axis=0), axis=1)
        best = places[(gaps + off_centre / 20 + _COVERING_COST * covered + _CLASH_COST * clashes).argmin()]
        middles, halves = np.vstack([middles, best]), np.vstack([halves, half])
        labels.append(Label(best, text, colour, "middle", "measure"))
    return labels
