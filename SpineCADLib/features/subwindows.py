"""Koh's features: the ROI is cut into 3 x 3 windows, numbered down each column and then from front to back."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from SpineCADLib.core import anatomy
from SpineCADLib.core.errors import NotAssessableError
from SpineCADLib.core.geometry import Mask, Points, polygon_mask
from SpineCADLib.core.landmarks import BACK_WALL, disc_list
from SpineCADLib.core.spine import Spine
from SpineCADLib.measure.roi import DiscFrame, disc_polygon, roi_rectangle

SHARE_NAMES = tuple(f"window_{n}_{tissue}" for n in range(1, 10) for tissue in ("disc", "vertebra", "canal"))
SIGNAL_NAMES = tuple(f"window_{n}_signal" for n in range(1, 10))
SAMPLES = 16
"""Along each side of a window, which is about 7 mm long: finer than the pixels of a lumbar scan."""
_NUDGE_PIXELS = 1e-3
"""Settles points that lie exactly between two pixels the same way, whatever the rounding."""
_CANAL_SEARCH_MM = np.array([(-4, 0), (-4, 25), (4, 25), (4, 0)])


def sample_points(rectangle: Points) -> Points:
    """(row, column, 2): an even lattice in a rectangle whose corners are given clockwise from the top front."""
    steps = (np.arange(3 * SAMPLES) + 0.5) / (3 * SAMPLES)
    down, back = rectangle[3] - rectangle[0], rectangle[1] - rectangle[0]
    return rectangle[0] + steps[:, None, None] * down + steps[None, :, None] * back


def window_means(samples: NDArray[Any]) -> NDArray[np.float64]:
    """(9,): the mean in each window of values on that lattice."""
    return samples.reshape(3, SAMPLES, 3, SAMPLES).mean(axis=(1, 3), dtype=float).T.ravel()


def tissue_shares(spine: Spine, disc: str, roi_rule: str) -> dict[str, float]:
    """The share of disc, vertebra and canal in each window.

    With the rule `canal`, all three come from their outlines. With `disc`, the canal is whatever else lies behind
    the back walls. With `bodies`, the disc too is made from the bodies, and ends at the line between their corners.
    """
    points = _roi_points(spine, disc)
    labels = _sample(spine, spine.outlines.labels[spine.slice_of(disc)], points)
    names = ("", *spine.outlines.names)
    in_body = np.array([anatomy.is_body(name) for name in names])[labels]
    in_disc = np.array([name == disc for name in names])[labels]
    if roi_rule == "canal":
        _require_canal(spine, disc)
        in_canal = np.array([name == anatomy.CANAL for name in names])[labels]
    else:
        if roi_rule == "bodies":
            in_disc = _sample(spine, _straight_disc(spine, disc), points) & ~in_body
        elif disc_list(disc) not in spine.landmarks:
            raise NotAssessableError("the disc's back edge is not outlined")
        in_canal = _behind_walls(spine, disc, points) & ~in_disc & ~in_body
    shares = np.stack([window_means(tissue) for tissue in (in_disc, in_body, in_canal)], axis=1)
    return dict(zip(SHARE_NAMES, shares.ravel().tolist(), strict=True))


def window_signal(spine: Spine, disc: str) -> dict[str, float]:
    """Each window's mean signal as a z-score within the ROI, which cancels the scanner's scale and offset."""
    signal = _sample(spine, spine.midline_image(disc), _roi_points(spine, disc)).astype(float)
    if np.ptp(signal) == 0:
        raise NotAssessableError("the image is blank in the ROI")
    return dict(zip(SIGNAL_NAMES, ((window_means(signal) - signal.mean()) / signal.std()).tolist(), strict=True))


def _roi_points(spine: Spine, disc: str) -> Points:
    rectangle = roi_rectangle(spine, disc)
    if np.linalg.norm(rectangle[[1, 3]] - rectangle[0], axis=1).min() < 3 * spine.grid.spacing[1:].max():
        raise NotAssessableError("the ROI is too small to divide into windows")
    return sample_points(rectangle)


def _sample(spine: Spine, plane: NDArray[Any], points: Points) -> NDArray[Any]:
    indices = np.moveaxis(points / spine.grid.spacing[1:], -1, 0) + _NUDGE_PIXELS
    return ndimage.map_coordinates(plane, indices, order=0, mode="grid-constant")


def _require_canal(spine: Spine, disc: str) -> None:
    """Look further back than the ROI, since a large herniation may push the canal out of it."""
    frame = DiscFrame.of(spine, disc)
    behind = sample_points(frame.origin + _CANAL_SEARCH_MM @ frame.axes)
    if not _sample(spine, spine.outlines.mask(anatomy.CANAL, spine.slice_of(disc)), behind).any():
        raise NotAssessableError("the canal is not outlined at this level")


def _straight_disc(spine: Spine, disc: str) -> Mask:
    """Koh's polygon between the two endplates, on the whole slice."""
    corners = disc_polygon(*map(spine.points, anatomy.bodies_beside(disc)))
    plane = np.zeros(spine.grid.shape[1:], bool)
    box, inside = polygon_mask(corners / spine.grid.spacing[1:], plane.shape)
    plane[box] = inside
    return plane


def _behind_walls(spine: Spine, disc: str, points: Points) -> Mask:
    """Behind the line that runs down one back wall, straight across the disc and down the next."""
    axes = DiscFrame.of(spine, disc).axes
    walls = np.concatenate([spine.points(body)[BACK_WALL] for body in anatomy.bodies_beside(disc)]) @ axes.T
    down, back = np.moveaxis(points @ axes.T, -1, 0)
    return back > np.interp(down, *walls[np.argsort(walls[:, 0])].T)
