"""The edges of a mask as smooth closed lines, for drawing."""

from collections import defaultdict
from functools import lru_cache

import numpy as np
from scipy import ndimage

from SpineCADLib.core.geometry import Mask, Points

_SMOOTHING_PIXELS = 1.3


def contours(mask: Mask) -> list[Points]:
    """(n, 2) rows and columns round each piece and each hole, on the line between the pixels inside and outside."""
    return _traced(mask.tobytes(), *mask.shape)


@lru_cache(maxsize=128)  # the T2, the T1, the close-ups and the thumbnail mostly draw the same masks
def _traced(mask: bytes, rows: int, columns: int) -> list[Points]:
    width = columns + 2
    padded = np.zeros((rows + 2, width), np.int8)
    padded[1:-1, 1:-1] = np.frombuffer(mask, bool).reshape(rows, columns)
    flat = padded.ravel()
    # A corner has the number of the pixel above and left of it. Edges run clockwise round the inside.
    down, right = flat[width:] - flat[:-width], flat[1:] - flat[:-1]
    edges = [
        (np.flatnonzero(down > 0) - 1, 1),
        (np.flatnonzero(down < 0), -1),
        (np.flatnonzero(right > 0), -width),
        (np.flatnonzero(right < 0) - width, width),
    ]
    onward = defaultdict(list)
    for corners, step in edges:
        for corner in corners.tolist():
            onward[corner].append(corner + step)
    lines = []
    for start, ways in onward.items():
        while ways:
            loop = [ways.pop()]
            while loop[-1] != start:
                loop.append(onward[loop[-1]].pop())
            points = np.transpose(np.divmod(loop, width)) - 0.5
            lines.append(ndimage.gaussian_filter1d(points, _SMOOTHING_PIXELS, axis=0, mode="wrap"))
    return lines
