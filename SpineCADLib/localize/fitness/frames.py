"""One set of axes for a body or a disc alike."""

from SpineCADLib.core import anatomy
from SpineCADLib.core.geometry import unit
from SpineCADLib.core.landmarks import BACK_WALL
from SpineCADLib.core.spine import Spine
from SpineCADLib.measure.morphometry import body_depth
from SpineCADLib.measure.roi import DiscFrame


def frame_of_level(spine: Spine, level: str) -> DiscFrame:
    """Its origin is the middle of the level's back edge."""
    if anatomy.is_disc(level):
        return DiscFrame.of(spine, level)
    points = spine.points(level)
    wall = points[BACK_WALL].mean(axis=0)
    return DiscFrame(wall, unit(wall - points.mean(axis=0)), body_depth(points))
