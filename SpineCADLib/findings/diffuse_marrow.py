"""Marrow that is dark or mottled everywhere, which is one statement about the study."""

from SpineCADLib.core.concerns import Concern
from SpineCADLib.core.result import Table
from SpineCADLib.core.roles import Weighting
from SpineCADLib.findings.declaration import Context, Finding, Grade, Measure, Observation, Severity
from SpineCADLib.findings.marrow_signs import LESIONS, marrow_signs, study_marrow, whole_bodies

_SEVERAL = 2
_STATES = {
    "normal": Grade("no diffuse change seen"),
    "mottled": Grade("mottled", Severity.MINOR, urgency=2),
    "diffusely_low": Grade("diffusely low", Severity.MINOR, urgency=2),
}
_PHRASES = {
    "mottled": "the marrow is patchy on T1 in several bodies",
    "diffusely_low": "the marrow is diffusely low on T1, barely brighter than the discs: red marrow or infiltration",
}


def _observe(context: Context, _: str) -> Observation:
    t1, state, signs = context.spines.on(Weighting.T1), context.shared(study_marrow), context.shared(marrow_signs)
    assert t1 is not None
    whole = context.shared(whole_bodies)
    if state == "normal" and sum(signs[body].pattern in LESIONS for body in whole) >= _SEVERAL:
        state = "mottled"
    found = Observation({"marrow": state})
    found.add_regions(t1, "", "marrow", [signal.samples[0] for signal in whole.values() if state])
    is_said = any(concern.code == "single_slice" for concern in context.spine.concerns)
    if not is_said and (
        unseen := [body for body, each in signs.items() if not each.signal.body.shows_sides and body in context.values]
    ):
        where = "the bodies" if 2 * len(unseen) > len(signs) else ", ".join(unseen)
        sentence = f"The sides of {where} were not both seen on T1, so a lesion away from the midline could be missed."
        found.concerns.append(Concern("marrow_sides_unseen", sentence))
    return found


FINDING = Finding(
    "diffuse_marrow",
    "Marrow of the whole spine",
    Table.STUDY,
    (Measure("marrow", "Marrow", grades=_STATES, colour="#3fffd8"),),
    _observe,
    graded_by="marrow",
    needs=(Weighting.T1,),
    phrase=lambda _, state: _PHRASES[state],
)
