"""What a series shows, from its timing first and its description second."""

import re

from SpineCADLib.core.roles import Weighting
from SpineCADLib.io.dicom.frames import Header
from SpineCADLib.io.files import words

_LOCALISER = re.compile(r"\b(loc|locali[sz]er|localizador|survey|topo|plane loc)\b|scout|\b3 ?pl")
_STIR = re.compile(r"stir|\btirm\b")
_SUPPRESSED = re.compile(
    r"(\b|(?<=t[12])|(?<=t[12]w))(s?fs|fat ?sat|fatsupp?|spair|spir|chess|water|fat)\b|dixon.* [wf]$"
)
_UNSUPPRESSED = re.compile(r"\b(no|non|without|wo)[ -]?(fs|fat ?sat)\b")
_ENHANCED = re.compile(r"\+ ?c\b|\bc ?\+|\b(gd|gad\w*|post(?! ?op)|ce|km|contrast|c\+|fs ?c)\b|post ?(gad|con|gd)")
_PLAIN = re.compile(r"\b(pre|non|no|without|wo)\b")
_NO_AGENT = ("", "no", "none", "n", "0", "n a", "na")
_OTHER = re.compile(r"\b(dwi|diff\w*|adc|myelo\w*|pd|pdw|medic|merge|map|mip|sub|subtraction|opp|out ?(of )?phase)\b")
_OTHER_TYPES = {"p", "phase", "r", "real", "i", "imaginary", "diffusion", "adc", "mip", "sub", "projection", "op"}
_THICKEST_SLICE_MM = 7.5


def description(header: Header) -> str:
    return header.text("SeriesDescription", "ProtocolName")


def weighting(header: Header) -> Weighting:
    raw = _UNSUPPRESSED.sub("", description(header).lower().replace("_", " "))
    said = " ".join(words(raw))
    image_type = {str(value).lower() for value in header.values("FrameType", "ImageType")}
    inversion = header.number("InversionTime", "InversionTimes")
    if "localizer" in image_type or _LOCALISER.search(said) or header.number("SliceThickness") > _THICKEST_SLICE_MM:
        return Weighting.LOCALISER
    if 80 <= inversion <= 300 or (_STIR.search(said) and "t1" not in said):
        return Weighting.STIR
    if (_OTHER.search(said) and not re.search("t[12]", said)) or image_type & _OTHER_TYPES or "opp" in said.split():
        return Weighting.OTHER

    found = _by_timing(header, inversion) or _by_words(f"{said} {header.text('AcquisitionContrast').lower()}")
    suppressed = (
        _SUPPRESSED.search(said)
        or {"FS", "SFS", "FSA", "FSS"} & set(header.values("ScanOptions"))
        or "FAT" in header.text("SpectrallySelectedSuppression")
        or image_type & {"w", "f", "water", "fat"}
    )
    if found is Weighting.T1 and _is_enhanced(header, raw):
        return Weighting.ENHANCED_T1
    if suppressed:
        return {Weighting.T1: Weighting.SUPPRESSED_T1, Weighting.T2: Weighting.STIR}.get(found, Weighting.OTHER)
    return found


def _by_timing(header: Header, inversion: float) -> Weighting | None:
    repetition, echo = header.number("RepetitionTime"), header.number("EchoTime", "EffectiveEchoTime")
    if not repetition or not echo:
        return None
    if repetition < 100:  # a fast gradient echo, which is a localiser unless it is said to be T1
        return Weighting.T1 if "t1" in description(header).lower() else Weighting.OTHER
    if echo >= 60:
        return Weighting.T2 if repetition >= 900 and echo <= 350 and inversion < 1500 else Weighting.OTHER
    if repetition <= 1100 or 500 <= inversion <= 1400:
        return Weighting.T1
    return Weighting.T1 if _by_words(description(header).lower()) is Weighting.T1 else Weighting.OTHER


def _by_words(said: str) -> Weighting:
    found = set(re.findall(r"t([12])(?!\d)", said))
    return Weighting(f"T{found.pop()}") if len(found) == 1 else Weighting.UNSTATED


def _is_enhanced(header: Header, said: str) -> bool:
    if _PLAIN.search(said):  # some scanners name the agent in every series of the study
        return False
    agent = " ".join(words(header.text("ContrastBolusAgent")))
    return bool(agent not in _NO_AGENT or header.values("ContrastBolusAgentSequence") or _ENHANCED.search(said))
