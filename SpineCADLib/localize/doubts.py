"""Find the levels that can be judged but that a reader should check."""

from collections.abc import Iterator
from itertools import pairwise

from SpineCADLib.core import anatomy
from SpineCADLib.core.concerns import Concern, doubt
from SpineCADLib.core.spine import Spine
from SpineCADLib.localize.chain import WIDEST_DISC_MM
from SpineCADLib.measure.morphometry import disc_height, lordosis

# Set by hand, wide enough to pass sound outlines of real spines.
_REVERSED_CURVE_DEGREES = -15
_FEWEST_BODIES_OF_A_CURVE = 4


def find_doubts(spine: Spine) -> Iterator[Concern]:
    yield from _doubts_of_gaps(spine)
    if _has_reversed_curve(spine):
        yield doubt("reversed_curve", "the lumbar curve is reversed: check the orientation and the level names")


def _doubts_of_gaps(spine: Spine) -> Iterator[Concern]:
    """Compare the gap between each two bodies with what their names say lies in it."""
    for upper, lower in pairwise(spine.bodies):
        has_room_for_a_body = disc_height(spine.points(upper), spine.points(lower)).value > WIDEST_DISC_MM
        are_neighbours = anatomy.is_disc(anatomy.disc_between(upper, lower))
        if (upper, lower) == ("L4", "S1") and has_room_for_a_body:
            continue
        if are_neighbours == has_room_for_a_body:
            sentence = f"the gap between {upper} and {lower} doesn't fit their names, so the levels may be miscounted"
            yield doubt("miscounted", sentence)
        elif not are_neighbours:
            for body in (upper, lower):
                yield doubt("skipped_body", f"a body between {upper} and {lower} has no outline", body)
        elif lower == anatomy.SACRUM and upper != "L5":
            yield doubt("unusual_count", f"this spine is outlined with {upper[1]} lumbar vertebrae")


def _has_reversed_curve(spine: Spine) -> bool:
    lumbar = [spine.points(body) for body in spine.bodies if body[0] in "LS"]
    return len(lumbar) >= _FEWEST_BODIES_OF_A_CURVE and lordosis(lumbar[0], lumbar[-1]).value < _REVERSED_CURVE_DEGREES
