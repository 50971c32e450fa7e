"""How often the checks of fitness speak on the public scans, and how many synthetic faults they catch."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from SpineCADLib.core import anatomy
from SpineCADLib.core.concerns import Effect
from SpineCADLib.core.errors import InputError
from SpineCADLib.core.exam import Exam
from SpineCADLib.core.inputs import Inputs
from SpineCADLib.core.spine import Spine, Spines
from SpineCADLib.io.cases import read_case
from SpineCADLib.io.tables.cohorts import read_cohort
from SpineCADLib.localize.fitness.frames import frame_of_level
from SpineCADLib.localize.spines import locate
from SpineCADLib.pipeline import analyze_inputs
from Training import spoiling
from Training.cards import write_table
from Training.datasets import data_folder, is_held_out

PAGE = Path(__file__).parents[1] / "docs" / "accuracy.md"
SOURCES = ("sudirman", "spider", "spider-slabs", "volumes", "wiaspine")
PATIENTS = 12
_CHECKS = {
    "Scale, pixels, voids, ghosts or edges": {
        "wrong_scale",
        "coarse_pixels",
        "blurred",
        "signal_void",
        "motion",
        "faded_edge",
    },
    "A level above T10": {"above_range"},
    "One side only": {"one_side"},
    "No canal behind a level": {"no_canal"},
    "A canal width is withheld": {"off_midline"},
}
_LUMBAR = (*anatomy.LUMBAR_BODIES, *anatomy.LUMBAR_DISCS)


def located(source: str) -> Iterable[tuple[str, Spines]]:
    for case in read_cohort(data_folder() / source / "cases.csv"):
        try:
            yield case.name, locate(read_case(replace(case, segmentation=None)))
        except InputError as error:
            print(f"{source} {case.name}: {error}")


def _codes(spines: Spines) -> set[str]:
    """Of the concerns that a reader would see: a doubt of a level that is not assessed is never shown."""
    spine = spines.primary
    shown = [each for each in spine.concerns if each.level not in spine.blocked or each.effect is Effect.BLOCK]
    return {
        each.code for each in (*shown, *(each for other in spines.others for each in other.concerns if each.series))
    }


def _faults_of_a_slice(spine: Spine, rng: np.random.Generator) -> Iterator[tuple]:
    """Each fault's name, voxels, pixel size and the levels that it spoils."""
    assert spine.series
    voxels, spacing = spine.series.voxels.astype(np.float32), spine.grid.spacing[1:]
    yield "None", voxels, spacing, _LUMBAR
    yield "Pixels of 1.7 to 3 mm", *spoiling.coarsened(voxels, spacing, rng.uniform(1.7, 3)), _LUMBAR
    for name, order in (("by repetition", 0), ("linearly", 1), ("by splines", 3)):
        coarse = spoiling.coarsened(voxels, spacing, rng.uniform(2, 3))[0]
        yield (
            f"Pixels of 2 to 3 mm, enlarged {name}",
            spoiling.enlarged(coarse, voxels.shape[1:], order),
            spacing,
            _LUMBAR,
        )
    for low, high in ((0.55, 0.7), (1.35, 1.8)):
        yield f"Pixel size stated {low} to {high} times the true one", voxels, spacing * rng.uniform(low, high), _LUMBAR
    for low, high in ((12, 18), (18, 40)):
        for place, levels in (("a disc's back edge", anatomy.LUMBAR_DISCS), ("a body", anatomy.LUMBAR_BODIES)):
            level = str(rng.choice(levels))
            centre = frame_of_level(spine, level).origin if "-" in level else spine.points(level).mean(axis=0)
            void = spoiling.with_void(voxels, spacing, centre + rng.uniform(-3, 3, 2), rng.uniform(low, high) / 2, rng)
            yield f"A void of {low} to {high} mm on {place}", void, spacing, [level]
    for low, high in ((15, 25), (25, 50)):
        ghosted = spoiling.with_ghosts(voxels, spacing, rng.uniform(low, high) / 100, rng)
        yield f"Ghosts with {low} to {high} % of the signal", ghosted, spacing, _LUMBAR
    yield "Irregular motion of 1 to 3 mm", spoiling.shaken(voxels, spacing, rng.uniform(1, 3), rng), spacing, _LUMBAR
    body = str(rng.choice(["L1", "L2"]))
    top, bottom = np.percentile(spine.points(body)[:, 0], (15, 85))
    cut = spoiling.faded(voxels, spacing, top + rng.uniform(0.2, 0.4) * (bottom - top), rng.uniform(1, 10), rng)
    yield "An edge that fades over 1 to 10 mm, through a body", cut, spacing, [body]


def _faults_of_a_stack(spine: Spine, _: np.random.Generator) -> Iterator[tuple]:
    assert spine.series
    voxels, spacing, middle = spine.series.voxels, spine.grid.spacing[1:], spine.slice_of("L4-L5")
    for side in (voxels[: middle + 1], voxels[middle:]):
        yield "The stack ends at a disc's midline", side, spacing, ["L4-L5"]
    for side in (voxels[: middle - 2], voxels[middle + 3 :]):
        yield "The stack ends 12 mm short of it", side, spacing, ["L4-L5"]


def _is_caught(spine: Spine, voxels: np.ndarray, spacing: np.ndarray, levels: Iterable[str]) -> bool:
    affine = spine.grid.affine * (1, *(spacing / spine.grid.spacing[1:]), 1)
    assert spine.series
    grid = replace(spine.grid, shape=voxels.shape, affine=affine)
    try:
        result = analyze_inputs(Inputs("", Exam((replace(spine.series, voxels=voxels, grid=grid, stored_grid=grid),))))
    except InputError:
        return True
    return not any(row and row.status == "ok" and not row.doubtful for row in map(result.row, levels))


def write_figures() -> None:
    counts: dict[str, Counter[str]] = {source: Counter() for source in SOURCES}
    tried = defaultdict(list)
    for source in SOURCES:
        for case, spines in located(source):
            codes = _codes(spines)
            counts[source].update(["Studies", *(check for check, own in _CHECKS.items() if own & codes)])
            counts[source]["Any of these"] += any(own & codes for own in _CHECKS.values())
            if is_held_out(source, case) and set(_LUMBAR) <= {*spines.primary.bodies, *spines.primary.discs}:
                tried[source].append(spines.primary)
    lines = [(name, *(counts[source][name] for source in SOURCES)) for name in ("Studies", *_CHECKS, "Any of these")]
    write_table(PAGE, "untouched scans", ("", *(f"`{source}`" for source in SOURCES)), lines)
    rng, caught = np.random.default_rng(0), defaultdict(list)
    for faults, source in ((_faults_of_a_slice, "sudirman"), (_faults_of_a_stack, "volumes")):
        for spine in tried[source][-PATIENTS:]:
            for name, *fault in faults(spine, rng):
                caught[name].append(_is_caught(spine, *fault))
    lines = [(name, f"{sum(hits)} of {len(hits)}") for name, hits in caught.items()]
    write_table(PAGE, "spoilt scans", ("Fault", "Caught"), lines)


if __name__ == "__main__":
    write_figures()
