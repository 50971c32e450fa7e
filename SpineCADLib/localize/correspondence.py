"""Match the levels of a T1 and a T2 that don't line up."""

import numpy as np

from SpineCADLib.core import anatomy
from SpineCADLib.core.spine import Spine

# Set by hand: a shift needs more bodies, and a clearly better fit, than the names as they are.
_FEWEST_BODIES = 4
_SHIFT_PENALTY = 1.3


def level_shift(spine: Spine, other: Spine) -> int:
    """The shift of `other`'s level names that makes its column of bodies the same shape as `spine`'s."""
    order = anatomy.USUAL_BODIES
    misfits = {}
    for steps in range(-3, 4):
        pairs = [
            (body, order[order.index(body) + steps])
            for body in spine.bodies
            if body in order and body not in spine.blocked and 0 <= order.index(body) + steps < len(order)
        ]
        pairs = [(body, theirs) for body, theirs in pairs if theirs in other.landmarks and theirs not in other.blocked]
        if len(pairs) < (_FEWEST_BODIES if steps else 1):
            continue
        own, theirs = (
            np.concatenate([each.points(body)[::3] for body in bodies]) @ (1, 1j)
            for each, bodies in zip((spine, other), zip(*pairs, strict=True), strict=True)
        )
        own, theirs = own - own.mean(), theirs - theirs.mean()
        size = np.abs(own).mean() / np.abs(theirs).mean()
        misfits[steps] = float(np.abs(own - size * theirs).mean()) * (_SHIFT_PENALTY if steps else 1)
    return min(misfits, key=misfits.__getitem__, default=0)
