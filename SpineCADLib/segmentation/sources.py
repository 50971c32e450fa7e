"""Settle a case's outlines from whatever was given: a scan, the user's masks, their landmarks, or several."""

from dataclasses import replace

import numpy as np

from SpineCADLib import anatomy
from SpineCADLib.errors import InputError
from SpineCADLib.segmentation import runtime
from SpineCADLib.segmentation.arches import without_arches
from SpineCADLib.segmentation.automatic import NoSpineError, outline_scan
from SpineCADLib.segmentation.completion import completed, is_complete, level_offset, matching_bodies
from SpineCADLib.segmentation.polygons import grid_around
from SpineCADLib.segmentation.renaming import counted_from, shift_levels
from SpineCADLib.segmentation.unnamed import name_bodies, name_discs
from SpineCADLib.values.inputs import Inputs
from SpineCADLib.values.outlines import Outlined, Outlines
from SpineCADLib.values.study import Scan

_NEAR_LUMBAR = anatomy.BODIES[anatomy.BODIES.index("T10") :]
_NO_SPINE = "the network finds no lumbar spine in the image, so check that the outlines belong to it"


def settle_outlines(inputs: Inputs, scan: Scan | None, *, complete: bool) -> Outlined:
    """Named bodies without arches, discs and canal, on the scan's grid."""
    has_points = any(anatomy.is_body(name) for name in inputs.landmarks)
    companion = inputs.study.t1 if scan is inputs.study.t2 else None
    if inputs.outlines is None and has_points:
        grid = scan.grid if scan else grid_around(inputs.landmarks)
        return Outlined(Outlines(np.zeros(grid.shape, np.uint8), grid, ()))
    if inputs.outlines is None:
        if scan is None:
            raise InputError("There is nothing to analyse: give a scan, a segmentation or the landmarks of a body.")
        return outline_scan(scan, inputs.lowest_level, companion)

    has_levels = bool(inputs.outlines.bodies) or anatomy.UNNAMED_BODIES not in inputs.outlines
    own = _bodies(inputs.outlines, has_levels, inputs.lowest_level)
    own = replace(own, outlines=own.outlines.on(scan.grid)) if scan else own
    if (
        scan
        and complete
        and not has_points
        and runtime.is_installed()
        and not (has_levels and is_complete(own.outlines))
    ):
        guessed = not has_levels and not inputs.lowest_level
        try:
            network = outline_scan(scan, None if own.outlines.bodies else inputs.lowest_level, companion)
        except NoSpineError:
            if guessed and own.naming_doubt and scan.grid.sized:
                raise InputError(
                    "No lumbar spine was found in the image, and the segmentation has no levels. "
                    "If it is a lumbar spine, state the lowest level."
                ) from None
            own = replace(own, naming_doubt=_NO_SPINE)
        else:
            own = _with_the_rest(_counted_by_image(own, network) if guessed else own, network)
    if anatomy.UNNAMED_DISCS in own.outlines:
        own = replace(own, outlines=name_discs(own.outlines))
    if not has_points and not any(body in _NEAR_LUMBAR for body in own.outlines.bodies):
        raise InputError("The segmentation has no lumbar vertebra in the image's view.")
    return own


def _bodies(outlines: Outlines, has_levels: bool, lowest_level: str | None) -> Outlined:
    """The user's bodies without arches, each with a level."""
    if has_levels:
        outlines = outlines.renamed({anatomy.UNNAMED_BODIES: None})
        bodies = without_arches(outlines)
        notes = () if bodies is outlines else ("The bodies were cut out of whole vertebrae.",)
        return Outlined(counted_from(bodies, lowest_level) if lowest_level else bodies, notes=notes)
    named = name_bodies(outlines, lowest_level or "L5")
    note = f"The levels were counted up from the lowest body, taken as {lowest_level or 'L5'}."
    # Five bodies are L1 to L5 in the fracture paper's masks.
    sure = lowest_level or len(named.bodies) == len(anatomy.LUMBAR_BODIES)
    doubt = "" if sure else "the level names are a guess; state the lowest level"
    return Outlined(named, naming_doubt=doubt, notes=(note,))


def _counted_by_image(own: Outlined, network: Outlined) -> Outlined:
    """Replace a guessed count by the network's, where that is the better witness."""
    matches = matching_bodies(own.outlines, network.outlines)
    offset, as_in_paper = level_offset(matches), not own.outlines.grid.sized and not own.naming_doubt
    if matches and not network.naming_doubt and not as_in_paper:
        return Outlined(shift_levels(own.outlines, {}, -offset)[0], notes=("The levels were read from the image.",))
    return replace(own, naming_doubt="the image suggests other level names; state the lowest level") if offset else own


def _with_the_rest(own: Outlined, network: Outlined) -> Outlined:
    """Add the network's outlines where the user has none."""
    theirs, whole = own.outlines.bodies, completed(own.outlines, network.outlines)
    matches, notes = matching_bodies(own.outlines, network.outlines), list(own.notes)
    added = [body for body in whole.bodies if body not in theirs]
    parts = added + ["discs"] * (whole.discs != own.outlines.discs)
    parts += ["the canal"] * (anatomy.CANAL in whole and anatomy.CANAL not in own.outlines)
    if parts:
        notes.append(f"The network added what the segmentation lacks: {', '.join(parts)}.")
    if level_offset(matches) and not network.naming_doubt:
        notes.append("The segmentation's level names were kept, but the network would count them differently.")
    if not theirs:
        return replace(network, outlines=whole, notes=tuple(notes))
    between = whole.bodies[whole.bodies.index(theirs[0]) : whole.bodies.index(theirs[-1])]
    doubts = {
        body: "it is skipped in the segmentation, so the network outlined it" for body in added if body in between
    }
    naming_doubt = own.naming_doubt if matches else "the outlines don't lie on the bodies that the image shows"
    return Outlined(whole, doubts, naming_doubt, tuple(notes), by_network=True)
