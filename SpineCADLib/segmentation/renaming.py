"""Move all level names up or down."""

from collections.abc import Iterable

from SpineCADLib import anatomy
from SpineCADLib.values.landmarks import Landmarks, level_of
from SpineCADLib.values.outlines import Outlines


def shift_levels(outlines: Outlines, landmarks: Landmarks, steps: int) -> tuple[Outlines, Landmarks]:
    """With +1 each level takes the name of the one above it. A level pushed below S1 is dropped."""
    changes = shifted_names([*outlines.names, *map(level_of, landmarks)], steps)
    renamed = {
        name.replace(level_of(name), level, 1): points
        for name, points in landmarks.items()
        if (level := changes[level_of(name)])
    }
    return outlines.renamed(changes), renamed


def shifted_names(names: Iterable[str], steps: int) -> dict[str, str | None]:
    levels = [name for name in names if anatomy.is_body(name) or anatomy.is_disc(name)]
    present = {body for level in levels for body in level.split("-")}
    order = [body for body in anatomy.BODIES if body in anatomy.USUAL_BODIES or body in present]
    moved = {body: order[index - steps] for index, body in enumerate(order) if 0 <= index - steps < len(order)}
    changes: dict[str, str | None] = {}
    for level in levels:
        name = "-".join(moved.get(body, "") for body in level.split("-"))
        changes[level] = name if anatomy.is_body(name) or anatomy.is_disc(name) else None
    return changes
