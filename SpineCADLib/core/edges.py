"""Tracing the edges of a mask. Slicer bundles no scikit-image, whose `find_contours` would do this."""

from collections.abc import Iterator

import numpy as np

from SpineCADLib.core.geometry import Mask, Points


def edge_loops(mask: Mask) -> list[Points]:
    """(n, 2) rows and columns round each piece and each hole: the middle of every side that faces the outside.

    Pixels that touch at a corner belong to one piece.
    """
    padded = np.pad(mask, 1)
    width = padded.shape[1]
    flat = padded.ravel()
    steps = np.array([1, width, -1, -width])  # clockwise, so the step before each one points to its left
    # An edge is a pixel and a heading, with the outside on its left.
    inside = np.flatnonzero(flat)
    exposed, heading = np.nonzero(~flat[inside[:, None] + np.roll(steps, 1)])
    pixel, left = inside[exposed], steps[heading - 1]
    middles = (np.column_stack(np.divmod(pixel, width)) + np.column_stack(np.divmod(pixel + left, width))) / 2 - 1

    # The next edge is round a left turn if there is a pixel there, or else straight on, or else round a right turn.
    ahead = pixel + steps[heading]
    turns_left, goes_on = flat[ahead + left], flat[ahead]
    next_pixel = np.where(turns_left, ahead + left, np.where(goes_on, ahead, pixel))
    next_heading = (heading + np.where(turns_left, -1, np.where(goes_on, 0, 1))) % 4
    following = np.searchsorted(4 * pixel + heading, 4 * next_pixel + next_heading)
    return [middles[cycle] for cycle in _cycles(following.tolist())]


def _cycles(following: list[int]) -> Iterator[list[int]]:
    """Each cycle of a permutation, from its lowest member."""
    unvisited = dict(enumerate(following))
    for member in range(len(following)):
        cycle = []
        while member in unvisited:
            cycle.append(member)
            member = unvisited.pop(member)
        if cycle:
            yield cycle
