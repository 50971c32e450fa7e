"""Whether the slices pass through each level's midline, and reach to both sides of it."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from SpineCADLib.core import anatomy
from SpineCADLib.core.concerns import Concern, Lifetime, block, doubt
from SpineCADLib.core.roles import Weighting
from SpineCADLib.core.spine import Spine
from SpineCADLib.localize.fitness.frames import frame_of_level

NO_CANAL_AT_ALL = doubt("no_canal", "no canal is seen: the slices miss the midline", lifetime=Lifetime.OUTLINE)

_SIDE_MM = 6
"""A stack that ends nearer to the midline than this misses that side's subarticular zone."""
_LOPSIDED_MM = 8
"""Two routine slices."""
_THIN_STACK_MM = 11
"""Up to three routine slices count as a middle slice."""
_BEHIND_MM = np.arange(0.5, 30)
_GRAZED_MM = 6
"""Behind a body's middle, where no disc or ligament narrows it, a sac this shallow is cut near its side."""
_TIGHT_MM, _ROOMY_MM, _SQUEEZING_MM = 4, 11, 6
"""A tight sac is believed only between bodies that have a roomy one, or behind a disc that reaches far into it."""
_FLUID_SHARE, _FLUID_MM, _FLUID_REACH_MM = 0.7, 4, 16


def coverage_concerns(spine: Spine) -> Iterator[Concern]:
    yield from _of_the_stack(spine)
    if anatomy.CANAL in spine.outlines:
        yield from _of_the_canal(spine)


def _of_the_stack(spine: Spine) -> Iterator[Concern]:
    if spine.series is None:
        return
    seen = np.setdiff1d(np.arange(spine.grid.shape[0]), spine.series.missing_slices) * spine.grid.spacing[0]
    if not len(seen) or np.ptp(seen) < _THIN_STACK_MM:
        what = "The image is a single slice" if len(seen) <= 1 else f"The slices span only {np.ptp(seen):.0f} mm"
        yield Concern("single_slice", f"{what}, so a finding to either side would be missed.")
        return
    for disc in spine.discs:
        left, right = np.abs(seen[[0, -1]] - spine.slice_of(disc) * spine.grid.spacing[0])
        if min(left, right) < _SIDE_MM and round(abs(left - right)) >= _LOPSIDED_MM:
            sentence = f"the slices stop at or near the midline, so its {'left' if left < right else 'right'} is unseen"
            yield replace(doubt("one_side", sentence, disc), finding="herniation")


def _of_the_canal(spine: Spine) -> Iterator[Concern]:
    levels = [level for level in (*spine.bodies, *spine.discs) if level != anatomy.SACRUM]
    depths = {level: _depth(spine, level, anatomy.CANAL) for level in levels}
    for level, depth in depths.items():
        if not depth and not _has_fluid_behind(spine, level):
            sentence = "no canal is seen behind it: the slice is off the midline, or the canal is blocked"
            yield doubt("no_canal", sentence, level)
        elif depth and anatomy.is_disc(level):
            beside = np.mean([depths[body] for body in anatomy.bodies_beside(level) if body in depths])
            is_outermost = spine.slice_of(level) in (0, spine.grid.shape[0] - 1)
            is_unexplained = depth < _TIGHT_MM and beside < _ROOMY_MM and _depth(spine, level, level) < _SQUEEZING_MM
            if beside < _GRAZED_MM or (is_outermost and is_unexplained):
                sentence = "the canal's width is not given: the slice seems off its middle, or it is narrow throughout"
                yield replace(block("off_midline", sentence, level), finding="canal")


def _depth(spine: Spine, level: str, region: str) -> int:
    """How many mm of a region lie behind a level."""
    return int(np.sum(_behind(spine, level, spine.outlines.labels) == spine.outlines.label(region)))


def _has_fluid_behind(spine: Spine, level: str) -> bool:
    """Whether spinal fluid runs past a level that the canal's outline leaves out. A foramen's fat is too short."""
    if spine.weighting is not Weighting.T2 or spine.series is None:
        return False
    image, canal = spine.midline_image(level), spine.outlines.mask(anatomy.CANAL, spine.slice_of(level))
    if not canal.any():
        return False
    fluid = image.min() + _FLUID_SHARE * (np.percentile(image[canal], 75) - image.min())
    lines = (_behind(spine, level, spine.series.voxels, down)[:_FLUID_REACH_MM] for down in range(-12, 13, 4))
    return all(np.sum(line > fluid) >= _FLUID_MM for line in lines)


def _behind(spine: Spine, level: str, voxels: NDArray[Any], down_mm: float = 0) -> NDArray[Any]:
    """The values at each mm behind a level, on its midline slice."""
    frame = frame_of_level(spine, level)
    line = frame.origin + down_mm * frame.axes[0] + _BEHIND_MM[:, None] * frame.back
    return ndimage.map_coordinates(voxels[spine.slice_of(level)], (line / spine.grid.spacing[1:]).T, order=0)
