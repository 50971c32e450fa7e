"""Whether a T1 and a T2 line up, and which of their levels are the same if they don't."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from SpineCADLib import anatomy
from SpineCADLib.values.spine import Spine
from SpineCADLib.values.study import Scan

_SEARCH_MM = 3
_LEAST_AGREEMENT = 0.15
_PATCH = np.moveaxis(np.mgrid[-25:26, -28:29], 0, -1)


def lines_up(spine: Spine, other: Scan) -> bool:
    """Whether the edges round the bodies lie within about a millimetre of each other in the two scans."""
    assert spine.scan is not None
    agreements = []
    for body in spine.bodies[-6:]:
        places = spine.grid.from_plane(spine.slice_of(body), spine.points(body).mean(axis=0) + _PATCH)
        own, theirs = _edge_directions(spine.scan, places), _edge_directions(other, places)
        if own is not None and theirs is not None:
            inner = own[_SEARCH_MM:-_SEARCH_MM, _SEARCH_MM:-_SEARCH_MM].conj()
            windows = np.lib.stride_tricks.sliding_window_view(theirs, inner.shape)
            agreements.append(np.einsum("ijkl,kl->ij", windows, inner).real / np.square(np.abs(inner)).sum())
    if 2 * len(agreements) < len(spine.bodies[-6:]) or not agreements:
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


def level_shift(spine: Spine, other: Spine) -> int:
    """The shift of `other`'s level names that makes its column of bodies the same shape as `spine`'s."""
    order = anatomy.USUAL_BODIES
    misfits = {}
    for steps in range(-3, 4):
        pairs = [
            (body, order[order.index(body) + steps])
            for body in spine.bodies
            if body in order and body not in spine.faults and 0 <= order.index(body) + steps < len(order)
        ]
        pairs = [(body, theirs) for body, theirs in pairs if theirs in other.landmarks and theirs not in other.faults]
        if len(pairs) < (4 if steps else 1):
            continue
        own, theirs = (
            np.concatenate([each.points(body)[::3] for body in bodies]) @ (1, 1j)
            for each, bodies in zip((spine, other), zip(*pairs, strict=True), strict=True)
        )
        own, theirs = own - own.mean(), theirs - theirs.mean()
        size = np.abs(own).mean() / np.abs(theirs).mean()
        misfits[steps] = float(np.abs(own - size * theirs).mean()) * (1.3 if steps else 1)
    return min(misfits, key=misfits.__getitem__, default=0)
