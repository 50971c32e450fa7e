"""Named outlines from a scan alone."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from SpineCADLib.core import anatomy
from SpineCADLib.core.concerns import Concern, Lifetime, doubt
from SpineCADLib.core.errors import InputError
from SpineCADLib.core.exam import Series
from SpineCADLib.core.geometry import unit
from SpineCADLib.core.outlines import Outlined
from SpineCADLib.localize.alignment import lines_up
from SpineCADLib.localize.chain import Link, find_chain
from SpineCADLib.localize.corners import edge_points, find_corners
from SpineCADLib.localize.lasting import LEVELS_STATED, tied
from SpineCADLib.localize.midline import midline_by_row
from SpineCADLib.localize.naming import HIGHER, count_levels, level_names
from SpineCADLib.localize.network import (
    BODY,
    CANAL,
    DISC,
    RANK_STRIDE,
    map_tissues,
    millimetre_shape,
    predict,
    resized,
    with_second_opinion,
)
from SpineCADLib.localize.painting import paint

FEWEST_BODIES = 3
_SURE_BODY = 0.9
_SURE_COUNT = 0.9
_SQUARE_SACRUM = 0.88
"""The lower endplate over the upper one. It is about 0.6 in a usual S1."""


class NoSpineError(InputError):
    """The network finds no lumbar spine in a scan."""


def along_midline(maps: NDArray[np.float32], midline: NDArray[np.intp]) -> NDArray[np.float32]:
    """From (slice, channel, row, column), take each row from its own midline slice."""
    return maps[midline, :, np.arange(len(midline))].transpose(1, 0, 2)


def outline_scan(scan: Series, lowest_level: str | None = None, companion: Series | None = None) -> Outlined:
    """A `companion` that lines up is consulted too: a body that is dark on one scan may be plain on the other."""
    maps = map_tissues(scan)
    midline = midline_by_row(maps, scan.grid.spacing[0])
    if companion:
        centres = [link.pixels.mean(axis=0) for link in find_chain(along_midline(maps.tissue, midline))[:6]]
        places = [(int(maps.slices[midline[int(at[0])]]), at + np.array([0, maps.first_column])) for at in centres]
        if lines_up(scan, companion, places):
            maps = with_second_opinion(maps, scan, companion, {index for index, _ in places})
    assert maps.rank is not None
    tissue = along_midline(maps.tissue, midline)
    chain = _without_faded_top(find_chain(tissue), tissue)
    sureness = {link: float(tissue[BODY][*link.pixels.T].mean()) for link in chain}
    if sum(value > _SURE_BODY for value in sureness.values()) < FEWEST_BODIES:
        raise NoSpineError(
            f"No lumbar spine was found in the image: fewer than {FEWEST_BODIES} vertebral bodies are clear. "
            "It must be a sagittal T1 or T2 MRI near the midline, with the right pixel size and orientation."
        )
    count = count_levels(chain, along_midline(maps.rank, midline[::RANK_STRIDE]))
    if count.mirrored > 0.3 and _is_upright_when_flipped(scan, int(maps.slices[int(np.median(midline))])):
        raise InputError(
            "The spine lies upside down or back to front compared with what the image's header says. "
            "Correct the orientation, or export the scan again."
        )
    if count.mirrored > 0.8:
        raise NoSpineError("No lumbar spine was found in the image with the orientation that its header gives.")
    if count.lowest == HIGHER and not lowest_level:
        raise NoSpineError("The image shows a spine, but not its lumbar part. If it does, state the lowest level.")
    if count.lowest == 1 and _has_room_below(chain, tissue):
        # A body below would have been outlined, so this is the sacrum, however square.
        count = replace(count, lowest=0, certainty=0.5)
    if len(chain) == FEWEST_BODIES and count.lowest > 0 and not lowest_level:
        raise NoSpineError(
            "No lumbar spine was found in the image: there are few bodies and no sacrum. "
            "If it is one, state the lowest level."
        )
    bodies = level_names(chain, count.lowest, lowest_level)
    concerns = [
        doubt("uncertain_outline", "its outline is uncertain", name, Lifetime.OUTLINE)
        for name, link in bodies.items()
        if sureness[link] < _SURE_BODY
    ]
    concerns += [LEVELS_STATED] if lowest_level else _doubts_of_count(bodies, chain, count.certainty)
    outlines = paint(maps, midline, bodies, scan.grid)
    return Outlined(outlines, tied(concerns, outlines), by_network=True)


def _doubts_of_count(bodies: dict[str, Link], chain: list[Link], certainty: float) -> list[Concern]:
    if anatomy.SACRUM not in bodies:
        code, sentence = "no_sacrum", "no sacrum was found, so the level names are a guess; state the lowest level"
    elif certainty < _SURE_COUNT:
        code, sentence = "unclear_sacrum", "the top of the sacrum is unclear, so the level names may be off by one"
    elif _is_square(bodies[anatomy.SACRUM], chain):
        code = "square_sacrum"
        sentence = "S1 is as square as a lumbar body and may be transitional, so the level names may be off by one"
    else:
        return []
    return [doubt(code, sentence, lifetime=Lifetime.NAMES)]


def _is_square(sacrum: Link, chain: list[Link]) -> bool:
    mask = np.zeros(sacrum.pixels.max(axis=0) + 1, bool)
    mask[*sacrum.pixels.T] = True
    down = unit(chain[0].pixels.mean(axis=0) - chain[1].pixels.mean(axis=0))
    top_front, bottom_front, bottom_back, top_back = find_corners(edge_points(mask, np.ones(2)), down)
    return bool(np.linalg.norm(bottom_back - bottom_front) > _SQUARE_SACRUM * np.linalg.norm(top_back - top_front))


def _has_room_below(chain: list[Link], tissue: NDArray[np.float32]) -> bool:
    lowest, above = (link.pixels.mean(axis=0) for link in chain[:2])
    return bool((lowest + 1.4 * (lowest - above) < tissue.shape[1:]).all())


def _is_upright_when_flipped(scan: Series, index: int) -> bool:
    image = resized(scan.image(index), millimetre_shape(scan.grid.shape, scan.grid.spacing))
    for axes in ((0,), (1,), (0, 1)):
        tissue, rank = predict(np.flip(image, axes))
        chain = find_chain(tissue)
        if len(chain) > FEWEST_BODIES and (tissue[CANAL] > 0.8).sum() > 500:
            count = count_levels(chain, rank)
            if count.mirrored < 0.1 and count.certainty > _SURE_COUNT and count.lowest <= 0:
                return True
    return False


def _without_faded_top(chain: list[Link], tissue: NDArray[np.float32]) -> list[Link]:
    """Leave out a short top body with no disc above it: the view or the coil's reach ends there."""
    if len(chain) < 2:
        return chain
    top, below = chain[-1].pixels, chain[-2].pixels
    row, column = top.mean(axis=0).astype(int)
    above = tissue[DISC, max(0, top[:, 0].min() - 8) : row, max(0, column - 15) : column + 15]
    return chain[:-1] if len(top) < 0.75 * len(below) and (above > 0.5).sum() < 25 else chain
