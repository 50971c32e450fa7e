"""What a reader should know before trusting a result."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any


class Effect(StrEnum):
    NOTE = "note"
    DOUBT = "doubt"
    """The answer is given, and marked for checking."""
    BLOCK = "block"
    """No answer is given."""


class Lifetime(StrEnum):
    ANALYSIS = "analysis"
    """It is looked for anew after each edit."""
    CASE = "case"
    """It tells how the input was read, which no edit changes."""
    OUTLINE = "outline"
    """It holds until the outlines that it rests on are redrawn."""
    NAMES = "names"
    """It holds until the levels are counted again."""


@dataclass(frozen=True)
class Concern:
    code: str
    sentence: str
    """For people only. It never holds a patient's identity or a path."""
    effect: Effect = Effect.NOTE
    level: str = ""
    """Empty for the whole study."""
    finding: str = ""
    """Empty for every finding."""
    series: str = ""
    """The `Role` of the series that it is about, which confines it to the findings that read that series."""
    lifetime: Lifetime = Lifetime.ANALYSIS
    rests_on: Mapping[str, int] = field(default_factory=dict, compare=False)
    """For the lifetimes `outline` and `names`: the digest of each body's outline when it was raised."""

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> "Concern":
        """The reverse of `vars`, after a round trip through JSON."""
        texts = {name: str(stored[name]) for name in ("code", "sentence", "level", "finding", "series")}
        rests_on = {str(body): int(digest) for body, digest in stored["rests_on"].items()}
        return cls(**texts, effect=Effect(stored["effect"]), lifetime=Lifetime(stored["lifetime"]), rests_on=rests_on)

    @property
    def text(self) -> str:
        """The sentence, with its capital and its full stop."""
        return f"{self.sentence[:1].upper()}{self.sentence[1:].rstrip('.')}."


def note(code: str, sentence: str) -> Concern:
    """A choice that was made while the input was read."""
    return Concern(code, sentence, lifetime=Lifetime.CASE)


def doubt(code: str, sentence: str, level: str = "", lifetime: Lifetime = Lifetime.ANALYSIS) -> Concern:
    return Concern(code, sentence, Effect.DOUBT, level, lifetime=lifetime)


def block(code: str, sentence: str, level: str = "", lifetime: Lifetime = Lifetime.ANALYSIS) -> Concern:
    return Concern(code, sentence, Effect.BLOCK, level, lifetime=lifetime)


def joined(concerns: Iterable[Concern]) -> str:
    return " ".join(dict.fromkeys(concern.text for concern in concerns))
