"""Settle a case's outlines from whatever was given: a series, the user's masks, their landmarks, or several."""

from dataclasses import replace

import numpy as np

from SpineCADLib.core import anatomy
from SpineCADLib.core.concerns import Lifetime, doubt, note
from SpineCADLib.core.errors import InputError
from SpineCADLib.core.exam import Series
from SpineCADLib.core.inputs import Inputs
from SpineCADLib.core.landmarks import BODY_POINTS
from SpineCADLib.core.outlines import Outlined, Outlines
from SpineCADLib.core.roles import Weighting
from SpineCADLib.inference import runtime
from SpineCADLib.localize.arches import without_arches
from SpineCADLib.localize.automatic import NoSpineError, outline_series
from SpineCADLib.localize.checking import MISPLACED, check_outlines
from SpineCADLib.localize.completion import completed, matching_bodies
from SpineCADLib.localize.derivation import derive_landmarks
from SpineCADLib.localize.fitness.coverage import NO_CANAL_AT_ALL
from SpineCADLib.localize.lasting import LEVELS_STATED, doubts_of_names, still_holding, tied
from SpineCADLib.localize.naming import counted_alone, counted_by_image
from SpineCADLib.localize.polygons import grid_around
from SpineCADLib.localize.renaming import counted_from, with_body_names
from SpineCADLib.localize.unnamed import name_bodies, name_discs

_NEAR_LUMBAR = anatomy.BODIES[anatomy.BODIES.index("T10") :]
_SAME_POINT_MM = 0.2
"""More than a file's rounding or another processor moves a point, and less than a hand can hit."""
_SAME_BODY_MM = 10
"""Well under the distance from one body to the next."""


def settle_outlines(inputs: Inputs, series: Series | None, *, complete: bool) -> Outlined:
    """Named bodies without arches, discs and canal, on the series' grid."""
    marked = [name for name in inputs.landmarks if anatomy.is_body(name)]
    stated = inputs.lowest_level
    if stated and any(
        anatomy.BODIES.index(stated) < anatomy.BODIES.index(body) < len(anatomy.BODIES) - 1 for body in marked
    ):
        raise InputError(f"The lowest level is stated as {stated}, but the landmarks name a lower one. Rename them.")
    companion = inputs.exam.find(Weighting.T1) if series and series.weighting is Weighting.T2 else None
    may_look = complete and runtime.is_installed()
    if inputs.outlines is None and marked:
        if series and may_look and (behind := _behind_landmarks(inputs, series, companion)):
            return behind
        grid = series.grid if series else grid_around(inputs.landmarks)
        return Outlined(Outlines(np.zeros(grid.shape, np.uint8), grid, ()))
    if inputs.outlines is None:
        if series is None:
            raise InputError("There is nothing to analyse: give a scan, a segmentation or the landmarks of a body.")
        return outline_series(series, stated, companion)

    has_levels = bool(inputs.outlines.bodies) or anatomy.UNNAMED_BODIES not in inputs.outlines
    own = _bodies(inputs.outlines, has_levels)
    own = replace(own, outlines=own.outlines.on(series.grid)) if series else own
    saved = still_holding(inputs.concerns, own.outlines)
    network = None
    if series and may_look:
        saved = tuple(each for each in saved if each.code != MISPLACED)  # the image is about to tell
        try:
            network = outline_series(series, None if own.outlines.bodies else stated, companion)
        except NoSpineError:
            if doubts_of_names(own.concerns) and series.grid.sized and not stated:
                raise InputError(
                    "No lumbar spine was found in the image, and the segmentation has no levels. "
                    "If it is a lumbar spine, state the lowest level."
                ) from None
    if network and not has_levels:
        own = counted_by_image(own, network, matching_bodies(own.outlines, network.outlines))
    if stated and own.outlines.bodies:
        own = Outlined(counted_from(own.outlines, stated), (*(own.concerns if has_levels else ()), LEVELS_STATED))
    if series and network:
        found = check_outlines(series, own.outlines, network, inputs, saved)
        own = Outlined(own.outlines, (*own.concerns, *found), by_network=True)
        own = own if marked else _with_the_rest(own, network)
    elif series and may_look:
        sentence = "the network finds no lumbar spine in the image, so check that the outlines belong to it"
        own = replace(own, concerns=(*own.concerns, doubt(MISPLACED, sentence, lifetime=Lifetime.OUTLINE)))
    outlines = name_discs(own.outlines) if anatomy.UNNAMED_DISCS in own.outlines else own.outlines
    if not marked and not any(body in _NEAR_LUMBAR for body in outlines.bodies):
        raise InputError("The segmentation has no lumbar vertebra in the image's view.")
    return Outlined(outlines, (*saved, *tied(own.concerns, outlines)), own.by_network)


def _bodies(outlines: Outlines, has_levels: bool) -> Outlined:
    """The user's bodies without arches, each with a level."""
    if has_levels:
        outlines = outlines.renamed({anatomy.UNNAMED_BODIES: None})
        bodies = without_arches(outlines)
        cut = note("arches_removed", "The bodies were cut out of whole vertebrae.")
        return Outlined(bodies, () if bodies is outlines else (cut,))
    return counted_alone(without_arches(name_bodies(outlines)))


def _behind_landmarks(inputs: Inputs, series: Series, companion: Series | None) -> Outlined | None:
    """The network's outlines, if the landmarks were derived from them: a result's own, with a few points moved or none.

    Polygons through those points would lose the shapes and the canal that the result rested on.
    """
    try:
        network = outline_series(series, inputs.lowest_level, companion)
    except InputError:
        return None
    derived = derive_landmarks(network.outlines, {})
    given = {body: points for body, points in inputs.landmarks.items() if anatomy.is_body(body)}
    names, same = {}, 0
    for found in filter(anatomy.is_body, derived):
        for body, points in given.items():
            distances = np.linalg.norm(points - derived[found], axis=1)
            if np.nanmedian(distances) < _SAME_BODY_MM:
                names[found], same = body, same + int(np.count_nonzero(distances < _SAME_POINT_MM))
    if 2 * same < BODY_POINTS * len(network.outlines.bodies):
        return None
    if anatomy.CANAL not in network.outlines:
        network = replace(network, concerns=(*network.concerns, *tied([NO_CANAL_AT_ALL], network.outlines)))
    is_unchanged = all(names.get(body) == body for body in network.outlines.bodies)
    return network if is_unchanged else replace(network, outlines=with_body_names(network.outlines, names))


def _with_the_rest(own: Outlined, network: Outlined) -> Outlined:
    """Add the network's outlines where the user has none."""
    theirs, whole = own.outlines.bodies, completed(own.outlines, network.outlines)
    added = [body for body in whole.bodies if body not in theirs]
    parts = added + ["discs"] * (whole.discs != own.outlines.discs)
    parts += ["the canal"] * (anatomy.CANAL in whole and anatomy.CANAL not in own.outlines)
    concerns = list(own.concerns)
    if parts:
        concerns.append(note("outlines_added", f"The network added what the segmentation lacks: {', '.join(parts)}."))
    between = whole.bodies[whole.bodies.index(theirs[0]) : whole.bodies.index(theirs[-1])] if theirs else []
    sentence = "it is skipped in the segmentation, so the network outlined it"
    concerns += [doubt("skipped_body", sentence, body, Lifetime.OUTLINE) for body in added if body in between]
    return Outlined(whole, tuple(concerns), by_network=True)
