import numpy as np
import pytest

from SpineCADLib.localize.chain import FoundBody
from SpineCADLib.localize.naming import count_levels, doubts_of_count, endplate_ratio, level_names


def trapezoid(top_row, ratio=1.0, tilt=0.0):
    """The pixels of a body 26 mm tall, whose upper endplate is 36 mm long and its lower one `ratio` of that."""
    rows, columns = np.indices((320, 200)) - np.array([top_row + 13, 100])[:, None, None]
    down, back = np.cos(tilt) * rows + np.sin(tilt) * columns, np.cos(tilt) * columns - np.sin(tilt) * rows
    return np.argwhere((np.abs(down) <= 13) & (np.abs(back) <= np.interp(down, (-13, 13), (18, 18 * ratio))))


def chain_on(lowest_ratio, bodies=6):
    return [FoundBody(trapezoid(280 - 36 * step, 1 if step else lowest_ratio), step) for step in range(bodies)]


@pytest.mark.parametrize("ratio", [0.5, 0.7, 1.0])
@pytest.mark.parametrize("tilt", [0, 0.4])
def test_the_endplate_ratio_of_a_trapezoid(ratio, tilt):
    assert endplate_ratio(trapezoid(100, ratio, tilt), trapezoid(64)) == pytest.approx(ratio, abs=0.07)


@pytest.mark.parametrize(("ratio", "lowest"), [(0.6, "S1"), (1.0, "L5")])
def test_a_mask_is_counted_from_the_shape_of_its_lowest_body(ratio, lowest):
    chain = chain_on(ratio)
    assert level_names(chain, count_levels(chain).lowest)[lowest] is chain[0]


def opinion(chain, lowest):
    """A network that is sure of one count."""
    rank = np.zeros((8, 100, 50), np.float32)
    for body in chain:
        rank[min(lowest + body.step, 6), *(body.pixels // 4).T] = 1
    return rank


@pytest.mark.parametrize(
    ("ratio", "lowest", "doubts"), [(0.6, 0, []), (1.0, 0, ["square_sacrum"]), (1.0, 1, ["no_sacrum"])]
)
def test_the_doubts_of_a_count(ratio, lowest, doubts):
    """The last is an upright L5 above a sacrum that has faded out."""
    chain = chain_on(ratio)
    count = count_levels(chain, opinion(chain, lowest))
    assert count.lowest == lowest
    assert [each.code for each in doubts_of_count(chain, count)] == doubts
