"""The edges of a mask as smooth closed lines, for drawing."""

from functools import lru_cache

import numpy as np
from scipy import ndimage

from SpineCADLib.core.edges import edge_loops
from SpineCADLib.core.geometry import Mask, Points

_SMOOTHING_PIXELS = 1.3


def contours(mask: Mask) -> list[Points]:
    """(n, 2) rows and columns round each piece and each hole, on the line between the pixels inside and outside."""
    return _traced(mask.tobytes(), *mask.shape)


@lru_cache(maxsize=128)  # the T2, the T1, the close-ups and the thumbnail mostly draw the same masks
def _traced(mask: bytes, rows: int, columns: int) -> list[Points]:
    loops = edge_loops(np.frombuffer(mask, bool).reshape(rows, columns))
    return [ndimage.gaussian_filter1d(loop, _SMOOTHING_PIXELS, axis=0, mode="wrap") for loop in loops]
