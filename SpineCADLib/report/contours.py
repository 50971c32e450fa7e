"""The edges of a mask as smooth closed lines, for drawing."""

from collections import defaultdict

import numpy as np
from scipy import ndimage

from SpineCADLib.geometry import Mask, Points

_SMOOTHING_PIXELS = 1.3


def contours(mask: Mask) -> list[Points]:
    """(n, 2) rows and columns round each piece and each hole, on the line between the pixels inside and outside."""
    width = mask.shape[1] + 2
    padded = np.zeros((len(mask) + 2, width), np.int8)
    padded[1:-1, 1:-1] = mask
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
