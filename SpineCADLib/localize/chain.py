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
_SMALLEST_BODY_MM2 = 70
_TALLEST_BODY_MM = 47
_OUTSIZE_DISC_MM = 15


@dataclass(frozen=True, eq=False)
class Link:
    """One body of the chain."""

    pixels: NDArray[np.intp]
    """(n, 2), on the 1 mm map."""
    step: int
    """How many levels above the lowest body it lies. A skipped body leaves a step out."""


def find_chain(tissue: NDArray[np.float32], *, may_be_merged: bool = True) -> list[Link]:
    """The bodies on a (tissue, row, column) map, from the lowest upwards."""
    pieces = _pieces(tissue)
    if may_be_merged:
        pieces = [part for piece in pieces for part in _parted_if_merged(piece, tissue)]
    path = _best_path(_joined_if_split(pieces))
    gaps = np.array([_gap(lower, upper) for lower, upper in pairwise(path)])
    skipped = (gaps > WIDEST_DISC_MM).astype(int) + (gaps > 2.6 * WIDEST_DISC_MM)
    if len(gaps) > 2:
        # A flattened body is easily taken for disc. That leaves an outsize gap between two whole bodies.
        whole = np.array([len(piece) for piece in path]) > 0.75 * np.median([len(piece) for piece in path])
        skipped = np.maximum(skipped, (gaps > max(_OUTSIZE_DISC_MM, 2 * np.median(gaps))) & whole[1:] & whole[:-1])
    return [Link(piece, int(step)) for piece, step in zip(path, np.cumsum([0, *(1 + skipped)]), strict=False)]


def nearest_links(links: Iterable[Link], shape: tuple[int, ...]) -> tuple[NDArray[np.uint8], NDArray[np.float64]]:
    """For each pixel of the map, the nearest body, counted from 1, and the distance to it."""
    seeds = np.zeros(shape, np.uint8)
    for value, link in enumerate(links, 1):
        seeds[*link.pixels.T] = value
    distance, nearest = ndimage.distance_transform_edt(seeds == 0, return_indices=True)
    return seeds[*nearest], distance


def _pieces(tissue: NDArray[np.float32]) -> list[NDArray[np.intp]]:
    cores, _ = ndimage.label(ndimage.binary_opening((tissue[BODY] > 0.5) & (tissue[DISC] < 0.25)))
    pieces = [
        np.argwhere(cores[box] == value) + np.array([box[0].start, box[1].start])
        for value, box in enumerate(ndimage.find_objects(cores), 1)
    ]
    return sorted((piece for piece in pieces if len(piece) >= _SMALLEST_BODY_MM2), key=len, reverse=True)[:60]


def _parted_if_merged(piece: NDArray[np.intp], tissue: NDArray[np.float32]) -> list[NDArray[np.intp]]:
    """Two bodies touch where the disc between them has collapsed: cut where the disc is likeliest."""
    if np.ptp(piece[:, 0]) < _TALLEST_BODY_MM:
        return [piece]
    spreads, axes = np.linalg.eigh(np.cov(piece.T))
    is_long = spreads[1] > 1.7 * spreads[0] and abs(axes[0, 1]) > 0.6
    disc = (tissue[DISC] + 0.2 * (1 - tissue[BODY]))[tuple(piece.T)]
    best, upper = 0.03 if is_long else 0.25, None
    for tilt in (np.arctan(axes[1, 1] / axes[0, 1]) if is_long else 0) + np.radians(np.arange(-30, 31, 6)):
        along = piece @ (np.cos(tilt), np.sin(tilt))
        line = (along - along.min()).astype(int)
        counts = np.bincount(line)
        # A waist counts too: most of a thin disc is usually found, and only a bridge is left.
        shoulders = np.minimum(np.maximum.accumulate(counts), np.maximum.accumulate(counts[::-1])[::-1])
        likelihood = np.bincount(line, disc) / counts.clip(20) + (0.7 - counts / shoulders).clip(0)
        inner = likelihood[11:-11]
        if len(inner) and inner.max() > best:
            best, upper = inner.max(), line < 11 + inner.argmax()
    if upper is None:
        return [piece]
    return _parted_if_merged(piece[upper], tissue) + _parted_if_merged(piece[~upper], tissue)


def _joined_if_split(pieces: list[NDArray[np.intp]]) -> list[NDArray[np.intp]]:
    """A cleft or a collapsed middle parts one body into pieces that lie too close to be two levels."""
    joined: list[NDArray[np.intp]] = []
    for piece in sorted(pieces, key=len, reverse=True):
        for index, other in enumerate(joined):
            apart = np.abs(piece.mean(axis=0) - other.mean(axis=0))
            both = np.concatenate([other, piece])
            small = np.ptp(both[:, 0]) < 36 and np.ptp(both[:, 1]) < 52
            if np.hypot(*apart) < 15 or (small and apart[1] > 1.5 * apart[0] and apart[1] < 28):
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
            if distance < 115 and down[0] > 0.3 * distance and bend < 0.5:
                options.append((score - 8 * max(distance - 48, 0) - 600 * bend, path))
        score, path = max(options, key=lambda option: option[0])
        paths.append((score + len(piece), [*path, index]))
    return [pieces[index] for index in max(paths, key=lambda path: path[0])[1]] if paths else []


def _gap(lower: NDArray[np.intp], upper: NDArray[np.intp]) -> float:
    up: Points = unit(upper.mean(axis=0) - lower.mean(axis=0))
    return float(np.percentile(upper @ up, 2) - np.percentile(lower @ up, 98))
