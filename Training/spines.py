"""The shipped outline network's view of every public scan, each sequence alone."""

import pickle
from dataclasses import replace
from functools import cache

from SpineCADLib.core.errors import InputError
from SpineCADLib.core.inputs import Inputs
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
    stored = work_folder() / f"{runtime.describe('outlines.onnx')}.cache"
    if stored.exists():
        return pickle.loads(stored.read_bytes())
    spines = {}
    for source in SOURCES:
        for case in read_cohort(data_folder() / source / "cases.csv"):
            for sequence, alone in (("t1", replace(case, t2=None)), ("t2", replace(case, t1=None))):
                if alone.t1 or alone.t2:
                    try:
                        spines[source, case.name, sequence] = locate(
                            read_case(replace(alone, segmentation=None))
                        ).primary
                    except InputError as error:
                        print(f"{source} {case.name} {sequence}: {error}")
    stored.write_bytes(pickle.dumps(spines))
    return spines


def held_out_cases(source: str) -> list[Inputs]:
    """The patients that the outline network and the normal values never saw, with their public outlines."""
    cases = read_cohort(data_folder() / source / "cases.csv")
    return [read_case(case) for case in cases if is_held_out(source, case.name)]
