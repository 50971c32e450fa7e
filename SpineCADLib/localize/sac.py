"""Outline the dural sac on an axial T2 slice."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage, special

from SpineCADLib.core.geometry import Points
from SpineCADLib.core.memory import remembered
from SpineCADLib.inference import runtime
from SpineCADLib.localize.axial import AxialSlice
from SpineCADLib.measure.disc_picture import standardise

NAME = "axial_sac"
STEP_MM = 0.6
BOX_MM = np.array([(-10.9, -18.9), (26.9, 18.9)])
MAX_UNSURE_MM = 0.7
"""The area that the network can't decide on, as a band round the sac. Chosen by eye on real slices."""
_RAYS = 36


@dataclass(frozen=True, eq=False)
class Sac:
    on: AxialSlice
    edge: Points
    """(n, 2) offsets from the disc's back edge, starting at the middle of the sac's back wall."""

    @property
    def area_mm2(self) -> float:
        """Square to the canal, since a slanting cut is larger."""
        back, left = self.edge.T
        return abs(float(back @ np.roll(left, 1) - left @ np.roll(back, 1))) / 2 * self.on.slant

    @property
    def depth_mm(self) -> float:
        return float(self.edge[0, 0] - self.edge[_RAYS // 2, 0]) * self.on.slant


@remembered
def outline_sac(where: AxialSlice) -> Sac | None:
    """None unless the whole sac is in view and its edge is clear."""
    picture = standardise(where.picture(BOX_MM, STEP_MM))
    scores, mirrored = runtime.run(NAME, np.stack([picture, picture[:, ::-1]])[:, None])[0]
    scores = (scores + mirrored[:, ::-1]) / 2
    pieces, count = ndimage.label(scores > 0)
    if not count:
        return None
    inside = pieces == np.bincount(pieces.ravel())[1:].argmax() + 1
    girth = np.sqrt(4 * np.pi * inside.sum())
    if np.abs(special.expit(scores) - inside).sum() / girth * STEP_MM > MAX_UNSURE_MM:
        return None
    centre, angles = np.argwhere(inside).mean(axis=0), np.linspace(0, 2 * np.pi, _RAYS, endpoint=False)
    rays, radii = np.array([np.cos(angles), np.sin(angles)]), np.arange(len(scores) / 2, 0, -0.1)
    scores[(pieces > 0) & ~inside] = -1
    # From the outside in, so that a gap within the sac doesn't stop a ray.
    along = ndimage.map_coordinates(scores, centre[:, None, None] + rays[..., None] * radii, order=1, cval=-1)
    edge = BOX_MM[0] + STEP_MM * (centre + (rays * radii[(along > 0).argmax(axis=1)]).T)
    return Sac(where, edge) if where.shows(edge) else None
