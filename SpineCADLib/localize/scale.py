"""Estimate the pixel size of a picture that has none. It guides the search; no length is reported from it."""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from SpineCADLib.core import anatomy
from SpineCADLib.core.anatomy import USUAL_DEPTH_MM
from SpineCADLib.core.exam import Exam, Series
from SpineCADLib.core.inputs import Inputs
from SpineCADLib.localize.chain import find_chain
from SpineCADLib.localize.network import predict, resized
from SpineCADLib.measure.morphometry import body_depth

_VIEW_HEIGHTS_MM = (200, 290, 420)
# Set by hand.
_VIEW_LIMITS_MM = (100, 700)
_WIDEST_MAP, _MOST_PIECES = 800, 200
_SMALLEST_BODY = 0.3
"""Of the largest piece's area."""
_SHARPNESS = 8
"""A few sure bodies outweigh many faint ones."""


def with_estimated_scale(inputs: Inputs) -> Inputs:
    series, outlines = inputs.exam.primary, inputs.outlines
    grid = series.grid if series else outlines.grid if outlines else None
    if grid is None or grid.sized or grid.scale != 1:
        return inputs
    depths = [
        body_depth(grid.to_plane(points))
        for name, points in inputs.landmarks.items()
        if anatomy.is_body(name) and np.isfinite(points).all()
    ]
    if outlines and not depths:
        names = [*outlines.bodies, anatomy.UNNAMED_BODIES]
        parts, count = ndimage.label(np.any([outlines.mask(name).any(axis=0) for name in names], axis=0))
        pieces = sorted((np.argwhere(parts == part) for part in range(1, min(count, _MOST_PIECES) + 1)), key=len)
        depths = [_depth(piece) for piece in pieces if len(piece) > _SMALLEST_BODY * len(pieces[-1])]
    scale = USUAL_DEPTH_MM / float(np.median(depths)) if depths else _scale_from_image(series) if series else 1.0
    exam = Exam(tuple(replace(each, grid=replace(each.grid, scale=scale)) for each in inputs.exam.series))
    outlines = outlines and replace(outlines, grid=replace(outlines.grid, scale=scale))
    return replace(inputs, exam=exam, outlines=outlines)


def _depth(pixels: np.ndarray) -> float:
    """That of a rectangle whose columns spread as much."""
    return max(float(pixels[:, 1].std()) * 12**0.5, 1.0)


def _scale_from_image(series: Series) -> float:
    """Try views of several heights, and measure the bodies in the one that the network is surest of."""
    image = series.image(series.grid.shape[0] // 2)
    best, scale = 0.0, _VIEW_HEIGHTS_MM[1] / len(image)
    for height in _VIEW_HEIGHTS_MM:
        trial = height / len(image)
        tissue = predict(resized(image, (height, int(np.clip(image.shape[1] * trial, 1, _WIDEST_MAP)))))[0]
        chain = find_chain(tissue)
        sureness = sum(body.sureness(tissue) ** _SHARPNESS for body in chain)
        if sureness > best:
            best, scale = sureness, trial * USUAL_DEPTH_MM / float(np.median([_depth(body.pixels) for body in chain]))
    return float(np.clip(scale, *np.divide(_VIEW_LIMITS_MM, len(image))))
