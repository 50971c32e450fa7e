"""A body's marrow on every slice through it, on a lattice that follows the body's own axes."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from SpineCADLib.core import anatomy
from SpineCADLib.core.geometry import Mask, Points
from SpineCADLib.core.spine import Spine
from SpineCADLib.measure.marrow import Sample, zero_level
from SpineCADLib.measure.morphometry import body_axes

UPPER, LOWER = 0, 1
CELL_MM = 1.5
BAND_DEPTH = 0.3
_ENDPLATE_REACH = 0.5
_BRIGHTEST_SOUND = 1.1
"""Times the neighbours' signal."""
_FEWEST_FOR_SHADING = 3
_PATCH = (1, 5, 5)
"""In cells: about the largest square in a lesion of 10 mm."""
_LEAST_OF_PATCH = 0.78
_MARGIN_MM = 5
_SLICE_STEP_MM = 3
_SIDE_MM = 4
"""A slice this near to the body's side holds cortex and muscle as well as marrow."""

Values = NDArray[np.floating]


@dataclass(frozen=True, eq=False)
class Focus:
    sample: Sample
    """On the slice where it is widest."""
    diameter: float
    """Of a circle with its area, in mm."""
    endplate: int | None
    """The one that it spreads along, keeping to that half of the body."""


@dataclass(frozen=True, eq=False)
class BodyMap:
    """Arrays are (slice, down, back)."""

    values: Values
    inside: Mask
    core: Mask
    """The cells that hold marrow alone."""
    slices: NDArray[np.int_]
    midline: int
    """Its place in `slices`."""
    places: Points
    """(down, back, 2): where each cell lies within its slice, in mm."""

    @classmethod
    def of(cls, spine: Spine, body: str, zero: float) -> "BodyMap | None":
        """None if the body has no marrow to read. `zero` is the value that stands for no signal."""
        if spine.series is None or body not in spine.outlines:
            return None
        points, spacing, middle = spine.points(body), spine.grid.spacing, spine.slice_of(body)
        axes = body_axes(points)
        local = points @ axes.T
        spans = zip(local.min(axis=0) - _MARGIN_MM, local.max(axis=0) + _MARGIN_MM, strict=True)
        places = np.stack(np.meshgrid(*(np.arange(*span, CELL_MM) for span in spans), indexing="ij"), -1) @ axes
        pixels = np.rint(places / spacing[1:]).astype(int)
        in_view = ((pixels >= 0) & (pixels < spine.grid.shape[1:])).all(axis=-1)
        rows, columns = np.moveaxis(pixels * in_view[..., None], -1, 0)
        step = max(1, int(_SLICE_STEP_MM / spacing[0]))
        span = spine.outlines.boxes[body][0]
        slices = np.setdiff1d(np.arange(middle % step, spine.grid.shape[0], step), spine.series.missing_slices)
        slices = slices[(slices >= span.start - step) & (slices < span.stop + step)]
        if middle not in slices:
            return None
        cells = slices[:, None, None], rows, columns
        inside = in_view & (spine.outlines.labels[cells] == spine.outlines.label(body))
        reach, midline = max(1, round(_SIDE_MM / (step * spacing[0]))), int(np.searchsorted(slices, middle))
        core = ndimage.minimum_filter(inside, (1, 3, 3), mode="constant")
        between_sides = ndimage.minimum_filter1d(inside, 2 * reach + 1, axis=0, mode="nearest")
        between_sides[midline] = True  # a user may outline no other slice
        core &= between_sides
        if core[midline].sum() < _PATCH[1]:
            return None
        return cls(spine.series.voxels[cells].astype(np.float32) - zero, inside, core, slices, midline, places)

    @cached_property
    def median(self) -> float:
        return float(np.median(self.values[self.core]))

    @cached_property
    def depth(self) -> Values:
        """How far down the body each cell lies: 0 at the upper endplate, and 1 at the lower."""
        above = np.cumsum(self.inside, axis=1, dtype=np.float32)
        return (above - 0.5) / np.maximum(above[:, -1:], 1)

    def under(self, endplate: int, reach: float) -> Mask:
        """The marrow within a share of the height from the `UPPER` or `LOWER` endplate."""
        return self.core & (np.abs(self.depth - endplate) < reach)

    def band(self, endplate: int, ceiling: float) -> float:
        """The signal under an endplate over that further in, which two thirds of the endplate don't exceed.

        Marrow further in counts as no brighter than `ceiling`, so that fat at one end makes no band at the other.
        """
        layers = np.array([self.under(endplate, BAND_DEPTH), self.under(endplate, 0.9) & ~self.under(endplate, 0.45)])
        sums, counts = (self.values * layers).sum(axis=2), layers.sum(axis=2)
        both = (counts > 0).all(axis=0) & (sums[1] > 0)
        means = sums[:, both] / counts[:, both]
        return float(np.percentile(means[0] / means[1].clip(max=ceiling), 67)) if both.sum() >= _PATCH[2] else 1

    @cached_property
    def mottling(self) -> float:
        """How much patches of 5 mm differ from the marrow round them, as a share of its signal. Noise averages out."""
        core, values = self.core[self.midline].astype(np.float32), (self.values * self.core)[self.midline]
        fine, broad = (
            ndimage.uniform_filter(values, size)[core > 0] / ndimage.uniform_filter(core, size)[core > 0]
            for size in (3, 9)
        )
        return float(np.median(np.abs(fine - broad)) / max(self.median, 1e-9))

    def focus(self, cells: Mask) -> Focus | None:
        """The widest region of these cells that is thick enough to be a lesion, and not a vein or the cortex."""
        cells = cells & self.core
        if cells.sum() < _LEAST_OF_PATCH * np.prod(_PATCH):
            return None
        is_thick = cells & (ndimage.uniform_filter(cells.astype(np.float32), _PATCH, mode="constant") > _LEAST_OF_PATCH)
        if not is_thick.any():
            return None
        index = int(is_thick.sum(axis=(1, 2)).argmax())
        regions = ndimage.label(cells[index])[0]
        region = regions == np.bincount(regions[is_thick[index]]).argmax()
        (top, front), (bottom, back) = np.argwhere(region).min(axis=0) - 1, np.argwhere(region).max(axis=0) + 1
        corners = self.places[[top, bottom, bottom, top], [front, front, back, back]]
        is_flat = back - front > bottom - top
        halves = (e for e in (UPPER, LOWER) if is_flat and self.under(e, _ENDPLATE_REACH)[index][region].mean() > 0.9)
        return Focus(
            Sample(self.values[index][region].astype(float), corners, int(self.slices[index])),
            float(2 * CELL_MM * np.sqrt(region.sum() / np.pi)),
            next(halves, None),
        )

    @property
    def shows_sides(self) -> bool:
        """Whether marrow was read on both sides of the midline."""
        return bool(self.core[: self.midline].any() and self.core[self.midline + 1 :].any())


