"""Labelled points, from files or from a scene, to Koh's lists."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from SpineCADLib.core import anatomy
from SpineCADLib.core.concerns import Concern, note
from SpineCADLib.core.errors import InputError
from SpineCADLib.core.geometry import Points
from SpineCADLib.core.landmarks import BODY_POINTS, ROI_POINTS, disc_list, level_of, roi_list
from SpineCADLib.io.names import level_in
from SpineCADLib.localize.point_order import in_koh_order

_NUMBERED = re.compile(r"(.+?)(?:[\s_.:#-]+(?:p|pt|point)?\s*|(?<=roi)|(?<=dis[ck]))(\d{1,4})", re.I)
_NOWHERE = (np.nan,) * 3


@dataclass(frozen=True)
class Point:
    label: str
    position: Sequence[float] | None
    """In LPS. None if the point is not placed."""


@dataclass(frozen=True)
class PointList:
    name: str
    """Of the node or the file. It gives the level to points whose labels don't."""
    points: Sequence[Point]


def point_label(list_name: str, index: int) -> str:
    """The label of a list's point, with `index` counted from 0."""
    return f"{list_name} #{index + 1}"


def landmarks_from_points(lists: Iterable[PointList]) -> tuple[dict[str, Points], list[Concern]]:
    """Koh's lists in Koh's order, and notes on the points that were left out or are missing.

    An unplaced point of a body or an ROI is a row of NaN. A list with no placed point is left out.
    """
    gathered: dict[str, list[tuple[int | None, Point]]] = defaultdict(list)
    strays = []
    for source in lists:
        for (name, number), point in zip(_assign(source), source.points, strict=True):
            if name:
                gathered[name].append((number, point))
            elif point.position is not None:
                strays.append(point.label or "(no label)")
    arranged = {name: _arrange(name, points) for name, points in gathered.items()}
    landmarks = {name: points for name, points in arranged.items() if np.isfinite(points).any()}
    if strays and not landmarks:
        raise InputError(
            f"The landmarks name no level (the first is '{strays[0]}'). Name each list, file or point "
            "like 'L4', 'L4-L5 disc' or 'L4-L5 ROI'."
        )
    notes = [f"{len(strays)} landmarks name no level and were left out."] if strays else []
    for name, points in landmarks.items():
        if missing := ", ".join(str(index + 1) for index in np.flatnonzero(np.isnan(points[:, 0]))):
            notes.append(f"Landmarks of {name}: point {missing} is not placed.")
    return in_koh_order(landmarks), [note("landmarks_read", sentence) for sentence in notes]


def _list_name(text: str) -> str | None:
    level = level_in(re.sub(r"(?i)roi|dis[ck]", r" \g<0> ", text))
    if level and anatomy.is_disc(level):
        return roi_list(level) if "roi" in text.lower() else disc_list(level)
    return None if re.search(r"(?i)roi|dis[ck]", text) else level


def _assign(source: PointList) -> list[tuple[str | None, int | None]]:
    """The list that each point belongs to, and its number there if its label has one."""
    shared = _list_name(source.name)
    read = [_read_label(point.label) for point in source.points]
    named = {name for name, _ in read if name}
    if shared and len(named) == 1:
        (labelled,) = named
        if level_of(labelled) == level_of(shared) and shared == roi_list(level_of(shared)):
            return [(shared, number) for _, number in read]
        if labelled != shared and anatomy.is_body(labelled) and anatomy.is_body(shared) and shared not in ("T1", "T2"):
            raise InputError(f"The landmarks '{source.name}' are labelled {labelled}. Rename the list or its points.")
    return [(name or (shared if len(named) < 2 else None), number) for name, number in read]


def _read_label(label: str) -> tuple[str | None, int | None]:
    """Slicer numbers points after their list, so `L4-5` is the fifth point of L4 and not a disc."""
    if numbered := _NUMBERED.fullmatch(label.strip()):
        return _list_name(numbered[1]) or _list_name(label), int(numbered[2])
    return _list_name(label), None


def _arrange(name: str, numbered: list[tuple[int | None, Point]]) -> Points:
    """One row for each point, by its number if the numbers are the list's own, or else in the order given."""
    positions = np.array([_NOWHERE if point.position is None else point.position for _, point in numbered], float)
    placed = np.isfinite(positions).all(axis=1)
    positions[~placed] = np.nan
    numbers = [number or 0 for number, _ in numbered]
    if name == disc_list(level_of(name)):
        order = np.argsort(numbers) if sorted(numbers) == list(range(1, len(numbers) + 1)) else slice(None)
        return positions[order][placed[order]]

    count = BODY_POINTS if anatomy.is_body(name) else ROI_POINTS
    slots = np.array(numbers)[placed] - 1
    if len(set(slots)) == len(slots) and set(slots) <= set(range(count)) and len(positions) >= count:
        rows = np.full((count, 3), np.nan)
        rows[slots] = positions[placed]
        return rows
    if placed.sum() in (0, count):
        return positions[placed]
    if len(positions) == count:
        return positions
    absent = sorted(set(range(count)) - set(slots))
    which = f" Point {absent[0] + 1} is missing." if absent and len(absent) == count - placed.sum() else ""
    raise InputError(f"Landmarks of {name}: there are {placed.sum()} points, and there must be {count}.{which}")
