"""Put clicked points into Koh's order, whichever corner they start from and whichever way they go."""

from statistics import fmean

import numpy as np

from SpineCADLib.core import anatomy
from SpineCADLib.core.errors import InputError
from SpineCADLib.core.geometry import Points, unit
from SpineCADLib.core.landmarks import Landmarks, disc_list, level_of, roi_list
from SpineCADLib.localize.derivation import leaning, usual_tilt

# Where each point lies on a square, as (down, back).
_THIRDS = np.array([-1, -1 / 3, 1 / 3])
_BODY = np.concatenate(
    [
        np.column_stack(np.broadcast_arrays(*side))
        for side in ((_THIRDS, -1), (1, _THIRDS), (-_THIRDS, 1), (-1, -_THIRDS))
    ]
)
_ROI = np.array([[-1.0, -1], [-1, 1], [1, 1], [1, -1]])
# Set by hand.
_SACRAL_LEAN = 28
"""S1 leans back this much further than the line to it from the body above."""
_KEPT_WITHIN_DEGREES = 50
_FEWEST_PLACED = 0.75
_ZIGZAG = 1.12
"""The length of a loop over that of the shortest through the same points."""


def in_koh_order(lists: Landmarks) -> dict[str, Points]:
    """Lists that are in order already come back unchanged."""
    seen = {name: np.column_stack([-points[:, 2], points[:, 1]]) for name, points in lists.items()}
    centres = {name: np.nanmean(points, axis=0) for name, points in seen.items() if anatomy.is_body(name)}
    ordered = {}
    for name, points in seen.items():
        level = level_of(name)
        down = _down(level, centres)
        if name == disc_list(level):
            order = np.arange(len(points))[:: -1 if (points[-1] - points[0]) @ down < 0 else 1]
        elif name == roi_list(level):  # drawn along the image's axes, or the disc's
            order = _loop_order(name, points, _ROI, unit(2 * down + leaning(0)))
        else:
            order = _loop_order(name, points, _BODY, down)
        ordered[name] = lists[name][order]
    return ordered


def _down(level: str, centres: dict[str, Points]) -> Points:
    """The spine's direction at a level: from the bodies around it, or else the usual one."""
    if anatomy.is_disc(level):
        around = list(anatomy.bodies_beside(level))
    else:
        around = anatomy.head_to_foot(
            body
            for body in centres
            if body == level or anatomy.is_disc(f"{body}-{level}") or anatomy.is_disc(f"{level}-{body}")
        )
    if len(around) > 1 and all(body in centres for body in around):
        down, back = centres[around[-1]] - centres[around[0]]
        if down > 0:
            return leaning(np.degrees(np.arctan2(back, down)) + _SACRAL_LEAN * (level == anatomy.SACRUM))
    return leaning(fmean(map(usual_tilt, level.split("-"))))


def _loop_order(name: str, points: Points, square: Points, down: Points) -> np.ndarray:
    count, side = len(square), len(square) // 4
    placed = np.flatnonzero(~np.isnan(points[:, 0]))
    given = np.arange(count)
    if len(placed) < _FEWEST_PLACED * count:
        return given
    _check_loop(name, points[placed], placed)

    orders = [(start + way * given) % count for way in (1, -1) for start in range(count)]
    axes, misfits = zip(*(_fit(square, points[order]) for order in orders), strict=True)
    # Whether the first point is a corner shows in how well a square fits. Doubt goes to the user's own choice.
    phase = int(np.argmin(misfits[:side])) if min(misfits[:side]) < misfits[0] / 2 else 0
    agreement = {
        index: float(unit(unit(axes[index][0]) + unit(axes[index][1])[::-1] * (1, -1)) @ down)
        for index, order in enumerate(orders)
        if order[0] % side == phase and np.linalg.det(axes[index]) > 0
    }
    if not agreement or agreement.get(0, -1) > np.cos(np.radians(_KEPT_WITHIN_DEGREES)):
        return given
    return orders[max(agreement, key=agreement.__getitem__)]


def _fit(square: Points, points: Points) -> tuple[Points, float]:
    """The down and back axes of the parallelogram nearest to the placed points, and its squared distance from them."""
    placed = ~np.isnan(points[:, 0])
    design = np.column_stack([square[placed], np.ones(placed.sum())])
    solution = np.linalg.lstsq(design, points[placed])[0]
    return solution[:2], float(np.square(design @ solution - points[placed]).sum())


def _check_loop(name: str, points: Points, indices: np.ndarray) -> None:
    """Refuse points that zigzag: going round them in turn is then clearly longer than going round by angle."""
    rounded = np.linalg.svd(points - points.mean(axis=0), full_matrices=False)[0]  # a flat body becomes a round one
    by_angle = np.argsort(np.arctan2(*rounded.T))
    steps, shortest = (np.linalg.norm(loop - np.roll(loop, 1, axis=0), axis=1) for loop in (rounded, rounded[by_angle]))
    if steps.sum() > _ZIGZAG * shortest.sum():
        worst = int(np.argmax(steps))
        raise InputError(
            f"Landmarks of {name}: point {indices[worst] + 1} is not next to point {indices[worst - 1] + 1}. "
            "Place the points in turn around the outline."
        )
