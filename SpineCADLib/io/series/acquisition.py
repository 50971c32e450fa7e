"""What a series shows, by its DICOM fields: physics first, and words where physics is silent.

The codes are those of DICOM PS3.3 C.8.3.1 and C.8.13, with the makers' own for Dixon images and fat suppression.
"""

import re
from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from SpineCADLib.core.geometry import plane_across
from SpineCADLib.core.roles import AXIAL, Plane, Role, Weighting
from SpineCADLib.io.files import words

# Times in ms. They are chosen to hold the spine protocols of low-field to 3 T scanners.
_FAT_NULL = (70, 300)
_T1_FLAIR_INVERSION = (500, 1400)
_T2_ECHO = (60, 350)
_LEAST_T2_REPETITION, _MOST_T1_REPETITION, _LEAST_SPIN_ECHO_REPETITION = 900, 1100, 100
_THICKEST_SLICE_MM = 7.5

_LOCALISER = re.compile(r"\b(loc|locali[sz]\w*|survey|topo|reperage|scano\w*)\b|scout|\b3 ?pl")
_DERIVED = re.compile(r"\b(dwi|diff\w*|adc|myelo\w*|\w*map|mip|sub(?! \d)|subtr\w*|part (phase|real|imag))\b")
_DERIVED_TYPES = {"p", "phase", "r", "real", "i", "imaginary", "diffusion", "adc", "mip", "sub", "subtraction"}
_DERIVED_TYPES |= {"projection image", "projection", "t1 map", "t2 map", "ff", "fat_fraction", "f", "fat"}
_GRADIENT_ECHO = re.compile(r"\b(medic|merge|(me|fl)[23]d\w*|\w?ffe|gre|flash|\w?spgr|vibe|lava|thrive|t2 ?star\w?)\b")
_STIR = re.compile(r"stir(?![a-z]{2})|\btirm\b")
_FAT_SAT = r"(s?fs|fat ?sat|fat ?supp?\w*|spair|spir|chess)"
_SUPPRESSED = re.compile(rf"(\b|(?<=t[12])|(?<=t[12]w)|(?<=[tf]se)){_FAT_SAT}\b")
_SUPPRESSION_OPTIONS = {"fs", "sfs", "fsa", "fsi", "fsl", "fss", "fat", "fatsat", "we"}
_DIXON = r"(dixon|flex|ideal|wfs|fatsep).*"
_WATER = re.compile(rf"\bwater\b|{_DIXON} w( \d+)?$")
_FAT = re.compile(rf"\bfat\b(?! ?(sat|sup))|{_DIXON} f( \d+)?$")
_OPPOSED = re.compile(rf"\b(opp(osed)?|oop|out ?(of ?)?phase|opp ?phase)\b|{_DIXON} (op|out)( \d+)?$")
_OPPOSED_TYPES = {"op", "opp", "opp_phase", "out_phase", "out_of_phase"}
_WITHOUT = r"\b(pre|non?|without|wo|w o|ohne|senza|sans|sin|sem|zonder) ?"
_AGENT = r"(gd|gad\w*|contrast\w*|kontrast\w*|km|mdc|cte|ce|cm|iv|inj\w*|dotarem|prohance)"
_IRRELEVANT = re.compile(
    rf"\b(pre|post) ?(op|surg|chir|quir|trauma|treat|rt\b)\w*|{_WITHOUT}{_FAT_SAT}\b"
    r"|\bw(ith)? (and )?(wo|w o|without)\b.*"
)
_BEFORE_CONTRAST = re.compile(rf"{_WITHOUT}({_AGENT}|c)\b|\b(pre|nativ\w*|plain|ce (no|none|pre))\b")
_AFTER_CONTRAST = re.compile(rf"\b(post ?{_AGENT}?|{_AGENT}|plus c|c plus|fs ?c|t1w?(c|ce|gd|km|post))\b")
_NO_AGENT = ("", "no", "none", "n", "0", "n a", "na", "false")
_LUMBAR = re.compile(r"l[uo]mb|lenden|l[eę]d[zź]|пояс|腰|요추|\b(ls? ?spine|l s|lw[sk]|lss?)\b")
_ELSEWHERE = re.compile(r"cervi|th?ora[cx]|dorsal|brain|head|knee|sacr|coccy|\b([ct] ?spine|[hb]ws|[ct]wk)\b")
_PLANES = {Plane.SAGITTAL: r"\bsag", Plane.AXIAL: r"\b(ax|axial|tra|transvers\w*)\b", Plane.CORONAL: r"\bcor(onal)?\b"}

