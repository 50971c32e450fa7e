"""Normal values for each level, from unfractured bodies in real scans."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from SpineCADLib.core import anatomy
from SpineCADLib.core.spine import Spine
from SpineCADLib.inference.runtime import read_json

FILE_NAME = "normal_values.json"


@dataclass(frozen=True, eq=False)
class Normal:
    heights: NDArray[np.float64]
    """Front, middle and back, in mm, in a patient of median size."""
    depth: float
    convexity: float


@cache
def _table() -> dict[str, dict]:
    return read_json(FILE_NAME, lambda stored: stored["levels"])


def normal_for(spine: Spine, body: str) -> Normal:
    """Levels above the table's highest take its values, shrunk as the thoracic bodies shrink upwards."""
    table = _table()
    level = anatomy.usual_level(body, [disc for disc in spine.discs if disc not in spine.blocked])
    highest = anatomy.head_to_foot(table)[0]
    above = max(0, anatomy.BODIES.index(highest) - anatomy.BODIES.index(level))
    row, size = table[highest if above else level], 0.96**above
    return Normal(np.array(row["heights_mm"]) * size, row["depth_mm"] * size, row["convexity_mm"])
