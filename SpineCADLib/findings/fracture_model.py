"""Whether a body is fractured, from its heights, its endplates and the marrow under them: a logistic model."""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.special import expit, ndtr

from SpineCADLib.core.roles import Weighting
from SpineCADLib.findings.declaration import Context
from SpineCADLib.findings.deformity import GENANT_LOSSES, deformities
from SpineCADLib.findings.marrow_signs import t1_bands
from SpineCADLib.inference.runtime import read_json
from SpineCADLib.measure.body_map import bands, body_maps

FILE_NAME = "fractures.json"
MEASURING_ERROR = 0.035
"""Of a loss of height."""
SLIGHT_FRACTURES_RARER = 5
"""Below Genant grade 1, real fractures are far rarer than in training. Chosen to keep false calls few."""
_DARKEST_BAND = {Weighting.T1: 0.4, Weighting.T2: 0.3}
"""The most darkening that counts."""
_SUNK = 0.12
"""A band counts in full only with this much loss. Under an endplate that hasn't sunk, it is usually Modic change."""


@dataclass(frozen=True)
class Weights:
    intercept: float
    by_feature: dict[str, float]


@cache
def shipped_weights() -> Weights:
    return read_json(FILE_NAME, lambda stored: Weights(stored["intercept"], stored["weights"]))


def features(context: Context, body: str) -> dict[str, float]:
    """Each is a share of the expected height or signal. The band is read on T2 only where the T1 can't show it."""
    shape = context.shared(deformities)[body]
    on_t1 = context.shared(t1_bands).get(body)
    on_t2 = None if on_t1 else context.shared(_t2_bands).get(body)
    weight = float(np.clip(shape.thirds.max() / _SUNK, 0, 1)) ** 2
    return {
        **dict(zip(("anterior_loss", "middle_loss", "posterior_loss"), shape.losses.clip(0).tolist(), strict=True)),
        "lowest_third": float(shape.thirds.max()),
        "mean_loss": float(shape.thirds.mean()),
        **dict(zip(("upper_depression", "lower_depression"), shape.depressions.tolist(), strict=True)),
        "pit": shape.pit,
        **dict(zip(("upper_band", "lower_band"), _darkening(on_t1, Weighting.T1, weight), strict=True)),
        "band_on_t2": max(_darkening(on_t2, Weighting.T2, weight)),
    }


def fracture_probability(context: Context, body: str) -> float:
    """A loss that reaches Genant grade 3 is a fracture, whatever the endplates look like."""
    context.used[FILE_NAME] = None
    weights = shipped_weights()
    score = math.fsum(weights.by_feature[name] * value for name, value in features(context, body).items())
    loss = context.shared(deformities)[body].loss
    is_low, _, is_severe = ndtr((loss - np.array(GENANT_LOSSES)) / MEASURING_ERROR)
    score -= (1 - is_low) * math.log(SLIGHT_FRACTURES_RARER)
    return float(max(expit(weights.intercept + score), is_severe))


def _t2_bands(context: Context) -> dict[str, list[float]]:
    return bands(body_maps(t2)) if (t2 := context.spines.on(Weighting.T2)) else {}


def _darkening(ratios: list[float] | None, weighting: Weighting, weight: float) -> list[float]:
    """Under the upper and the lower endplate."""
    return [weight * min(max(1 - each, 0), _DARKEST_BAND[weighting]) for each in ratios or (1, 1)]
