"""The shape of a body's endplates on the midline, from its outline."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from SpineCADLib.core.landmarks import BOTTOM_BACK, BOTTOM_FRONT, TOP_BACK, TOP_FRONT
from SpineCADLib.core.spine import Spine

PLACES = np.linspace(0.1, 0.9, 17)
"""Along an endplate, from its front corner (0) to its back corner (1)."""
_NODE_PLACES = 9
"""A pit that is narrower than this, 45 % of the endplate, is focal."""
_HEIGHTS = np.linspace(-0.3, 1.3, 81)


@dataclass(frozen=True, eq=False)
class Endplates:
    """Arrays are in mm, at `PLACES`."""

    heights: NDArray[np.float64]
    sags: NDArray[np.float64]
    """(2, n): how far the upper and the lower endplate lie inside the line between their corners."""

    @classmethod
    def of(cls, spine: Spine, body: str) -> "Endplates":
        points, index = spine.points(body), spine.slice_of(body)
        tops, bottoms = (
            points[front] + PLACES[:, None] * (points[back] - points[front])
            for front, back in ((TOP_FRONT, TOP_BACK), (BOTTOM_FRONT, BOTTOM_BACK))
        )
        pixels = (tops + _HEIGHTS[:, None, None] * (bottoms - tops)) / spine.grid.spacing[1:]
        mask = spine.outlines.mask(body, index).view(np.uint8)
        inside = ndimage.map_coordinates(mask, np.moveaxis(pixels, -1, 0), float, order=1)
        step, lengths = _HEIGHTS[1] - _HEIGHTS[0], np.linalg.norm(bottoms - tops, axis=1)
        heights = inside.sum(axis=0) * step
        middles = (_HEIGHTS @ inside + 0.5e-6) / (inside.sum(axis=0) + 1e-6)
        return cls(heights * lengths, np.array([middles - heights / 2, 1 - middles - heights / 2]) * lengths)

    @cached_property
    def broad_sags(self) -> NDArray[np.float64]:
        """The sags with their focal pits filled."""
        return np.asarray(ndimage.grey_opening(self.sags, size=(1, _NODE_PLACES), mode="nearest"))

    @property
    def heights_without_pits(self) -> NDArray[np.float64]:
        return np.asarray(self.heights + (self.sags - self.broad_sags).sum(axis=0))

    @property
    def pits(self) -> NDArray[np.float64]:
        """How deep the deeper of the two endplates' focal pits is."""
        return np.asarray((self.sags - self.broad_sags).max(axis=0))
