"""The figures of the outline network's card, on patients that it never saw."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy import ndimage

from SpineCADLib.core import anatomy
from SpineCADLib.core.errors import InputError
from SpineCADLib.core.exam import Exam, Series
from SpineCADLib.core.geometry import Grid, Mask
from SpineCADLib.core.inputs import Inputs
from SpineCADLib.core.outlines import Outlines
from SpineCADLib.localize.completion import matching_bodies
from SpineCADLib.localize.lasting import doubts_of_names
from SpineCADLib.localize.network import resized
from SpineCADLib.localize.spines import locate
from Training.cards import share, with_interval, write_table
from Training.spines import held_out_cases, is_complete, t1_and_t2

CARD = "outlines.md"


def dice(one: Mask, other: Mask) -> float:
    return float(2 * (one & other).sum() / max(one.sum() + other.sum(), 1))


def outlines_of(exam: Exam, reference: Outlines) -> Outlines:
    """The network's outlines on the reference's grid; none if the exam is refused."""
    try:
        return locate(Inputs("", exam)).primary.outlines.on(reference.grid)
    except InputError:
        return replace(reference, labels=np.zeros_like(reference.labels))


def body_dices(exam: Exam, reference: Outlines) -> list[float]:
    found = outlines_of(exam, reference)
    return [dice(found.mask(body), reference.mask(body)) for body in anatomy.LUMBAR_BODIES]


def _changed(series: Series, change: Callable[[np.ndarray], np.ndarray]) -> Exam:
    return Exam((replace(series, voxels=change(series.voxels.astype(np.float32))),))


def _at_pixel_size(series: Series, pixel_mm: float) -> Exam:
    rows, columns = (
        round(size * mm / pixel_mm) for size, mm in zip(series.grid.shape[1:], series.grid.spacing[1:], strict=True)
    )
    ratios = np.array(series.grid.shape) / (1, rows, columns)
    mapping = np.diag([*ratios, 1])
    mapping[:3, 3] = (ratios - 1) / 2
    image = resized(series.image(0), (rows, columns))[None]
    return Exam((Series.from_array(image, Grid(image.shape, series.grid.affine @ mapping), series.weighting),))


def _narrow(series: Series, reference: Outlines) -> Exam:
    _, rows, columns = ndimage.find_objects(np.minimum(reference.labels, 1))[0]
    top, left = max(rows.start - 10, 0), max(columns.start - 14, 0)
    image, affine = series.voxels[:, top : rows.stop + 6, left : columns.stop + 30], series.grid.affine.copy()
    affine[:3, 3] = series.grid.to_patient((0, top, left))
    return Exam((Series.from_array(image, Grid(image.shape, affine), series.weighting),))


CONDITIONS: dict[str, Callable[[Series, Series, Outlines], Exam]] = {
    "**T1 and T2**": lambda t1, t2, _: Exam((t1, t2)),
    "T1": lambda t1, t2, _: Exam((t1,)),
    "T2": lambda t1, t2, _: Exam((t2,)),
    "T2 at 0.3 mm pixels": lambda t1, t2, _: _at_pixel_size(t2, 0.3),
    "T2 at 1.5 mm pixels": lambda t1, t2, _: _at_pixel_size(t2, 1.5),
    "T2, dim (squared)": lambda t1, t2, _: _changed(t2, np.square),
    "T2, washed out (root, clipped)": lambda t1, t2, _: _changed(t2, lambda v: np.sqrt(v).clip(0, 12)),
    "T2, 8 times brighter at one corner": lambda t1, t2, _: _changed(
        t2, lambda v: v * 8 ** (np.indices(v.shape).sum(0) / sum(v.shape))
    ),
    "T2, cropped to L1-S1": lambda t1, t2, reference: _narrow(t2, reference),
}


def _named_row(name: str, patients: list[str], dices: np.ndarray) -> list[str]:
    """A level is named rightly when its outline overlaps the reference's body of that name with Dice over 0.5."""
    right = (dices > 0.5).all(axis=1)
    overlap = with_interval(np.mean, list(np.array(patients)[right]), dices[right].mean(axis=1))
    return [name, share(patients, right), overlap, ", ".join(f"{value:.3f}" for value in dices[right].mean(axis=0))]


def _cut_at_l5(series: Series, reference: Outlines, below_mm: float) -> Exam:
    stop = reference.boxes["L5"][1].stop + round(below_mm / series.grid.spacing[1])
    image = series.voxels[:, :stop]
    return Exam((Series.from_array(image, Grid(image.shape, series.grid.affine), series.weighting),))


