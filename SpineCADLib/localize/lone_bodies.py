"""Masks whose levels are stated outside them, by a file's name or by a table of labels."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from SpineCADLib.core import anatomy
from SpineCADLib.core.outlines import Outlines

_SPECK = 0.1
"""Of the largest piece's volume."""
_TALLEST = 1.4
"""One body's height over its depth. Two bodies with the disc between them reach about 1.7."""


def holds_several(outlines: Outlines, body: str) -> bool:
    """Whether a region is too tall for one body, as when a spine's mask is named after its fracture."""
    if body == anatomy.SACRUM:
        return False
    return _too_tall(np.argwhere(outlines.mask(body, outlines.boxes[body])), outlines)


def separate_bodies(outlines: Outlines) -> list[np.ndarray]:
    """The (voxel, 3) indices of each body, head to foot. Empty unless all lack a level and each stands alone."""
    box = outlines.boxes.get(anatomy.UNNAMED_BODIES)
    if box is None or outlines.bodies:
        return []
    pieces, _ = ndimage.label(outlines.mask(anatomy.UNNAMED_BODIES, box), np.ones((3, 3, 3)))
    found = [np.column_stack(indices) for indices in ndimage.value_indices(pieces, ignore_value=0).values()]
    largest = max(map(len, found))
    bodies = [voxels + [axis.start for axis in box] for voxels in found if len(voxels) >= _SPECK * largest]
    if any(_too_tall(voxels, outlines) for voxels in bodies):
        return []
    return sorted(bodies, key=lambda voxels: voxels[:, 1].mean())


def with_levels(outlines: Outlines, levels: Sequence[str]) -> Outlines:
    """Give these levels to the separate bodies, if there are just as many of them."""
    bodies = separate_bodies(outlines)
    if len(bodies) != len(levels):
        return outlines
    labels, names = outlines.labels.copy(), list(outlines.names)
    for voxels, level in zip(bodies, anatomy.head_to_foot(levels), strict=True):
        names.append(level)
        labels[*voxels.T] = len(names)
    return Outlines(labels, outlines.grid, tuple(names)).renamed({anatomy.UNNAMED_BODIES: None})


def _too_tall(voxels: np.ndarray, outlines: Outlines) -> bool:
    low, high = np.percentile(voxels[:, 1:], [2, 98], axis=0)  # a stray speck doesn't count
    height, depth = (high - low) * outlines.grid.spacing[1:]
    return bool(height > _TALLEST * depth)
