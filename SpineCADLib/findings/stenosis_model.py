"""Joins the sagittal evidence and the axial T1 into the chances of a narrowed sac or foramen, and of a herniation."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from scipy.special import expit, logit

from SpineCADLib.core import anatomy
from SpineCADLib.core.concerns import Concern
from SpineCADLib.core.geometry import Points
from SpineCADLib.core.memory import remembered
from SpineCADLib.core.result import Marker
from SpineCADLib.core.roles import Weighting
from SpineCADLib.core.spine import Spine
from SpineCADLib.findings.declaration import Context
from SpineCADLib.findings.disc_network import DiscGrades, Scores, graded_discs, level_index
from SpineCADLib.inference import runtime
from SpineCADLib.localize.axial import FINDER, AxialSlice, Matched, axial_slices
from SpineCADLib.measure.disc_picture import standardise
from SpineCADLib.measure.morphometry import canal_diameter
from SpineCADLib.measure.roi import DiscFrame

NAME = "stenosis"
STEP_MM = 0.6
BOX_MM = np.array([(-14.0, -28.5), (23.8, 28.5)])
LEARNT_DISCS = 3
"""The network has seen only the lowest discs. Higher up, the canal and the foramina have other shapes."""
SAC_GRADES = ("indented", "compressed", "stenotic")
SIDES = ("left", "right")
ONE_SIDED_ODDS = 2.0
"""Of one foramen over the other. Measured: where they differ less, nine in ten one-sided calls are wrong."""
MIRRORED = [0, 2, 1, 3, 4]
"""The order of `Evidence.axial` in a mirror image."""
_BESIDE_MM = 14.0
"""From a disc to the middle of the bodies beside it."""
_NEEDED_MM = np.array([(-8, -25), (-8, 25), (16, -25), (16, 25)])
"""The canal and both foramina."""


@dataclass(frozen=True)
class Calibration:
    weights: dict[str, dict[str, list[float]]]
    """For `sagittal` and `axial`, and then by grade: the logistic weights of `predictors`, and the intercept."""
    cuts: dict[str, dict[str, float]]

    def judge(self, views: str, grade: str, predictors: Scores) -> tuple[float, bool]:
        """The chance of this grade or a worse one, and whether that is enough to give it."""
        *weights, intercept = self.weights[views][grade]
        chance = float(expit(predictors @ weights + intercept))
        return chance, chance >= self.cuts[views][grade]


@dataclass(frozen=True, eq=False)
class Evidence:
    sagittal: Scores
    """The disc's log odds of a herniation and of a bulge, and the sac's depth at the disc and beside it, in cm."""
    axial: Scores | None = None
    """The network's scores for the sac, the left foramen, the right one, a herniation and a bulge."""

    @property
    def views(self) -> str:
        return "sagittal" if self.axial is None else "axial"

    def predictors(self, side: str = "") -> Scores:
        """Of the sac and the disc, or of the foramen on one side. Both sides are judged by the same weights."""
        if self.axial is None:
            return self.sagittal
        sac, left, right, *disc = self.axial
        scores = {"": [left + right, *disc], "left": [left, right], "right": [right, left]}[side]
        return np.array([*self.sagittal, sac, *scores])

    def sac(self, calibration: Calibration) -> tuple[str, float]:
        """Its grade, and the chance that it is compressed or worse."""
        judged = [calibration.judge(self.views, grade, self.predictors()) for grade in SAC_GRADES]
        (_, indented), (chance, compressed), (_, stenotic) = judged
        return ("normal", *SAC_GRADES)[2 + stenotic if compressed else indented], chance

    def foramen(self, side: str, calibration: Calibration) -> tuple[str, float]:
        """Its grade and its chance. It shares the likelier side's grade, unless that side clearly stands out."""
        judged = {each: calibration.judge(self.views, "narrowed", self.predictors(each)) for each in SIDES}
        (chance, is_narrowed), (highest, is_either) = judged[side], max(judged.values())
        is_alike = logit(highest) - logit(chance) < np.log(ONE_SIDED_ODDS)
        return "narrowed" if is_narrowed or (is_either and is_alike) else "normal", chance

    def herniation(self, calibration: Calibration) -> float:
        """The chance of one, from both views."""
        return calibration.judge("axial", "herniation", self.predictors())[0]


