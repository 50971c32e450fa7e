"""Give each body of a chain its level."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from SpineCADLib.core import anatomy
from SpineCADLib.localize.chain import Link
from SpineCADLib.localize.network import RANK_STRIDE

HIGHER, MIRRORED = 6, 7
_TRUST = np.array([1, 1, 0.7, 0.4, 0.3, 0.3, 0.3])
"""The network sees the sacrum directly but must count to reach the higher levels."""
_BELOW_S1 = 0.35
"""How often a piece that looks like S1 is S2, when there is another sacral piece above it."""


@dataclass(frozen=True)
class Count:
    lowest: int
    """The levels from S1 up to the chain's lowest body: 0 for S1, 1 for L5, -1 for S2."""
    certainty: float
    """The probability of this count against all others."""
    mirrored: float
    """The probability that the picture is upside down or back to front."""


def count_levels(chain: list[Link], rank: NDArray[np.float32]) -> Count:
    """The count that best fits the network's opinion, (rank, row, column), of all the bodies together."""
    votes = np.array([rank[:, *(link.pixels // RANK_STRIDE).T].mean(axis=1) for link in chain])
    sizes = np.array([len(link.pixels) for link in chain])
    steps = np.array([link.step for link in chain])
    candidates = np.arange(-2, HIGHER + 1)
    ranks = candidates[:, None] + steps
    chance = votes[np.arange(len(chain)), ranks.clip(0, HIGHER)] * np.where(ranks < 0, _BELOW_S1, 1)
    weights = np.minimum(sizes / np.median(sizes), 1) * (votes[:, :MIRRORED] @ _TRUST)
    scores = np.log(chance + 0.01) @ weights
    best = int(scores.argmax())
    return Count(
        int(candidates[best]),
        float(1 / np.exp(scores - scores[best]).sum()),
        float(np.average(votes[:, MIRRORED], weights=sizes)),
    )


def level_names(chain: list[Link], lowest: int, stated: str | None = None) -> dict[str, Link]:
    """Name the bodies from `lowest` levels above S1. `stated` is the user's name for the lowest above the sacrum."""
    names = anatomy.bodies_upwards(anatomy.SACRUM)
    if stated:
        on_sacrum = lowest <= 0 and stated in ("L4", "L5", "L6")
        names = (anatomy.SACRUM, *anatomy.bodies_upwards(stated))
        lowest = lowest if on_sacrum else 1
    return {names[lowest + link.step]: link for link in chain if 0 <= lowest + link.step < len(names)}
