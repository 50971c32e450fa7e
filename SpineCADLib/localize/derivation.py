"""Landmarks from outlines, for every point that the user has not placed."""

from itertools import pairwise

import numpy as np
from scipy import ndimage

from SpineCADLib.core import anatomy
from SpineCADLib.core.geometry import Grid, Mask, Points, polygon_mask, unit
from SpineCADLib.core.landmarks import Landmarks, disc_list, roi_list, slice_index
from SpineCADLib.core.memory import remembered
from SpineCADLib.core.outlines import Outlines
from SpineCADLib.localize.corners import body_points, disc_points, edge_points, find_corners
from SpineCADLib.localize.midline import midline_slices
from SpineCADLib.measure.roi import DiscFrame, disc_polygon

SPECK = 0.15
"""A piece smaller than this share of a region's largest is a stray speck."""
# Set by hand.
_USUAL_TILT_DEGREES = {"L4": 3, "L5": 18, "S1": 46}
_HIGHER_TILT_DEGREES = -5
_FURTHEST_NEIGHBOUR_MM = 60
_FILLED_SHARE = 0.9
_FEWEST_EDGE_POINTS = 12


def body_edge(outlines: Outlines, body: str, index: int) -> Points:
    """The edge points of a body on one slice, without its holes and stray specks."""
    box = outlines.boxes[body][1:]
    mask = outlines.mask(body, (slice(index, index + 1), *box))[0]
    spacing = outlines.grid.spacing[1:]
    return _clean_edge(mask, spacing) + spacing * [axis.start for axis in box]


@remembered
def _clean_edge(mask: Mask, spacing: Points) -> Points:
    return edge_points(without_specks(mask), spacing)


def without_specks(mask: Mask) -> Mask:
    parts, count = ndimage.label(mask)
    if count > 1:
        sizes = np.bincount(parts[mask])
        mask = (sizes >= SPECK * sizes.max())[parts]
    framed = np.ones(np.add(mask.shape, 2), bool)
    framed[1:-1, 1:-1] = ~mask
    outside, _ = ndimage.label(framed)
    return outside[1:-1, 1:-1] != 1


def usual_tilt(body: str) -> float:
    """Degrees by which a body's downward axis usually leans towards the back."""
    return _USUAL_TILT_DEGREES.get(anatomy.usual_level(body), _HIGHER_TILT_DEGREES)


def leaning(degrees: float) -> Points:
    return np.array([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))])


def down_directions(centres: dict[str, Points]) -> dict[str, Points]:
    """Roughly where each body's feet are, from the bodies next to it. `centres` run from head to foot."""
    places, directions = list(centres.values()), {}
    for index, body in enumerate(centres):
        beside = places[max(0, index - 1) : index + 2]
        near = [other for other in beside if np.linalg.norm(other - places[index]) < _FURTHEST_NEIGHBOUR_MM]
        along = near[-1] - near[0]
        directions[body] = unit(along) if along[0] > 0 else leaning(usual_tilt(body))
    return directions


def derive_landmarks(outlines: Outlines, own: Landmarks) -> dict[str, Points]:
    """Every list that the outlines and the user's `own` points give. The user's points are kept as they are."""
    grid = outlines.grid
    slices = midline_slices(outlines)
    edges = {body: body_edge(outlines, body, index) for body, index in slices.items()}
    edges = {body: edge for body, edge in edges.items() if len(edge) >= _FEWEST_EDGE_POINTS}
    landmarks = {name: points for name, points in own.items() if len(points) and np.isfinite(points).all()}
    downs = down_directions({body: edge.mean(axis=0) for body, edge in edges.items()})
    for body, anchors in _facing_corners({body: find_corners(edges[body], downs[body]) for body in edges}).items():
        if body not in landmarks:
            points = body_points(edges[body], downs[body], anchors)
            landmarks[body] = _merged(own.get(body), grid.from_plane(slices[body], points))
    for upper, lower in pairwise(anatomy.head_to_foot(filter(anatomy.is_body, landmarks))):
        if anatomy.is_disc(disc := anatomy.disc_between(upper, lower)):
            for name, points in _disc_landmarks(outlines, disc, landmarks, is_placed(disc, own)).items():
                landmarks.setdefault(name, _merged(own.get(name), points))
    return {name: points for name, points in landmarks.items() if _has_bodies(name, landmarks)}


def _facing_corners(corners: dict[str, Points]) -> dict[str, Points]:
    """For each body's corners, the neighbour's corners across the disc; NaN where there is no neighbour."""
    facing = {body: np.full((4, 2), np.nan) for body in corners}
    for upper, lower in pairwise(corners):
        if anatomy.is_disc(anatomy.disc_between(upper, lower)):
            facing[upper][[1, 2]], facing[lower][[0, 3]] = corners[lower][[0, 3]], corners[upper][[1, 2]]
    return facing


def is_placed(disc: str, own: Landmarks) -> bool:
    """Whether the user gave all the points of both bodies beside a disc."""
    return all(body in own and np.isfinite(own[body]).all() for body in anatomy.bodies_beside(disc))


def _disc_landmarks(outlines: Outlines, disc: str, landmarks: Landmarks, placed: bool) -> dict[str, Points]:
    grid = outlines.grid
    bodies = [landmarks[body] for body in anatomy.bodies_beside(disc)]
    upper, lower = map(grid.to_plane, bodies)
    first, second = (slice_index(points, grid) for points in bodies)
    index = second + int((first - second) / 2)  # halfway, or nearer the lower body
    if not outlines.labels[index].any():  # as on a missing slice
        index = second
    lists = {roi_list(disc): grid.from_plane(index, DiscFrame.between(upper, lower).default_roi())}
    mask = outlines.mask(disc, index)
    if placed and _only_fills_gap(mask, upper, lower, grid):
        return lists
    rim = disc_points(mask, grid.spacing[1:], upper, lower)
    return lists if rim is None else {**lists, disc_list(disc): grid.from_plane(index, rim)}


def _only_fills_gap(disc: Mask, upper: Points, lower: Points, grid: Grid) -> bool:
    """Whether a disc is just Koh's polygon between the bodies, which says nothing of its true back edge."""
    box, inside = polygon_mask(disc_polygon(upper, lower) / grid.spacing[1:], disc.shape)
    return bool(disc[box][inside].sum() == disc.sum() >= _FILLED_SHARE * inside.sum())


def _merged(own: Points | None, derived: Points) -> Points:
    return derived if own is None or own.shape != derived.shape else np.where(np.isfinite(own), own, derived)


def _has_bodies(list_name: str, landmarks: Landmarks) -> bool:
    return all(body in landmarks for body in list_name.split(" ")[0].split("-"))
