"""The shipped outline network's spine in every public scan, each sequence alone."""

import pickle
from dataclasses import replace
from functools import cache

from SpineCADLib.core import anatomy
from SpineCADLib.core.errors import InputError
from SpineCADLib.core.exam import Series
from SpineCADLib.core.inputs import Inputs
from SpineCADLib.core.roles import Weighting
from SpineCADLib.core.spine import Spine
from SpineCADLib.inference import runtime
from SpineCADLib.io.cases import read_case
from SpineCADLib.io.tables.cohorts import read_cohort
from SpineCADLib.localize.spines import locate
from Training.datasets import data_folder, is_held_out, work_folder

SOURCES = ("sudirman", "spider", "spider-slabs")


@cache
def outlined_spines() -> dict[tuple[str, str, str], Spine]:
    """By source, case and sequence. A scan that is refused is absent."""
    stored = work_folder() / f"spines of {runtime.describe('outlines.onnx')}.cache"
    if stored.exists():
        return pickle.loads(stored.read_bytes())
    spines = {}
    for source in SOURCES:
        for case in read_cohort(data_folder() / source / "cases.csv"):
            for sequence, path in sorted(case.images):
                alone = replace(case, images=((sequence, path),), segmentation=None)
                try:
                    spines[source, case.name, sequence] = locate(read_case(alone)).primary
                except InputError as error:
                    print(f"{source} {case.name} {sequence}: {error}")
    stored.write_bytes(pickle.dumps(spines))
    return spines


def held_out_cases(source: str) -> list[Inputs]:
    """The patients that the outline network and the normal values never saw, with their public outlines."""
    cases = read_cohort(data_folder() / source / "cases.csv")
    return [read_case(case) for case in cases if is_held_out(source, case.name)]


def is_complete(case: Inputs) -> bool:
    """Whether it has a T1, a T2 and an outline of each lumbar body."""
    has_both = case.exam.find(Weighting.T1) and case.exam.find(Weighting.T2)
    return bool(has_both and case.outlines and all(body in case.outlines for body in anatomy.LUMBAR_BODIES))


def t1_and_t2(case: Inputs) -> tuple[Series, Series]:
    t1, t2 = case.exam.find(Weighting.T1), case.exam.find(Weighting.T2)
    assert t1 is not None
    assert t2 is not None
    return t1, t2