@cache
def shipped_calibration() -> Calibration:
    return runtime.read_json(f"{NAME}.json", lambda stored: Calibration(**stored))


def sac_depth(spine: Spine, disc: str, down_mm: float = 0) -> float | None:
    """On the sagittal midline, this far below the disc."""
    frame, canal = DiscFrame.of(spine, disc), spine.outlines.mask(anatomy.CANAL, spine.slice_of(disc))
    depth = canal_diameter(canal, spine.grid.spacing[1:], replace(frame, origin=frame.origin + down_mm * frame.axes[0]))
    return depth.value if depth else None


def sagittal_evidence(spine: Spine, disc: str, grades: DiscGrades) -> Scores | None:
    """None where no canal is outlined behind the disc."""
    if (depth := sac_depth(spine, disc)) is None:
        return None
    beside = np.mean([sac_depth(spine, disc, down) or depth for down in (-_BESIDE_MM, _BESIDE_MM)])
    return np.array([*log_odds(grades.p_herniation, grades.p_bulge), depth / 10, beside / 10])


def log_odds(*chances: float) -> Scores:
    return logit(np.clip(chances, 1e-3, 1 - 1e-3))


@remembered
def axial_scores(where: AxialSlice, members: slice = slice(None)) -> Scores:
    """The mean of the ensemble's `members`, on the picture and its mirror image, so that neither side is favoured."""
    picture = standardise(where.picture(BOX_MM, STEP_MM))
    scores = runtime.run(NAME, np.stack([picture, picture[:, ::-1]])[:, None])[0][:, members].mean(axis=1, dtype=float)
    return (scores[0] + scores[1, MIRRORED]) / 2


def matched_slices(context: Context) -> Matched:
    if not (context.exam.axial and context.spine.grid.sized and runtime.is_installed()):
        return {}
    context.used[f"{FINDER}.onnx"] = None
    return axial_slices(context.spine, context.exam)


def t1_slice(matched: Matched, disc: str) -> AxialSlice | Concern:
    """The axial T1 slice that a disc is graded on, or why there is none."""
    if disc not in matched:
        return Concern("axial_not_read", "reading the axial series needs onnxruntime and the sagittal pixel size")
    if not (slices := matched[disc]):
        return Concern("no_axial_slice", "no axial slice passes through this disc")
    if Weighting.T1 not in slices:
        return Concern("no_axial_t1", "the foramina are graded only on axial T1, and this disc has none")
    if level_index(disc) >= LEARNT_DISCS:
        return Concern("foramina_too_high", "the foramina are graded only at the three lowest discs")
    usable = (each for each in slices[Weighting.T1] if each.is_recognised and each.shows(_NEEDED_MM))
    return next(usable, Concern("axial_not_recognised", "the axial T1 doesn't show this disc's canal and foramina"))


def evidence(context: Context) -> dict[str, Evidence]:
    found = {}
    for disc, grades in context.shared(graded_discs).items():
        spine = context.spine
        if disc in spine.discs and (sagittal := sagittal_evidence(spine, disc, grades)) is not None:
            found[disc] = Evidence(sagittal)
            if isinstance(where := t1_slice(context.shared(matched_slices), disc), AxialSlice):
                context.used[f"{NAME}.onnx"] = None
                found[disc] = Evidence(sagittal, axial_scores(where))
    return found


def region(context: Context, disc: str, column: str, where: AxialSlice, corners: Points) -> Marker:
    name = next(name for name, series in context.exam.axial_by_name.items() if series is where.series)
    return Marker(disc, column, "region", where.to_patient(corners), name)