def _faded_at_l5(series: Series, reference: Outlines) -> Exam:
    """As at the end of a coil: the signal falls off over about 4 cm, and the noise stays."""
    below_mm = (np.arange(series.grid.shape[1])[:, None] - reference.boxes["L5"][1].stop) * series.grid.spacing[1]
    noise = np.random.default_rng(0).normal(0, 0.03 * series.voxels.max(), series.grid.shape)
    return _changed(series, lambda v: np.abs(v / (1 + np.exp(below_mm / 10 + 1)) + noise))


def _ghosted(series: Series) -> Exam:
    noise = np.random.default_rng(0).normal(0, 0.08 * series.voxels.max(), series.grid.shape)
    return _changed(series, lambda v: np.abs(v + 0.3 * np.roll(v, 25, axis=1) + noise))


MISCOUNTING: dict[str, Callable[[Series, Series, Outlines], Exam]] = {
    "T1 and T2, as they are": lambda t1, t2, _: Exam((t1, t2)),
    "T1, ending 20 mm above the foot of L5": lambda t1, t2, reference: _cut_at_l5(t1, reference, -20),
    "T2, ending 5 mm below L5": lambda t1, t2, reference: _cut_at_l5(t2, reference, 5),
    "T2, fading out over L5": lambda t1, t2, reference: _faded_at_l5(t2, reference),
    "T1, with noise and a ghost": lambda t1, t2, _: _ghosted(t1),
}


def naming_outcome(exam: Exam, reference: Outlines) -> tuple[bool, bool] | None:
    """Whether a body lies on the reference's of another name, and whether the names are doubted. None if refused."""
    try:
        spine = locate(Inputs("", exam)).primary
    except InputError:
        return None
    matches = matching_bodies(reference, spine.outlines.on(reference.grid))
    is_doubted = bool(doubts_of_names(spine.concerns)) or any(each.code == "miscounted" for each in spine.concerns)
    return any(body != match for body, match in matches.items()), is_doubted


def write_naming_figures(cases: list[tuple[str, Series, Series, Outlines]]) -> None:
    outcomes = {
        name: [(case[0], *found) for case in cases if (found := naming_outcome(make(*case[1:]), case[3]))]
        for name, make in MISCOUNTING.items()
    }
    outcomes["**All**"] = [each for found in outcomes.values() for each in found]
    table = []
    for name, tried in outcomes.items():
        patients, is_wrong, is_doubted = map(np.array, zip(*tried, strict=True))
        groups = (is_wrong, ~is_wrong)
        table.append([name, *(share(list(patients[of]), is_doubted[of]) if of.any() else "none" for of in groups)])
    write_table(CARD, "doubts", ("Input", "Wrong names that are doubted", "Right names that are doubted"), table)


def slab_dices(cases: list[Inputs]) -> np.ndarray:
    """(case, 2): Dice of the discs and of the canal, over the whole slab."""
    values = []
    for case in cases:
        assert case.outlines is not None
        found = outlines_of(case.exam, case.outlines)
        discs = np.isin(found.labels, [found.names.index(disc) + 1 for disc in found.discs])
        values.append(
            [dice(discs, case.outlines.mask("discs")), dice(found.mask("canal"), case.outlines.mask("canal"))]
        )
    return np.array(values)


def write_figures() -> None:
    cases = [
        (case.case, *t1_and_t2(case), case.outlines)
        for case in held_out_cases("sudirman")
        if case.outlines and is_complete(case)
    ]
    table = [
        _named_row(
            name, [case[0] for case in cases], np.array([body_dices(make(*case[1:]), case[3]) for case in cases])
        )
        for name, make in CONDITIONS.items()
    ]
    write_naming_figures(cases)
    volumes = held_out_cases("volumes")
    dices = np.array([body_dices(case.exam, case.outlines) for case in volumes if case.outlines])
    table.append(_named_row("Whole T2 volumes of other hospitals, in 3-D", [case.case for case in volumes], dices))
    write_table(CARD, "bodies", ("Input", "All five levels named rightly", "Body Dice", "L1 to L5"), table)
    slabs = slab_dices(held_out_cases("spider-slabs"))
    table = [
        [name, f"{column.mean():.3f}", ", ".join(f"{each:.3f}" for each in column)]
        for name, column in zip(("Discs", "Canal"), slabs.T, strict=True)
    ]
    write_table(CARD, "soft", ("Region", "Dice", "Each patient"), table)
