"""Settle a case's outlines from whatever was given: a scan, the user's masks, their landmarks, or several."""

from dataclasses import replace

import numpy as np

from SpineCADLib.core import anatomy
from SpineCADLib.core.errors import InputError
from SpineCADLib.core.exam import Scan
from SpineCADLib.core.geometry import Grid
from SpineCADLib.core.inputs import Inputs
from SpineCADLib.core.outlines import Outlined, Outlines
from SpineCADLib.inference import runtime
from SpineCADLib.localize.arches import without_arches
from SpineCADLib.localize.automatic import NoSpineError, outline_scan
from SpineCADLib.localize.completion import completed, level_offset, matching_bodies, shared_areas
from SpineCADLib.localize.polygons import grid_around
from SpineCADLib.localize.renaming import counted_from, shift_levels
from SpineCADLib.localize.unnamed import name_bodies, name_discs

_NEAR_LUMBAR = anatomy.BODIES[anatomy.BODIES.index("T10") :]
_LEAST_COVER = 0.7
_NO_SPINE = "the network finds no lumbar spine in the image, so check that the outlines belong to it"


def settle_outlines(inputs: Inputs, scan: Scan | None, *, complete: bool) -> Outlined:
    """Named bodies without arches, discs and canal, on the scan's grid."""
    marked = [name for name in inputs.landmarks if anatomy.is_body(name)]
    has_points, stated = bool(marked), inputs.lowest_level
    if stated and any(
        anatomy.BODIES.index(stated) < anatomy.BODIES.index(body) < len(anatomy.BODIES) - 1 for body in marked
    ):
        raise InputError(f"The lowest level is stated as {stated}, but the landmarks name a lower one. Rename them.")
    companion = inputs.study.t1 if scan is inputs.study.t2 else None
    if inputs.outlines is None and has_points:
        grid = scan.grid if scan else grid_around(inputs.landmarks)
        return Outlined(Outlines(np.zeros(grid.shape, np.uint8), grid, ()))
    if inputs.outlines is None:
        if scan is None:
            raise InputError("There is nothing to analyse: give a scan, a segmentation or the landmarks of a body.")
        return outline_scan(scan, inputs.lowest_level, companion)

    has_levels = bool(inputs.outlines.bodies) or anatomy.UNNAMED_BODIES not in inputs.outlines
    own = _bodies(inputs.outlines, has_levels)
    own = replace(own, outlines=own.outlines.on(scan.grid)) if scan else own
    network, may_look = None, complete and runtime.is_installed()
    if scan and may_look:
        try:
            network = outline_scan(scan, None if own.outlines.bodies else stated, companion)
        except NoSpineError:
            if own.naming_doubt and scan.grid.sized and not stated:
                raise InputError(
                    "No lumbar spine was found in the image, and the segmentation has no levels. "
                    "If it is a lumbar spine, state the lowest level."
                ) from None
    if network and not has_levels:
        own = _counted_by_image(own, network)
    if stated and own.outlines.bodies:
        note = f"The levels were counted up from {stated}, as stated."
        own = Outlined(counted_from(own.outlines, stated), notes=(*own.notes, note) if has_levels else (note,))
    if network:
        own = _checked(own, network, inputs.outlines.grid, trust_names=bool(stated))
        own = own if has_points else _with_the_rest(own, network)
    elif scan and may_look:
        own = replace(own, naming_doubt=_NO_SPINE)
    if anatomy.UNNAMED_DISCS in own.outlines:
        own = replace(own, outlines=name_discs(own.outlines))
    if not has_points and not any(body in _NEAR_LUMBAR for body in own.outlines.bodies):
        raise InputError("The segmentation has no lumbar vertebra in the image's view.")
    return own


