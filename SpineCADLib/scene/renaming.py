"""Shift all level names in the scene. What is pushed below the sacrum is set aside, and shifting back restores it."""

import numpy as np

from SpineCADLib.core.landmarks import Landmarks, level_of
from SpineCADLib.localize.renaming import shifted_names
from SpineCADLib.scene import segmentations
from SpineCADLib.scene.record import Record
from SpineCADLib.scene.verdicts import Verdicts


def shift(record: Record, own: Landmarks, verdicts: Verdicts, steps: int) -> tuple[Landmarks, Verdicts]:
    """Rename the segments in place, and give the user's points and verdicts under their new names."""
    for _ in range(abs(steps)):
        own, verdicts = _step(record, own, verdicts, 1 if steps > 0 else -1)
    return own, verdicts


def _step(record: Record, own: Landmarks, verdicts: Verdicts, step: int) -> tuple[Landmarks, Verdicts]:
    segments = segmentations.segment_names(record.outlines)
    changes = shifted_names([*segments.values(), *map(level_of, own), *verdicts], step)

    def moved(name: str) -> str | None:
        level = changes.get(level_of(name), level_of(name))
        return level and name.replace(level_of(name), level, 1)

    new_segments = {key: moved(name) for key, name in segments.items()}
    new_own = {new: places for name, places in own.items() if (new := moved(name))}
    new_verdicts = {new: verdict for name, verdict in verdicts.items() if (new := moved(name))}
    aside = record["set_aside"] or []
    if step < 0:
        aside.append(
            {
                "segments": {key: name for key, name in segments.items() if not moved(name)},
                "points": {name: places for name, places in own.items() if not moved(name)},
                "verdicts": {name: verdict for name, verdict in verdicts.items() if not moved(name)},
            }
        )
    elif aside:
        last = aside.pop()
        new_segments |= last["segments"]
        new_own |= {name: np.array(places) for name, places in last["points"].items()}
        new_verdicts |= last["verdicts"]
    record["set_aside"] = aside
    record["selected"] = record["selected"] and moved(record["selected"])
    segmentations.rename_segments(record.outlines, new_segments)
    return new_own, new_verdicts
