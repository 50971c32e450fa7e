"""The signals of marrow, spinal fluid and the fat of the back, by which the kinds of image are told apart."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from SpineCADLib.core import anatomy
from SpineCADLib.core.geometry import Points, unit
from SpineCADLib.core.landmarks import BACK_WALL
from SpineCADLib.core.spine import Spine
from SpineCADLib.measure.marrow import disc_signal, zero_level

_CANAL_MM = np.arange(3.0, 18)
_BACK_MM = np.arange(25.0, 130, 0.5)
_SKIN_REACH_MM = 70
"""Behind the bodies. A narrower view may hold no fat from under the skin."""
_FEWEST_CANAL_SAMPLES = 15


@dataclass(frozen=True)
class Signals:
    """Medians over the bodies, each on its midline slice."""

    fluid_contrast: float
    """The canal's signal less the marrow's, as a share of the range of signals there. Positive on T2."""
    marrow: float
    fluid: float
    fat: float
    """The brightest tissue of the back. NaN if the view ends before the skin."""
    fat_to_muscle: float
    """Over the tissue just beneath it, which is as near the coil."""
    ink: float
    """The darkest signal beside that tissue, over the muscle's further in. Opposed phases draw a black line there."""
    disc: float


def signals_of(spine: Spine) -> Signals | None:
    """None if the canal is not in view."""
    zero = zero_level(spine)
    found = [each for body in spine.bodies if (each := _beside(spine, body, zero))]
    if not found:
        return None
    columns = [column[np.isfinite(column)] for column in np.array(found).T]
    between = (disc for disc in spine.discs if {*anatomy.bodies_beside(disc)} <= {*spine.bodies})
    discs = [sample.median - zero for disc in between if (sample := disc_signal(spine, disc))]
    medians = (np.median(each) if 2 * len(each) >= len(found) else np.nan for each in columns)
    return Signals(*medians, np.median(discs) if discs else np.nan)  # type: ignore[call-arg]


def _beside(spine: Spine, body: str, zero: float) -> tuple[float, ...] | None:
    assert spine.series
    points, index = spine.points(body), spine.slice_of(body)
    wall, centre = points[BACK_WALL], points.mean(axis=0)
    backward = unit(wall.mean(axis=0) - centre)

    def sampled(image: NDArray[np.generic], places: Points, outside: float = np.nan) -> Points:
        pixels = np.moveaxis(places / spine.grid.spacing[1:], -1, 0)
        return np.asarray(ndimage.map_coordinates(image, pixels, float, order=0, cval=outside))

    behind = wall[:, None] + _CANAL_MM[:, None] * backward
    if anatomy.CANAL in spine.outlines:
        behind = behind[sampled(spine.outlines.mask(anatomy.CANAL, index), behind, 0) > 0]
    inside = centre + np.linspace(0, 0.7, 5)[:, None, None] * (points - centre)
    image = spine.series.voxels[index]
    canal, marrow, rim = (
        each[np.isfinite(each)] - zero for each in (sampled(image, p) for p in (behind, inside, points))
    )
    if len(canal) < _FEWEST_CANAL_SAMPLES or not len(marrow):
        return None
    spread = np.ptp(np.concatenate([canal, marrow, rim]))
    fluid, bone = np.percentile(canal, 65), np.median(marrow)
    contrast = (fluid - bone) / spread if spread else 0
    rays = sampled(image, wall[:, None] + _BACK_MM[:, None] * backward) - zero
    return contrast, bone, fluid, *_of_the_back(rays)


def _of_the_back(rays: Points) -> tuple[float, float, float]:
    """`fat`, `fat_to_muscle` and `ink`, from (ray, half mm) signals that go back from the canal."""
    if np.isnan(rays[:, _BACK_MM <= _SKIN_REACH_MM]).any():
        return np.nan, np.nan, np.nan
    found = []
    for ray, even in zip(rays, ndimage.median_filter(np.nan_to_num(rays), (1, 5)), strict=True):
        fat, peak = even.max(), even.argmax()
        edge = max([16, *np.flatnonzero(even[:peak] < 0.6 * fat)])
        muscle = max(np.median(ray[edge - 16 : edge - 4]), 1e-9)
        beneath = max(np.percentile(even[max(peak - 40, 0) : peak + 1], 10), 1e-9)
        found.append((fat, fat / beneath, ray[edge - 4 : edge + 2].min() / muscle))
    return tuple(np.median(found, axis=0))
