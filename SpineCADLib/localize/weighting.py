"""Tell T1 from T2: spinal fluid is darker than marrow on T1, and brighter on T2."""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from SpineCADLib.core import anatomy
from SpineCADLib.core.concerns import Concern
from SpineCADLib.core.errors import InputError
from SpineCADLib.core.exam import Exam
from SpineCADLib.core.geometry import unit
from SpineCADLib.core.landmarks import BACK_WALL
from SpineCADLib.core.roles import Weighting
from SpineCADLib.core.spine import Spine, Spines

SURELY_T1 = -0.2
SURELY_T2 = 0.2


def checked_weightings(spines: Spines) -> tuple[Exam, list[Concern]]:
    """The exam with the weightings that the pixels show, and a note of each that differs from the stated one.

    Marrow signs read on a T2, or a disc's grade on a T1, would be wrong without looking it.
    """
    seen = {
        spine.series: weighting
        for spine in (spines.primary, *spines.others)
        if spine.series and (weighting := _seen_weighting(spine)) is not spine.weighting
    }
    taken = {series.weighting for series in spines.exam.sagittal if series not in seen}
    changed, concerns = {}, []
    for series, weighting in seen.items():
        changed[series] = replace(series, weighting=Weighting.OTHER if weighting in taken else weighting)
        taken.add(weighting)
        fluid, stated = "bright" if weighting is Weighting.T2 else "dark", series.weighting
        sentence = f"The scan was read as {weighting}: its fluid is {fluid}."
        if stated is not Weighting.UNSTATED:
            sentence = f"The scan given as {stated} has {fluid} spinal fluid, so it is a {weighting}."
            sentence += f" It was not used as a {stated}."
        concerns.append(Concern("weighting_from_pixels", sentence))
    return Exam(tuple(changed.get(series, series) for series in spines.exam.series)), concerns


def _seen_weighting(spine: Spine) -> Weighting:
    assert spine.weighting
    contrast = fluid_contrast(spine)
    if spine.weighting is Weighting.UNSTATED:
        if contrast is None:
            raise InputError(
                "The spinal fluid is not in view, so T1 can't be told from T2. Give the scan as T1 or as T2."
            )
        return Weighting.T2 if contrast > 0 else Weighting.T1
    # Without an outlined canal the contrast is a guess, which is not enough to overrule the user.
    if contrast is not None and anatomy.CANAL in spine.outlines:
        if spine.weighting is Weighting.T1 and contrast > SURELY_T2:
            return Weighting.T2
        if spine.weighting is Weighting.T2 and contrast < SURELY_T1:
            return Weighting.T1
    return spine.weighting


def fluid_contrast(spine: Spine) -> float | None:
    """The canal's signal less the marrow's, as a share of the range of signals there. Positive on T2."""
    contrasts = []
    for body in spine.bodies:
        points, index = spine.points(body), spine.slice_of(body)
        wall, centre = points[BACK_WALL], points.mean(axis=0)
        behind = wall[:, None] + np.arange(3.0, 18)[:, None] * unit(wall.mean(axis=0) - centre)
        inside = centre + np.linspace(0, 0.7, 5)[:, None, None] * (points - centre)
        behind, inside, edge = (
            (places.reshape(-1, 2) / spine.grid.spacing[1:]).T for places in (behind, inside, points)
        )
        if anatomy.CANAL in spine.outlines:
            labels = ndimage.map_coordinates(spine.outlines.labels[index], behind, order=0)
            behind = behind[:, labels == spine.outlines.names.index(anatomy.CANAL) + 1]
        if behind.shape[1] >= 15 and spine.series:
            canal, marrow, rim = (
                ndimage.map_coordinates(spine.series.voxels[index], places, float, order=0, mode="nearest")
                for places in (behind, inside, edge)
            )
            spread = np.ptp(np.concatenate([canal, marrow, rim]))
            contrasts.append((np.percentile(canal, 65) - np.median(marrow)) / spread if spread else 0)
    return float(np.median(contrasts)) if contrasts else None
