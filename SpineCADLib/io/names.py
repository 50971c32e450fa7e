"""What the name of a segment or of a file says that it shows."""

import re
from pathlib import Path

from SpineCADLib.core import anatomy
from SpineCADLib.core.anatomy import CANAL, SACRUM, UNNAMED_BODIES, UNNAMED_DISCS
from SpineCADLib.io.files import stem, words

SEQUENCE = re.compile(r"(?<![a-z])t([12])w?(?![\da-z])", re.I)

_CANAL = re.compile(r"\b(spinal)?(canal|cord)\b|\b(thecal|dural|csf)\b")
_DISC = re.compile(r"\b(dis[ck]s?|ivds?|intervertebral)\b")
_BODY = re.compile(r"\b(v[eé]rtebra[els]?|vb|bodies)\b")
_OTHER_PART = re.compile(r"\b(arch|pedic|lamina|process|spinous|facet|endplate|nerve|root|rib|foram|roi\b|screw|cage)")
_BODY_BELOW = dict(zip(anatomy.USUAL_BODIES, anatomy.USUAL_BODIES[1:], strict=False))


def level_in(text: str) -> str | None:
    """The body or disc that a name mentions. In `T2_L4` and `mask_T2`, T2 is the sequence."""
    level = anatomy.parse_level(text) or anatomy.parse_level(_split_camel_case(text))
    if level not in (None, "T1", "T2", "T1-T2"):
        return level
    rest = SEQUENCE.sub(" ", text)
    is_all = all(_BODY.match(word) or _DISC.match(word) or word == "roi" for word in words(rest))
    return anatomy.parse_level(rest) or (level if is_all else None)


def is_other_part(text: str) -> bool:
    """Whether a name such as `L4 pedicle` means something beside the body."""
    return bool(_OTHER_PART.search(_spaced(text)))


def structure_in(text: str) -> str | None:
    """SpineCAD's name for the body, disc or canal that a name means."""
    spaced, level = _spaced(text), level_in(text)
    if is_other_part(text):
        return None
    if _CANAL.search(spaced):
        return CANAL
    if level and anatomy.is_disc(level):
        return level
    if _DISC.search(spaced):  # a disc that is called after one body lies below that body
        return anatomy.disc_between(level, _BODY_BELOW[level]) if level and level in _BODY_BELOW else UNNAMED_DISCS
    return level or (SACRUM if "sacrum" in spaced else UNNAMED_BODIES if _BODY.search(spaced) else None)


def structure_of_file(path: Path) -> str | None:
    """File names need more care: in `s1_t2_mask` or `c3_seg`, s1 and c3 are subjects, and `L1_to_L5` is no level."""
    said, name = words(stem(path)), structure_in(stem(path))
    if name and anatomy.is_body(name) and sum(bool(re.fullmatch(r"l\d", word)) for word in said) > 1:
        return None
    if name and anatomy.is_body(name) and name not in ("T10", "T11", "T12") and not name.startswith("L"):
        is_plain = len(said) == 1 and not SEQUENCE.match(said[0])
        return name if is_plain or {"vertebra", "vertebrae", "sacrum"} & set(said) else None
    return name


def _split_camel_case(text: str) -> str:
    return re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", text)


def _spaced(text: str) -> str:
    return " ".join(words(_split_camel_case(text)))
