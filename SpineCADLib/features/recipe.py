"""How a level's features are made. A model file records its recipe, so that the model always gets the same kind."""

import math
from dataclasses import dataclass

from SpineCADLib.core import anatomy
from SpineCADLib.core.errors import InputError, NotAssessableError
from SpineCADLib.core.spine import Spine, Spines
from SpineCADLib.features import bodies, ibsi, subwindows
from SpineCADLib.features.choices import NORMALISATIONS, ROI_RULES, SEQUENCES, SETS

_BODY_SETS = {
    "paper": bodies.paper_set,
    "3d": bodies.solid_set,
    "t2": bodies.t2_set,
    "context": bodies.context_set,
    "ibsi": bodies.ibsi_set,
}
_NAMES = {
    "shares": subwindows.SHARE_NAMES,
    "signal": subwindows.SIGNAL_NAMES,
    "paper": bodies.PAPER_NAMES,
    "3d": bodies.SOLID_NAMES,
    "t2": bodies.T2_NAMES,
    "context": bodies.CONTEXT_NAMES,
    "ibsi": (),
}


@dataclass(frozen=True)
class Recipe:
    target: str
    sets: tuple[str, ...]
    sequence: str
    """Where the signal is read. `any` when only outlines are used."""
    normalisation: str
    roi_rule: str

    def __post_init__(self) -> None:
        if self.target not in SETS:
            raise InputError(f"The target must be {' or '.join(SETS)}, not {self.target!r}.")
        for what, values, choices in (
            ("feature sets", self.sets or ("",), SETS[self.target]),
            ("sequence", (self.sequence,), ("any",) if self.sets == ("shares",) else SEQUENCES[self.target]),
            ("normalisation", (self.normalisation,), NORMALISATIONS[self.target]),
            ("ROI rule", (self.roi_rule,), ROI_RULES[self.target]),
        ):
            if wrong := [value for value in values if value not in choices]:
                raise InputError(f"For {self.target}, the {what} can be {', '.join(choices)}, but not {wrong[0]!r}.")

    @property
    def sequences(self) -> list[str]:
        """The scans that a case must have."""
        return sorted({self.sequence, *self.sets} & {"t1", "t2"})

    def parts(self) -> list["Recipe"]:
        """One recipe for each set, spelled the same whenever it gives the same values, so that they can be reused."""
        return [
            Recipe(
                self.target,
                (name,),
                {"shares": "any", "t2": "t2"}.get(name, self.sequence),
                self.normalisation,
                ROI_RULES[self.target][0] if name == "signal" else self.roi_rule,
            )
            for name in self.sets
        ]

    def gives(self, feature: str) -> bool:
        is_ibsi = "ibsi" in self.sets and feature.startswith(ibsi.PREFIX)
        return is_ibsi or any(feature in _NAMES[name] for name in self.sets)

    def levels(self, spines: Spines) -> list[str]:
        """The lumbar levels, and any others in view."""
        if self.target == "herniation":
            return anatomy.head_to_foot({*anatomy.LUMBAR_DISCS, *spines.primary.discs})
        return anatomy.head_to_foot({*anatomy.LUMBAR_BODIES, *spines.primary.bodies} - {anatomy.SACRUM})

    def measure(self, spines: Spines, level: str) -> dict[str, float]:
        """The features of a level by name. Raises NotAssessableError where any can't be had."""
        values: dict[str, float] = {}
        for part in self.parts():
            (name,), spine = part.sets, _spine(spines, part.sequence)
            spine.require(level)
            if name == "shares":
                values |= subwindows.tissue_shares(spine, level, self.roi_rule)
            elif name == "signal":
                values |= subwindows.window_signal(spine, level)
            else:
                values |= _BODY_SETS[name](spine, level, self.normalisation)
        if undefined := [name for name, value in values.items() if not math.isfinite(value)]:
            raise NotAssessableError(f"the feature {undefined[0]} is undefined here")
        return values


def _spine(spines: Spines, sequence: str) -> Spine:
    spine = spines.named(sequence)
    if spine is None:
        raise NotAssessableError(f"there is no {sequence.upper()} scan")
    return spine
