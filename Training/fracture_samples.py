"""The spines that the fracture model learns from and is tested on: real ones, and the same with simulated changes."""

import pickle
import zlib
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from SpineCADLib.core import anatomy
from SpineCADLib.core.errors import InputError
from SpineCADLib.core.inputs import Inputs
from SpineCADLib.core.spine import Spines
from SpineCADLib.findings.deformity import measure_deformities
from SpineCADLib.inference import runtime
from SpineCADLib.io.cases import read_case
from SpineCADLib.io.tables.cohorts import read_cohort
from SpineCADLib.localize.spines import locate
from Training.datasets import data_folder, work_folder
from Training.deformation import COLLAPSE_SHAPES
from Training.vertebral_changes import Change, broken_endplate, changed, schmorls_node

_PAIRS = (("T12", "L3"), ("L1", "L4"), ("L2", "L5"))
_MOST_LOSS_OF_A_HOST = 0.15


def _cached(name: str, inputs: Callable[[], Inputs]) -> Spines | None:
    """None if the scan is refused."""
    stored = work_folder() / f"bodies of {runtime.describe('outlines.onnx')}" / f"{name}.pkl"
    if not stored.exists():
        stored.parent.mkdir(exist_ok=True)
        try:
            stored.write_bytes(pickle.dumps(locate(inputs())))
        except InputError:
            stored.write_bytes(pickle.dumps(None))
    return pickle.loads(stored.read_bytes())


def real_spines(source: str, is_wanted: Callable[[str], bool] = bool) -> Iterator[tuple[str, Spines]]:
    """By case, as the network outlines them."""
    for case in read_cohort(data_folder() / source / "cases.csv"):
        alone = partial(read_case, replace(case, segmentation=None))
        if is_wanted(case.name) and (spines := _cached(f"{source}-{case.name}", alone)):
            yield case.name, spines


def seeded(*words: object) -> np.random.Generator:
    return np.random.default_rng(zlib.crc32(repr(words).encode()))


def simulated(name: str, spines: Spines, changes: dict[str, Change]) -> Spines | None:
    """The changed images, outlined afresh."""
    aligned = [
        each for each in spines.exam.sagittal if each not in spines.apart and each.grid.matches(spines.primary.grid)
    ]
    key = f"{name}-{zlib.crc32(repr(changes).encode())}"
    return _cached(key, lambda: Inputs("", changed(aligned, spines.primary.outlines, changes)))


def sound_bodies(spines: Spines) -> list[str]:
    found = measure_deformities(spines.primary)
    return [
        body for body in ("T12", *anatomy.LUMBAR_BODIES) if body in found and found[body].loss < _MOST_LOSS_OF_A_HOST
    ]


def _drawn(rng: np.random.Generator) -> tuple[Change, bool]:
    """A change, and whether it is a fracture."""
    kind = rng.random()
    if kind < 0.27:
        return broken_endplate(rng, rng.uniform(0.13, 0.25), is_recent=True), True
    if kind < 0.42:
        return broken_endplate(rng, rng.uniform(0.24, 0.4), is_recent=rng.random() < 0.25), True
    if kind < 0.75:
        shape, marrow = str(rng.choice(COLLAPSE_SHAPES)), 0.5 if rng.random() < 0.15 else 1
        return Change(shape, rng.uniform(0.27, 0.38), rng.uniform(0.4, 0.9), marrow=marrow), True
    if kind < 0.92:
        return schmorls_node(rng), False
    return Change("wedge", rng.uniform(0.08, 0.16)), False


def training_changes(name: str, spines: Spines, turns: int) -> Iterator[tuple[Spines, dict[str, tuple[Change, bool]]]]:
    """Each image has two changes, three levels apart."""
    rng, sound = seeded(name), sound_bodies(spines)
    for pair in rng.permutation(len(_PAIRS))[:turns]:
        drawn = {body: _drawn(rng) for body in _PAIRS[pair] if body in sound}
        if drawn and (found := simulated(name, spines, {body: change for body, (change, _) in drawn.items()})):
            yield found, drawn
