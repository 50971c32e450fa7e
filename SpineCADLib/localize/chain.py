"""Pick the column of vertebral bodies out of a midline map of tissues."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from SpineCADLib.core.geometry import Points, unit
from SpineCADLib.localize.network import BODY, DISC

WIDEST_DISC_MM = 25.0
"""A wider gap between two bodies hides a third."""

# All were set by hand, on the network's maps of the public series. A pixel of a map is 1 mm.
_SMALLEST_BODY_MM2, _MOST_PIECES = 70, 60
_LIKELY_BODY, _UNLIKELY_DISC = 0.5, 0.25
_TWO_SKIPPED_MM, _OUTSIZE_DISC_MM = 65, 15
_WHOLE_AREA = 0.75
"""Of the median body."""

# Parting merged bodies.
_TALLEST_BODY_MM, _SHORTEST_BODY_MM = 47, 11
_LONG_VARIANCE_RATIO, _UPRIGHT_COSINE = 1.7, 0.6
_CUT_TILTS = np.radians(np.arange(-30, 31, 6))
_CUT_IF_LONG, _CUT_IF_SQUAT = 0.03, 0.25
"""The least evidence of a disc along a cut."""
_FAINT_BODY_WEIGHT, _SHORTEST_CUT_MM, _WAIST = 0.2, 20, 0.7

# Joining a split body.
_ONE_BODY_MM = (36, 52)
"""The greatest height and depth."""
_NEAREST_LEVELS_MM, _SIDE_BY_SIDE_MM, _SIDE_BY_SIDE_SLOPE = 15, 28, 1.5

# From one body's centre to the next. Costs are in mm2 of body.
_USUAL_STEP_MM, _LONGEST_STEP_MM = 48, 115
_LEAST_DESCENT, _SHARPEST_BEND = 0.3, 0.5
"""The cosine of a step's angle to the vertical, and one less the cosine of its angle to the step before."""
_COST_PER_MM, _COST_OF_BEND = 8, 600


@dataclass(frozen=True, eq=False)
class FoundBody:
    """One body of the chain."""

    pixels: NDArray[np.intp]
    """(n, 2), on the 1 mm map."""
    step: int
    """How many levels above the lowest body it lies. A skipped body leaves a step out."""

    @property
    def centre(self) -> Points:
        return np.asarray(self.pixels.mean(axis=0))

    def sureness(self, tissue: NDArray[np.float32]) -> float:
        return float(tissue[BODY][*self.pixels.T].mean())


def find_chain(tissue: NDArray[np.float32], *, may_be_merged: bool = True) -> list[FoundBody]:
    """The bodies on a (tissue, row, column) map, from the lowest upwards."""
    pieces = _pieces(tissue)
    if may_be_merged:
        pieces = [part for piece in pieces for part in _parted_if_merged(piece, tissue)]
    path = _best_path(_joined_if_split(pieces))
    gaps = np.array([_gap(lower, upper) for lower, upper in pairwise(path)])
    skipped = (gaps > WIDEST_DISC_MM).astype(int) + (gaps > _TWO_SKIPPED_MM)
    if len(gaps) > 2:
        # A flattened body is easily taken for disc. That leaves an outsize gap between two whole bodies.
        areas = np.array([len(piece) for piece in path])
        whole = areas > _WHOLE_AREA * np.median(areas)
        outsize = gaps > max(_OUTSIZE_DISC_MM, 2 * np.median(gaps))
        skipped = np.maximum(skipped, outsize & whole[1:] & whole[:-1])
    return [FoundBody(piece, int(step)) for piece, step in zip(path, np.cumsum([0, *(1 + skipped)]), strict=False)]


def nearest_bodies(chain: Iterable[FoundBody], shape: tuple[int, ...]) -> tuple[NDArray[np.uint8], NDArray[np.float64]]:
    """For each pixel of the map, the nearest body, counted from 1, and the distance to it."""
    seeds = np.zeros(shape, np.uint8)
    for value, body in enumerate(chain, 1):
        seeds[*body.pixels.T] = value
    distance, nearest = ndimage.distance_transform_edt(seeds == 0, return_indices=True)
    return seeds[*nearest], distance


def _pieces(tissue: NDArray[np.float32]) -> list[NDArray[np.intp]]:
    cores, _ = ndimage.label(ndimage.binary_opening((tissue[BODY] > _LIKELY_BODY) & (tissue[DISC] < _UNLIKELY_DISC)))
    pieces = [
        np.argwhere(cores[box] == value) + np.array([box[0].start, box[1].start])
        for value, box in enumerate(ndimage.find_objects(cores), 1)
    ]
    return sorted((piece for piece in pieces if len(piece) >= _SMALLEST_BODY_MM2), key=len, reverse=True)[:_MOST_PIECES]


