"""Marrow oedema on STIR or a fat-suppressed T2. It tells a recent fracture from a healed one, and not its cause."""

from dataclasses import dataclass, replace

import numpy as np

from SpineCADLib.core.concerns import Concern, doubt
from SpineCADLib.core.geometry import Mask
from SpineCADLib.core.result import Row, Table
from SpineCADLib.core.roles import Weighting
from SpineCADLib.findings.declaration import YES_OR_NO, Context, Finding, Measure, Observation, Severity, Unit
from SpineCADLib.measure.body_map import BAND_DEPTH, LOWER, UPPER, BodyMap, across_the_disc, body_maps, neighbours

BRIGHT = 1.5
"""Times the signal of sound marrow. Set by hand, and seen on one real STIR."""
BAND_SHARE, MIRRORED_SHARE = 0.4, 0.2
"""Of the marrow under an endplate: what is bright in a band, and what is enough across the disc from one."""
_COMPARED = 2
"""The darkest neighbours stand for sound marrow, since oedema often takes adjacent bodies."""


@dataclass(frozen=True, eq=False)
class _Signal:
    body: BodyMap
    sound: float

    @property
    def bright(self) -> Mask:
        return self.body.core & (self.body.values >= BRIGHT * self.sound)

    def share_under(self, endplate: int) -> float:
        under = self.body.under(endplate, BAND_DEPTH)
        return float(self.bright[under].sum() / max(under.sum(), 1))


def _signals(context: Context) -> dict[str, _Signal]:
    stir = context.spines.on(Weighting.STIR)
    maps, found = body_maps(stir) if stir else {}, {}
    for name, body in maps.items():
        darkest = sorted(each.median for each in neighbours(maps, name))[:_COMPARED]
        if len(darkest) == _COMPARED and darkest[0] > 0:
            found[name] = _Signal(body, float(np.mean(darkest)))
    return found


def _observe(context: Context, body: str) -> Observation:
    stir, signals = context.spines.on(Weighting.STIR), context.shared(_signals)
    assert stir is not None
    if not (signal := signals.get(body)):
        return Observation(concerns=[Concern("oedema_not_read", "its marrow could not be read on the STIR")])
    focus = signal.body.focus(signal.bright)
    along = [e for e in (UPPER, LOWER) if signal.share_under(e) >= BAND_SHARE or (focus and focus.endplate == e)]
    found = Observation({"oedema": bool(focus or along), "bright_share": float(signal.bright[signal.body.core].mean())})
    found.add_regions(stir, body, "bright_share", [focus.sample] if focus else [])
    if found.values["oedema"] and not context.values[body].get("fractured"):
        facing = [(signals.get(across_the_disc(stir, body, endplate)), 1 - endplate) for endplate in along]
        if facing and all(other and other.share_under(endplate) >= MIRRORED_SHARE for other, endplate in facing):
            sentence = "it has oedema on both sides of a disc, as in Modic type 1 change or infection"
            found.concerns.append(Concern("oedema_beside_disc", sentence))
        else:
            found.concerns.append(doubt("oedema", "it has oedema on STIR, though no fracture is seen"))
    return found


def _phrase(row: Row, _: bool) -> str:
    return "marrow oedema on STIR" + (", so the fracture is probably recent" if row.fractured else " with no fracture")


_GRADES = {
    False: replace(YES_OR_NO[False], words="none seen"),
    True: replace(YES_OR_NO[True], words="present", severity=Severity.MINOR, urgency=2),
}
FINDING = Finding(
    "oedema",
    "Oedema",
    Table.VERTEBRAE,
    (
        Measure("oedema", "Oedema", grades=_GRADES, in_report=True),
        Measure("bright_share", "Bright on STIR", Unit.SHARE, colour="#ffa94d", picks_slice=True),
    ),
    _observe,
    graded_by="oedema",
    needs=(Weighting.STIR,),
    phrase=_phrase,
)
