"""The two endplates that flank a disc: the picture that the endplate network judges, and regions to show."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from SpineCADLib.core.geometry import Points, unit
from SpineCADLib.core.landmarks import LOWER_ENDPLATE, UPPER_ENDPLATE
from SpineCADLib.measure.disc_picture import cut_out, offsets_mm
from SpineCADLib.measure.roi import DiscFrame

SHAPE = (24, 48)
_OFFSETS = offsets_mm(SHAPE, (8.5, 23.5))
"""From 7 mm into the disc to 12 mm into the bone, along the whole endplate."""


@dataclass(frozen=True, eq=False)
class Endplate:
    points: Points
    """Its four landmarks, from front to back."""
    into_bone: int
    """1 if its body lies below it, and -1 if above."""

    @property
    def _frame(self) -> DiscFrame:
        front, back = self.points[[0, -1]]
        return DiscFrame((front + back) / 2, unit(back - front), float(np.linalg.norm(back - front)))

    def picture(self, image: NDArray[np.float32], spacing: Points, depth_mm: float) -> NDArray[np.float32]:
        """Level, and with the bone at the bottom, so that upper and lower endplates look alike."""
        return cut_out(image, spacing, self._frame, depth_mm, _OFFSETS * (self.into_bone, 1))

    def band(self, start_mm: float, stop_mm: float) -> Points:
        """The corners of the strip between two depths in the bone."""
        inwards = self.into_bone * self._frame.axes[0]
        return np.concatenate([self.points + start_mm * inwards, self.points[::-1] + stop_mm * inwards])


def endplates(above: Points, below: Points) -> dict[str, Endplate]:
    """From the 12 points of the bodies beside a disc. Each is named as its body's, so `upper` lies below the disc."""
    return {"upper": Endplate(below[UPPER_ENDPLATE], 1), "lower": Endplate(above[LOWER_ENDPLATE], -1)}
