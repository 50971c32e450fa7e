"""The sets of features of a vertebral body: the fracture paper's 27, and those that its authors wished for."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from SpineCADLib.core import anatomy
from SpineCADLib.core.errors import NotAssessableError
from SpineCADLib.core.geometry import Mask
from SpineCADLib.core.spine import Spine
from SpineCADLib.features import grey_levels, haralick, ibsi, shape, solid_shape

SIGNAL_NAMES = (*grey_levels.NAMES, *haralick.NAMES)
PAPER_NAMES = (*SIGNAL_NAMES, *shape.NAMES)
SOLID_NAMES = tuple(f"solid_{name}" for name in (*SIGNAL_NAMES, *solid_shape.NAMES))
T2_NAMES = tuple(f"t2_{name}" for name in SIGNAL_NAMES)
CONTEXT_NAMES = ("marrow_to_disc", "marrow_to_neighbours", "marrow_to_bodies", "spread_to_bodies", "area_to_neighbours")
FEWEST_PIXELS = 16
FEWEST_SLICES = 3


def signal_features(levels: NDArray[np.uint8], mask: Mask) -> NDArray[np.float64]:
    """The 3 grey-level and 14 texture features, of a slice or a volume."""
    return np.concatenate([grey_levels.grey_statistics(levels[mask]), haralick.haralick(levels, mask)])


def paper_features(levels: NDArray[np.uint8], mask: Mask, spacing: ArrayLike = (1, 1)) -> NDArray[np.float64]:
    """The 27 features of a (row, column) image, in the order of `PAPER_NAMES`."""
    return np.concatenate([signal_features(levels, mask), shape.shape_features(mask, spacing)])


def paper_set(spine: Spine, body: str, normalisation: str) -> dict[str, float]:
    return _named(PAPER_NAMES, paper_features(*midline_crop(spine, body, normalisation), spine.grid.spacing[1:]))


def t2_set(spine: Spine, body: str, normalisation: str) -> dict[str, float]:
    return _named(T2_NAMES, signal_features(*midline_crop(spine, body, normalisation)))


def ibsi_set(spine: Spine, body: str, normalisation: str) -> dict[str, float]:
    return ibsi.ibsi_features(*midline_crop(spine, body, normalisation), spine.grid.spacing[1:])


def solid_set(spine: Spine, body: str, normalisation: str) -> dict[str, float]:
    """The whole body, on the grey scale of its midline slice."""
    black, white = grey_levels.grey_range(spine, spine.midline_image(body), normalisation)
    box = spine.outlines.boxes.get(body)
    if spine.series is None or box is None or box[0].stop - box[0].start < FEWEST_SLICES:
        raise NotAssessableError(f"3-D features need an outline on {FEWEST_SLICES} slices or more")
    if any(box[0].start <= missing < box[0].stop for missing in spine.series.missing_slices):
        raise NotAssessableError("a slice through the body is missing")
    mask = spine.outlines.mask(body, box)
    signal = signal_features(grey_levels.to_grey_levels(spine.series.voxels[box], black, white), mask)
    return _named(SOLID_NAMES, np.concatenate([signal, solid_shape.solid_shape_features(mask, spine.grid.spacing)]))


def context_set(spine: Spine, body: str, normalisation: str) -> dict[str, float]:
    """The body against the discs, its two neighbours and all other bodies. Ratios need the signal as stored."""
    bodies = [name for name in spine.bodies if name == body or name not in (anatomy.SACRUM, *spine.blocked)]
    marrow = {name: spine.midline_image(name)[spine.midline_mask(name)].astype(float) for name in bodies}
    own = marrow.pop(body)
    others = {name: values for name, values in marrow.items() if len(values) >= FEWEST_PIXELS}
    neighbours = [
        values for name, values in others.items() if anatomy.is_disc("-".join(anatomy.head_to_foot((name, body))))
    ]
    if not neighbours or len(own) < FEWEST_PIXELS:
        raise NotAssessableError("the body and one of its neighbours must both be outlined")
    references = np.array(
        [
            grey_levels.disc_signal(spine),
            np.mean([values.mean() for values in neighbours]),
            np.median([values.mean() for values in others.values()]),
            np.median([values.std() for values in others.values()]),
            np.mean([len(values) for values in neighbours]),
        ]
    )
    if references.min() <= 0:
        raise NotAssessableError("the other bodies have no signal to compare with")
    return _named(CONTEXT_NAMES, np.array([own.mean(), own.mean(), own.mean(), own.std(), len(own)]) / references)


def midline_crop(spine: Spine, body: str, normalisation: str) -> tuple[NDArray[np.uint8], Mask]:
    """The normalised grey levels and the mask of a body, on its midline slice."""
    image, mask = spine.midline_image(body), spine.midline_mask(body)
    if np.count_nonzero(mask) < FEWEST_PIXELS:
        raise NotAssessableError("the outline is too small to measure")
    box = spine.outlines.boxes[body][1:]
    return grey_levels.to_grey_levels(image[box], *grey_levels.grey_range(spine, image, normalisation)), mask[box]


def _named(names: tuple[str, ...], values: NDArray[np.float64]) -> dict[str, float]:
    return dict(zip(names, values.tolist(), strict=True))
