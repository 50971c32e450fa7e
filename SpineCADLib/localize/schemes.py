"""What the values in other tools' label maps mean."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import pairwise

from SpineCADLib.core import anatomy
from SpineCADLib.core.anatomy import CANAL, SACRUM, UNNAMED_BODIES, UNNAMED_DISCS
from SpineCADLib.core.errors import InputError

LEFT_OUT = ""


@dataclass(frozen=True, eq=False)
class Scheme:
    tool: str
    """What `--scheme` takes. A tool may have several schemes."""
    title: str
    names: Mapping[int, str]
    """Every value that the tool writes."""
    marks: Iterable[int] = ()
    """If there are any, the tool's maps always hold one of these values."""
    least_bodies: int = 0
    """A scheme that has a name for every value would fit any map, were one body enough."""


def _count(first: int, names: Iterable[str]) -> dict[int, str]:
    return dict(enumerate(names, first))


def _all(values: Iterable[int], name: str) -> dict[int, str]:
    return dict.fromkeys(values, name)


_BODIES_DOWN = anatomy.USUAL_BODIES[:-1]
_DISCS_DOWN = tuple(anatomy.disc_between(*pair) for pair in pairwise(anatomy.USUAL_BODIES))
_BODIES_UP, _DISCS_UP = _BODIES_DOWN[::-1], _DISCS_DOWN[::-1]
_VERSE = _count(1, _BODIES_DOWN) | {25: "L6", 26: SACRUM, 27: LEFT_OUT, 28: "T13"}
_SACRAL_SEGMENTS = _all(range(29, 34), SACRUM)
_SPIDER_LEVELS = "which count up from the lowest vertebra, taken to be L5"

UNNAMED = Scheme("unnamed", "every label is taken as a vertebra, with no level", {})
SPIDER = Scheme(
    "spider",
    f"SPIDER's labels, {_SPIDER_LEVELS}",
    _count(1, _BODIES_UP) | {25: LEFT_OUT, 100: CANAL} | _count(101, _BODIES_UP) | _count(201, _DISCS_UP),
    marks=(1, 100, *range(201, 225)),
)
VERTEBRAE_MR = Scheme("totalsegmentator", "TotalSegmentator's vertebrae_mr labels", _count(1, (SACRUM, *_BODIES_UP)))
VERSE = Scheme("verse", "VerSe's labels, which SPINEPS uses too", _VERSE)
SPINEPS = Scheme(
    "spineps",
    "SPINEPS' seg-vert labels, without the endplates",
    _VERSE
    | _SACRAL_SEGMENTS
    | _count(101, _DISCS_DOWN)
    | {125: "L6-S1", 126: LEFT_OUT, 128: "T13-L1"}
    | _all(range(201, 234), LEFT_OUT),
)
SPINEPS_UNLABELLED = Scheme(
    "spineps",
    "labels that count down from the top of the view, as SPINEPS' do with labelling off; they give no levels",
    _all(range(1, 20), UNNAMED_BODIES)
    | {26: SACRUM}
    | _all(range(101, 120), UNNAMED_DISCS)
    | _all([126, *range(201, 227)], LEFT_OUT),
)
SPINEPS_PARTS = Scheme(
    "spineps",
    "SPINEPS' seg-spine labels, without the endplates; they give no levels",
    _all([*range(41, 49), 52, 53, 62], LEFT_OUT)
    | {26: SACRUM, 49: UNNAMED_BODIES, 50: UNNAMED_BODIES, 60: CANAL, 61: CANAL, 100: UNNAMED_DISCS},
    marks=(49, 60, 61),
)
TOTALSPINESEG = Scheme(
    "totalspineseg",
    "TotalSpineSeg's labels",
    {1: CANAL, 2: CANAL, 50: SACRUM, 96: "L5-L6", 100: "L5-S1"}
    | _count(11, _BODIES_DOWN[:7])
    | _count(21, _BODIES_DOWN[7:19])
    | _count(41, (*anatomy.LUMBAR_BODIES, "L6"))
    | _count(63, _DISCS_DOWN[1:6])
    | _count(71, _DISCS_DOWN[6:18])
    | _count(91, _DISCS_DOWN[18:23]),
    marks=range(41, 101),
)

SCHEMES = (
    SPIDER,
    VERSE,
    SPINEPS,
    SPINEPS_PARTS,
    TOTALSPINESEG,
    VERTEBRAE_MR,
    Scheme(
        "totalsegmentator",
        "TotalSegmentator's total_mr labels; they give no levels",
        _all(range(1, 57), LEFT_OUT) | {18: SACRUM, 19: UNNAMED_BODIES, 20: UNNAMED_DISCS, 21: CANAL},
        marks=(19,),
    ),
    Scheme(
        "totalsegmentator",
        "TotalSegmentator's total labels",
        _all(range(1, 118), LEFT_OUT) | {25: SACRUM, 79: CANAL} | _count(26, (SACRUM, *_BODIES_UP)),
        marks=range(27, 32),
        least_bodies=3,
    ),
    Scheme(
        "totalsegmentator",
        "1 is vertebrae, 2 is discs and 3 is the canal, as in TotalSegmentator's vertebrae_body; they give no levels",
        _count(1, (UNNAMED_BODIES, UNNAMED_DISCS, CANAL)),
        marks=(1,),
    ),
    Scheme(
        "totalspineseg",
        "TotalSpineSeg's labels from before September 2024",
        _count(18, _BODIES_UP) | {92: SACRUM, 200: CANAL, 201: CANAL} | _count(202, _DISCS_UP[:-1]),
        marks=(92, *range(200, 225)),
    ),
    Scheme(
        "spider",
        "the labels of SPIDER's baseline model, which take the lowest vertebra to be L5",
        _count(1, _BODIES_DOWN) | {100: CANAL} | _count(201, _DISCS_DOWN),
        marks=(100,),
    ),
    Scheme(
        "spider",
        f"MHub's packed SPIDER labels, {_SPIDER_LEVELS}",
        _count(1, _BODIES_UP) | _count(25, _DISCS_UP[:-1]) | {48: CANAL},
        marks=(48,),
    ),
    Scheme(
        "mrspineseg",
        "MRSpineSeg's labels",
        _count(1, (SACRUM, *_BODIES_UP[:9])) | _count(11, _DISCS_UP[:9]),
        marks=range(11, 20),
    ),
)
TOOLS = tuple(dict.fromkeys(scheme.tool for scheme in (*SCHEMES, UNNAMED)))


def parse_tool(text: str) -> str:
    tool = "".join(filter(str.isalnum, text.lower()))
    if tool not in TOOLS:
        raise InputError(f"There is no label scheme '{text}'. Choose from {', '.join(TOOLS)}.")
    return tool
