"""Whether the spine has a size, and the levels have names, that the models know."""

from collections.abc import Iterator

import numpy as np

from SpineCADLib.core import anatomy
from SpineCADLib.core.concerns import Concern, doubt
from SpineCADLib.core.spine import Spine
from SpineCADLib.measure.morphometry import body_depth

ADULT_SIZE_MM = (25, 44)
"""The middle 90 % of the public scans measure 29 to 39 mm."""
HIGHEST_KNOWN = "T10"
"""The highest body that has normal values of its own."""
_FEWEST_BODIES = 3


def size_concerns(spine: Spine) -> Iterator[Concern]:
    size = _lumbar_size(spine)
    for level in (*spine.bodies, *spine.discs):
        if size and not ADULT_SIZE_MM[0] <= size <= ADULT_SIZE_MM[1]:
            how = "small" if size < ADULT_SIZE_MM[0] else "large"
            yield doubt("wrong_scale", f"the spine is too {how} for an adult's: check the pixel size", level)
        if anatomy.BODIES.index(level.split("-")[0]) < anatomy.BODIES.index(HIGHEST_KNOWN):
            yield doubt("above_range", f"the models know no level above {HIGHEST_KNOWN}", level)


def _lumbar_size(spine: Spine) -> float | None:
    """The geometric mean of the bodies' depth and their distance apart, so that neither spurs nor collapse decide."""
    bodies = [spine.points(body) for body in spine.bodies if body[0] == "L"]
    if len(bodies) < _FEWEST_BODIES or not spine.grid.sized:
        return None
    apart = np.linalg.norm(np.diff(np.mean(bodies, axis=1), axis=0), axis=1)
    return float(np.sqrt(np.median(apart) * np.median([body_depth(body) for body in bodies])))
