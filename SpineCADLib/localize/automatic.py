"""Named outlines from a series alone."""

import numpy as np
from numpy.typing import NDArray

from SpineCADLib.core.concerns import Lifetime, doubt
from SpineCADLib.core.errors import InputError
from SpineCADLib.core.exam import Series
from SpineCADLib.core.outlines import Outlined
from SpineCADLib.localize.alignment import BODIES_COMPARED, lines_up
from SpineCADLib.localize.chain import FoundBody, find_chain
from SpineCADLib.localize.lasting import LEVELS_STATED, tied
from SpineCADLib.localize.midline import along_midline, midline_by_row
from SpineCADLib.localize.naming import chance_of_mirroring, count_levels, doubts_of_count, level_names
from SpineCADLib.localize.network import (
    CANAL,
    DISC,
    HIGHER,
    RANK_STRIDE,
    SURE_CANAL,
    map_tissues,
    millimetre_shape,
    predict,
    resized,
    with_second_opinion,
)
from SpineCADLib.localize.painting import paint

FEWEST_BODIES = 3
# Set by hand, on the public series and on flipped copies of them.
_SURE_BODY = 0.9
_UPRIGHT, _MAYBE_MIRRORED, _MIRRORED = 0.1, 0.3, 0.8
"""The network's chance that the picture is mirrored."""
_PLAIN_CANAL_MM2 = 500
_FADED_AREA = 0.75
"""Of the body below."""
_DISC_ABOVE_MM, _DISC_HALF_DEPTH_MM, _SMALLEST_DISC_MM2 = 8, 15, 25


class NoSpineError(InputError):
    """The network finds no lumbar spine in a series."""


def outline_series(series: Series, lowest_level: str | None = None, companion: Series | None = None) -> Outlined:
    """A `companion` that lines up is consulted too: a body that is dark on one series may be plain on the other."""
    maps = map_tissues(series)
    midline = midline_by_row(maps, series.grid.spacing[0])
    if companion:
        centres = [body.centre for body in find_chain(along_midline(maps.tissue, midline))[:BODIES_COMPARED]]
        places = [(int(maps.slices[midline[int(at[0])]]), at + np.array([0, maps.first_column])) for at in centres]
        if lines_up(series, companion, places):
            maps = with_second_opinion(maps, series, companion, {index for index, _ in places})
    assert maps.rank is not None
    tissue = along_midline(maps.tissue, midline)
    chain = _without_faded_top(find_chain(tissue), tissue)
    if sum(body.sureness(tissue) > _SURE_BODY for body in chain) < FEWEST_BODIES:
        raise NoSpineError(
            f"No lumbar spine was found in the image: fewer than {FEWEST_BODIES} vertebral bodies are clear. "
            "It must be a sagittal T1 or T2 MRI near the midline, with the right pixel size and orientation."
        )
    rank = along_midline(maps.rank, midline[::RANK_STRIDE])
    count, mirrored = count_levels(chain, rank), chance_of_mirroring(chain, rank)
    if mirrored > _MAYBE_MIRRORED and _is_upright_when_flipped(series, int(maps.slices[int(np.median(midline))])):
        raise InputError(
            "The spine lies upside down or back to front compared with what the image's header says. "
            "Correct the orientation, or export the scan again."
        )
    if mirrored > _MIRRORED:
        raise NoSpineError("No lumbar spine was found in the image with the orientation that its header gives.")
    if count.lowest == HIGHER and not lowest_level:
        raise NoSpineError("The image shows a spine, but not its lumbar part. If it does, state the lowest level.")
    if len(chain) == FEWEST_BODIES and count.lowest > 0 and not lowest_level:
        raise NoSpineError(
            "No lumbar spine was found in the image: there are few bodies and no sacrum. "
            "If it is one, state the lowest level."
        )
    bodies = level_names(chain, count.lowest, lowest_level)
    concerns = [
        doubt("uncertain_outline", "its outline is uncertain", name, Lifetime.OUTLINE)
        for name, body in bodies.items()
        if body.sureness(tissue) < _SURE_BODY
    ]
    concerns += [LEVELS_STATED] if lowest_level else doubts_of_count(chain, count)
    outlines = paint(maps, midline, bodies, series.grid)
    return Outlined(outlines, tied(concerns, outlines), by_network=True)


def _is_upright_when_flipped(series: Series, index: int) -> bool:
    image = resized(series.image(index), millimetre_shape(series.grid.shape, series.grid.spacing))
    for axes in ((0,), (1,), (0, 1)):
        tissue, rank = predict(np.flip(image, axes))
        chain = find_chain(tissue)
        if len(chain) > FEWEST_BODIES and (tissue[CANAL] > SURE_CANAL).sum() > _PLAIN_CANAL_MM2:
            count = count_levels(chain, rank)
            if chance_of_mirroring(chain, rank) < _UPRIGHT and count.is_sure and count.lowest <= 0:
                return True
    return False


def _without_faded_top(chain: list[FoundBody], tissue: NDArray[np.float32]) -> list[FoundBody]:
    """Leave out a short top body with no disc above it: the view or the coil's reach ends there."""
    if len(chain) < 2:
        return chain
    top, below = chain[-1].pixels, chain[-2].pixels
    row, column = chain[-1].centre.astype(int)
    rows = slice(max(0, top[:, 0].min() - _DISC_ABOVE_MM), row)
    columns = slice(max(0, column - _DISC_HALF_DEPTH_MM), column + _DISC_HALF_DEPTH_MM)
    has_disc = (tissue[DISC, rows, columns] > 0.5).sum() >= _SMALLEST_DISC_MM2
    return chain if has_disc or len(top) >= _FADED_AREA * len(below) else chain[:-1]
