"""Join the user's outlines with the network's: the user's always stand, and the network's fill the gaps."""

import numpy as np

from SpineCADLib.core import anatomy
from SpineCADLib.core.outlines import Outlines
from SpineCADLib.localize.naming import level_offset
from SpineCADLib.localize.renaming import shifted_names

_LEAST_OVERLAP = 0.3
"""Of the user's body. Set by hand, so that an outline that is well off its body still finds it."""


def matching_bodies(own: Outlines, found: Outlines) -> dict[str, str]:
    """For each of the user's bodies, the network's body that lies in the same place."""
    matches = {}
    for body in own.bodies:
        under = found.labels[own.boxes[body]][own.mask(body, own.boxes[body])]
        counts = np.bincount(under, minlength=len(found.names) + 1)[1:]
        best = found.names[int(counts.argmax())]
        if anatomy.is_body(best) and counts.max() > _LEAST_OVERLAP * len(under):
            matches[body] = best
    return matches


def completed(own: Outlines, found: Outlines) -> Outlines:
    """The user's outlines plus what they lack, named by the user's count."""
    matches = matching_bodies(own, found)
    if own.bodies and not matches:
        return own
    counted = shifted_names(found.names, level_offset(matches))
    bodies = {body: counted.get(body) for body in anatomy.USUAL_BODIES if counted.get(body) not in own.bodies}
    bodies |= {network: user for user, network in matches.items()}
    changes: dict[str, str | None] = {body: bodies.get(body) for body in found.bodies}
    for disc in found.discs:
        upper, lower = (bodies.get(body) for body in anatomy.bodies_beside(disc))
        name = anatomy.disc_between(upper, lower) if upper and lower else counted[disc]
        changes[disc] = name if name and anatomy.is_disc(name) else None
    found = found.renamed(changes)
    has_discs = anatomy.UNNAMED_DISCS in own
    extra = [name for name in found.boxes if name not in own and not (has_discs and anatomy.is_disc(name))]
    labels, names = own.labels.copy(), (*own.names, *(name for name in extra if name not in own.names))
    for name in extra:
        block = labels[found.boxes[name]]
        block[found.mask(name, found.boxes[name]) & (block == 0)] = names.index(name) + 1
    return Outlines(labels, own.grid, names)
