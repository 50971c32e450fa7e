"""Whether two scans of a patient line up."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from SpineCADLib.core.exam import Scan
from SpineCADLib.core.geometry import Points

_SEARCH_MM = 3
_LEAST_AGREEMENT = 0.15
_PATCH = np.moveaxis(np.mgrid[-25:26, -28:29], 0, -1)


def lines_up(scan: Scan, other: Scan, centres: list[tuple[int, Points]]) -> bool:
    """Whether edges lie within about a millimetre of each other, round the bodies at these slices and points."""
    agreements = []
    for index, centre in centres:
        places = scan.grid.from_plane(index, np.round(centre) + _PATCH)
        own, theirs = _edge_directions(scan, places), _edge_directions(other, places)
        if own is not None and theirs is not None:
            inner = own[_SEARCH_MM:-_SEARCH_MM, _SEARCH_MM:-_SEARCH_MM].conj()
            windows = np.lib.stride_tricks.sliding_window_view(theirs, inner.shape)
            agreements.append(np.einsum("ijkl,kl->ij", windows, inner).real / (np.square(np.abs(inner)).sum() + 1e-9))
    if 2 * len(agreements) < len(centres) or not agreements:
        return False
    # Each half is checked alone, since a wrong pixel size or a bent back may still fit at one end.
    halves = [half.mean(axis=0) for half in np.array_split(np.array(agreements), min(2, len(agreements)))]
    near = slice(_SEARCH_MM - 1, _SEARCH_MM + 2)
    return all(half[near, near].max() >= max(half.max(), _LEAST_AGREEMENT) for half in halves)


def _edge_directions(scan: Scan, places: NDArray[np.float64]) -> NDArray[np.complex128] | None:
    """Each edge's direction as a doubled angle, so that it is the same whichever side is the brighter."""
    indices = scan.grid.to_index(places)
    centre = indices.mean(axis=(0, 1))
    if (centre < -0.75).any() or (centre > np.array(scan.grid.shape) - 0.25).any():
        return None
    patch = ndimage.map_coordinates(scan.voxels, np.moveaxis(indices, -1, 0), float, order=1, mode="nearest")
    rows, columns = np.gradient(patch)
    squared = (rows + 1j * columns) ** 2
    return squared / (np.abs(squared) + np.abs(squared).mean() + 1e-30)
