"""Settle a case's outlines from whatever was given: a series, the user's masks, their landmarks, or several."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from SpineCADLib.core import anatomy
from SpineCADLib.core.concerns import Concern, Lifetime, block, doubt, note
from SpineCADLib.core.errors import InputError
from SpineCADLib.core.exam import Series
from SpineCADLib.core.geometry import Grid
from SpineCADLib.core.inputs import Inputs
from SpineCADLib.core.outlines import Outlined, Outlines
from SpineCADLib.core.roles import Weighting
from SpineCADLib.inference import runtime
from SpineCADLib.localize.arches import without_arches
from SpineCADLib.localize.automatic import NoSpineError, outline_series
from SpineCADLib.localize.completion import completed, matching_bodies, shared_areas
from SpineCADLib.localize.lasting import LEVELS_STATED, doubts_of_names, still_holding, tied
from SpineCADLib.localize.naming import counted_alone, counted_by_image, doubts_of_given_names
from SpineCADLib.localize.polygons import grid_around
from SpineCADLib.localize.renaming import counted_from
from SpineCADLib.localize.unnamed import name_bodies, name_discs

_NEAR_LUMBAR = anatomy.BODIES[anatomy.BODIES.index("T10") :]
# Shares of a body's area, set by hand.
_LEAST_COVER = 0.7
_ON_BONE = 0.6
_MISPLACED = "misplaced_outlines"


def settle_outlines(inputs: Inputs, series: Series | None, *, complete: bool) -> Outlined:
    """Named bodies without arches, discs and canal, on the series' grid."""
    marked = [name for name in inputs.landmarks if anatomy.is_body(name)]
    stated = inputs.lowest_level
    if stated and any(
        anatomy.BODIES.index(stated) < anatomy.BODIES.index(body) < len(anatomy.BODIES) - 1 for body in marked
    ):
        raise InputError(f"The lowest level is stated as {stated}, but the landmarks name a lower one. Rename them.")
    companion = inputs.exam.find(Weighting.T1) if series and series.weighting is Weighting.T2 else None
    if inputs.outlines is None and marked:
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
    network, may_look = None, complete and runtime.is_installed()
    if series and may_look:
        saved = tuple(each for each in saved if each.code != _MISPLACED)  # the image is about to tell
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
    if network:
        found = _checked(own.outlines, network, inputs.outlines.grid)
        own = Outlined(own.outlines, (*own.concerns, *found), by_network=True)
        own = own if marked else _with_the_rest(own, network)
    elif series and may_look:
        sentence = "the network finds no lumbar spine in the image, so check that the outlines belong to it"
        own = replace(own, concerns=(*own.concerns, doubt(_MISPLACED, sentence, lifetime=Lifetime.OUTLINE)))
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


def _checked(own: Outlines, network: Outlined, mask_grid: Grid) -> Iterator[Concern]:
    """Doubt the user's outlines where the image speaks against them. They stand all the same."""
    matches = matching_bodies(own, network.outlines)
    areas = {body: shared_areas(own, network.outlines, body, match) for body, match in matches.items()}
    # The network's own outlines keep its doubts, even from a program that has dropped those saved with them.
    if set(map(own.digest, own.bodies)) & set(map(network.outlines.digest, network.outlines.bodies)):
        yield from still_holding(network.concerns, own)
    for body in (body for body, (_, covered) in areas.items() if covered < _LEAST_COVER and body != anatomy.SACRUM):
        voxels = np.argwhere(network.outlines.mask(matches[body]))
        indices = mask_grid.to_index(network.outlines.grid.to_patient(voxels))[:, 1:]
        beyond_mask = ((indices < -0.5) | (indices > np.array(mask_grid.shape[1:]) - 0.5)).any(axis=1)
        if beyond_mask.mean() > 1 - _LEAST_COVER:
            yield block("cut_off", "it is cut off by the edge of the segmentation", body, Lifetime.OUTLINE)
        else:
            sentence = "its outline covers only part of the body that the image shows"
            yield doubt("partial_outline", sentence, body, Lifetime.OUTLINE)
    if 2 * sum(on_bone > _ON_BONE for on_bone, _ in areas.values()) < len(own.bodies):
        yield doubt(_MISPLACED, "the outlines don't lie on the bodies that the image shows", lifetime=Lifetime.OUTLINE)
    else:
        yield from doubts_of_given_names(network, matches)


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
