"""Progress with the time left, on standard error."""

import sys
import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

Item = TypeVar("Item")

_FIRST_GAP_S = 1.0
_LONGEST_GAP_S = 30.0


def track(items: Iterable[Item], total: int, what: str) -> Iterator[Item]:
    """Pass the items on. A terminal gets a bar; a log or a pipe gets lines like `cases: 12/400, 1:20 left`."""
    if sys.stderr.isatty():
        from tqdm import tqdm

        layout = "{desc}: {n}/{total} |{bar}| {remaining} left"
        yield from tqdm(items, what, total, bar_format=layout, smoothing=0.05, miniters=1, dynamic_ncols=True)
        return
    print(f"{what}: 0/{total}", file=sys.stderr, flush=True)
    done_when_shown, pace = 1, 0.0
    for done, item in enumerate(items, 1):
        now = time.monotonic()
        if done == 1:  # the wait for the first is mostly start-up, and says nothing of the pace
            start = shown = now
        # Lines thin out as the run goes on, so that a day's log stays short.
        if done == total or now - shown >= min(_FIRST_GAP_S + (now - start) / 100, _LONGEST_GAP_S):
            # Recent cases count most: a resumed run races through those that are already done.
            latest = (now - shown) / max(done - done_when_shown, 1)
            pace = 0.7 * pace + 0.3 * latest if pace else latest
            print(f"{what}: {done}/{total}, {_clock(pace * (total - done))} left", file=sys.stderr, flush=True)
            shown, done_when_shown = now, done
        yield item


def _clock(seconds: float) -> str:
    minutes, seconds = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours}:{minutes:02}:{seconds:02}" if hours else f"{minutes}:{seconds:02}"
