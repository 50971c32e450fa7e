"""What is remembered from one edit to the next."""

import numpy as np

from SpineCADLib.core.exam import Series
from SpineCADLib.core.geometry import Grid
from SpineCADLib.core.memory import Memory, remembered
from SpineCADLib.inference import runtime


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


def test_a_series_counts_by_its_identity_and_threads_share_the_memory(monkeypatch):
    monkeypatch.setattr(runtime, "_threads", 2)
    calls, memory = [], Memory()
    scans = [Series.from_array(np.full((1, 2, 2), value), Grid((1, 2, 2), np.eye(4))) for value in (3, 4)]

    @remembered
    def with_sum(series):
        calls.append(series)
        return series, series.voxels.sum()

    for _ in range(2):
        with memory.in_use():
            assert runtime.in_parallel(with_sum, scans) == [(scans[0], 12), (scans[1], 16)]
    assert len(calls) == 2
