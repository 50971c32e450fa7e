"""What is remembered from one edit to the next."""

import numpy as np

from SpineCADLib.core.memory import Memory, remembered


def test_only_the_same_input_is_recalled_and_only_from_the_last_use():
    calls, memory = [], Memory()

    @remembered
    def doubled(values):
        calls.append(values[0])
        return 2 * values

    for firsts in ([1, 2], [1, 3], [1, 2]):
        with memory.in_use():
            for first in firsts:
                answer = doubled(np.array([first, 0]))
                assert answer.tolist() == [2 * first, 0]
                answer[:] = -1  # which must not reach the next caller
    doubled(np.array([1, 0]))
    assert calls == [1, 2, 3, 2, 1]
