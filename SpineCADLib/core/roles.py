"""The kinds of series, and those that a user can hand in. `--help` reads this, so it imports nothing heavy."""

from dataclasses import dataclass
from enum import StrEnum


class Weighting(StrEnum):
    T1 = "T1"
    T2 = "T2"
    UNSTATED = "weighting not stated"
    LOCALISER = "localiser"
    STIR = "STIR"
    """Or any other T2 with fat suppression."""
    SUPPRESSED_T1 = "fat-suppressed T1"
    OPPOSED = "opposed-phase"
    ENHANCED_T1 = "T1 with contrast"
    OTHER = "neither T1 nor T2"


class Plane(StrEnum):
    SAGITTAL = "sagittal"
    CORONAL = "coronal"
    AXIAL = "axial"


@dataclass(frozen=True)
class Role:
    """A way to hand in a series: an option, a cohort's column, an argument in Python and a selector in the panel."""

    name: str
    title: str
    weighting: Weighting
    plane: Plane = Plane.SAGITTAL
    repeats: bool = False
    """Whether it takes several series, which keep their own weightings."""


T2 = Role("t2", "Sagittal T2", Weighting.T2)
T1 = Role("t1", "Sagittal T1", Weighting.T1)
STIR = Role("stir", "Sagittal STIR", Weighting.STIR)
"""A fat-suppressed T2 shows the same, and is given this weighting too."""
AXIAL = Role("axial", "Axial", Weighting.UNSTATED, Plane.AXIAL, repeats=True)
ROLES = [T2, T1, STIR, AXIAL]


def role_named(name: str) -> Role:
    return next(role for role in ROLES if role.name == name)
