"""Put outlines and landmarks together as a checked spine."""

from dataclasses import replace

import numpy as np

from SpineCADLib.core import anatomy
from SpineCADLib.core.concerns import Concern, block
from SpineCADLib.core.exam import Series
from SpineCADLib.core.landmarks import Landmarks
from SpineCADLib.core.outlines import Outlined, Outlines
from SpineCADLib.core.spine import Spine
from SpineCADLib.localize.derivation import derive_landmarks
from SpineCADLib.localize.doubts import find_doubts
from SpineCADLib.localize.faults import find_faults, refuse_if_mirrored
from SpineCADLib.localize.fitness import fitness_concerns
from SpineCADLib.localize.fitness.coverage import NO_CANAL_AT_ALL
from SpineCADLib.localize.lasting import tied
from SpineCADLib.localize.polygons import with_polygons


def assemble(series: Series | None, outlined: Outlined, own: Landmarks) -> Spine:
    """Derive the points that aren't the user's `own`, draw the outlines that are missing, and check them all."""
    landmarks = derive_landmarks(_where_seen(outlined.outlines, series), own)
    spine = Spine(series, with_polygons(outlined.outlines, landmarks, own), landmarks)
    refuse_if_mirrored(spine)
    found = (*_unplaced(own, landmarks), *find_faults(spine), *find_doubts(spine))
    if outlined.by_network and not own and anatomy.CANAL not in spine.outlines:
        found += tied([NO_CANAL_AT_ALL], spine.outlines)
    spine = replace(spine, concerns=(*outlined.concerns, *found))
    return replace(spine, concerns=(*spine.concerns, *fitness_concerns(spine)))


def _where_seen(outlines: Outlines, series: Series | None) -> Outlines:
    """The outlines without their parts on missing slices, where nothing could be judged."""
    if series is None or not outlines.labels[list(series.missing_slices)].any():
        return outlines
    labels = outlines.labels.copy()
    labels[list(series.missing_slices)] = 0
    return replace(outlines, labels=labels)


def _unplaced(own: Landmarks, landmarks: Landmarks) -> list[Concern]:
    """The bodies that lack a point, and an outline to derive it from."""
    return [
        block("point_not_placed", f"point {np.isnan(points[:, 0]).argmax() + 1} of {name} is not placed", name)
        for name, points in own.items()
        if anatomy.is_body(name) and name not in landmarks
    ]
