"""Give levels to a mask that only says `vertebrae` and `discs`."""

from itertools import pairwise

import numpy as np

from SpineCADLib.core import anatomy
from SpineCADLib.core.errors import InputError
from SpineCADLib.core.outlines import Outlines
from SpineCADLib.localize.arches import in_front_of_wall
from SpineCADLib.localize.chain import find_chain, nearest_bodies
from SpineCADLib.localize.corners import body_points, edge_points
from SpineCADLib.localize.derivation import derive_landmarks, down_directions
from SpineCADLib.localize.midline import along_midline, midline_by_row
from SpineCADLib.localize.naming import count_levels, level_names
from SpineCADLib.localize.network import BODY, TissueMaps, millimetre_shape, nearest_pixels, resized
from SpineCADLib.measure.roi import DiscFrame

# Set by hand.
_SLICE_STEP_MM = 2
_BODY_REACH_MM = 6
_DISC_HALF_HEIGHT_MM, _DISC_BEHIND_MM = 13, 20
_DISC_IN_FRONT = 1.5
"""In disc depths, from the back walls."""


def name_bodies(outlines: Outlines) -> Outlines:
    """Cut the bodies out of `vertebrae` and count them up from L5, or from S1 if the lowest tapers like a sacrum."""
    grid = outlines.grid
    shape = millimetre_shape(grid.shape, grid.spacing)
    slices = np.arange(grid.shape[0])[outlines.boxes[anatomy.UNNAMED_BODIES][0]]
    slices = slices[:: max(1, int(_SLICE_STEP_MM / grid.spacing[0]))]
    tissue = np.zeros((len(slices), 4, *shape), np.float32)
    for planes, index in zip(tissue, slices, strict=True):
        for kind, name in enumerate((anatomy.UNNAMED_BODIES, anatomy.UNNAMED_DISCS, anatomy.CANAL), BODY):
            planes[kind] = resized(outlines.mask(name, int(index)).astype(np.float32), shape)
    midline = midline_by_row(TissueMaps(slices, 0, tissue), grid.spacing[0])
    chain = find_chain(along_midline(tissue, midline), may_be_merged=False)
    if not grid.sized and len(chain) == len(anatomy.LUMBAR_BODIES):  # the fracture paper's format
        bodies = dict(zip(anatomy.LUMBAR_BODIES[::-1], chain, strict=True))
    else:
        bodies = level_names(chain, count_levels(chain).lowest)
    if not bodies:
        raise InputError("The segmentation has no region as large as a vertebral body.")
    nearest, distance = nearest_bodies(bodies.values(), shape)
    territory = nearest * (distance <= _BODY_REACH_MM)
    downs = down_directions({name: body.centre for name, body in reversed(bodies.items())})
    for value, name in enumerate(bodies, 1):
        places = np.argwhere(territory == value)
        points = body_points(edge_points((nearest == value) & (distance == 0), np.ones(2)), downs[name])
        territory[*places[~in_front_of_wall(points, downs[name], places.astype(float))].T] = 0
    territory = territory[np.ix_(*map(nearest_pixels, grid.shape[1:], shape))]
    named = np.where(territory > 0, territory + len(outlines.names), 0).astype(np.uint8)
    labels = np.where(outlines.mask(anatomy.UNNAMED_BODIES), named, outlines.labels)
    return Outlines(labels, grid, (*outlines.names, *bodies)).renamed({anatomy.UNNAMED_BODIES: None})


def name_discs(outlines: Outlines) -> Outlines:
    """Share `discs` out among the gaps between the named bodies."""
    grid, landmarks = outlines.grid, derive_landmarks(outlines, {})
    pairs = [pair for pair in pairwise(outlines.bodies) if all(body in landmarks for body in pair)]
    frames = {
        disc: DiscFrame.between(*(grid.to_plane(landmarks[body]) for body in pair))
        for pair in pairs
        if anatomy.is_disc(disc := anatomy.disc_between(*pair)) and disc not in outlines
    }
    labels = outlines.labels.copy()
    voxels = np.argwhere(outlines.mask(anatomy.UNNAMED_DISCS))
    for value, frame in enumerate(frames.values(), len(outlines.names) + 1):
        down, back = ((voxels[:, 1:] * grid.spacing[1:] - frame.origin) @ frame.axes.T).T
        inside = (
            (np.abs(down) < _DISC_HALF_HEIGHT_MM) & (back > -_DISC_IN_FRONT * frame.depth) & (back < _DISC_BEHIND_MM)
        )
        labels[*voxels[inside].T] = value
    return Outlines(labels, grid, (*outlines.names, *frames)).renamed({anatomy.UNNAMED_DISCS: None})
