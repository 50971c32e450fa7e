"""Find the outlines that can't be judged."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np
from scipy import ndimage

from SpineCADLib.core import anatomy
from SpineCADLib.core.concerns import Concern, block, doubt
from SpineCADLib.core.errors import InputError
from SpineCADLib.core.geometry import Mask, Points, downward, unit
from SpineCADLib.core.landmarks import BACK_WALL, LOWER_ENDPLATE, TOP_BACK, TOP_FRONT, UPPER_ENDPLATE
from SpineCADLib.core.spine import Spine
from SpineCADLib.localize.chain import WIDEST_DISC_MM
from SpineCADLib.localize.derivation import SPECK
from SpineCADLib.measure.morphometry import body_depth, body_heights, disc_height

# These limits were set by hand, wide enough to pass sound outlines of real spines.
_LUMBAR_DEPTH_MM = (18, 66)
_NEIGHBOURS = 4
_LEAST_DEPTH = 0.66
"""Of the neighbours' median depth."""
_MERGED_OVER_USUAL_HEIGHT, _MERGED_OVER_DEPTH = 1.45, 1.1
_HALVES_OVER_USUAL_HEIGHT = 1.25
_USUAL_HEIGHT_OVER_DEPTH = 0.8
_THINNEST_DISC_MM = 4
_CROPPED_OVER_USUAL_HEIGHT = 0.85
_EDGE_MARGIN_MM = 0.8
_PADDING_STRIP_MM = np.arange(2, 14, 2)[:, None]
_TISSUE_STRIP_MM = np.arange(-3, 4)[:, None]
_TISSUE_IN_FRONT = 0.3
"""How far in front of a body tissue is looked for, in body depths."""
_FRONT_WALL = [0, 1, 2, 3]
_ENDPLATES = (UPPER_ENDPLATE, LOWER_ENDPLATE)


def refuse_if_mirrored(spine: Spine) -> None:
    """Levels must run from head to foot, with the canal behind them."""
    rows = [spine.points(body)[:, 0].mean() for body in spine.bodies]
    if len(rows) > 1 and np.all(np.diff(rows) < 0):
        raise InputError(
            f"The outlines have {spine.bodies[0]} below {spine.bodies[-1]}. "
            "Either the levels are named in reverse or the header's orientation is wrong."
        )
    in_front = []
    for body in spine.bodies if anatomy.CANAL in spine.outlines else ():
        row, column = spine.points(body).mean(axis=0) / spine.grid.spacing[1:]
        line = (slice(None), slice(int(row), int(row) + 1))
        if len(columns := np.nonzero(spine.outlines.mask(anatomy.CANAL, line))[2]):
            in_front.append(columns.mean() < column)
    if in_front and all(in_front):
        raise InputError("The outlined canal lies in front of the bodies, so the header's orientation is wrong.")


def find_faults(spine: Spine) -> list[Concern]:
    """One fault at most for each level, and a doubt of all the names if a fault may have upset the count."""
    faults = {body: fault for body in spine.bodies if (fault := _body_fault(spine, body))}
    for upper, lower in pairwise(spine.bodies):
        if spine.points(upper)[:, 0].mean() >= spine.points(lower)[:, 0].mean():
            for body in (upper, lower):
                faults[body] = block("out_of_order", f"{upper} is not above {lower}; check the level names", body)
    miscounts = {each.level: each for each in _miscounts(spine)}
    faults |= miscounts
    faults |= {disc: fault for disc in spine.discs if (fault := _disc_fault(spine, disc, faults))}
    if miscounts:
        faults[""] = doubt("miscounted", "a body seems merged or split, so the levels may be miscounted")
    return list(faults.values())


def _miscounts(spine: Spine) -> Iterator[Concern]:
    for body in spine.bodies:
        if _is_merged(spine, body):
            yield block("merged_bodies", f"the outline of {body} is too tall for one body: two may be merged", body)
    for pair in pairwise(spine.bodies):
        for body in pair if _are_halves(spine, *pair) else ():
            sentence = f"the outline of {body} is short and touches another: one body may be split in two"
            yield block("split_body", sentence, body)


def _disc_fault(spine: Spine, disc: str, of_bodies: dict[str, Concern]) -> Concern | None:
    upper, lower = anatomy.bodies_beside(disc)
    for body in (upper, lower):
        # A disc needs only the endplates next to it, so a body may run out of the view at its far end.
        if body in of_bodies and not _is_cut_off(spine, body):
            return replace(of_bodies[body], level=disc)
    if _leaves_view(spine, upper, LOWER_ENDPLATE) or _leaves_view(spine, lower, UPPER_ENDPLATE):
        return block("cut_off", f"{disc} is cut off by the edge of the view", disc)
    if disc_height(spine.points(upper), spine.points(lower)).value > WIDEST_DISC_MM:
        sentence = f"{upper} and {lower} are too far apart: a body between them seems to be skipped"
        return block("skipped_body", sentence, disc)
    return None


