"""Whether a series' pixels can be trusted at each level. The limits pass nearly all of the public scans."""

from collections.abc import Iterator
from statistics import median

import numpy as np
from scipy import ndimage

from SpineCADLib.core import anatomy
from SpineCADLib.core.concerns import Concern, block, doubt
from SpineCADLib.core.exam import Series
from SpineCADLib.core.geometry import Points, unit
from SpineCADLib.core.landmarks import BACK_WALL, BOTTOM_FRONT, LOWER_ENDPLATE, TOP_FRONT, UPPER_ENDPLATE
from SpineCADLib.core.memory import remembered
from SpineCADLib.core.spine import Spine
from SpineCADLib.localize.fitness import artefacts
from SpineCADLib.localize.fitness.frames import frame_of_level
from SpineCADLib.measure.marrow import body_signal, disc_signal
from SpineCADLib.measure.morphometry import body_heights

BLURRED = "blurred"
COARSEST_PIXEL_MM = 1.55
"""A herniation of 3 mm must span two pixels."""
_LEAST_DETAIL = 0.09
_MOST_GHOSTING = 0.12
_VOID_TO_MARROW = 0.12
_VOID_MM, _VOID_AMONG_BLACK_MM = 10, 16
"""Widths: more than that of cortex, ligament or a vein."""
_VOID_SIDE_MM = 8
_LATTICE = np.mgrid[-8:9:2, -49:16:2].reshape(2, -1).T
"""Mm down and back from the middle of a level's back edge."""
_CANAL_MM = 25
_SMALLEST_VIEW_MM = 90
"""A smaller crop has too few pixels for a spectrum."""
_SHORT = 0.78
"""A whole top body is often 0.85 of those below it. A cut that could pass for a fracture leaves less than this."""
_FADED = 0.33
_FEATURELESS = 0.05
"""Of the marrow's signal. Fat, vessels and bowel in front of a spine differ by far more."""


def quality_concerns(spine: Spine) -> Iterator[Concern]:
    if spine.series is None or not spine.bodies:
        return
    for code, sentence in _of_the_whole_image(spine):
        yield from (doubt(code, sentence, level) for level in (*spine.bodies, *spine.discs))
    yield from _voids(spine)
    yield from _faded_ends(spine)


