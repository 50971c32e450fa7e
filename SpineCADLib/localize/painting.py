"""Carry the names found on the midline to every slice, and paint them on the series' own grid."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from SpineCADLib.core import anatomy
from SpineCADLib.core.geometry import Grid, Mask, unit
from SpineCADLib.core.outlines import Outlines
from SpineCADLib.inference import runtime
from SpineCADLib.localize.chain import FoundBody, nearest_bodies
from SpineCADLib.localize.derivation import without_specks
from SpineCADLib.localize.network import BODY, CANAL, DISC, TissueMaps, millimetre_shape, nearest_pixels, resized

# Set by hand.
_LEAST_CHANCE = 0.45
_LEAST_OVERLAP = 0.4
_BODY_REACH_MM = 7
_DISC_REACH_MM = 22
_CANAL_REACH_MM = 40
_SIDE_REACH_MM = 22
_SMALLEST_CANAL_MM2 = 40
_SMALLEST_SHARE = 0.35
"""Beside the midline, a smaller part of a region than this is its edge, where the outline can't be trusted."""


def paint(maps: TissueMaps, midline: NDArray[np.intp], bodies: dict[str, FoundBody], grid: Grid) -> Outlines:
    """`bodies` run from the lowest upwards; `midline` gives each row's position in `maps.slices`."""
    names, territories = _territories(bodies, maps.tissue.shape[2:])
    box, window, pixels = _native_window(territories.max(axis=0) > 0, maps.first_column, grid)
    territories = territories[:, pixels[0]][:, :, pixels[1]]
    sideways = np.abs(maps.slices[:, None] - maps.slices[midline[pixels[0]]]) * grid.spacing[0]
    planes = np.zeros((len(maps.slices), *territories.shape[1:]), np.uint8)
    discs = np.array([False, *map(anatomy.is_disc, names)])

    def fill(position: int) -> None:
        best = np.full(planes.shape[1:], _LEAST_CHANCE, np.float32)
        for kind in (BODY, DISC, CANAL):
            chance = resized(np.ascontiguousarray(maps.tissue[position, kind]), planes[position].shape, window)
            np.copyto(planes[position], territories[kind - BODY], where=chance > best)
            best = np.maximum(best, chance)
        _keep_fragments_whole(planes[position], discs)

    runtime.in_parallel(fill, np.flatnonzero(sideways.min(axis=1) <= _SIDE_REACH_MM).tolist())
    _tidy(planes, len(names), sideways, float(np.prod(grid.spacing[1:])))
    labels = np.zeros(grid.shape, np.uint8)
    step = int(np.diff(maps.slices).min()) if len(maps.slices) > 1 else 1
    for plane, index in zip(planes, maps.slices, strict=True):
        labels[max(0, index - step // 2) : index + (step + 1) // 2, *box] = plane
    return Outlines(labels, grid, names)


def _territories(bodies: dict[str, FoundBody], shape: tuple[int, ...]) -> tuple[tuple[str, ...], NDArray[np.uint8]]:
    """The names, and (3, row, column) the label that a body, disc or canal pixel would get at each place."""
    names, chain = list(bodies), list(bodies.values())
    nearest, distance = nearest_bodies(chain, shape)
    centres = [body.centre for body in chain]
    discs, behind = np.zeros(shape, np.uint8), np.zeros(shape, bool)
    for index, (name, centre) in enumerate(zip(bodies, centres, strict=True)):
        along = centres[min(index + 1, len(chain) - 1)] - centres[max(index - 1, 0)]
        up = unit(along) if along.any() else np.array([-1, 0])
        near = np.argwhere((nearest == index + 1) & (distance <= _CANAL_REACH_MM))
        behind[*near.T] = (near - centre) @ (up[1], -up[0]) > 0
        is_above = (near - centre) @ up > 0
        upper = names[index + 1] if index + 1 < len(chain) else _next_body(name, -1)
        lower = names[index - 1] if index else _next_body(name, 1)
        for pair, side in (((upper, name), is_above), ((name, lower), ~is_above)):
            if anatomy.is_disc(disc := anatomy.disc_between(*pair)):
                names += [disc] * (disc not in names)
                discs[*near[side].T] = names.index(disc) + 1
    reaches = nearest * (distance <= _BODY_REACH_MM), discs * (distance <= _DISC_REACH_MM)
    return (*names, anatomy.CANAL), np.stack([*reaches, behind * np.uint8(len(names) + 1)])


def _next_body(name: str, direction: int) -> str:
    """The usual neighbour below (1) or above (-1), or nothing at the end of the spine."""
    beyond = anatomy.BODIES[anatomy.BODIES.index(name) :: direction][1:]
    return next((body for body in beyond if body in anatomy.USUAL_BODIES), "")


def _native_window(
    used: NDArray[np.bool_], first_column: int, grid: Grid
) -> tuple[tuple[slice, ...], tuple[float, float, float, float], list[NDArray[np.intp]]]:
    """The series' pixels that cover the used part of a 1 mm map: as slices, as edges on the map, and as its pixels."""
    box, edges, pixels = [], [], []
    for axis, size, offset in zip((0, 1), millimetre_shape(grid.shape, grid.spacing), (0, first_column), strict=True):
        ratio = size / grid.shape[axis + 1]
        span = np.flatnonzero(used.any(axis=1 - axis))
        start = int(np.ceil((span[0] + offset) / ratio - 1e-9))
        stop = int((span[-1] + 1 + offset) / ratio + 1e-9)
        box.append(slice(start, stop))
        edges.append(np.clip(np.array([start, stop]) * ratio - offset, 0, used.shape[axis]))
        pixels.append(nearest_pixels(grid.shape[axis + 1], size)[start:stop] - offset)
    (top, bottom), (left, right) = edges
    return tuple(box), (left, top, right, bottom), pixels


def _keep_fragments_whole(plane: NDArray[np.uint8], is_disc: Mask) -> None:
    """A fragment that migrates past a body's middle enters the next disc's territory, but stays its own disc's."""
    inside = is_disc[plane]
    pieces, count = ndimage.label(inside)
    piece, disc = pieces[inside], plane[inside]
    areas = np.bincount(piece * len(is_disc) + disc, minlength=(count + 1) * len(is_disc)).reshape(count + 1, -1)
    is_main_piece = areas.argmax(axis=0)[disc] == piece
    plane[inside] = np.where(is_main_piece, disc, areas.argmax(axis=1)[piece])


def _tidy(planes: NDArray[np.uint8], canal: int, sideways: NDArray[np.float64], pixel_mm2: float) -> None:
    """Drop specks and holes, and follow each region outwards from its midline. `sideways` is (slice, row), in mm."""
    for value, box in enumerate(ndimage.find_objects(planes, canal), 1):
        if box is None:
            continue
        block = planes[box]
        masks = block == value
        block[masks] = 0
        if value == canal:
            for plane, mask in zip(block, masks, strict=True):
                parts, _ = ndimage.label(mask)
                plane[(np.bincount(parts.ravel()) * pixel_mm2 >= _SMALLEST_CANAL_MM2)[parts] & mask] = value
            continue
        distances = sideways[box[0], (box[1].start + box[1].stop) // 2]
        areas = masks.sum(axis=(1, 2))
        middle = int(np.where(areas >= _SMALLEST_SHARE * areas.max(), distances, np.inf).argmin())
        block[middle][midline := without_specks(masks[middle])] = value
        for outwards in (range(middle + 1, len(block)), range(middle - 1, -1, -1)):
            inner = midline
            for index in outwards:
                inner = _continuation(masks[index], inner)
                if distances[index] > _SIDE_REACH_MM or inner.sum() < _SMALLEST_SHARE * midline.sum():
                    break
                block[index][inner] = value


def _continuation(mask: Mask, inner: Mask) -> Mask:
    """The part of a mask that carries on the region `inner` of the slice before, if any lies mostly over it."""
    parts, _ = ndimage.label(mask)
    overlaps = np.bincount(parts[inner & mask], minlength=1)
    part = mask & (parts == overlaps.argmax())
    return without_specks(part) if overlaps.max() > _LEAST_OVERLAP * part.sum() else np.zeros_like(mask)
