"""The fracture paper's normalisation, and the statistics of a body's grey levels."""

import itertools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from SpineCADLib.core import anatomy
from SpineCADLib.core.errors import NotAssessableError
from SpineCADLib.core.landmarks import LOWER_ENDPLATE, UPPER_ENDPLATE
from SpineCADLib.core.spine import Spine

NAMES = ("coefficient_of_variation", "skewness", "kurtosis")
WHITE = 255
_NUDGED_HALF = 0.5001
"""Rounds exact halves the same way, whatever scale the image was stored in."""
BLOCK_PIXELS = 5
DISC_GREY_LEVEL = 64
"""Where the `disc` normalisation puts the discs. Marrow is seldom more than four times as bright."""


def to_grey_levels(values: NDArray[Any], black: float, white: float) -> NDArray[np.uint8]:
    if not white > black:
        raise NotAssessableError("the image is blank")
    stretched = (values.astype(float) - black) * (WHITE / (white - black))
    return np.floor(stretched + _NUDGED_HALF).clip(0, WHITE).astype(np.uint8)


def grey_range(spine: Spine, image: NDArray[Any], normalisation: str) -> tuple[float, float]:
    """The signals that become grey levels 0 and 255.

    The paper divides by the discs' signal and then stretches the slice, which cancels the division: that is
    `stretch`. With `disc`, the division stands and a dark body stays dark.
    """
    if normalisation == "disc":
        return 0, disc_signal(spine) * WHITE / DISC_GREY_LEVEL
    return float(image.min()), float(image.max())


def disc_signal(spine: Spine) -> float:
    """The mean of a 5 x 5 block in the middle of each gap between neighbouring bodies."""
    means = []
    for upper, lower in itertools.pairwise(spine.bodies):
        if anatomy.is_disc(anatomy.disc_between(upper, lower)):
            middles = [*spine.points(upper)[LOWER_ENDPLATE[1:3]], *spine.points(lower)[UPPER_ENDPLATE[1:3]]]
            centre = np.rint(np.mean(middles, axis=0) / spine.grid.spacing[1:]).astype(int)
            row, column = np.maximum(centre - BLOCK_PIXELS // 2, 0)
            block = spine.midline_image(upper)[row : row + BLOCK_PIXELS, column : column + BLOCK_PIXELS]
            means += [block.mean(dtype=float)] if block.size else []
    if not means:
        raise NotAssessableError("the discs' signal is taken between two neighbouring bodies, and none are outlined")
    if np.mean(means) <= 0:
        raise NotAssessableError("the discs' signal is not above zero, so nothing can be measured against it")
    return float(np.mean(means))


def grey_statistics(values: NDArray[Any]) -> NDArray[np.float64]:
    """In the order of `NAMES`. Kurtosis is 3 for a normal distribution. All are 0 for a uniform region."""
    mean = values.mean(dtype=float)
    deviations = values - mean
    squares = deviations**2
    variance = squares.mean()
    if variance == 0:
        return np.zeros(3)
    third, fourth = (squares * deviations).mean(), (squares**2).mean()
    return np.array([variance**0.5 / mean, third / variance**1.5, fourth / variance**2])