def _of_the_whole_image(spine: Spine) -> Iterator[tuple[str, str]]:
    assert spine.series is not None
    if spine.series.false_colour:
        yield "false_colour", "the picture is in false colour: give it in grey"
    lumbar, spacing = spine.bodies[-6:], spine.grid.spacing[1:]
    image = spine.midline_image(lumbar[len(lumbar) // 2])
    points = np.concatenate([spine.points(body) for body in lumbar])
    corners = np.array([points.min(axis=0), points.max(axis=0) + np.array([0, _CANAL_MM])])
    start, stop = np.maximum(corners / spacing, 0).astype(int)
    column = image[start[0] : stop[0], start[1] : stop[1]]
    # A drawn or blank image has no texture to measure.
    has_texture = column.size and np.mean(column[1:, 1:] != column[:-1, :-1]) > 0.1
    pixel_mm = artefacts.true_pixel_mm(column, spacing) if has_texture else spacing.max()
    if pixel_mm > COARSEST_PIXEL_MM:
        yield "coarse_pixels", "the pixels are too coarse to show small changes"
    elif has_texture and artefacts.fine_detail(column, spacing) < _LEAST_DETAIL:
        yield BLURRED, "the image is blurred, or enlarged from pixels too coarse to show small changes"
    is_large = min(image.shape * spacing) >= _SMALLEST_VIEW_MM
    if has_texture and is_large and artefacts.ghosting(image, spacing) > _MOST_GHOSTING:
        yield "motion", "the image has heavy ghosts, as from motion"


def _voids(spine: Spine) -> Iterator[Concern]:
    marrow = {body: sample.median for body in spine.bodies if (sample := body_signal(spine, body))}
    zero = float(spine.midline_image(spine.bodies[-1]).min())
    levels, found = (*spine.bodies, *spine.discs), set()
    for level in levels if marrow else ():
        # The coil's reach varies along the spine, so the nearest bodies set the scale.
        place = anatomy.BODIES.index(level.split("-")[0])
        nearest = sorted(marrow, key=lambda body: abs(anatomy.BODIES.index(body) - place))[:3]
        limit = zero + _VOID_TO_MARROW * (median(marrow[body] for body in nearest) - zero)
        if _has_void(spine, level, limit, _VOID_MM) and (
            not _has_black_discs(spine, limit) or _has_void(spine, level, limit, _VOID_AMONG_BLACK_MM)
        ):
            found.add(level)
    for level in levels:
        if {level, *level.split("-")} & found:
            yield doubt("signal_void", "a signal void, as from metal, hides part of it", level)


def _has_void(spine: Spine, level: str, limit: float, width_mm: float) -> bool:
    assert spine.series is not None
    reach = int(_VOID_SIDE_MM / spine.grid.spacing[0])
    beside = {spine.slice_of(level) + side * reach for side in (-1, 0, 1)} - set(spine.series.missing_slices)
    return _is_dark_on(spine.series, sorted(beside), _places(spine, level), width_mm, limit)


@remembered
def _is_dark_on(series: Series, slices: list[int], places: Points, width_mm: float, limit: float) -> bool:
    images = [series.voxels[index] for index in slices if 0 <= index < len(series.voxels)]
    return artefacts.has_dark_patch(images, series.grid.spacing[1:], places, width_mm, limit)


def _has_black_discs(spine: Spine, limit: float) -> bool:
    """Then the image's window has clipped all fibrous tissue to black, and a small black patch means nothing."""
    samples = (disc_signal(spine, disc) for disc in spine.discs)
    return sum(bool(sample and np.percentile(sample.values, 25) < limit) for sample in samples) > len(spine.discs) / 2


def _places(spine: Spine, level: str) -> Points:
    """A lattice over the canal behind a level, and over a body's core. A worn disc may be as dark as a void."""
    frame = frame_of_level(spine, level)
    front = 1 if anatomy.is_disc(level) else 6 - frame.depth
    return frame.origin + _LATTICE[_LATTICE[:, 1] >= front] @ frame.axes


def _faded_ends(spine: Spine) -> Iterator[Concern]:
    """An end body that is short, with nothing to be seen beyond it, is cut by the end of the signal."""
    if len(spine.bodies) < 2:
        return
    for (body, *neighbours), side in ((spine.bodies[:4], UPPER_ENDPLATE), (spine.bodies[::-1][:4], LOWER_ENDPLATE)):
        if body == anatomy.SACRUM or body in spine.blocked:
            continue
        points = spine.points(body)
        own, *others = ([each.value for each in body_heights(spine.points(name))] for name in (body, *neighbours))
        is_short = (own < _SHORT * np.median(others, axis=0)).any()
        outward = unit(points[side].mean(axis=0) - points.mean(axis=0))
        image, spacing = spine.midline_image(body), spine.grid.spacing[1:]
        if (
            is_short
            and artefacts.contrast_beyond(image, spacing, points[side], outward) < _FADED
            and not _is_masked(spine)
        ):
            yield block("faded_edge", f"{body} is cut off where the image fades", body)


def _is_masked(spine: Spine) -> bool:
    """A masked or drawn image is blank all round the spine, so a blank beyond its end tells of no cut."""
    in_front: list[float] = []
    marrow: list[float] = []
    for body in spine.bodies:
        points = spine.points(body)
        front = points[TOP_FRONT : BOTTOM_FRONT + 1]
        places = front + np.linspace(0.2, 0.5, 6)[:, None, None] * (front - points[BACK_WALL])
        for values, where in ((in_front, places.reshape(-1, 2)), (marrow, points.mean(axis=0, keepdims=True))):
            values += ndimage.map_coordinates(
                spine.midline_image(body), (where / spine.grid.spacing[1:]).T, order=0, mode="nearest"
            ).tolist()
    return bool(np.ptp(np.percentile(in_front, (10, 90))) < _FEATURELESS * median(marrow))