def _body_fault(spine: Spine, body: str) -> Concern | None:
    if _is_cut_off(spine, body):
        return block("cut_off", f"{body} is cut off by the edge of the view", body)
    if body == anatomy.SACRUM:
        return None
    if body in spine.outlines and _is_in_pieces(spine, body):
        return block("split_body", f"the outline of {body} is split into pieces", body)
    depth, others = body_depth(spine.points(body)), _nearest(spine, body)
    if body[0] == "L" and not _LUMBAR_DEPTH_MM[0] < depth < _LUMBAR_DEPTH_MM[1]:
        sentence = f"{body} is {depth:.0f} mm deep, which no lumbar body is: check the outline and the pixel size"
        return block("impossible_size", sentence, body)
    if len(others) > 1 and depth < _LEAST_DEPTH * np.median([body_depth(other) for other in others]):
        sentence = f"the outline of {body} is much narrower than its neighbours: it is partial or off the midline"
        return block("partial_outline", sentence, body)
    return None


def _is_in_pieces(spine: Spine, body: str) -> bool:
    pieces, _ = ndimage.label(spine.midline_mask(body)[spine.outlines.boxes[body][1:]], np.ones((3, 3)))
    sizes = np.bincount(pieces.ravel())[1:]
    return bool(np.count_nonzero(sizes > SPECK * sizes.max(initial=0)) > 1)


def _nearest(spine: Spine, *bodies: str) -> list[Points]:
    """The points of the other bodies nearest to the first of these."""
    others = [spine.points(other) for other in spine.bodies if other not in (*bodies, anatomy.SACRUM)]
    row = spine.points(bodies[0])[TOP_FRONT, 0]
    return sorted(others, key=lambda other: abs(other[TOP_FRONT, 0] - row))[:_NEIGHBOURS]


def _is_merged(spine: Spine, body: str) -> bool:
    points, others = spine.points(body), _nearest(spine, body)
    usual = np.median([_mean_height(other) for other in others]) if others else body_depth(points)
    tallest = max(_MERGED_OVER_USUAL_HEIGHT * usual, _MERGED_OVER_DEPTH * body_depth(points))
    return body != anatomy.SACRUM and _mean_height(points) > tallest


def _are_halves(spine: Spine, upper: str, lower: str) -> bool:
    pair, others = (spine.points(upper), spine.points(lower)), _nearest(spine, upper, lower)
    usual = max(map(_mean_height, others), default=_USUAL_HEIGHT_OVER_DEPTH * body_depth(pair[0]))
    gap = disc_height(*pair).value
    return (
        gap < _THINNEST_DISC_MM
        and sum(map(_mean_height, pair)) + gap < _HALVES_OVER_USUAL_HEIGHT * usual
        and not any(_is_cut_off(spine, body) for body in (upper, lower))
    )


def _mean_height(points: Points) -> float:
    return float(np.mean([height.value for height in body_heights(points)]))


def _is_cut_off(spine: Spine, body: str) -> bool:
    return any(_leaves_view(spine, body, side) for side in (*_ENDPLATES, BACK_WALL, _FRONT_WALL))


def _leaves_view(spine: Spine, body: str, side: list[int]) -> bool:
    """Whether a side of a body runs along the edge of the grid, or of the blank padding round an image."""
    points, spacing = spine.points(body), spine.grid.spacing[1:]
    outward = downward(unit(points[side[-1]] - points[side[0]]))
    outward *= np.sign((points[side].mean(axis=0) - points.mean(axis=0)) @ outward)
    beyond = (points[side] + _EDGE_MARGIN_MM * outward) / spacing
    outside = ((beyond < -0.5) | (beyond > np.array(spine.grid.shape[1:]) - 0.5)).any(axis=1)
    if spine.series is None:
        # A saved segmentation is often cropped tightly, so only a flat contact tells of a cut.
        usual = np.median([_mean_height(spine.points(other)) for other in spine.bodies])
        short = _mean_height(points) < _CROPPED_OVER_USUAL_HEIGHT * usual
        return bool(short and outside.sum() >= 2 and side in _ENDPLATES)
    if body in (spine.bodies[0], spine.bodies[-1]) and side in _ENDPLATES:
        # Padding is blank beyond the body, unlike the tissue in front of it; a drawn or masked image is blank in both.
        in_front = points[_FRONT_WALL] + _TISSUE_IN_FRONT * (points[TOP_FRONT] - points[TOP_BACK])
        if not _is_blank(spine, body, in_front[:, None] + _TISSUE_STRIP_MM).all():
            outside |= _is_blank(spine, body, points[side, None] + _PADDING_STRIP_MM * outward)
    return bool(outside.sum() >= 2)


def _is_blank(spine: Spine, body: str, strips: Points) -> Mask:
    """For each strip of (strip, point, 2), whether it all has the value of the image's corner."""
    assert spine.series is not None
    image, pixels = spine.series.voxels[spine.slice_of(body)], np.moveaxis(strips / spine.grid.spacing[1:], -1, 0)
    return (ndimage.map_coordinates(image, pixels, order=0, mode="nearest") == image[0, 0]).all(axis=1)
