"""Whether a series is fit to be read, level by level."""

from collections.abc import Iterator
from dataclasses import replace

from SpineCADLib.core.concerns import Concern, Effect
from SpineCADLib.core.spine import Spine
from SpineCADLib.localize.fitness.coverage import coverage_concerns
from SpineCADLib.localize.fitness.quality import BLURRED, quality_concerns
from SpineCADLib.localize.fitness.size import size_concerns


def fitness_concerns(spine: Spine) -> Iterator[Concern]:
    """Of a series that was outlined. Every finding rests on those outlines, so none is confined to the series."""
    yield from size_concerns(spine)
    yield from coverage_concerns(spine)
    yield from quality_concerns(spine)


def with_spoilt_levels_blocked(spine: Spine) -> Spine:
    """A series that is read beside the outlined one isn't read where it is spoilt, and the other findings stand."""
    assert spine.series is not None
    name = spine.series.role.name if spine.series.role else ""
    spoilt = [
        replace(each, sentence=f"on the {spine.weighting}, {each.sentence}", effect=Effect.BLOCK, series=name)
        for each in quality_concerns(spine)
        if each.code != BLURRED  # the mean signal of a region needs no fine detail
    ]
    return replace(spine, concerns=(*spine.concerns, *spoilt))
