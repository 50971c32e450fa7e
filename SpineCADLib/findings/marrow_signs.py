"""The T1 signs of each body's marrow, and of the whole spine's.

The limits were chosen on folds 1 to 4 of Sudirman and SPIDER, so that few bodies with no known disease pass them.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from SpineCADLib.core import anatomy
from SpineCADLib.core.geometry import Mask
from SpineCADLib.core.roles import Weighting
from SpineCADLib.core.spine import Spine
from SpineCADLib.findings.declaration import Context
from SpineCADLib.findings.deformity import deformities
from SpineCADLib.measure.body_map import (
    BAND_DEPTH,
    LOWER,
    UPPER,
    BodyMap,
    Focus,
    across_the_disc,
    bands,
    body_maps,
    neighbours,
)
from SpineCADLib.measure.marrow import Sample, body_signal, disc_signal, zero_level

FATTY_TO_DISC = 1.4
"""Fatty marrow is clearly brighter than disc."""
DIFFUSELY_LOW_TO_DISC = 1.23
REPLACED_TO_DISC = 1.0
DARK_TO_DISC, DARK_TO_USUAL = 1.1, 0.74
"""A lesion is under both."""
LIKE_OTHERS = 0.8
DARKER_THAN_OTHERS = 0.68
FATTY_FOCUS = 1.3
"""Times the marrow round it."""
BAND = 0.8
MOTTLED, SLIGHTLY_MOTTLED = 0.07, 0.055
"""The second is too little to state, but enough to withhold `benign`."""
DARK_SHARES = (0.12, 0.3)
"""The parts of a body that, if dark, make its marrow unclear and replaced."""
MIRRORED_SHARE = 0.2
"""Of the marrow under the facing endplate: with that much changed too, the cause lies in the disc."""
CLEAR_LESION_MM = 13
FEWEST_BODIES = 3

Marrow = Literal["preserved", "unclear", "replaced"]
Pattern = Literal["even", "fatty_focus", "modic", "band", "focal", "extensive"]
LESIONS = ("focal", "extensive")


@dataclass(frozen=True, eq=False)
class Signal:
    to_disc: float
    to_bodies: float | None
    samples: tuple[Sample, ...]
    """The body's region on the midline, and then its discs'."""
    body: BodyMap
    disc: float
    usual: float
    """The signal that its marrow would have if sound."""
    bands: list[float]

    @cached_property
    def dark(self) -> Mask:
        return self.body.core & (self.body.values <= min(DARK_TO_DISC * self.disc, DARK_TO_USUAL * self.usual))

    @property
    def fatty_share(self) -> float:
        least = max(DIFFUSELY_LOW_TO_DISC * self.disc, DARK_TO_USUAL * self.usual)
        return float(np.mean(self.body.values[self.body.core] > least))

    @property
    def dark_share(self) -> float:
        return float(self.dark[self.body.core].mean())


@dataclass(frozen=True, eq=False)
class MarrowSigns:
    marrow: Marrow
    pattern: Pattern
    reason: str
    signal: Signal
    focus: Focus | None

    @property
    def suspicious(self) -> bool:
        """Whether a reader should look at the body even if its height is kept."""
        return self.pattern == "band" or self.pattern in LESIONS


def t1_maps(context: Context) -> dict[str, BodyMap]:
    return body_maps(t1) if (t1 := context.spines.on(Weighting.T1)) else {}


def t1_bands(context: Context) -> dict[str, list[float]]:
    return bands(context.shared(t1_maps))


def signals(context: Context) -> dict[str, Signal]:
    """Of each body that has a disc in view to compare with, if there is a T1."""
    if not (t1 := context.spines.on(Weighting.T1)):
        return {}
    zero, maps, found = zero_level(t1), context.shared(t1_maps), {}
    bodies = {body: sample for body in maps if (sample := body_signal(t1, body))}
    discs = {
        d: sample for d in t1.discs if d not in t1.blocked and (sample := disc_signal(t1, d)) and sample.median > zero
    }
    for body, sample in bodies.items():
        if beside := [each for disc, each in discs.items() if body in anatomy.bodies_beside(disc)]:
            disc = float(np.mean([each.median for each in beside])) - zero
            others = float(np.median([each.median for each in neighbours(maps, body)] or 0))
            to_bodies = max(maps[body].median / others, 0.01) if others > 0 else None
            usual = max(others, maps[body].median)
            found[body] = Signal(
                (sample.median - zero) / disc,
                to_bodies,
                (sample, *beside),
                maps[body],
                disc,
                usual,
                context.shared(t1_bands)[body],
            )
    return found


def whole_bodies(context: Context) -> dict[str, Signal]:
    """A collapsed body is judged for itself; the whole ones show the state of the patient's marrow."""
    low = [body for body, deformity in context.shared(deformities).items() if deformity.genant]
    return {body: each for body, each in context.shared(signals).items() if body not in (*low, anatomy.SACRUM)}


