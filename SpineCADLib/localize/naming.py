"""Count the levels, and doubt the count. No other module decides which body is which.

The user's word stands, and so do the names in a mask. Otherwise each witness gives a log-likelihood for every count.
"""

from collections import Counter
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from SpineCADLib.core import anatomy
from SpineCADLib.core.concerns import Concern, Lifetime, doubt, note
from SpineCADLib.core.geometry import Points, unit
from SpineCADLib.core.outlines import Outlined, Outlines
from SpineCADLib.localize.chain import FoundBody
from SpineCADLib.localize.corners import edge_points, find_corners
from SpineCADLib.localize.lasting import doubts_of_names
from SpineCADLib.localize.network import HIGHER, MIRRORED, RANK_STRIDE
from SpineCADLib.localize.renaming import shift_levels

_COUNTS = np.arange(-2, HIGHER + 1)
"""The ranks that the lowest body may have: -1 is S2, 0 is S1 and 1 is L5."""
_SURE = 0.9

# The weights of the network's votes were set by hand.
_TRUST = np.array([1, 1, 0.7, 0.4, 0.3, 0.3, 0.3])
"""By rank. The network sees the sacrum directly but must count to reach the higher levels."""
_BELOW_S1 = 0.35
"""How often a piece that looks like S1 is S2, when there is another sacral piece above it."""
_LEAST_VOTE = 0.01
"""So that no one body can rule a count out."""
_ROOM_FOR_A_BODY = 1.4
"""From one body's centre to the far side of the next, in distances between centres."""

SURELY_SACRAL = 0.71
"""An endplate ratio. In Sudirman's 398 public outlines three S1 in four are under it, and no L5."""
_SQUARE = 0.88
"""In the network's outlines of folds 1 to 4, 96 % of L5 are over it and 2 % of S1."""

# The log-odds that a body is S1 and not L5: a logistic fit to the network's outlines of folds 1 to 4.
_ODDS, _ODDS_PER_RATIO, _ODDS_PER_DEGREE = 17.8, -24.4, 0.153
_SACRAL_ODDS = 4
"""Hardly any L5 is over it."""
_MOST_ODDS = 3
"""Against the network, since an outline that is cut or faded can have any shape."""
_SACRAL_LEAN_DEGREES = 18
"""Halfway between the median L5's and the median S1's."""
_BODIES_WEIGHED = 3

_NO_SACRUM = "the level names are a guess; state the lowest level"


@dataclass(frozen=True)
class Count:
    lowest: int
    """The rank of the chain's lowest body."""
    certainty: float
    """The probability of this count against all others."""

    @property
    def is_sure(self) -> bool:
        return self.certainty >= _SURE


def endplate_ratio(body: Points, above: Points) -> float:
    """The sacrum's shape: a body's lower endplate over its upper one. Both are given as their (n, 2) points in mm."""
    pixels = np.round(body - body.min(axis=0)).astype(int)
    mask = np.zeros(pixels.max(axis=0) + 1, bool)
    mask[*pixels.T] = True
    down = unit(body.mean(axis=0) - above.mean(axis=0))
    top_front, bottom_front, bottom_back, top_back = find_corners(edge_points(mask, np.ones(2)), down)
    return float(np.linalg.norm(bottom_back - bottom_front) / np.linalg.norm(top_back - top_front).clip(1))


def count_levels(chain: list[FoundBody], rank: NDArray[np.float32] | None = None) -> Count:
    """The likeliest count, by the lowest bodies' shapes and the network's (rank, row, column) opinion, if any."""
    if rank is None:  # a mask is taken to end at L5, or at S1 if its shape says so
        scores, weighed = np.select([_COUNTS == 1, _COUNTS == 0], [0, -1e-6], -np.inf), 1
    else:
        scores, weighed = _by_network(chain, rank), _BODIES_WEIGHED
    for body, above in pairwise(chain[: weighed + 1]):
        scores += np.clip(_sacral_odds(body, above), -_MOST_ODDS, _MOST_ODDS) * (_COUNTS + body.step <= 0)
    best = int(scores.argmax())
    count = Count(int(_COUNTS[best]), float(1 / np.exp(scores - scores[best]).sum()))
    if rank is not None and count.lowest == 1 and _ends_like_a_sacrum(chain, RANK_STRIDE * np.array(rank.shape[1:])):
        return Count(0, 0.5)
    return count


def chance_of_mirroring(chain: list[FoundBody], rank: NDArray[np.float32]) -> float:
    """The network's opinion that the picture is upside down or back to front."""
    return float(np.average(_votes(chain, rank)[:, MIRRORED], weights=[len(body.pixels) for body in chain]))