def _parted_if_merged(piece: NDArray[np.intp], tissue: NDArray[np.float32]) -> list[NDArray[np.intp]]:
    """Two bodies touch where the disc between them has collapsed: cut where the disc is likeliest."""
    if np.ptp(piece[:, 0]) < _TALLEST_BODY_MM:
        return [piece]
    spreads, axes = np.linalg.eigh(np.cov(piece.T))
    is_long = spreads[1] > _LONG_VARIANCE_RATIO * spreads[0] and abs(axes[0, 1]) > _UPRIGHT_COSINE
    disc = (tissue[DISC] + _FAINT_BODY_WEIGHT * (1 - tissue[BODY]))[tuple(piece.T)]
    best, upper = _CUT_IF_LONG if is_long else _CUT_IF_SQUAT, None
    for tilt in (np.arctan(axes[1, 1] / axes[0, 1]) if is_long else 0) + _CUT_TILTS:
        along = piece @ (np.cos(tilt), np.sin(tilt))
        line = (along - along.min()).astype(int)
        counts = np.bincount(line)
        # A waist counts too: most of a thin disc is usually found, and only a bridge is left.
        shoulders = np.minimum(np.maximum.accumulate(counts), np.maximum.accumulate(counts[::-1])[::-1])
        likelihood = np.bincount(line, disc) / counts.clip(_SHORTEST_CUT_MM) + (_WAIST - counts / shoulders).clip(0)
        inner = likelihood[_SHORTEST_BODY_MM:-_SHORTEST_BODY_MM]
        if len(inner) and inner.max() > best:
            best, upper = inner.max(), line < _SHORTEST_BODY_MM + inner.argmax()
    if upper is None:
        return [piece]
    return _parted_if_merged(piece[upper], tissue) + _parted_if_merged(piece[~upper], tissue)


def _joined_if_split(pieces: list[NDArray[np.intp]]) -> list[NDArray[np.intp]]:
    """A cleft or a collapsed middle parts one body into pieces that lie too close to be two levels."""
    joined: list[NDArray[np.intp]] = []
    for piece in sorted(pieces, key=len, reverse=True):
        for index, other in enumerate(joined):
            down, back = np.abs(piece.mean(axis=0) - other.mean(axis=0))
            both = np.concatenate([other, piece])
            side_by_side = _SIDE_BY_SIDE_SLOPE * down < back < _SIDE_BY_SIDE_MM
            if np.hypot(down, back) < _NEAREST_LEVELS_MM or (side_by_side and all(np.ptp(both, axis=0) < _ONE_BODY_MM)):
                joined[index] = both
                break
        else:
            joined.append(piece)
    return joined


def _best_path(pieces: list[NDArray[np.intp]]) -> list[NDArray[np.intp]]:
    """The run of pieces, one above the other, with the most area. It leaves out arches and stray finds."""
    pieces = sorted(pieces, key=lambda piece: -piece[:, 0].mean())
    centres = [piece.mean(axis=0) for piece in pieces]
    paths: list[tuple[float, list[int]]] = []
    for index, piece in enumerate(pieces):
        options: list[tuple[float, list[int]]] = [(0.0, [])]
        for below, (score, path) in enumerate(paths):
            down = centres[below] - centres[index]
            distance = float(np.linalg.norm(down))
            bend = 1 - float(unit(down) @ unit(centres[path[-2]] - centres[below])) if len(path) > 1 else 0
            if distance < _LONGEST_STEP_MM and down[0] > _LEAST_DESCENT * distance and bend < _SHARPEST_BEND:
                cost = _COST_PER_MM * max(distance - _USUAL_STEP_MM, 0) + _COST_OF_BEND * bend
                options.append((score - cost, path))
        score, path = max(options, key=lambda option: option[0])
        paths.append((score + len(piece), [*path, index]))
    return [pieces[index] for index in max(paths, key=lambda path: path[0])[1]] if paths else []


def _gap(lower: NDArray[np.intp], upper: NDArray[np.intp]) -> float:
    up: Points = unit(upper.mean(axis=0) - lower.mean(axis=0))
    return float(np.percentile(upper @ up, 2) - np.percentile(lower @ up, 98))
