"""Whether two series of a patient line up."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from SpineCADLib.core.exam import Series
from SpineCADLib.core.geometry import Points

Edges = NDArray[np.complex128]

BODIES_COMPARED = 6
"""The lowest ones."""
_SEARCH_MM = 3
_LEAST_AGREEMENT = 0.15
_LEAST_DETAIL = 0.08
"""Chosen just under the least of 225 Sudirman and SPIDER pairs whose broad edges line up."""
_DETAIL_SAMPLES = 5
_PATCH = np.moveaxis(np.mgrid[-25:26, -28:29], 0, -1)


def lines_up(series: Series, other: Series, centres: list[tuple[int, Points]]) -> bool:
    """Whether edges lie within about a millimetre of each other, round the bodies at these slices and points."""
    patches = []
    for index, centre in centres:
        places = series.grid.from_plane(index, np.round(centre) + _PATCH)
        pair = _edge_directions(series, places), _edge_directions(other, places)
        if all(edges is not None for edges in pair):
            patches.append(pair)
    if 2 * len(patches) < len(centres) or not patches:
        return False
    own, theirs = np.array(patches).swapaxes(0, 1)
    inner = own[:, _SEARCH_MM:-_SEARCH_MM, _SEARCH_MM:-_SEARCH_MM]
    agreements = _products(inner, theirs) / (np.square(np.abs(inner)).sum(axis=(1, 2), keepdims=True) + 1e-9)
    # Each half is checked alone, since a wrong pixel size or a bent back may still fit at one end.
    halves = [half.mean(axis=0) for half in np.array_split(agreements, min(2, len(agreements)))]
    near = slice(_SEARCH_MM - 1, _SEARCH_MM + 2)
    if not all(half[near, near].max() >= max(half.max(), _LEAST_AGREEMENT) for half in halves):
        return False
    # The broad edges of a stranger of the same build may line up too. Faint and fine ones don't.
    own, theirs = (edges / (np.abs(edges) + np.median(np.abs(edges)) + 1e-9) for edges in (own, theirs))
    return bool(detail_correlations(own, theirs, _SEARCH_MM).mean(axis=0)[near, near].max() >= _LEAST_DETAIL)


def detail_correlations(own: Edges, theirs: Edges, reach: int) -> NDArray[np.float64]:
    """(body, row, column): how the fine part of two stacks of edges correlates, at offsets up to `reach` samples."""
    own, theirs = (
        edges - ndimage.uniform_filter(edges, (1, _DETAIL_SAMPLES, _DETAIL_SAMPLES)) for edges in (own, theirs)
    )
    inner = np.s_[:, reach:-reach, reach:-reach]
    norms = np.prod([np.linalg.norm(edges[inner], axis=(1, 2), keepdims=True) for edges in (own, theirs)], axis=0)
    return np.asarray(_products(own[inner], theirs) / (norms + 1e-9))


def _products(inner: Edges, around: Edges) -> NDArray[np.float64]:
    windows = np.lib.stride_tricks.sliding_window_view(around, inner.shape[1:], axis=(1, 2))
    return np.asarray(np.einsum("bijkl,bkl->bij", windows, inner.conj()).real)


def _edge_directions(series: Series, places: NDArray[np.float64]) -> Edges | None:
    """Each edge's direction as a doubled angle, so that it is the same whichever side is the brighter."""
    indices = series.grid.to_index(places)
    centre = indices.mean(axis=(0, 1))
    if (centre < -0.75).any() or (centre > np.array(series.grid.shape) - 0.25).any():
        return None
    patch = ndimage.map_coordinates(series.voxels, np.moveaxis(indices, -1, 0), float, order=1, mode="nearest")
    rows, columns = np.gradient(patch)
    squared = (rows + 1j * columns) ** 2
    return squared / (np.abs(squared) + np.abs(squared).mean() + 1e-30)
