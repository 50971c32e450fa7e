"""Move all level names up or down."""

from collections.abc import Sequence

from SpineCADLib.core import anatomy
from SpineCADLib.core.landmarks import Landmarks, level_of
from SpineCADLib.core.outlines import Outlines


def shift_levels(outlines: Outlines, landmarks: Landmarks, steps: int) -> tuple[Outlines, Landmarks]:
    """With +1 each level takes the name of the one above it. A level pushed below S1 is dropped."""
    changes = shifted_names([*outlines.names, *map(level_of, landmarks)], steps)
    renamed = {
        name.replace(level_of(name), level, 1): points
        for name, points in landmarks.items()
        if (level := changes[level_of(name)])
    }
    return outlines.renamed(changes), renamed


def counted_from(outlines: Outlines, lowest_level: str) -> Outlines:
    """Name the bodies again, so that the lowest above the sacrum is `lowest_level`."""
    bodies = [body for body in outlines.bodies if body != anatomy.SACRUM]
    if not bodies or bodies[-1] == lowest_level:
        return outlines
    order = _order(outlines.bodies)
    upwards = zip(order[order.index(bodies[-1]) :: -1], anatomy.bodies_upwards(lowest_level), strict=False)
    return with_body_names(outlines, {anatomy.SACRUM: anatomy.SACRUM, **dict(upwards)})


def with_body_names(outlines: Outlines, bodies: dict[str, str]) -> Outlines:
    """Rename these bodies and the discs between them, and drop the other levels."""
    return outlines.renamed(_changes(outlines.names, bodies))


def shifted_names(names: Sequence[str], steps: int) -> dict[str, str | None]:
    order = _order(names)
    return _changes(names, {body: order[at - steps] for at, body in enumerate(order) if 0 <= at - steps < len(order)})


def _order(names: Sequence[str]) -> list[str]:
    """The usual bodies, head to foot, with the variants that are among `names`."""
    present = {body for name in names for body in name.split("-")}
    return [body for body in anatomy.BODIES if body in anatomy.USUAL_BODIES or body in present]


def _changes(names: Sequence[str], bodies: dict[str, str]) -> dict[str, str | None]:
    """The new name of each body and disc, given those of the bodies."""
    levels = filter(anatomy.is_level, names)
    moved = {name: "-".join(bodies.get(body, "") for body in name.split("-")) for name in levels}
    return {old: new if anatomy.is_level(new) else None for old, new in moved.items()}
