"""Concerns that outlive the analysis that raised them.

Only the network, or the user's first mask, shows the cause of some concerns. Each of those is tied to the outlines that
it rests on, and travels with them through edits, scenes and files until they no longer bear it out.
"""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from SpineCADLib.core import anatomy
from SpineCADLib.core.concerns import Concern, Effect, Lifetime
from SpineCADLib.core.outlines import Outlines

LEVELS_STATED = Concern("levels_stated", "the levels were named by the user", lifetime=Lifetime.NAMES)
OUTLINE_EDITED = Concern("outline_edited", "its outline was edited by the user", lifetime=Lifetime.OUTLINE)
"""Such an outline stands, even where the image shows more of the body."""


def tied(concerns: Iterable[Concern], outlines: Outlines) -> tuple[Concern, ...]:
    """Tie each new concern to its body's outline, or else to all the bodies' outlines."""
    digests = {body: outlines.digest(body) for body in outlines.bodies}
    return tuple(
        replace(each, rests_on={body: digests[body] for body in digests if each.level in ("", body)})
        if each.lifetime in (Lifetime.OUTLINE, Lifetime.NAMES) and not each.rests_on
        else each
        for each in concerns
    )


def still_holding(concerns: Iterable[Concern], outlines: Outlines) -> tuple[Concern, ...]:
    """The concerns whose cause is still there, each under its body's present name."""
    digests = {body: outlines.digest(body) for body in outlines.bodies}
    held = []
    for concern in concerns:
        unchanged = _present_names(concern.rests_on, digests)
        if concern.lifetime is Lifetime.OUTLINE and unchanged:
            name = unchanged.get(concern.level, "")
            held.append(
                replace(concern, level=name, rests_on={new: concern.rests_on[old] for old, new in unchanged.items()})
            )
        elif concern.lifetime is Lifetime.CASE or (
            concern.lifetime is Lifetime.NAMES and _is_same_count(concern, unchanged, outlines)
        ):
            held.append(concern)
    if LEVELS_STATED in held:
        held = [each for each in held if each not in doubts_of_names(held)]
    return tuple(dict.fromkeys(held))


def doubts_of_names(concerns: Iterable[Concern]) -> list[Concern]:
    return [each for each in concerns if each.lifetime is Lifetime.NAMES and each.effect is Effect.DOUBT]


def _present_names(rests_on: Mapping[str, int], digests: Mapping[str, int]) -> dict[str, str]:
    """Of the outlines that are unchanged. Copied outlines are alike, so a renaming counts only where it is plain."""
    names = {}
    for old, digest in rests_on.items():
        alike = [body for body in digests if digests[body] == digest]
        if old in alike or len(alike) == 1:
            names[old] = old if old in alike else alike[0]
    return names


def _is_same_count(concern: Concern, unchanged: dict[str, str], outlines: Outlines) -> bool:
    """Renaming a body settles the count, and so does drawing the sacrum where there was none."""
    has_new_sacrum = anatomy.SACRUM in outlines and anatomy.SACRUM not in concern.rests_on
    is_settled = has_new_sacrum and concern.effect is Effect.DOUBT
    return all(old == new for old, new in unchanged.items()) and not is_settled