def study_marrow(context: Context) -> str | None:
    """`normal`, `diffusely_low` or `mottled`, if enough bodies were read."""
    bodies = context.shared(whole_bodies)
    bodies = bodies if len(bodies) >= FEWEST_BODIES else context.shared(signals)
    if len(bodies) < FEWEST_BODIES:
        return None
    if np.median([each.to_disc for each in bodies.values()]) <= DIFFUSELY_LOW_TO_DISC:
        return "diffusely_low"
    return "mottled" if np.median([each.body.mottling for each in bodies.values()]) >= MOTTLED else "normal"


def marrow_signs(context: Context) -> dict[str, MarrowSigns]:
    if not (t1 := context.spines.on(Weighting.T1)):
        return {}
    every, whole, study = context.shared(signals), context.shared(whole_bodies), context.shared(study_marrow)
    all_are_dark = study == "diffusely_low" and np.percentile([s.to_disc for s in every.values()], 75) < FATTY_TO_DISC
    patterns = {body: _pattern(t1, every, body, body in whole, bool(all_are_dark)) for body in every}
    signs = {}
    for body, (pattern, focus) in patterns.items():
        others = [(each, patterns[other][0]) for other, each in whole.items() if other != body]
        marrow, reason = _state(every[body], pattern, focus) or _among_others(others, study)
        reason += ", with a dark band under an endplate" * (pattern == "band")
        signs[body] = MarrowSigns(marrow, pattern, reason, every[body], focus)
    return signs


def _pattern(
    t1: Spine, every: Mapping[str, Signal], name: str, is_whole: bool, all_are_dark: bool
) -> tuple[Pattern, Focus | None]:
    signal = every[name]
    body, dark, to_bodies = signal.body, signal.dark, signal.to_bodies or 1

    def is_mirrored(endplate: int) -> bool:
        facing = every.get(across_the_disc(t1, name, endplate))
        if not (facing and is_whole):
            return False
        under = facing.body.values[facing.body.under(1 - endplate, BAND_DEPTH)] / max(facing.body.median, 1e-9)
        return bool(under.size and np.mean((under < BAND) | (under > FATTY_FOCUS)) >= MIRRORED_SHARE)

    # Among dark bodies, only one that stands out is replaced.
    is_as_dark_as_discs = signal.to_disc <= REPLACED_TO_DISC and (
        not (all_are_dark and is_whole) or to_bodies < LIKE_OTHERS
    )
    if is_as_dark_as_discs or (to_bodies <= DARKER_THAN_OTHERS and signal.to_disc < FATTY_TO_DISC):
        return "extensive", None
    focus = body.focus(dark)
    for endplate in (UPPER, LOWER):
        is_rest_clear = dark[body.core & ~body.under(endplate, 0.5)].sum() < DARK_SHARES[0] * body.core.sum() / 2
        if is_rest_clear and (not focus or focus.endplate == endplate) and signal.bands[endplate] <= BAND:
            return "modic" if is_mirrored(endplate) else "band", None
    if focus and focus.endplate is not None and is_mirrored(focus.endplate):
        return "modic", None
    if signal.dark_share >= DARK_SHARES[1]:
        return "extensive", focus
    if focus:
        return "focal", focus
    if bright := body.focus(body.values >= FATTY_FOCUS * signal.usual):
        return "modic" if bright.endplate is not None and is_mirrored(bright.endplate) else "fatty_focus", None
    return "even", None


def _state(signal: Signal, pattern: Pattern, focus: Focus | None) -> tuple[Marrow, str] | None:
    """None if the body's own marrow looks fatty."""
    share = f"{signal.dark_share:.0%} of its marrow is as dark as the discs on T1"
    if pattern == "extensive":
        if signal.to_disc <= REPLACED_TO_DISC:
            return "replaced", "its marrow is no brighter than the discs on T1"
        return "replaced", share if focus else "its marrow is much darker than the other bodies' on T1"
    if focus:
        is_clear = focus.diameter >= CLEAR_LESION_MM and focus.sample.median <= REPLACED_TO_DISC * signal.disc
        return "replaced" if is_clear else "unclear", "it has a focus that is as dark as the discs on T1"
    if signal.dark_share >= DARK_SHARES[1 if pattern == "band" else 0]:
        return "unclear", share
    if (signal.to_bodies or 1) < LIKE_OTHERS:
        return "unclear", "its marrow is darker than the other bodies'"
    if signal.to_disc < FATTY_TO_DISC:
        return "unclear", "its marrow is not clearly brighter than the discs"
    if pattern == "even" and signal.body.mottling >= MOTTLED:
        return "unclear", "its marrow is mottled"
    return None


def _among_others(others: list[tuple[Signal, Pattern]], study: str | None) -> tuple[Marrow, str]:
    if len(others) < FEWEST_BODIES - 1:
        return "unclear", "too few whole bodies are in view to compare its marrow with"
    if (
        study != "normal"
        or np.median([each.body.mottling for each, _ in others]) >= SLIGHTLY_MOTTLED
        or any(pattern in LESIONS for _, pattern in others)
        or np.percentile([each.to_disc for each, _ in others], 25) < FATTY_TO_DISC
    ):
        return "unclear", "other bodies are dark or mottled"
    return "preserved", "fatty marrow is preserved"
