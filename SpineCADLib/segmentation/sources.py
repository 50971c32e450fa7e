"""Settle a case's outlines from whatever was given: a scan, the user's masks, their landmarks, or several."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np

from SpineCADLib import anatomy
from SpineCADLib.errors import InputError
from SpineCADLib.segmentation import runtime
from SpineCADLib.segmentation.arches import without_arches
from SpineCADLib.segmentation.automatic import NoSpineError, outline_scan
from SpineCADLib.segmentation.completion import completed, is_complete, level_offset, matching_bodies
from SpineCADLib.segmentation.polygons import grid_around
from SpineCADLib.segmentation.renaming import shift_levels
from SpineCADLib.segmentation.unnamed import name_bodies, name_discs
from SpineCADLib.values.inputs import Inputs
from SpineCADLib.values.outlines import Outlined, Outlines
from SpineCADLib.values.study import Scan


def settle_outlines(inputs: Inputs, scan: Scan | None, *, complete: bool) -> tuple[Outlined, list[str], bool]:
    """The outlines on the scan's grid, notes on how they came about, and whether the network was used."""
    has_points = any(anatomy.is_body(name) for name in inputs.landmarks)
    companion = inputs.study.t1 if scan is inputs.study.t2 else None
    if inputs.outlines is None:
        if has_points:
            grid = scan.grid if scan else grid_around(inputs.landmarks)
            return Outlined(Outlines(np.zeros(grid.shape, np.uint8), grid, ())), [], False
        if scan is None:
            raise InputError("There is nothing to analyse: give a scan, a segmentation or the landmarks of a body.")
        return outline_scan(scan, inputs.lowest_level, companion), [], True

    @cache
    def found() -> Outlined | None:
        if scan is None or not complete or has_points or not runtime.is_installed():
            return None
        try:
            return outline_scan(scan, companion=companion)
        except NoSpineError:
            return None

    own, notes = _named(inputs.outlines, scan, inputs.lowest_level, found)
    if not is_complete(own.outlines) and (network := found()):
        own, notes = _with_the_rest(own, network, notes, inputs.lowest_level)
    if anatomy.UNNAMED_DISCS in own.outlines:
        own = replace(own, outlines=name_discs(own.outlines))
    if not own.outlines.bodies and not has_points:
        raise InputError("The segmentation has no vertebral body in the image's view.")
    return own, notes, bool(found.cache_info().currsize and found())


def _named(
    outlines: Outlines, scan: Scan | None, lowest_level: str | None, found: Callable[[], Outlined | None]
) -> tuple[Outlined, list[str]]:
    """The user's bodies without arches, on the scan's grid, each with a level."""
    grid = scan.grid if scan else outlines.grid
    if outlines.bodies or anatomy.UNNAMED_BODIES not in outlines:
        outlines = outlines.renamed({anatomy.UNNAMED_BODIES: None})
        bodies = without_arches(outlines)
        notes = ["The bodies were cut out of whole vertebrae."] * (bodies is not outlines)
        return Outlined(_with_lowest(bodies, lowest_level).on(grid)), notes
    named = name_bodies(outlines, lowest_level or "L5").on(grid)
    if lowest_level:
        return Outlined(named), [f"The mask has no levels. They were counted up from {lowest_level}, as stated."]
    network = found()
    matches = matching_bodies(named, network.outlines) if network else {}
    offset, five = level_offset(matches), len(named.bodies) == len(anatomy.LUMBAR_BODIES)
    # A picture with five bodies is the fracture paper's format, in which they are L1 to L5.
    if network and matches and not network.naming_doubt and (grid.sized or not five):
        return Outlined(shift_levels(named, {}, -offset)[0]), ["The mask has no levels. They were read from the image."]
    doubt = "" if five and not offset else "the mask has no levels, and its lowest body was taken as L5"
    return Outlined(named, naming_doubt=doubt), ["The mask has no levels. Its lowest body was taken as L5."]


def _with_lowest(outlines: Outlines, lowest_level: str | None) -> Outlines:
    """Count named bodies again, up from the level that the user states."""
    bodies = [body for body in outlines.bodies if body != anatomy.SACRUM or lowest_level == anatomy.SACRUM]
    if not lowest_level or not bodies or bodies[-1] == lowest_level:
        return outlines
    upwards = [body for body in anatomy.bodies_upwards(bodies[-1]) if body != anatomy.SACRUM or body in bodies]
    names = dict(zip(upwards, anatomy.bodies_upwards(lowest_level), strict=False))
    names.setdefault(anatomy.SACRUM, anatomy.SACRUM)
    changes = {
        name: "-".join(names.get(body, "") for body in name.split("-")) for name in outlines.bodies + outlines.discs
    }
    return outlines.renamed(
        {old: new if anatomy.is_body(new) or anatomy.is_disc(new) else None for old, new in changes.items()}
    )


def _with_the_rest(
    own: Outlined, network: Outlined, notes: list[str], lowest_level: str | None
) -> tuple[Outlined, list[str]]:
    """Add the network's outlines where the user has none."""
    theirs = own.outlines.bodies
    if not theirs:
        stated = _with_lowest(network.outlines, lowest_level)
        labels = Outlines.from_masks({name: stated.mask(name) for name in stated.bodies}, stated.grid)
        masks = {name: each.mask(name) for each in (labels, own.outlines) for name in each.boxes}
        own = replace(network, outlines=Outlines.from_masks(masks, stated.grid))
    whole = completed(own.outlines, network.outlines)
    added = [body for body in whole.bodies if body not in theirs]
    parts = added + ["discs"] * (whole.discs != own.outlines.discs)
    parts += ["the canal"] * (anatomy.CANAL in whole and anatomy.CANAL not in own.outlines)
    doubts = dict(own.doubts)
    for body in added:
        if theirs and whole.bodies.index(theirs[0]) < whole.bodies.index(body) < whole.bodies.index(theirs[-1]):
            doubts[body] = "it is skipped in the segmentation, so the network outlined it"
    naming_doubt = own.naming_doubt
    if not lowest_level and not network.naming_doubt and level_offset(matching_bodies(own.outlines, network.outlines)):
        notes = [*notes, "The segmentation's level names were kept, but the network would count them differently."]
    notes = notes + [f"The network added what the segmentation lacks: {', '.join(parts)}."] * bool(parts)
    return Outlined(whole, doubts, naming_doubt), notes
