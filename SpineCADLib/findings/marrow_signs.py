"""The T1 signs that tell a benign fracture from a malignant one."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from SpineCADLib.core.roles import Weighting
from SpineCADLib.findings.declaration import Context
from SpineCADLib.findings.deformity import deformities
from SpineCADLib.measure.marrow import Sample, body_signal, disc_signal, zero_level

FATTY_TO_DISC = 1.4
"""Fatty marrow is clearly brighter than disc."""
REPLACED_TO_DISC = 1.0
LIKE_OTHERS = 0.8
DARKER_THAN_OTHERS = 0.68
MOTTLED = 0.55
"""The range from the 15th to the 85th percentile, over the median."""
DARK_SHARES = (0.12, 0.3)
"""The parts of a body that, if dark, make its marrow unclear and replaced."""

Marrow = Literal["preserved", "unclear", "replaced"]


@dataclass(frozen=True, eq=False)
class MarrowSigns:
    marrow: Marrow
    reason: str
    suspicious: bool
    """The body differs from the others, so that a reader should look at it even if its height is kept."""
    to_disc: float
    to_bodies: float | None
    samples: tuple[Sample, ...]
    """The body's region, and then its discs'."""


@dataclass(frozen=True)
class _Signal:
    to_disc: float
    to_bodies: float | None
    mottling: float
    dark_share: float
    """Of the pixels that are no brighter than the discs and far darker than the other bodies."""


def marrow_signs(context: Context) -> dict[str, MarrowSigns]:
    """The signs of each body that has a disc in view to compare with, if there is a T1."""
    if not (t1 := context.spines.on(Weighting.T1)):
        return {}
    fractured = [body for body, deformity in context.shared(deformities).items() if deformity.genant]
    zero = zero_level(t1)
    bodies = {b: sample for b in t1.bodies if b not in t1.blocked and (sample := body_signal(t1, b))}
    discs = {
        d: sample for d in t1.discs if d not in t1.blocked and (sample := disc_signal(t1, d)) and sample.median > zero
    }
    beside = {body: [sample for disc, sample in discs.items() if body in disc.split("-")] for body in bodies}
    signals = {body: _signal(body, bodies, near, zero) for body, near in beside.items() if near}
    signs = {}
    for body, signal in signals.items():
        # A collapsed body is judged for itself; the whole ones show the state of the patient's marrow.
        others = [each for other, each in signals.items() if other != body and other not in fractured]
        marrow, reason, suspicious = _judge(signal, others)
        signs[body] = MarrowSigns(
            marrow, reason, suspicious, signal.to_disc, signal.to_bodies, (bodies[body], *beside[body])
        )
    return signs


def _signal(body: str, bodies: dict[str, Sample], discs: list[Sample], zero: float) -> _Signal:
    """The bodies compared with are the two on each side, since the coil's brightness changes along the spine."""
    names = list(bodies)
    index = names.index(body)
    near = [bodies[other].median - zero for other in names[max(0, index - 2) : index + 3] if other != body]
    values, disc = bodies[body].values - zero, float(np.mean([each.median for each in discs])) - zero
    low, median, high = np.percentile(values, (15, 50, 85)).tolist()
    usual = float(np.median(near)) if near else 0
    return _Signal(
        median / disc,
        median / usual if usual > 0 else None,
        (high - low) / max(median, 0.01 * disc),
        float(np.mean(values <= min(disc, DARKER_THAN_OTHERS * max(usual, median)))),
    )


def _replacement(signal: _Signal) -> str | None:
    if signal.to_disc <= REPLACED_TO_DISC:
        return "its marrow is no brighter than the discs on T1"
    if signal.to_bodies is not None and signal.to_bodies <= DARKER_THAN_OTHERS and signal.to_disc < FATTY_TO_DISC:
        return "its marrow is much darker than the other bodies' on T1"
    if signal.dark_share >= DARK_SHARES[1]:
        return f"{signal.dark_share:.0%} of its marrow is as dark as the discs on T1"
    return None


def _judge(signal: _Signal, others: list[_Signal]) -> tuple[Marrow, str, bool]:
    if reason := _replacement(signal):
        return "replaced", reason, True
    if signal.dark_share >= DARK_SHARES[0]:
        return "unclear", f"{signal.dark_share:.0%} of its marrow is as dark as the discs on T1", True
    if signal.to_bodies is not None and signal.to_bodies < LIKE_OTHERS:
        return "unclear", "its marrow is darker than the other bodies'", signal.to_disc < FATTY_TO_DISC
    if signal.to_disc < FATTY_TO_DISC:
        return "unclear", "its marrow is not clearly brighter than the discs", False
    if signal.mottling >= MOTTLED:
        return "unclear", "its marrow is mottled", False
    if len(others) < 2:
        return "unclear", "too few whole bodies are in view to compare its marrow with", False
    if (
        any(_replacement(other) or other.dark_share >= DARK_SHARES[0] for other in others)
        or np.percentile([other.to_disc for other in others], 25) < FATTY_TO_DISC
        or np.median([other.mottling for other in others]) >= MOTTLED
    ):
        return "unclear", "other bodies are dark or mottled", False
    return "preserved", "fatty marrow is preserved", False
