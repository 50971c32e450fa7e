"""Cut the bodies out of whole vertebrae and of a whole sacrum. Outlines of bodies alone pass unchanged."""

import numpy as np
from scipy import ndimage

from SpineCADLib.core import anatomy
from SpineCADLib.core.geometry import Mask, Points, axes_along, unit
from SpineCADLib.core.landmarks import BACK_WALL, TOP_FRONT
from SpineCADLib.core.outlines import Outlines
from SpineCADLib.localize.corners import body_points, edge_points
from SpineCADLib.localize.derivation import down_directions

# Set by hand on public masks of whole vertebrae.
_UPRIGHT_WALL_COSINE = 0.85
_SMALLEST_BODY, _CENTRAL_BODY = 0.3, 0.7
"""By area: of the largest piece on a slice, and of the largest body on any slice."""
_WHOLE_SACRUM_DIAGONAL_MM = 93
_TOP_OF_SACRUM_PERCENT = 60
_WALL_MARGIN_MM = 1.5
_CANAL_GAP_MM = 5
_SHORTEST_ARCH_MM = 12
_FIRST_SACRAL_BODY_MM = 30
_LONGEST_S1_MM = 62


def without_arches(outlines: Outlines) -> Outlines:
    spacing = outlines.grid.spacing[1:]
    masks = {body: outlines.mask(body, outlines.boxes[body]) for body in outlines.bodies}
    origins = {body: spacing * [axis.start for axis in outlines.boxes[body][1:]] for body in masks}
    middles = {body: found for body, mask in masks.items() if (found := _body_before_arch(mask, spacing)) is not None}
    if not middles and not _is_whole_sacrum(outlines):
        return outlines
    centres = {
        body: np.argwhere(middles.get(body, mask.any(axis=0))).mean(axis=0) * spacing + origins[body]
        for body, mask in masks.items()
    }
    labels = outlines.labels.copy()
    for body, down in down_directions(centres).items():
        mask, keep = masks[body], np.ones(masks[body].shape[1:], bool)
        places = np.moveaxis(np.indices(keep.shape), 0, -1) * spacing
        if body == anatomy.SACRUM and _is_whole_sacrum(outlines):
            keep = _first_sacral_body(mask, places, spacing)
        elif body in middles:
            keep = in_front_of_wall(body_points(edge_points(middles[body], spacing), down), down, places)
        block = labels[outlines.boxes[body]]
        block[mask] = 0
        for plane, part in zip(block, mask & keep, strict=True):
            plane[_largest(part)] = outlines.label(body)
    return Outlines(labels, outlines.grid, outlines.names)


def in_front_of_wall(points: Points, down: Points, places: Points) -> Mask:
    """Which `places` (..., 2) lie in front of the back wall of the body that has these 12 points."""
    wall = points[BACK_WALL]
    # A pedicle can draw a corner away, and a wall that askew would cut through the body.
    down = along if (along := unit(wall[-1] - wall[0])) @ down > _UPRIGHT_WALL_COSINE else down
    back = axes_along(down)[1]
    back *= np.sign((wall[0] - points[TOP_FRONT]) @ back)
    return places @ back <= (wall @ back).max() + _WALL_MARGIN_MM


def _largest(mask: Mask) -> Mask:
    parts, count = ndimage.label(mask)
    return mask if count < 2 else parts == np.bincount(parts[mask]).argmax()


def _body_before_arch(vertebra: Mask, spacing: Points) -> Mask | None:
    """The body on the middle one of the slices where the canal parts it from an arch, if there are any."""
    bodies = []
    for plane in vertebra:
        parts, count = ndimage.label(plane, np.ones((3, 3)))
        if count < 2:
            continue
        sizes = np.bincount(parts[plane])[1:]
        boxes = ndimage.find_objects(parts)
        front = min(np.flatnonzero(sizes >= _SMALLEST_BODY * sizes.max()), key=lambda part: boxes[part][1].start)
        behind = (np.array([box[1].stop for box in boxes]) - boxes[front][1].stop) * spacing[1] > _CANAL_GAP_MM
        if behind.any() and (len(plane[0]) - boxes[front][1].stop) * spacing[1] > _SHORTEST_ARCH_MM:
            body = parts == front + 1
            gap = ndimage.distance_transform_edt(~body, spacing)[np.isin(parts, np.flatnonzero(behind) + 1)].min()
            bodies += [body] * bool(gap > _CANAL_GAP_MM)
    if not bodies:
        return None
    areas = np.array([body.sum() for body in bodies])
    central = np.flatnonzero(areas >= _CENTRAL_BODY * areas.max())
    return bodies[central[len(central) // 2]]


def _is_whole_sacrum(outlines: Outlines) -> bool:
    if anatomy.SACRUM not in outlines:
        return False
    size = [axis.stop - axis.start for axis in outlines.boxes[anatomy.SACRUM]] * outlines.grid.spacing
    return bool(size[1:].max() > _LONGEST_S1_MM and np.hypot(*size[1:]) > _WHOLE_SACRUM_DIAGONAL_MM)


def _first_sacral_body(sacrum: Mask, places: Points, spacing: Points) -> Mask:
    """The top 30 mm of the sacrum, as its middle slice shows it."""
    middle = _largest(sacrum[round(float(np.nonzero(sacrum)[0].mean()))])
    points = places[middle]
    if len(points) < 3:
        return middle
    top = points[points @ (1, 1) < np.percentile(points @ (1, 1), _TOP_OF_SACRUM_PERCENT)]
    down = unit(points.mean(axis=0) - top.mean(axis=0))
    plate = body_points(edge_points(middle, spacing), down)
    back = unit(plate[BACK_WALL[0]] - plate[TOP_FRONT])
    below = (places - plate[TOP_FRONT]) @ (back[1], -back[0])
    return ndimage.binary_dilation(middle, iterations=2) & (below < _FIRST_SACRAL_BODY_MM)
