"""What the pixels say that a series is. Marrow signs read on a T2, or a disc's grade on a T1, would be wrong unseen.

Spinal fluid is darker than marrow on T1, and brighter on T2. Fat is bright on both, unless it is suppressed. A contrast
agent leaves no sign that holds from patient to patient, so only a header or a name tells of it.
"""

from collections.abc import Mapping
from dataclasses import replace

from SpineCADLib.core import anatomy
from SpineCADLib.core.concerns import Concern
from SpineCADLib.core.errors import InputError
from SpineCADLib.core.exam import Exam, Series
from SpineCADLib.core.roles import Weighting
from SpineCADLib.core.spine import Spine, Spines
from SpineCADLib.localize.tissue_signals import Signals, signals_of

SURELY_T1 = -0.2
SURELY_T2 = 0.2
# Chosen to lie outside the plain Sudirman and SPIDER scans. They were checked on only two real fat-suppressed T2s, and
# on no real fat-suppressed T1 or opposed-phase image.
_DARK_FAT_TO_FLUID = {Weighting.T2: 0.3, Weighting.T1: 1.3}
_DIM_FAT_TO_FLUID = {Weighting.T2: 0.45, Weighting.T1: 1.9}
_DARK_FAT_TO_DISC = 1.2
_DIM_FAT_TO_DISC, _DIM_FAT_TO_MUSCLE = 1.7, 3.2
_DARK_MARROW_TO_DISC = {Weighting.T2: 0.8, Weighting.T1: 1.0}
_FATTY_MARROW_TO_DISC = 1.5
_OPPOSED_MARROW_TO_DISC = {Weighting.T2: 0.5, Weighting.T1: 0.85}
_INK = 0.35

_FLUID = {
    **dict.fromkeys((Weighting.T1, Weighting.ENHANCED_T1, Weighting.SUPPRESSED_T1), Weighting.T1),
    **dict.fromkeys((Weighting.T2, Weighting.STIR), Weighting.T2),
}
_SIGNS = {
    Weighting.T1: "dark spinal fluid",
    Weighting.T2: "bright spinal fluid",
    Weighting.STIR: "bright spinal fluid and dark fat",
    Weighting.SUPPRESSED_T1: "dark spinal fluid and dark fat",
    Weighting.OPPOSED: "dark marrow and black lines around fat",
}


def seen_weightings(spines: Spines) -> dict[Series, Weighting]:
    return {spine.series: seen_weighting(spine) for spine in (spines.primary, *spines.others) if spine.series}


def with_weightings(exam: Exam, seen: Mapping[Series, Weighting]) -> tuple[Exam, list[Concern]]:
    """The exam with the weightings that the pixels show, and a note of each that differs from the stated one."""
    changed, concerns, taken = {}, [], set()
    for series in sorted(exam.sagittal, key=lambda each: seen.get(each, each.weighting) is not each.weighting):
        stated, weighting = series.weighting, seen.get(series, series.weighting)
        if weighting is not stated or weighting in taken:
            changed[series] = replace(series, weighting=Weighting.OTHER if weighting in taken else weighting)
        taken.add(weighting)
        if weighting is not stated:
            sentence = f"The scan was read as {weighting}: it has {_SIGNS[weighting]}."
            if stated is not Weighting.UNSTATED:
                sentence = f"The scan given as {stated} has {_SIGNS[weighting]}, so it is a {weighting}"
                sentence += f"{' image' * (weighting is Weighting.OPPOSED)}. It was not used as a {stated}."
            concerns.append(Concern("weighting_from_pixels", sentence))
    return Exam(tuple(changed.get(series, series) for series in exam.series)) if changed else exam, concerns


def seen_weighting(spine: Spine) -> Weighting:
    """The stated one, unless the pixels surely speak against it."""
    stated = spine.weighting
    assert stated
    signals = signals_of(spine)
    if stated is Weighting.UNSTATED:
        if signals is None:
            raise InputError(
                "The spinal fluid is not in view, so T1 can't be told from T2. Give the scan as T1 or as T2."
            )
        return _by_fat(Weighting.T2 if signals.fluid_contrast > 0 else Weighting.T1, signals)
    # Without an outlined canal the signals are a guess, which is not enough to overrule the user.
    if signals is None or anatomy.CANAL not in spine.outlines or stated not in _FLUID:
        return stated
    contrast = signals.fluid_contrast
    fluid = Weighting.T2 if contrast > SURELY_T2 else Weighting.T1 if contrast < SURELY_T1 else _FLUID[stated]
    has_bright_fat = signals.marrow > _FATTY_MARROW_TO_DISC * signals.disc and signals.fat > signals.fluid
    if stated is fluid or fluid is not _FLUID[stated] or (stated is Weighting.STIR and has_bright_fat):
        return _by_fat(fluid, signals)
    return stated


def _by_fat(fluid: Weighting, signals: Signals) -> Weighting:
    """Dark marrow alone decides nothing, since disease darkens it too."""
    is_dark = signals.fat < _DARK_FAT_TO_FLUID[fluid] * signals.fluid or (
        fluid is Weighting.T1 and signals.fat < _DARK_FAT_TO_DISC * signals.disc
    )
    # Beside the coil, suppressed fat stays fairly bright, but so does the muscle under it.
    is_dim = signals.fat < _DIM_FAT_TO_FLUID[fluid] * signals.fluid or (
        signals.fat < _DIM_FAT_TO_DISC * signals.disc and signals.marrow < _DARK_MARROW_TO_DISC[fluid] * signals.disc
    )
    if is_dark or (is_dim and signals.fat_to_muscle < _DIM_FAT_TO_MUSCLE):
        return Weighting.STIR if fluid is Weighting.T2 else Weighting.SUPPRESSED_T1
    if signals.ink < _INK and signals.marrow < _OPPOSED_MARROW_TO_DISC[fluid] * signals.disc:
        return Weighting.OPPOSED
    return fluid