_NOT_PLAIN = (Weighting.STIR, Weighting.SUPPRESSED_T1, Weighting.ENHANCED_T1, Weighting.OPPOSED)


class Acquisition:
    def __init__(self, text: Callable[..., str]) -> None:
        """`text` gives the first of some DICOM keywords that has a value, with spaces between several values."""
        self.text = text

    def number(self, *keywords: str) -> float:
        """0 if the field is absent or isn't a number."""
        found = re.match(r"\s*\d+(\.\d*)?(e[+-]?\d+)?", self.text(*keywords), re.I)
        return float(found[0]) if found else 0.0

    @property
    def description(self) -> str:
        return self.text("SeriesDescription", "ProtocolName")

    @cached_property
    def _said(self) -> str:
        spelt = self.description.replace("+", " plus ").replace("2*", "2star ")
        return _IRRELEVANT.sub("", " ".join(words(spelt))).strip()

    @cached_property
    def _types(self) -> set[str]:
        types = self.text("FrameType", "ImageType").lower()
        return {*types.split(), *re.findall(r"t[12] map", types)}

    @property
    def is_derived(self) -> bool:
        return "derived" in self._types

    @property
    def time(self) -> float:
        """For putting one study's series in order; 0 if it is not known."""
        clock = self.number("AcquisitionTime", "SeriesTime")
        return clock and self.number("AcquisitionDate", "SeriesDate") * 1e6 + clock

    @property
    def order(self) -> tuple[float, float]:
        return self.time, self.number("SeriesNumber")

    @property
    def plane(self) -> Plane | None:
        try:
            return plane_across(np.cross(*np.array(self.text("ImageOrientationPatient").split(), float).reshape(2, 3)))
        except ValueError:
            return next((plane for plane, word in _PLANES.items() if re.search(word, self._said)), None)

    @property
    def is_elsewhere(self) -> bool:
        """Whether it is said to be of another part than the lumbar spine. The series' own words count first."""
        for said in (self._said, " ".join(words(self.text("BodyPartExamined")))):
            if _LUMBAR.search(said) or _ELSEWHERE.search(said):
                return not _LUMBAR.search(said)
        return False

    @cached_property
    def is_gradient_echo(self) -> bool:
        sequence = set(words(self.text("ScanningSequence", "EchoPulseSequence")))
        if sequence & {"se", "spin", "gr", "gradient", "ep"}:
            return "ep" in sequence or not sequence & {"se", "spin"}
        is_fast = 0 < self.number("RepetitionTime") < _LEAST_SPIN_ECHO_REPETITION
        return is_fast or bool(_GRADIENT_ECHO.search(" ".join([self._said, *words(self.text("SequenceName"))])))

    @cached_property
    def weighting(self) -> Weighting:
        """But for a contrast agent, which takes the whole study to tell."""
        said, types = self._said, self._types
        if "localizer" in types or _LOCALISER.search(said) or self.number("SliceThickness") > _THICKEST_SLICE_MM:
            return Weighting.LOCALISER
        # Dixon images of one acquisition often share its description, so their image type outranks it.
        dixon = "" if types & {"ip", "in_phase", "w", "water", *_OPPOSED_TYPES} else said
        if types & _DERIVED_TYPES or _DERIVED.search(said) or _FAT.search(dixon):
            return Weighting.OTHER
        if types & _OPPOSED_TYPES or _OPPOSED.search(dixon):
            return Weighting.OPPOSED
        found = self._by_timing() or self._by_words()
        if (
            _FAT_NULL[0] <= self.number("InversionTime", "InversionTimes") <= _FAT_NULL[1]
            or (_STIR.search(said) and "t1" not in said)
        ) and not self.is_gradient_echo:
            return Weighting.SUPPRESSED_T1 if found is Weighting.T1 else Weighting.STIR
        options = words(f"{self.text('ScanOptions')} {self.text('SpectrallySelectedSuppression')}")
        if (
            _SUPPRESSION_OPTIONS & {*options}
            or types & {"w", "water"}
            or _SUPPRESSED.search(said)
            or _WATER.search(dixon)
        ):
            return {Weighting.T1: Weighting.SUPPRESSED_T1, Weighting.T2: Weighting.STIR}.get(found, Weighting.OTHER)
        return found

    def _by_timing(self) -> Weighting | None:
        repetition, echo = self.number("RepetitionTime"), self.number("EchoTime", "EffectiveEchoTime")
        inversion = self.number("InversionTime", "InversionTimes")
        t1_if_said = Weighting.T1 if self._by_words() is Weighting.T1 else Weighting.OTHER
        if self.is_gradient_echo or 0 < repetition < _LEAST_SPIN_ECHO_REPETITION:
            return t1_if_said  # its flip angle, not its timing, decides
        if not repetition or not echo:
            return None
        if echo >= _T2_ECHO[0]:
            is_t2 = repetition >= _LEAST_T2_REPETITION and echo <= _T2_ECHO[1] and inversion <= _T1_FLAIR_INVERSION[1]
            return Weighting.T2 if is_t2 else Weighting.OTHER
        is_flair = _T1_FLAIR_INVERSION[0] <= inversion <= _T1_FLAIR_INVERSION[1]
        return Weighting.T1 if repetition <= _MOST_T1_REPETITION or is_flair else t1_if_said

    def _by_words(self) -> Weighting:
        said = f"{self._said} {self.text('AcquisitionContrast').lower()}"
        found = set(re.findall(r"t([12])(?!\d)", said))
        if len(found) == 1:
            return Weighting(f"T{found.pop()}")
        return Weighting.OTHER if re.search(r"\b(pdw?|proton)", said) and not found else Weighting.UNSTATED

    @property
    def says_contrast(self) -> bool | None:
        """By its description, or by the time of the injection. None if neither tells."""
        injected, acquired = self.number("ContrastBolusStartTime"), self.number("AcquisitionTime", "SeriesTime")
        if injected and acquired and acquired < injected:
            return False
        if _AFTER_CONTRAST.search(_BEFORE_CONTRAST.sub("", self._said)):
            return True
        return False if _BEFORE_CONTRAST.search(self._said) else True if injected and acquired else None

    @property
    def names_agent(self) -> bool:
        agent = self.text("ContrastBolusAgent", "ContrastBolusIngredient", "ContrastBolusAgentSequence")
        return " ".join(words(agent)) not in _NO_AGENT