def body_maps(spine: Spine) -> dict[str, BodyMap]:
    """Of each body that can be read, head to foot, without the coil's fall in signal from the back to the front."""
    zero = zero_level(spine)
    maps = {b: found for b in spine.bodies if b not in spine.blocked and (found := BodyMap.of(spine, b, zero))}
    slope = float(np.median([_shading(each) for each in maps.values()])) if len(maps) >= _FEWEST_FOR_SHADING else 0
    return {b: replace(each, values=each.values / np.exp(slope * _backwards(each))) for b, each in maps.items()}


def _backwards(body: BodyMap) -> Values:
    """Each column's distance from the middle one."""
    count = body.values.shape[2]
    return np.arange(count, dtype=np.float32) - (count - 1) / 2


def _shading(body: BodyMap) -> float:
    """The rise in log signal from each column to the next."""
    core = body.core[body.midline]
    values, columns = body.values[body.midline][core], np.broadcast_to(_backwards(body), core.shape)[core]
    halves = columns < columns.mean(), columns > columns.mean()
    front, back = (float(np.median(values[half])) if half.any() else 0 for half in halves)
    return (
        float(np.log(back / front) / (columns[halves[1]].mean() - columns[halves[0]].mean()))
        if min(front, back) > 0
        else 0
    )


def neighbours(maps: Mapping[str, BodyMap], body: str) -> list[BodyMap]:
    """The two on each side, since the coil's brightness changes along the spine."""
    names = list(maps)
    index = names.index(body)
    return [maps[other] for other in names[max(0, index - 2) : index + 3] if other != body]


def bands(maps: Mapping[str, BodyMap]) -> dict[str, list[float]]:
    """`BodyMap.band` of each body's upper and lower endplate."""
    found = {}
    for name, body in maps.items():
        sound = float(np.median([each.median for each in neighbours(maps, name)] or body.median))
        found[name] = [body.band(endplate, max(_BRIGHTEST_SOUND * sound, 1e-9)) for endplate in (UPPER, LOWER)]
    return found


def across_the_disc(spine: Spine, body: str, endplate: int) -> str:
    """The body that faces an endplate. It is empty if none is in view."""
    pairs = map(anatomy.bodies_beside, spine.discs)
    return next((pair[endplate] for pair in pairs if pair[1 - endplate] == body), "")
