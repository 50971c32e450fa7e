"""The default disc model: networks that score the pictures of each disc and its endplates, and their calibration."""

from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from SpineCADLib.core import anatomy
from SpineCADLib.core.exam import Series
from SpineCADLib.core.memory import remembered
from SpineCADLib.core.roles import Weighting
from SpineCADLib.core.spine import Spine
from SpineCADLib.findings.declaration import Context
from SpineCADLib.findings.disc_slices import DiscSlice, disc_slices, examined_slices
from SpineCADLib.inference import runtime
from SpineCADLib.measure.disc_picture import cut_out, standardise
from SpineCADLib.measure.endplate_picture import endplates
from SpineCADLib.measure.morphometry import slip
from SpineCADLib.measure.roi import DiscFrame

NAME, ENDPLATES = "discs", "endplates"
HERNIATION, BULGE, PFIRRMANN, MODIC_BESIDE, DEFECT_BESIDE = range(5)
MODIC, DEFECT = range(2)
"""The outputs of the disc network, and those of the endplate network."""
_USUAL_DISPLACEMENT = 0.035
"""Of the disc's depth. It stands in where landmarks give the disc no back edge."""

Scores = NDArray[np.float64]


@dataclass(frozen=True)
class Calibration:
    """What turns the networks' scores into probabilities, and those into classes."""

    weights: dict[str, dict[str, list[float]]]
    """By probability's column and then by sequence: the logistic weights of its predictors, and the intercept."""
    cuts: dict[str, float]
    """By column: the value from which a finding is given."""
    usual_scores: list[float]
    """The mean herniation score of each level."""
    usual_heights: list[float]
    """The median height of each level's discs that are not narrowed, in the unit of `DiscScores.sizes`."""
    stack_margins: list[float]
    """By how much a stack's best slices outscore one slice of a disc with no herniation: for herniation and bulge."""
    pfirrmann_cuts: list[float]

    def probability(self, column: str, sequence: str, predictors: Scores) -> float:
        *weights, intercept = self.weights[column][sequence]
        return float(expit(predictors @ weights + intercept))


@dataclass(frozen=True, eq=False)
class DiscScores:
    """The networks' scores for one disc."""

    sequence: str
    scores: Scores
    """(slice, output), the midline first."""
    sideways_mm: Scores
    sizes: Scores
    """The midline's displacement, height and slip, in tenths of the usual depth of the patient's discs."""
    endplates: Scores
    """(endplate, output) on the midline: the upper one of the body below, and the lower one of the body above."""


@dataclass(frozen=True)
class DiscGrades:
    p_herniation: float
    p_bulge: float
    """Of a bulge or worse."""
    p_slip: float
    p_narrowing: float
    p_modic: float
    p_endplate_defect: float
    p_upper_endplate: float
    p_lower_endplate: float
    pfirrmann: int | None
    relative_height: float


@cache
def shipped_calibration() -> Calibration:
    return runtime.read_json(f"{NAME}.json", lambda stored: Calibration(**stored))


def usual_depth(spine: Spine) -> float:
    """To half a millimetre, so that a small edit of one level leaves the pictures of the others as they were."""
    return round(2 * float(np.median([DiscFrame.of(spine, disc).depth for disc in spine.discs[-6:]]))) / 2


def level_index(disc: str) -> int:
    """0 for the disc on the sacrum, up to 4 for L1-L2 and all above it."""
    upwards, usual = anatomy.LUMBAR_DISCS[::-1], anatomy.usual_level(disc)
    return upwards.index(usual) if usual in upwards else len(upwards) - 1


def score_discs(
    spine: Spine, sequence: str, slices: dict[str, list[DiscSlice]], members: slice = slice(None)
) -> dict[str, DiscScores]:
    """Score the slices of each disc, with the mean of the ensemble's `members`."""
    assert spine.series is not None
    slices = {disc: each for disc, each in slices.items() if _has_signal(spine, each[0])}
    if not slices:
        return {}
    score = partial(_score_disc, spine.series, sequence, usual_depth(spine), members)
    return dict(zip(slices, runtime.in_parallel(score, slices.values()), strict=True))


@remembered
def _score_disc(series: Series, sequence: str, depth: float, members: slice, slices: list[DiscSlice]) -> DiscScores:
    pictures = [cut_out(series.voxels[each.index], series.grid.spacing[1:], each.frame, depth) for each in slices]
    scores, pair = _run(NAME, pictures, members), _run(ENDPLATES, endplate_pictures(series, slices[0], depth), members)
    return DiscScores(sequence, scores, np.array([each.sideways_mm for each in slices]), _sizes(slices[0], depth), pair)


def endplate_pictures(series: Series, where: DiscSlice, depth: float) -> list[NDArray[np.float32]]:
    image, spacing = series.voxels[where.index], series.grid.spacing[1:]
    return [endplate.picture(image, spacing, depth) for endplate in endplates(*where.bodies).values()]


def _run(network: str, pictures: list[NDArray[np.float32]], members: slice) -> Scores:
    return runtime.run(network, standardise(np.array(pictures))[:, None])[0][:, members].mean(axis=1, dtype=float)


