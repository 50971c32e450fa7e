"""Find the spine on each scan of a case."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from SpineCADLib.core import anatomy
from SpineCADLib.core.errors import InputError
from SpineCADLib.core.exam import Scan, Study
from SpineCADLib.core.inputs import Inputs
from SpineCADLib.core.landmarks import Landmarks
from SpineCADLib.core.outlines import Outlined, Outlines
from SpineCADLib.core.spine import Spine, Views
from SpineCADLib.inference import runtime
from SpineCADLib.localize.alignment import lines_up
from SpineCADLib.localize.assembly import assemble
from SpineCADLib.localize.automatic import outline_scan
from SpineCADLib.localize.correspondence import level_shift
from SpineCADLib.localize.renaming import shift_levels
from SpineCADLib.localize.scale import with_estimated_scale
from SpineCADLib.localize.sources import settle_outlines
from SpineCADLib.localize.weighting import SURELY_T1, SURELY_T2, fluid_contrast


def locate(inputs: Inputs, *, complete: bool = True) -> Views:
    """Outline and name the spine. With `complete`, the network adds what the user's segmentation lacks."""
    inputs = with_estimated_scale(inputs)
    views = _as_given(inputs, complete)
    if inputs.study.unsorted and not (views.t1 or views.t2):
        return _sorted(views)
    t1_is_t2, t2_is_t1 = _contrast(views.t1) > SURELY_T2, _contrast(views.t2) < SURELY_T1
    if t1_is_t2 and t2_is_t1:
        views = _as_given(replace(inputs, study=Study(t1=inputs.study.t2, t2=inputs.study.t1)), complete)
        return _noted(views, "T1 and T2 were given the wrong way round.")
    # Marrow signs read on a T2, or a disc's grade on a T1, would be wrong without looking it.
    if t1_is_t2:
        note = "The scan given as T1 has bright spinal fluid, so it is a T2. It was not used as a T1."
        return _noted(replace(views, t1=None, t2=views.t2 or views.t1), note)
    if t2_is_t1:
        note = "The scan given as T2 has dark spinal fluid, so it is a T1. It was not used as a T2."
        return _noted(replace(views, t1=views.t1 or views.t2, t2=None), note)
    return views


def _as_given(inputs: Inputs, complete: bool) -> Views:
    t1, t2 = inputs.study.t1, inputs.study.t2
    if t1 and t2 and inputs.outlines and t1.grid.matches(inputs.outlines.grid) and not t2.grid.matches(t1.grid):
        drawn_on_t1 = _on_scan(inputs, t1, complete)
        if not _lines_up(drawn_on_t1.primary, t2):
            return _with_own_outlines(replace(drawn_on_t1, t1=drawn_on_t1.primary), "t2", t2)
    views = _on_scan(inputs, inputs.study.primary, complete)
    primary = views.primary
    if not (t1 and t2):
        return replace(views, t1=primary if t1 else None, t2=primary if t2 else None)
    views = replace(views, t2=primary)
    return replace(views, t1=_shared(primary, t1)) if _lines_up(primary, t1) else _with_own_outlines(views, "t1", t1)


def relocate(views: Views, outlines: Outlines, landmarks: Landmarks) -> Views:
    """The same scans after the user has edited the primary outlines or landmarks. No network is run."""
    before = views.primary
    renamed = outlines.bodies != before.outlines.bodies
    outlined = Outlined(outlines.on(before.grid), naming_doubt="" if renamed else before.naming_doubt)
    primary = assemble(before.scan, outlined, landmarks)
    if cropped := _untouched(before, primary, before.cropped):
        primary = assemble(before.scan, replace(outlined, cropped=tuple(cropped)), landmarks)
    doubts = {body: before.doubts[old] for body, old in _untouched(before, primary, before.doubts).items()}
    primary = replace(primary, doubts={**doubts, **primary.doubts})

    def follow(spine: Spine | None) -> Spine | None:
        if spine is None or spine.scan is None or spine is before:
            return primary if spine else None
        return _shared(primary, spine.scan) if views.aligned else _named_like(primary, views.as_counted or spine)

    return replace(views, primary=primary, t1=follow(views.t1), t2=follow(views.t2))


def _untouched(before: Spine, after: Spine, levels: Iterable[str]) -> dict[str, str]:
    """The bodies among `levels` whose points an edit has left in place: the old name by the new."""
    return {
        body: old
        for old in levels
        for body in after.bodies
        if old in before.bodies and np.allclose(after.points(body), before.points(old), atol=0.01)
    }


def _on_scan(inputs: Inputs, scan: Scan | None, complete: bool) -> Views:
    outlined = settle_outlines(inputs, scan, complete=complete)
    models = (runtime.describe("outlines.onnx"),) if outlined.by_network else ()
    return Views(assemble(scan, outlined, inputs.landmarks), notes=outlined.notes, models=models)


def _lines_up(spine: Spine, other: Scan) -> bool:
    assert spine.scan is not None
    return lines_up(spine.scan, other, [(spine.slice_of(b), spine.points(b).mean(axis=0)) for b in spine.bodies[-6:]])


def _shared(spine: Spine, scan: Scan) -> Spine:
    return replace(spine, scan=scan, outlines=spine.outlines.on(scan.grid))


def _with_own_outlines(views: Views, sequence: str, scan: Scan) -> Views:
    """Outline a scan that doesn't line up with the primary one, or say why it is left out."""
    own, outcome = None, f"the {sequence.upper()} was left out, since outlining it needs onnxruntime"
    if runtime.is_installed():
        try:
            as_counted = assemble(scan, outline_scan(scan), {})
            own = _named_like(views.primary, as_counted)
            outcome = "each was judged on its own outlines"
            views = replace(views, as_counted=as_counted, models=(runtime.describe("outlines.onnx"),))
        except InputError:
            outcome = f"the {sequence.upper()} was left out, since it shows no lumbar spine the way its header says"
    views = replace(views, aligned=False, notes=(*views.notes, f"T1 and T2 don't line up: {outcome}."))
    return replace(views, t1=own) if sequence == "t1" else replace(views, t2=own)


def _named_like(primary: Spine, other: Spine) -> Spine:
    steps = level_shift(primary, other)
    return assemble(other.scan, Outlined(shift_levels(other.outlines, {}, steps)[0]), {}) if steps else other


def _sorted(views: Views) -> Views:
    contrast = fluid_contrast(views.primary)
    if contrast is None:
        raise InputError("The spinal fluid is not in view, so T1 can't be told from T2. Give the scan as T1 or as T2.")
    if contrast > 0:
        return _noted(replace(views, t2=views.primary), "The scan was read as T2: its fluid is bright.")
    return _noted(replace(views, t1=views.primary), "The scan was read as T1: its fluid is dark.")


def _contrast(spine: Spine | None) -> float:
    """0 without an outlined canal, since a guess is not enough to overrule the user."""
    return (fluid_contrast(spine) or 0) if spine and anatomy.CANAL in spine.outlines else 0


def _noted(views: Views, note: str) -> Views:
    return replace(views, notes=(*views.notes, note))
