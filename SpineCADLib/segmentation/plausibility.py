"""Find the outlines that can't be judged, and those that a reader should check."""

from itertools import pairwise

import numpy as np
from scipy import ndimage

from SpineCADLib import anatomy
from SpineCADLib.errors import InputError
from SpineCADLib.features.morphometry import body_depth, body_heights, disc_height
from SpineCADLib.features.roi import DiscFrame
from SpineCADLib.geometry import Points, downward, unit
from SpineCADLib.segmentation.chain import WIDEST_DISC_MM
from SpineCADLib.values.landmarks import BACK_WALL, LOWER_ENDPLATE, UPPER_ENDPLATE
from SpineCADLib.values.spine import Spine

_LUMBAR_DEPTH_MM = (18, 66)
_EDGE_MARGIN_MM = 0.8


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


def find_faults(spine: Spine) -> dict[str, str]:
    faults = {body: fault for body in spine.bodies if (fault := _body_fault(spine, body))}
    for upper, lower in pairwise(spine.bodies):
        if spine.points(upper)[:, 0].mean() >= spine.points(lower)[:, 0].mean():
            faults[upper] = faults[lower] = f"{upper} is not above {lower}; check the level names"
    for disc in spine.discs:
        upper, lower = anatomy.bodies_beside(disc)
        # A disc needs only the endplates next to it, so a body may run out of the view at its far end.
        broken = [body for body in (upper, lower) if body in faults and not _is_cut_off(spine, body)]
        if broken:
            faults[disc] = faults[broken[0]]
        elif _leaves_view(spine, upper, LOWER_ENDPLATE) or _leaves_view(spine, lower, UPPER_ENDPLATE):
            faults[disc] = f"{disc} is cut off by the edge of the view"
        elif disc_height(spine.points(upper), spine.points(lower)).value > WIDEST_DISC_MM:
            faults[disc] = f"{upper} and {lower} are too far apart: a body between them seems to be skipped"
    return faults


def find_doubts(spine: Spine) -> tuple[dict[str, str], str]:
    """Doubts of single levels, and why all the levels may be misnamed, if they may."""
    doubts, naming = {}, ""
    for upper, lower in pairwise(spine.bodies):
        gap = disc_height(spine.points(upper), spine.points(lower)).value
        neighbours = anatomy.is_disc(anatomy.disc_between(upper, lower))
        if (upper, lower) == ("L4", "S1") and gap > WIDEST_DISC_MM:
            continue
        if neighbours == (gap > WIDEST_DISC_MM):
            naming = f"the gap between {upper} and {lower} doesn't fit their names, so the levels may be miscounted"
        elif not neighbours:
            doubts[upper] = doubts[lower] = f"a body between {upper} and {lower} has no outline"
        elif lower == anatomy.SACRUM and upper != "L5":
            naming = f"this spine is outlined with {upper[1]} lumbar vertebrae"
    if anatomy.CANAL in spine.outlines:
        for disc in spine.discs:
            frame = DiscFrame.of(spine, disc)
            behind = (frame.origin + np.arange(2, 24)[:, None] * frame.back) / spine.grid.spacing[1:]
            canal = spine.outlines.mask(anatomy.CANAL, spine.slice_of(disc))
            if not ndimage.map_coordinates(canal, behind.T, order=0).any():
                doubts[disc] = "no canal is seen behind it: the slice is off the midline, or the canal is blocked"
    return doubts, naming


def _body_fault(spine: Spine, body: str) -> str | None:
    if _is_cut_off(spine, body):
        return f"{body} is cut off by the edge of the view"
    if body == anatomy.SACRUM:
        return None
    points = spine.points(body)
    depth = body_depth(points)
    others = [spine.points(other) for other in spine.bodies if other not in (body, anatomy.SACRUM)]
    others = sorted(others, key=lambda other: abs(other[0, 0] - points[0, 0]))[:4]
    if body in spine.outlines:
        parts, _ = ndimage.label(spine.midline_mask(body)[spine.outlines.boxes[body][1:]], np.ones((3, 3)))
        sizes = np.bincount(parts.ravel())[1:]
        if len(sizes) and (sizes > 0.15 * sizes.max()).sum() > 1:
            return f"the outline of {body} is split into pieces"
    usual = np.median([_mean_height(other) for other in others]) if others else 0.95 * depth
    if _mean_height(points) > max(1.6 * usual, 1.3 * depth):
        return f"the outline of {body} is too tall for one body: two may be merged"
    if body[0] == "L" and not _LUMBAR_DEPTH_MM[0] < depth < _LUMBAR_DEPTH_MM[1]:
        return f"{body} is {depth:.0f} mm deep, which no lumbar body is: check the outline and the pixel size"
    if len(others) > 1 and depth < 0.66 * np.median([body_depth(other) for other in others]):
        return f"the outline of {body} is much narrower than its neighbours: it is partial or off the midline"
    return None


def _mean_height(points: Points) -> float:
    return float(np.mean([height.value for height in body_heights(points)]))


def _is_cut_off(spine: Spine, body: str) -> bool:
    return any(_leaves_view(spine, body, side) for side in (UPPER_ENDPLATE, LOWER_ENDPLATE, BACK_WALL, [0, 1, 2, 3]))


def _leaves_view(spine: Spine, body: str, side: list[int]) -> bool:
    """Whether a side of a body runs along the edge of the grid, or of the blank padding round an image."""
    points, spacing = spine.points(body), spine.grid.spacing[1:]
    outward = downward(unit(points[side[-1]] - points[side[0]]))
    outward *= np.sign((points[side].mean(axis=0) - points.mean(axis=0)) @ outward)
    beyond = (points[side] + _EDGE_MARGIN_MM * outward) / spacing
    outside = ((beyond < -0.5) | (beyond > np.array(spine.grid.shape[1:]) - 0.5)).any(axis=1)
    if spine.scan is None:
        # A saved segmentation is often cropped tightly, so only a flat contact tells of a cut.
        others = [_mean_height(spine.points(other)) for other in spine.bodies]
        short = others[spine.bodies.index(body)] < 0.85 * np.median(others)
        return bool(short and outside.sum() >= 3 and side in (UPPER_ENDPLATE, LOWER_ENDPLATE))
    image = spine.scan.voxels[spine.slice_of(body)]
    strips = (points[side, None] + np.arange(2, 14, 2)[:, None] * outward) / spacing
    values = ndimage.map_coordinates(image, np.moveaxis(strips, -1, 0), order=0, mode="nearest")
    blank = (values == image[0, 0]).all(axis=1) & (body in (spine.bodies[0], spine.bodies[-1]))
    return bool((outside | (blank & (side in (UPPER_ENDPLATE, LOWER_ENDPLATE)))).sum() >= 2)
