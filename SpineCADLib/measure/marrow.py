"""The T1 signal of marrow, discs and spinal fluid, each read in a region that can be shown on the image."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from SpineCADLib.core import anatomy
from SpineCADLib.core.geometry import Points, axes_along, polygon_mask, unit
from SpineCADLib.core.landmarks import BACK_WALL
from SpineCADLib.core.spine import Spine
from SpineCADLib.measure.roi import disc_polygon

_FEWEST_PIXELS = 4


@dataclass(frozen=True, eq=False)
class Sample:
    values: NDArray[np.float64]
    region: Points
    """The corners of the region, within its slice."""
    slice: int

    @cached_property
    def median(self) -> float:
        return float(np.median(self.values))


def _sample(spine: Spine, index: int, region: Points, inside: str | None = None) -> Sample | None:
    """None if the region, or its part in the outline `inside`, holds too few pixels."""
    if spine.series is None or index in spine.series.missing_slices:
        return None
    box, mask = polygon_mask(region / spine.grid.spacing[1:], spine.grid.shape[1:])
    if inside:
        mask &= spine.outlines.mask(inside, (slice(index, index + 1), *box))[0]
    if mask.sum() < _FEWEST_PIXELS:
        return None
    return Sample(spine.series.voxels[index][box][mask].astype(float), region, index)


def _shrunk(polygon: Points, share: float) -> Points:
    return polygon.mean(axis=0) + share * (polygon - polygon.mean(axis=0))


def body_signal(spine: Spine, body: str) -> Sample | None:
    """The inner three quarters of the body, clear of its cortex and endplates."""
    return _sample(spine, spine.slice_of(body), _shrunk(spine.points(body), 0.75), body)


def disc_signal(spine: Spine, disc: str) -> Sample | None:
    region = disc_polygon(*map(spine.points, anatomy.bodies_beside(disc)))
    return _sample(spine, spine.slice_of(disc), _shrunk(region, 0.6))


def fluid_signal(spine: Spine, body: str) -> Sample | None:
    """The darkest 3 x 10 mm strip of the canal behind a body: on T1, the one with the fewest nerve roots."""
    wall = spine.points(body)[BACK_WALL]
    down = unit(wall[-1] - wall[0])
    axes = axes_along(down)
    strip = wall[[0, -1]].mean(axis=0) + np.array([(-5, -1.5), (-5, 1.5), (5, 1.5), (5, -1.5)]) @ axes
    index, spacing = spine.slice_of(body), spine.grid.spacing[1:]
    canal = spine.outlines.mask(anatomy.CANAL, index)
    samples = []
    for distance in range(2, 20):
        region = strip + distance * axes[1]
        box, inside = polygon_mask(region / spacing, canal.shape)
        if inside.any() and canal[box][inside].all() and (sample := _sample(spine, index, region)):
            samples.append(sample)
    return min(samples, key=lambda sample: sample.median, default=None)


def zero_level(spine: Spine) -> float:
    """The value that stands for no signal. It is 0 unless the image was stored with an offset, or as z-scores."""
    if spine.series is None or not spine.bodies:
        return 0
    image = spine.series.voxels[spine.slice_of(spine.bodies[len(spine.bodies) // 2])][::3, ::3]
    darkest, bright = np.percentile(image, (0.1, 99))
    return float(darkest) if darkest < 0 or darkest > 0.3 * bright else 0
