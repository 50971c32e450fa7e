"""Everything that is known of a case before it is analysed, from files or from a scene."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from SpineCADLib.core.concerns import Concern
from SpineCADLib.core.exam import Exam
from SpineCADLib.core.landmarks import Landmarks
from SpineCADLib.core.outlines import Outlines
from SpineCADLib.core.roles import Weighting


@dataclass(frozen=True)
class Inputs:
    case: str
    exam: Exam
    outlines: Outlines | None = None
    """The user's own, on their own sagittal grid."""
    landmarks: Landmarks = field(default_factory=dict)
    lowest_level: str | None = None
    """The user's word on the lowest body that is outlined, the sacrum apart."""
    concerns: tuple[Concern, ...] = ()
    """The choices made while reading, and the concerns that were saved with the outlines."""
    choose_again: "Callable[[Mapping[str, Weighting]], Inputs | None] | None" = None
    """Given what the pixels show of the picked series, by `Series.key`: the case with another series, if it has one."""
