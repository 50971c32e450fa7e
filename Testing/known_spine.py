"""Outlines of known size, drawn with scikit-image so that they owe nothing to the product's own geometry."""

from dataclasses import dataclass, replace

import numpy as np
import pytest
from skimage.draw import polygon

from SpineCADLib.core.exam import Exam, Series
from SpineCADLib.core.geometry import Grid
from SpineCADLib.core.inputs import Inputs
from SpineCADLib.core.outlines import Outlines
from SpineCADLib.core.roles import Weighting, role_named
from SpineCADLib.pipeline import analyze_inputs


@dataclass(frozen=True)
class Body:
    heights: tuple = (26.0, 25.5, 27.0)
    depth: float = 33.0
    bow: float = 0.0
    slip: float = 0.0
    """Forwards, over the body below."""
    disc: float = 9.0
    reach: float = 0.0
    """Of the disc below, behind the walls."""
    signal: float = 500.0


SOUND = {
    "L1": Body(),
    "L2": Body(),
    "L3": Body(),
    "L4": Body((26.5, 25.5, 26.0)),
    "L5": Body((27.5, 25.0, 23.5)),
    "S1": Body((28.0, 26.0, 24.0)),
}
CANAL_MM, DISC_SIGNAL, FLUID_SIGNAL = 14.0, 250.0, 125.0


def sagittal_grid(shape, pixel):
    return Grid(shape, np.array([[-4.0, 0, 0, 0], [0, 0, pixel, 0], [0, -pixel, 0, 0], [0, 0, 0, 1]]))


def _regions(bodies):
    """Polygons of (down, back) mm, with the back walls on the line back = 0."""
    t, s = np.linspace(-1, 0, 30), np.linspace(-1, 1, 30)
    regions, plates, middle, wall = {}, [], 0.0, 0.0
    for body in bodies.values():
        half = np.polyval(np.polyfit((-1, -0.5, 0), body.heights, 2), t) / 2
        middle += half[-1]
        top, bottom = (np.column_stack([middle + sign * half, wall + t * body.depth]) for sign in (-1, 1))
        back = np.column_stack([middle + s * half[-1], wall + body.bow * (1 - s**2)])
        plates.append((top, back, bottom))
        middle, wall = middle + half[-1] + body.disc, wall + body.slip
    names = list(bodies)
    regions["canal"] = np.array([(-10, 1), (-10, 1 + CANAL_MM), (middle, 1 + CANAL_MM), (middle, 1)])
    for upper, lower, above, below in zip(names, names[1:], plates, plates[1:], strict=False):
        start, end = above[2][-1], below[0][-1]
        rim = (start + end) / 2 + s[:, None] * (end - start) / 2 + np.outer(1 - s**2, (0, bodies[upper].reach))
        regions[f"{upper}-{lower}"] = np.concatenate([above[2], rim, below[0][::-1]])
    for name, (top, back, bottom) in zip(names, plates, strict=True):
        regions[name] = np.concatenate([top, back, bottom[::-1]])
    return regions


def known_spine(pixel=0.5, tilt=0.0, bodies=SOUND, image=False, **changes):
    """Inputs with outlines, and with `image` a flat T1. `changes` give fields by level: L3={"bow": 3}."""
    bodies = {name: replace(body, **changes.get(name, {})) for name, body in bodies.items()}
    angle = np.radians(tilt)
    turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    regions = {name: points @ turn for name, points in _regions(bodies).items()}
    everything = np.concatenate(list(regions.values()))
    low = everything.min(axis=0) - 20.13
    shape = tuple(int(size) for size in (everything.max(axis=0) + 20 - low) / pixel)
    labels = np.zeros((1, *shape), np.uint8)
    for value, points in enumerate(regions.values(), 1):
        labels[0][polygon(*((points - low) / pixel).T, shape)] = value
    outlines = Outlines(labels, sagittal_grid(labels.shape, pixel), tuple(regions))
    signals = [bodies[n].signal if n in bodies else FLUID_SIGNAL if n == "canal" else DISC_SIGNAL for n in regions]
    voxels = np.array([60, *signals])[labels] + np.random.default_rng(0).normal(0, 2, labels.shape)
    series = (Series.from_array(voxels, outlines.grid, Weighting.T1),) if image else ()
    return Inputs("known", Exam(series), outlines)


def judged(inputs, **options):
    """The rows of both tables by level, and the result."""
    result = analyze_inputs(inputs, **options)
    return {row.level: row for row in result.rows}, result


def edited(inputs, change):
    """The inputs after `change(labels, value_of)` has worked on a copy of the labels."""
    labels = inputs.outlines.labels.copy()
    change(labels, lambda name: inputs.outlines.names.index(name) + 1)
    return replace(inputs, outlines=Outlines(labels, inputs.outlines.grid, inputs.outlines.names))


def exam_of(**series):
    """An exam of series that are handed in by role, whatever they were before: t1=..., t2=..."""
    return Exam(tuple(replace(each, weighting=role_named(name).weighting) for name, each in series.items()))


def codes(concerns, level=None):
    """Of those at a level ("" is the whole study), or else of all."""
    return {each.code for each in concerns if level in (None, each.level)}


def same_rows(one, other, tolerance=1e-6):
    """Every cell, `note` and `doubtful` included, and every warning."""
    assert [row.level for row in one.rows] == [row.level for row in other.rows]
    for row, theirs in zip(one.rows, other.rows, strict=True):
        assert vars(row) == pytest.approx(vars(theirs), abs=tolerance)
    assert _warnings(one) == _warnings(other)


def _warnings(result):
    return {(each.code, each.effect, each.level, each.finding, each.series) for each in result.warnings}
