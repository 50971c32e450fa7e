"""Names of bodies and discs: their order, their spellings and their codes."""

import colorsys
import re
from collections.abc import Container, Iterable
from itertools import pairwise

BODIES = (*(f"C{n}" for n in range(1, 8)), *(f"T{n}" for n in range(1, 14)), *(f"L{n}" for n in range(1, 7)), "S1")
"""Head to foot, with the variants T13 and L6."""
USUAL_BODIES = tuple(body for body in BODIES if body not in ("T13", "L6"))
LUMBAR_BODIES = ("L1", "L2", "L3", "L4", "L5")
LUMBAR_DISCS = ("L1-L2", "L2-L3", "L3-L4", "L4-L5", "L5-S1")
SACRUM = "S1"
CANAL = "canal"
UNNAMED_BODIES = "vertebrae"
UNNAMED_DISCS = "discs"
USUAL_DEPTH_MM = 34.0
"""Of a lumbar body or disc, from front to back."""

SNOMED = {
    "T11": ("12989004", "T11 vertebra"),
    "T12": ("23215003", "T12 vertebra"),
    "L1": ("66794005", "L1 vertebra"),
    "L2": ("14293000", "L2 vertebra"),
    "L3": ("36470004", "L3 vertebra"),
    "L4": ("11994002", "L4 vertebra"),
    "L5": ("49668003", "L5 vertebra"),
    "S1": ("65985001", "S1 vertebra"),
    "T11-T12": ("1537001", "T11/T12 disc"),
    "T12-L1": ("76206002", "T12/L1 disc"),
    "L1-L2": ("80064006", "L1/L2 disc"),
    "L2-L3": ("67459009", "L2/L3 disc"),
    "L3-L4": ("62551000", "L3/L4 disc"),
    "L4-L5": ("84020006", "L4/L5 disc"),
    "L5-S1": ("715056000", "L5/S1 disc"),
    CANAL: ("61853006", "Vertebral canal"),
    UNNAMED_BODIES: ("51282000", "Vertebra"),
    UNNAMED_DISCS: ("360499006", "Intervertebral disc"),
}

# The pairs that may touch: the usual ones, and those of a spine with one vertebra more or fewer.
_NEIGHBOURS = {
    *pairwise(BODIES),
    *pairwise(USUAL_BODIES),
    ("T11", "L1"),
    ("L4", "S1"),
}
_LEVEL = re.compile(
    r"(?<![a-z0-9])(c|th?|l|s)[ _]?(\d{1,2})(?:[\s_/\u2010-\u2015-]*(c|th?|l|s)?(\d{1,2})?(?<=[\ds]))?(?![a-z0-9])"
)


def is_body(name: str) -> bool:
    return name in BODIES


def is_disc(name: str) -> bool:
    return tuple(name.split("-")) in _NEIGHBOURS


def is_level(name: str) -> bool:
    return is_body(name) or is_disc(name)


def disc_between(upper: str, lower: str) -> str:
    return f"{upper}-{lower}"


def bodies_beside(disc: str) -> tuple[str, str]:
    """The body above a disc and the body below it."""
    upper, lower = disc.split("-")
    return upper, lower


def head_to_foot(levels: Iterable[str]) -> list[str]:
    """Sort bodies and discs, alone or mixed."""
    return sorted(levels, key=lambda level: [BODIES.index(body) for body in level.split("-")])


def bodies_upwards(lowest: str) -> tuple[str, ...]:
    """The names met when counting up from `lowest`."""
    return tuple(body for body in BODIES[BODIES.index(lowest) :: -1] if body in USUAL_BODIES or body == lowest)


def usual_level(level: str, discs: Container[str] = ()) -> str:
    """The level of a spine with five lumbar vertebrae that has this one's place on the sacrum, and so its shape.

    `discs` are those of the patient's spine.
    """
    if level == "L5" and "L5-L6" in discs:
        return "L4"
    if level == "L4" and "L4-S1" in discs:
        return "L5"
    return {"T13": "T12", "L6": "L5", "L5-L6": "L4-L5", "L6-S1": "L5-S1", "L4-S1": "L5-S1"}.get(level, level)


def parse_level(text: str) -> str | None:
    """The body or disc that a name such as `l4`, `vertebrae_L4`, `L4/5` or `L5-S` means, if it means one."""
    match = _LEVEL.search(text.lower())
    if not match:
        return None
    region, number, next_region, next_number = match.groups()
    upper = f"{region[0].upper()}{int(number)}"
    if not next_region and not next_number:
        return upper if is_body(upper) else None
    disc = disc_between(upper, f"{(next_region or region)[0].upper()}{int(next_number or 1)}")
    return disc if is_disc(disc) else None


def snomed_code(name: str) -> tuple[str, str]:
    """The SNOMED CT code and meaning of a segment. Levels with no code of their own get the general one."""
    return SNOMED.get(name) or SNOMED[UNNAMED_DISCS if is_disc(name) else UNNAMED_BODIES]


def colour(name: str) -> tuple[float, float, float]:
    """Red, green and blue from 0 to 1: warm bodies, cool discs, and neighbours told apart."""
    if not is_level(name):
        return (0.62, 0.55, 0.92)
    step = BODIES.index(name.split("-")[0]) % 3
    return colorsys.hsv_to_rgb(0.07 + 0.04 * step if is_body(name) else 0.42 + 0.07 * step, 0.55, 0.95)