def _sizes(midline: DiscSlice, depth: float) -> Scores:
    reach = midline.displacement.value if midline.displacement else _USUAL_DISPLACEMENT * depth
    return 10 * np.array([reach, midline.height.value, slip(*midline.bodies).value]) / depth


def _has_signal(spine: Spine, where: DiscSlice) -> bool:
    """False on a missing slice, or where the image is blank round the disc's back edge."""
    assert spine.series is not None
    low, high = ((where.frame.origin + reach) / spine.grid.spacing[1:] for reach in (-10, 10))
    patch = spine.series.voxels[where.index, max(int(low[0]), 0) : int(high[0]), max(int(low[1]), 0) : int(high[1])]
    return bool(patch.size and patch.min() < patch.max())


def over_slices(scored: DiscScores, margins: list[float]) -> Scores:
    """One herniation score and one bulge score for a disc.

    The best of several slices would raise more false alarms than one slice does. So the best two neighbouring slices
    count together, and a margin is taken off.
    """
    scores = scored.scores[np.argsort(scored.sideways_mm)][:, [HERNIATION, BULGE]]
    return scores[0] if len(scores) == 1 else (scores[1:] + scores[:-1]).max(axis=0) / 2 - margins


def _relative_heights(seen: dict[str, DiscScores], calibration: Calibration) -> dict[str, float]:
    return {disc: float(each.sizes[1] / calibration.usual_heights[level_index(disc)]) for disc, each in seen.items()}


def predictors(seen: dict[str, DiscScores], calibration: Calibration) -> dict[str, dict[str, Scores]]:
    """By disc, and then by probability's column.

    A disc that stands out in a sound spine is likelier to be herniated than its like among worn discs, so `wear` tells
    how much the lumbar spine scores above usual. The level is left out: its weight doesn't carry to other hospitals.
    """
    lumbar = [disc for disc in seen if disc[0] == "L"]
    wear = sum(seen[disc].scores[0, HERNIATION] - calibration.usual_scores[level_index(disc)] for disc in lumbar) / 5
    heights = _relative_heights(seen, calibration)
    flattening = sum(1 - heights[disc] for disc in lumbar) / 5
    fatty = sum(seen[disc].endplates[:, MODIC].mean() for disc in lumbar) / 5
    found = {}
    for disc, scored in seen.items():
        (reach, height, forwards), midline = scored.sizes, scored.scores[0]
        contour = np.array([*over_slices(scored, calibration.stack_margins), wear, reach, height])
        found[disc] = {
            "p_herniation": contour,
            "p_bulge": contour,
            "p_slip": np.array([max(forwards, 0), max(-forwards, 0), midline[BULGE]]),
            "p_narrowing": np.array([*midline[[HERNIATION, BULGE, PFIRRMANN]], wear, heights[disc], flattening]),
            "p_modic": np.array([scored.endplates[:, MODIC].mean(), midline[MODIC_BESIDE], fatty]),
            "p_endplate_defect": np.array([scored.endplates[:, DEFECT].mean(), midline[DEFECT_BESIDE]]),
            "p_upper_endplate": scored.endplates[0, [DEFECT]],
            "p_lower_endplate": scored.endplates[1, [DEFECT]],
        }
    return found


def grade(seen: dict[str, DiscScores], calibration: Calibration) -> dict[str, DiscGrades]:
    grades, heights = {}, _relative_heights(seen, calibration)
    # Tall discs raise what is usual for a patient. Low ones don't lower it, since they may all be narrowed.
    usual = max(1.0, float(np.median([*heights.values()] or 1)))
    for disc, rows in predictors(seen, calibration).items():
        scored = seen[disc]
        chances = {column: calibration.probability(column, scored.sequence, row) for column, row in rows.items()}
        chances["p_bulge"] = max(chances["p_bulge"], chances["p_herniation"])
        pfirrmann = 1 + int(np.searchsorted(calibration.pfirrmann_cuts, scored.scores[0, PFIRRMANN]))
        grades[disc] = DiscGrades(
            **chances, pfirrmann=pfirrmann if scored.sequence == "t2" else None, relative_height=heights[disc] / usual
        )
    return grades


def plain_spine(context: Context) -> Spine | None:
    """The networks were taught on plain T2 and T1 only."""
    return context.spines.on(Weighting.T2) or context.spines.on(Weighting.T1)


def graded_discs(context: Context) -> dict[str, DiscGrades]:
    """On T2 where there is one: adding the T1 measured no better. With neither, on whatever image there is."""
    plain = plain_spine(context)
    spine = plain or context.spine
    if spine.series is None or not runtime.is_installed():
        return {}
    context.used |= dict.fromkeys(f"{network}.onnx" for network in (NAME, ENDPLATES))
    slices = context.shared(examined_slices) if spine is context.spine else disc_slices(spine)
    sequence = "t1" if spine.weighting in (Weighting.T1, Weighting.ENHANCED_T1, Weighting.SUPPRESSED_T1) else "t2"
    grades = grade(score_discs(spine, sequence, slices), shipped_calibration())
    return grades if plain else {disc: replace(each, pfirrmann=None) for disc, each in grades.items()}
