"""The T1 signs that tell a benign fracture from a malignant one."""

from dataclasses import dataclass

import numpy as np

from SpineCADLib import anatomy
from SpineCADLib.features.marrow import Sample, body_signal, disc_signal, fluid_signal
from SpineCADLib.values.findings import Marrow
from SpineCADLib.values.spine import Spine

FATTY_TO_DISC = 1.4
"""Fatty marrow is clearly brighter than disc."""
REPLACED_TO_DISC = 1.0
LIKE_OTHERS = 0.8
DARKER_THAN_OTHERS = 0.68
MOTTLED = 0.55
_VBQ_BODIES = ("L1", "L2", "L3", "L4")


@dataclass(frozen=True, eq=False)
class MarrowSigns:
    marrow: Marrow
    reason: str
    to_disc: float
    to_bodies: float | None
    samples: tuple[Sample, ...]
    """The body's region, and then its discs'."""


def read_marrow(t1: Spine) -> dict[str, MarrowSigns]:
    """The signs of each body that has a disc in view to compare with."""
    bodies = {b: sample for b in t1.bodies if b not in t1.faults and (sample := body_signal(t1, b))}
    discs = {d: sample for d in t1.discs if d not in t1.faults and (sample := disc_signal(t1, d)) and sample.median > 0}
    bodies = {body: sample for body, sample in bodies.items() if sample.median > 0}
    beside = {body: [sample for disc, sample in discs.items() if body in disc.split("-")] for body in bodies}
    ratios = {
        b: bodies[b].median / float(np.mean([disc.median for disc in near])) for b, near in beside.items() if near
    }
    mottling = {body: (sample.high - sample.low) / sample.median for body, sample in bodies.items()}
    signs = {}
    for body in (body for body in ratios if body != anatomy.SACRUM):
        others = [other for other in ratios if other != body]
        to_bodies = _against_neighbours(body, bodies)
        others_healthy = len(others) >= 2 and (
            np.percentile([ratios[other] for other in others], 25) >= FATTY_TO_DISC
            and np.median([mottling[other] for other in others]) < MOTTLED
        )
        marrow, reason = _judge(ratios[body], to_bodies, mottling[body], bool(others_healthy))
        signs[body] = MarrowSigns(marrow, reason, ratios[body], to_bodies, (bodies[body], *beside[body]))
    return signs


def _against_neighbours(body: str, bodies: dict[str, Sample]) -> float | None:
    """Against the two bodies on each side: the coil's brightness changes along the spine."""
    names = list(bodies)
    index = names.index(body)
    near = [bodies[other].median for other in names[max(0, index - 2) : index + 3] if other != body]
    return bodies[body].median / float(np.median(near)) if near else None


def _judge(to_disc: float, to_bodies: float | None, mottling: float, others_healthy: bool) -> tuple[Marrow, str]:
    if to_disc <= REPLACED_TO_DISC:
        return "replaced", "its marrow is no brighter than the discs on T1"
    if to_bodies is not None and to_bodies <= DARKER_THAN_OTHERS and to_disc < FATTY_TO_DISC:
        return "replaced", "its marrow is much darker than the other bodies' on T1"
    if to_disc < FATTY_TO_DISC:
        return "unclear", "its marrow is not clearly brighter than the discs"
    if to_bodies is not None and to_bodies < LIKE_OTHERS:
        return "unclear", "its marrow is darker than the other bodies'"
    if mottling >= MOTTLED:
        return "unclear", "its marrow is mottled"
    if not others_healthy:
        return "unclear", "the other bodies are dark, mottled or too few to compare with"
    return "preserved", "fatty marrow is preserved"


def vbq_score(t1: Spine, left_out: set[str]) -> tuple[float, list[Sample]] | None:
    """The median signal of L1 to L4 over that of the fluid at L3. Fractured and diseased bodies are `left_out`."""
    usable = [body for body in _VBQ_BODIES if body in t1.bodies and body not in t1.faults and body not in left_out]
    bodies = [sample for body in usable if (sample := body_signal(t1, body))]
    fluid = fluid_signal(t1, "L3") if "L3" in t1.bodies else None
    if len(bodies) < 2 or fluid is None or fluid.median <= 0:
        return None
    return float(np.median([sample.median for sample in bodies])) / fluid.median, [*bodies, fluid]
