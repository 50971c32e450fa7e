"""A default probability and its cut, refitted to one site's labels."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, logit

from SpineCADLib.core.geometry import Mask
from SpineCADLib.learning.rbf_network import Floats

_PRIOR_SPREADS = np.array([0.3, 1.5])
"""Of the slope round 1 and the intercept round 0. Chosen so that few labels move them little, and 250 freely."""
_LEAST_SLOPE = 0.1
"""A site may move the scale, but never turn it round."""
_LEAST_CHANCE = 1e-6


@dataclass(frozen=True)
class Adjustment:
    slope: float
    intercept: float
    """On the log odds."""
    cut: float
    """The adjusted probability from which the finding is given."""

    def __post_init__(self) -> None:
        if not (0 < self.slope < np.inf and np.isfinite(self.intercept) and 0 < self.cut <= 1):
            raise ValueError("its calibration is impossible")

    @classmethod
    def fit(cls, chances: Floats, truth: Mask) -> "Adjustment":
        """A logistic regression whose prior is the default."""
        from scipy.optimize import minimize

        predictors = np.column_stack([_log_odds(chances), np.ones(len(chances))])

        def cost(weights: Floats) -> tuple[float, Floats]:
            odds, strain = predictors @ weights, (weights - (1, 0)) / _PRIOR_SPREADS
            loss = (np.logaddexp(0, odds) - truth * odds).sum() + strain @ strain / 2
            return loss, (expit(odds) - truth) @ predictors + strain / _PRIOR_SPREADS

        weights = minimize(cost, (1, 0), jac=True, bounds=[(_LEAST_SLOPE, None), (None, None)]).x
        return cls(float(weights[0]), float(weights[1]), best_kappa_cut(expit(predictors @ weights)))

    def __call__(self, chances: ArrayLike) -> Floats:
        return expit(self.slope * _log_odds(chances) + self.intercept)


def best_kappa_cut(chances: ArrayLike) -> float:
    """The cut at which calibrated probabilities expect the best kappa. It is steadier than the best one observed."""
    ranked = np.sort(chances)[::-1]
    called, prevalence = np.arange(1, len(ranked) + 1) / len(ranked), ranked.mean()
    found = ranked.cumsum() / len(ranked)
    kappas = 2 * (found - called * prevalence) / (called + prevalence - 2 * called * prevalence)
    return float(ranked[kappas.argmax()])


def _log_odds(chances: ArrayLike) -> Floats:
    return logit(np.clip(chances, _LEAST_CHANCE, 1 - _LEAST_CHANCE))
