"""The vertebral bone quality (VBQ) score: the median T1 signal of L1 to L4 over that of the spinal fluid at L3."""

import numpy as np

from SpineCADLib.core.concerns import Effect
from SpineCADLib.core.result import Table
from SpineCADLib.core.roles import Weighting
from SpineCADLib.findings.declaration import Context, Finding, Measure, Observation, Unit
from SpineCADLib.measure.marrow import body_signal, fluid_signal, zero_level

_BODIES = ("L1", "L2", "L3", "L4")
_FEWEST_BODIES = 2


def _observe(context: Context, _: str) -> Observation | None:
    t1 = context.spines.on(Weighting.T1)
    assert t1 is not None
    in_doubt = {each.level for each in t1.concerns if each.effect is Effect.DOUBT and not each.finding}
    sound = [body for body in _BODIES if context.values[body].get("vcf_class") == "normal" and body not in in_doubt]
    bodies = [
        sample for body in sound if body in t1.bodies and body not in t1.blocked and (sample := body_signal(t1, body))
    ]
    fluid, zero = fluid_signal(t1, "L3") if "L3" in t1.bodies and "L3" not in t1.blocked else None, zero_level(t1)
    if len(bodies) < _FEWEST_BODIES or fluid is None or fluid.median <= zero:
        return None
    marrow = float(np.median([sample.median for sample in bodies]))
    found = Observation({"vbq": (marrow - zero) / (fluid.median - zero)})
    found.add_regions(t1, "", "vbq", [*bodies, fluid])
    return found


_SCORE = Measure("vbq", "VBQ", Unit.RATIO, colour="#ffb3a7", is_labelled=True)
_TITLE = "Marrow of L1 to L4 over spinal fluid, on T1. Higher is fattier"
FINDING = Finding("bone_quality", _TITLE, Table.STUDY, (_SCORE,), _observe, needs=(Weighting.T1,))
