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
