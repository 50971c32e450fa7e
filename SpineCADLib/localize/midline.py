"""Where the middle of the spine lies in a stack. In scoliosis that differs from level to level."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from SpineCADLib.core import anatomy
from SpineCADLib.core.outlines import Outlines
from SpineCADLib.localize.network import BODY, CANAL, TissueMaps

# Set by hand on the public stacks.
_SMOOTHING_MM = 14
_BODY_DEPTH_MM = 12
"""A canal counts fully only behind this much body."""
_BODY_WEIGHT = 0.02
_SIDEWAYS_MM = 25
_SHARPNESS = 4
_EDGE_AREA, _SACRAL_AREA = 0.3, 0.6
"""Of a body's largest area on any slice."""
_WHOLE_AREA = 0.75
"""Of its median area."""


def along_midline(maps: NDArray[np.float32], midline: NDArray[np.intp]) -> NDArray[np.float32]:
    """From (slice, channel, row, column), take each row from its own midline slice."""
    return maps[midline, :, np.arange(len(midline))].transpose(1, 0, 2)


def midline_by_row(maps: TissueMaps, slice_mm: float) -> NDArray[np.intp]:
    """For each row, the position in `maps.slices` of the canal's middle, or of the bodies' if there is no canal."""
    canal, bodies = (
        ndimage.gaussian_filter1d(np.square(maps.tissue[:, tissue]).sum(axis=-1), _SMOOTHING_MM, axis=1)
        for tissue in (CANAL, BODY)
    )
    support = canal * np.minimum(bodies / _BODY_DEPTH_MM, 1) + _BODY_WEIGHT * bodies + 1e-6
    sideways = maps.slices * slice_mm
    # The slice that has the most canal overall anchors the search, so that a vessel further out can't capture it.
    anchor = sideways[support.sum(axis=1).argmax()]
    nearness = np.exp(-0.5 * ((sideways - anchor) / _SIDEWAYS_MM) ** 2)
    weights = (support * nearness[:, None]) ** _SHARPNESS
    centre = sideways @ weights / weights.sum(axis=0)
    return np.abs(sideways[:, None] - centre).argmin(axis=0)


def midline_slices(outlines: Outlines) -> dict[str, int]:
    slices = {body: _midline_slice(outlines, body) for body in outlines.bodies}
    if len(slices) > 1 and anatomy.SACRUM in slices:
        # The canal tapers behind S1, and the foramina beside it would draw the midline off.
        above, box = list(slices.values())[-2], outlines.boxes[anatomy.SACRUM]
        areas = outlines.mask(anatomy.SACRUM, (slice(None), *box[1:])).sum(axis=(1, 2))
        if areas[above] >= _SACRAL_AREA * areas.max():
            slices[anatomy.SACRUM] = above
    return slices


def _midline_slice(outlines: Outlines, body: str) -> int:
    """The slice through the middle of a body: where the canal behind it is widest, or else the body's centre."""
    slices, rows, _ = box = outlines.boxes[body]
    if slices.stop - slices.start == 1:
        return slices.start
    areas = outlines.mask(body, box).sum(axis=(1, 2))
    positions = np.arange(slices.start, slices.stop)
    whole = areas >= _WHOLE_AREA * np.median(areas[areas > _EDGE_AREA * areas.max()])
    canal = outlines.mask(anatomy.CANAL, (slices, rows)).sum(axis=(1, 2)) * whole
    weights = np.maximum(canal - 0.5 * canal.max(), 0) if canal.any() else areas
    centre = np.average(positions, weights=weights)
    return int(positions[whole][np.abs(positions[whole] - centre).argmin()])