def _votes(chain: list[FoundBody], rank: NDArray[np.float32]) -> NDArray[np.float32]:
    """(body, rank)."""
    return np.array([rank[:, *(body.pixels // RANK_STRIDE).T].mean(axis=1) for body in chain])


def _by_network(chain: list[FoundBody], rank: NDArray[np.float32]) -> NDArray[np.float64]:
    votes, areas = _votes(chain, rank), np.array([len(body.pixels) for body in chain])
    ranks = _COUNTS[:, None] + [body.step for body in chain]
    chances = votes[np.arange(len(chain)), ranks.clip(0, HIGHER)] * np.where(ranks < 0, _BELOW_S1, 1)
    weights = np.minimum(areas / np.median(areas), 1) * (votes[:, :MIRRORED] @ _TRUST)
    return np.asarray(np.log(chances + _LEAST_VOTE) @ weights)


def _sacral_odds(body: FoundBody, above: FoundBody) -> float:
    """S1 tapers towards the feet, and lies well behind the body above it."""
    return _ODDS + _ODDS_PER_RATIO * _ratio(body, above) + _ODDS_PER_DEGREE * _lean(body, above)


def _ratio(body: FoundBody, above: FoundBody) -> float:
    return endplate_ratio(body.pixels.astype(float), above.pixels.astype(float))


def _lean(body: FoundBody, above: FoundBody) -> float:
    down, back = body.centre - above.centre
    return float(np.degrees(np.arctan2(back, down)))


def _ends_like_a_sacrum(chain: list[FoundBody], view: NDArray[np.intp]) -> bool:
    """However square the lowest body is: it leans back, and one below it would have been in view."""
    if len(chain) < 2:
        return False
    lowest, above = chain[:2]
    has_room_below = (lowest.centre + _ROOM_FOR_A_BODY * (lowest.centre - above.centre) < view).all()
    return bool(has_room_below and _lean(lowest, above) > _SACRAL_LEAN_DEGREES)


def level_names(chain: list[FoundBody], lowest: int, stated: str | None = None) -> dict[str, FoundBody]:
    """Name the bodies up from the rank `lowest`. `stated` is the user's name for the lowest above the sacrum."""
    names = anatomy.bodies_upwards(anatomy.SACRUM)
    if stated:
        on_sacrum = lowest <= 0 and anatomy.is_disc(anatomy.disc_between(stated, anatomy.SACRUM))
        names = (anatomy.SACRUM, *anatomy.bodies_upwards(stated))
        lowest = lowest if on_sacrum else 1
    return {names[lowest + body.step]: body for body in chain if 0 <= lowest + body.step < len(names)}


def doubts_of_count(chain: list[FoundBody], count: Count) -> list[Concern]:
    """Of a count that was read from the image."""
    pairs = {count.lowest + body.step: (body, above) for body, above in pairwise(chain)}
    if anatomy.SACRUM not in level_names(chain, count.lowest):
        code, sentence = "no_sacrum", f"no sacrum was found, so {_NO_SACRUM}"
    elif not count.is_sure or (1 in pairs and _sacral_odds(*pairs[1]) > _SACRAL_ODDS):
        code, sentence = "unclear_sacrum", "the top of the sacrum is unclear, so the level names may be off by one"
    elif 0 in pairs and _ratio(*pairs[0]) > _SQUARE:  # a transitional body leans like any S1
        code = "square_sacrum"
        sentence = "S1 is as square as a lumbar body and may be transitional, so the level names may be off by one"
    else:
        return []
    return [doubt(code, sentence, lifetime=Lifetime.NAMES)]


def counted_alone(named: Outlines) -> Outlined:
    """A mask without levels, as its own shapes name it. Five bodies are L1 to L5, as in the fracture paper."""
    counted = note("levels_counted", f"The levels were counted up from the lowest body, taken as {named.bodies[-1]}.")
    if len(set(named.bodies) - {anatomy.SACRUM}) == len(anatomy.LUMBAR_BODIES):
        return Outlined(named, (counted,))
    return Outlined(named, (counted, doubt("no_sacrum", _NO_SACRUM, lifetime=Lifetime.NAMES)))


def counted_by_image(own: Outlined, network: Outlined, matches: dict[str, str]) -> Outlined:
    """Replace a mask's own count by the image's, where that is the better witness."""
    images_doubts = doubts_of_names(network.concerns)
    mask_is_better = not doubts_of_names(own.concerns) and (images_doubts or not own.outlines.grid.sized)
    offsets = {level_offset({body: match}) for body, match in matches.items()}
    if len(offsets) != 1 or mask_is_better or anatomy.SACRUM not in network.outlines:
        return own
    counted = shift_levels(own.outlines, {}, -offsets.pop())[0]
    doubts = (replace(each, rests_on={}) for each in images_doubts)
    return Outlined(counted, (note("levels_counted", "The levels were read from the image."), *doubts))


def doubts_of_given_names(network: Outlined, matches: dict[str, str]) -> list[Concern]:
    """The user's names are doubted only by an image whose own count is sure."""
    if not level_offset(matches) or doubts_of_names(network.concerns):
        return []
    sentence = "the segmentation's level names were kept, but the network counts them differently"
    return [doubt("counted_differently", sentence, lifetime=Lifetime.NAMES)]


def level_offset(matches: dict[str, str]) -> int:
    """By how many levels most of the user's names lie above those of the network's bodies that they match."""
    order = anatomy.USUAL_BODIES
    offsets = Counter(
        order.index(found) - order.index(own) for own, found in matches.items() if {own, found} <= {*order}
    )
    return offsets.most_common(1)[0][0] if offsets else 0