def _bodies(outlines: Outlines, has_levels: bool) -> Outlined:
    """The user's bodies without arches, each with a level."""
    if has_levels:
        outlines = outlines.renamed({anatomy.UNNAMED_BODIES: None})
        bodies = without_arches(outlines)
        return Outlined(bodies, notes=() if bodies is outlines else ("The bodies were cut out of whole vertebrae.",))
    named = without_arches(name_bodies(outlines))
    lumbar = [body for body in named.bodies if body != anatomy.SACRUM]
    # Five bodies are L1 to L5 in the fracture paper's masks.
    doubt = "" if len(lumbar) == len(anatomy.LUMBAR_BODIES) else "the level names are a guess; state the lowest level"
    note = f"The levels were counted up from the lowest body, taken as {named.bodies[-1]}."
    return Outlined(named, naming_doubt=doubt, notes=(note,))


def _counted_by_image(own: Outlined, network: Outlined) -> Outlined:
    """Replace a guessed count by the network's, where that is the better witness."""
    matches = matching_bodies(own.outlines, network.outlines)
    guess_is_better = not own.naming_doubt and (network.naming_doubt or not own.outlines.grid.sized)
    offsets = {level_offset({body: match}) for body, match in matches.items()}
    if len(offsets) != 1 or guess_is_better or anatomy.SACRUM not in network.outlines:
        return own
    counted = shift_levels(own.outlines, {}, -offsets.pop())[0]
    return Outlined(counted, naming_doubt=network.naming_doubt, notes=("The levels were read from the image.",))


def _checked(own: Outlined, network: Outlined, mask_grid: Grid, *, trust_names: bool) -> Outlined:
    """Doubt the user's outlines where the image speaks against them. They stand all the same."""
    bodies, matches = own.outlines.bodies, matching_bodies(own.outlines, network.outlines)
    areas = {body: shared_areas(own.outlines, network.outlines, body, match) for body, match in matches.items()}
    # The network's own outlines, given back, keep the doubts that it had.
    same = [body for body in matches if min(areas[body]) > 0.999]
    doubts = {body: network.doubts[matches[body]] for body in same if matches[body] in network.doubts}
    cropped = []
    for body in (body for body, (_, covered) in areas.items() if covered < _LEAST_COVER and body != anatomy.SACRUM):
        voxels = np.argwhere(network.outlines.mask(matches[body]))
        indices = mask_grid.to_index(network.outlines.grid.to_patient(voxels))[:, 1:]
        if np.mean(((indices < -0.5) | (indices > np.array(mask_grid.shape[1:]) - 0.5)).any(axis=1)) > 1 - _LEAST_COVER:
            cropped.append(body)
        else:
            doubts[body] = "its outline covers only part of the body that the image shows"
    naming_doubt = own.naming_doubt
    if 2 * sum(on_bone > 0.6 for on_bone, _ in areas.values()) < len(bodies):
        naming_doubt = "the outlines don't lie on the bodies that the image shows"
    elif not trust_names and level_offset(matches) and not network.naming_doubt:
        naming_doubt = "the segmentation's level names were kept, but the network counts them differently"
    elif not trust_names and not level_offset(matches) and len(same) == len(bodies):
        naming_doubt = network.naming_doubt
    return replace(own, doubts=doubts, cropped=tuple(cropped), naming_doubt=naming_doubt, by_network=True)


def _with_the_rest(own: Outlined, network: Outlined) -> Outlined:
    """Add the network's outlines where the user has none."""
    theirs, whole = own.outlines.bodies, completed(own.outlines, network.outlines)
    added = [body for body in whole.bodies if body not in theirs]
    parts = added + ["discs"] * (whole.discs != own.outlines.discs)
    parts += ["the canal"] * (anatomy.CANAL in whole and anatomy.CANAL not in own.outlines)
    notes = (*own.notes, f"The network added what the segmentation lacks: {', '.join(parts)}.") if parts else own.notes
    between = whole.bodies[whole.bodies.index(theirs[0]) : whole.bodies.index(theirs[-1])] if theirs else []
    skipped = {
        body: "it is skipped in the segmentation, so the network outlined it" for body in added if body in between
    }
    return replace(own, outlines=whole, doubts={**own.doubts, **skipped}, notes=notes)