def weightings(study: Sequence[Acquisition]) -> list[Weighting]:
    """What each series of one study shows."""
    t1s = [each for each in study if each.weighting in (Weighting.T1, Weighting.SUPPRESSED_T1)]
    enhanced = [each for each in t1s if _is_enhanced(each, t1s, study)]
    # The agent stays for hours, though a later series may not say so.
    injected = min((each.time for each in enhanced if each.time), default=np.inf)
    enhanced += [each for each in t1s if each.time > injected and each.says_contrast is None]
    return [Weighting.ENHANCED_T1 if each in enhanced else each.weighting for each in study]


def _is_enhanced(t1: Acquisition, t1s: list[Acquisition], study: Sequence[Acquisition]) -> bool:
    if t1.says_contrast is not None or not t1.names_agent:
        return bool(t1.says_contrast)
    # Some scanners name the agent in every series. A T1 is then plain if it is the first of several, or precedes a T2.
    fluid = [each for each in study if each.weighting in (Weighting.T2, Weighting.STIR)]
    if not all(each.names_agent for each in (*t1s, *fluid)):
        return True
    twins = [each for each in t1s if each.plane is t1.plane and each.order != t1.order]
    if any(each.order < t1.order and not each.says_contrast for each in twins):
        return True
    return not (any(fluid or each.says_contrast for each in twins) or any(each.order > t1.order for each in fluid))


def weighting_as(role: Role | None, said: Weighting) -> Weighting:
    """That of a series that is handed in as `role`. The user's word stands, but can't make a series plain."""
    if role is AXIAL:
        return said if said in (Weighting.T1, Weighting.T2, Weighting.UNSTATED) else Weighting.OTHER
    if said in _NOT_PLAIN:
        return said
    return role.weighting if role else Weighting.UNSTATED
