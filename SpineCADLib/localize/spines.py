"""Find the spine on each sagittal series of an exam."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from SpineCADLib.core.concerns import Concern, Lifetime
from SpineCADLib.core.errors import InputError
from SpineCADLib.core.exam import Exam, Series
from SpineCADLib.core.inputs import Inputs
from SpineCADLib.core.landmarks import Landmarks
from SpineCADLib.core.outlines import Outlined, Outlines
from SpineCADLib.core.roles import STIR, Weighting
from SpineCADLib.core.spine import Spine, Spines
from SpineCADLib.inference import runtime
from SpineCADLib.localize.alignment import BODIES_COMPARED, lines_up
from SpineCADLib.localize.assembly import assemble
from SpineCADLib.localize.automatic import NoSpineError, outline_series
from SpineCADLib.localize.checking import doubts_beside_partial_bodies
from SpineCADLib.localize.correspondence import level_shift
from SpineCADLib.localize.fitness import with_spoilt_levels_blocked
from SpineCADLib.localize.identity import is_same_spine
from SpineCADLib.localize.lasting import still_holding
from SpineCADLib.localize.renaming import shift_levels
from SpineCADLib.localize.scale import with_estimated_scale
from SpineCADLib.localize.sources import settle_outlines
from SpineCADLib.localize.weighting import seen_weightings, with_weightings


def locate(inputs: Inputs, *, complete: bool = True) -> Spines:
    """Outline and name the spine. With `complete`, the network adds what the user's segmentation lacks."""
    inputs = with_estimated_scale(inputs)
    try:
        spines = _as_stated(inputs, complete)
    except NoSpineError:
        if inputs.exam.primary and (other := _chosen_again(inputs, {inputs.exam.primary: Weighting.OTHER})):
            return locate(other, complete=complete)
        raise
    seen = seen_weightings(spines)
    left_out = {series: Weighting.OTHER for series, spine in spines.apart.items() if not spine}
    exam, concerns = with_weightings(inputs.exam, seen)
    if (concerns or left_out) and (other := _chosen_again(inputs, seen | left_out)):
        return locate(other, complete=complete)
    if concerns and len(exam.sagittal) == 1:
        spines = replace(spines, exam=exam, primary=replace(spines.primary, series=exam.primary))
    elif exam is not inputs.exam:
        spines = _as_stated(replace(inputs, exam=exam), complete)
    return replace(spines, concerns=(*concerns, *spines.concerns))


def _chosen_again(inputs: Inputs, seen: Mapping[Series, Weighting]) -> Inputs | None:
    """A series that was picked from a study, and that its pixels reject, gives way to the next candidate."""
    return inputs.choose_again({series.key: each for series, each in seen.items()}) if inputs.choose_again else None


def relocate(spines: Spines, outlines: Outlines, landmarks: Landmarks, lasting: Iterable[Concern]) -> Spines:
    """The same series after the user has edited the primary outlines or landmarks. No network is run."""
    outlines = outlines.on(spines.primary.grid)
    primary = _assemble_primary(spines.primary.series, Outlined(outlines, still_holding(lasting, outlines)), landmarks)
    return replace(spines, primary=primary, others=_others(spines.exam, primary, spines.apart))


def _assemble_primary(series: Series | None, outlined: Outlined, own: Landmarks) -> Spine:
    spine = assemble(series, outlined, own)
    return replace(spine, concerns=(*spine.concerns, *doubts_beside_partial_bodies(spine)))


def _as_stated(inputs: Inputs, complete: bool) -> Spines:
    """The spines, with each series' weighting taken on trust."""
    exam = inputs.exam
    for series in _to_outline(inputs):
        outlined = settle_outlines(inputs, series, complete=complete)
        notes = (each for each in inputs.concerns if each.lifetime is Lifetime.CASE)
        holding = still_holding((*notes, *outlined.concerns), outlined.outlines)
        primary = _assemble_primary(series, replace(outlined, concerns=holding), inputs.landmarks)
        apart = [other for other in exam.sagittal if other is not series and not _lines_up(primary, other)]
        if exam.primary in apart:
            break
    counted, concerns = {}, []
    for other in apart:
        counted[other], outcome = _with_own_outlines(primary, other)
        names = " and ".join(sorted([other.weighting, primary.weighting or ""]))
        concerns.append(Concern("not_aligned", f"{names} don't line up: {outcome}"))
    by_network = outlined.by_network or any(counted.values())
    return Spines(exam, primary, _others(exam, primary, counted), counted, tuple(concerns), by_network)


def _to_outline(inputs: Inputs) -> list[Series | None]:
    """The exam's primary series, and before it any other that the user's outlines were drawn on and may fit alone."""
    grid = inputs.outlines and inputs.outlines.grid
    plain = (series for series in inputs.exam.sagittal if series.role is not STIR)
    drawn_on = next((series for series in plain if grid and series.grid.matches(grid)), None)
    return list(dict.fromkeys([drawn_on or inputs.exam.primary, inputs.exam.primary]))


def _lines_up(spine: Spine, other: Series) -> bool:
    assert spine.series is not None
    centres = [(spine.slice_of(body), spine.points(body).mean(axis=0)) for body in spine.bodies[-BODIES_COMPARED:]]
    return lines_up(spine.series, other, centres)


def _with_own_outlines(primary: Spine, series: Series) -> tuple[Spine | None, str]:
    """The spine of a series that doesn't line up with the primary one, if it can be used, and what became of it."""
    left_out = f"the {series.weighting} was left out, since"
    if not runtime.is_installed():
        return None, f"{left_out} outlining it needs onnxruntime"
    try:
        spine = _by_network(series)
    except InputError:
        return None, f"{left_out} it shows no lumbar spine the way its header says"
    if not _is_same_patient(primary, spine):
        return None, f"{left_out} it could not be confirmed as the same patient's"
    return spine, "each was judged on its own outlines"


def _by_network(series: Series) -> Spine:
    return assemble(series, outline_series(series), {})


def _is_same_patient(primary: Spine, other: Spine) -> bool:
    """The user's outlines may be too few, or fit too loosely, to tell. Then the network's are asked."""
    try:
        return is_same_spine(primary, other) or bool(
            primary.series and is_same_spine(_by_network(primary.series), other)
        )
    except InputError:
        return False


def _others(exam: Exam, primary: Spine, apart: Mapping[Series, Spine | None]) -> tuple[Spine, ...]:
    others = []
    for series in exam.sagittal:
        if counted := apart.get(series):
            others.append(_named_like(primary, counted))
        elif series not in apart and series is not primary.series:
            others.append(replace(primary, series=series, outlines=primary.outlines.on(series.grid)))
    return tuple(map(with_spoilt_levels_blocked, others))


def _named_like(primary: Spine, other: Spine) -> Spine:
    steps = level_shift(primary, other)
    return assemble(other.series, Outlined(shift_levels(other.outlines, {}, steps)[0]), {}) if steps else other
