"""Tell T1 from T2: spinal fluid is darker than marrow on T1, and brighter on T2."""

import numpy as np
from scipy import ndimage

from SpineCADLib.core import anatomy
from SpineCADLib.core.geometry import unit
from SpineCADLib.core.landmarks import BACK_WALL
from SpineCADLib.core.spine import Spine

SURELY_T1 = -0.2
SURELY_T2 = 0.2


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
        if behind.shape[1] >= 15 and spine.scan:
            canal, marrow, rim = (
                ndimage.map_coordinates(spine.scan.voxels[index], places, float, order=0, mode="nearest")
                for places in (behind, inside, edge)
            )
            spread = np.ptp(np.concatenate([canal, marrow, rim]))
            contrasts.append((np.percentile(canal, 65) - np.median(marrow)) / spread if spread else 0)
    return float(np.median(contrasts)) if contrasts else None
