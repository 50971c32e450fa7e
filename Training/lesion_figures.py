"""The outline network's figures on lesions simulated in patients that it never saw. They are synthetic."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import ndimage

from SpineCADLib.core import anatomy
from SpineCADLib.core.errors import InputError
from SpineCADLib.core.exam import Exam, Series
from SpineCADLib.core.geometry import Grid, Mask
from SpineCADLib.core.inputs import Inputs
from SpineCADLib.core.landmarks import disc_list
from SpineCADLib.core.spine import Spine
from SpineCADLib.localize.chain import FoundBody
from SpineCADLib.localize.corners import edge_points
from SpineCADLib.localize.network import BODY, millimetre_shape, predict, resized
from SpineCADLib.localize.spines import locate
from SpineCADLib.measure.morphometry import displacement
from Training.cards import share, with_interval, write_table
from Training.lesions import Scene, with_extrusion, with_plate
from Training.outline_figures import CARD, dice
from Training.spines import held_out_cases

BODIES_UPWARDS = (anatomy.SACRUM, *anatomy.LUMBAR_BODIES[::-1])


@dataclass(frozen=True)
class Trial:
    patient: str
    series: Series
    level: str
    size: float
    """An extrusion's reach behind the walls in mm, or the share of its height that a body has lost."""
    mask: Mask


def _spine(series: Series) -> Spine | None:
    try:
        return locate(Inputs("", Exam((series,)))).primary
    except InputError:
        return None


def trials() -> Iterator[Trial]:
    """An extrusion and a plate for each T2 slice of fold 0."""
    for number, case in enumerate(held_out_cases("sudirman") + held_out_cases("spider")):
        rng, given = np.random.default_rng(number), case.exam.primary
        assert given is not None
        image = resized(given.image(0), millimetre_shape(given.grid.shape, given.grid.spacing))
        grid = Grid(
            (1, image.shape[0], image.shape[1]), given.grid.affine @ np.diag([1, *(1 / given.grid.spacing[1:]), 1])
        )
        series = partial(Series.from_array, grid=grid, weighting=given.weighting)
        sound = Scene.of(image, predict(image)[0])
        spine = _spine(series(image[None]))
        if spine is None or not set(BODIES_UPWARDS) <= set(spine.bodies):
            continue
        bodies = [FoundBody(np.argwhere(spine.midline_mask(body)), step) for step, body in enumerate(BODIES_UPWARDS)]
        step = int(rng.integers(3))
        lower, upper = BODIES_UPWARDS[step : step + 2]
        scene = with_extrusion(sound, bodies[step], bodies[step + 1], rng.uniform(8, 15), rng)
        if scene is not sound:
            mask = scene.lesion > 0.5
            reach = displacement(edge_points(mask, np.ones(2)), spine.points(upper), spine.points(lower)).value
            yield Trial(case.case, series(scene.image[None]), anatomy.disc_between(upper, lower), reach, mask)
        step, loss = int(rng.integers(2, 6)), rng.uniform(0.75, 0.9)
        scene = with_plate(sound, bodies[step], loss, rng)
        mask = (scene.tissue[BODY] > 0.5) & ndimage.binary_dilation(scene.lesion > 0.3)
        yield Trial(case.case, series(scene.image[None]), BODIES_UPWARDS[step], loss, mask)


def reach_read(trial: Trial) -> float:
    spine = _spine(trial.series)
    if spine is None or disc_list(trial.level) not in spine.landmarks:
        return 0
    return displacement(*map(spine.points, (disc_list(trial.level), *trial.level.split("-")))).value


def is_found(trial: Trial) -> bool:
    """Whether the plate is outlined under its own name, and can be judged."""
    spine = _spine(trial.series)
    if spine is None or trial.level not in spine.bodies or trial.level in spine.blocked:
        return False
    return dice(spine.midline_mask(trial.level), trial.mask) > 0.5


def write_figures() -> None:
    every, table = list(trials()), []
    for name, low, high in (("Under 11 mm", 0.0, 11.0), ("11 mm or more", 11, np.inf)):
        chosen = [each for each in every if anatomy.is_disc(each.level) and low <= each.size < high]
        patients, true = [each.patient for each in chosen], np.array([each.size for each in chosen])
        read = np.array([reach_read(each) for each in chosen])
        median = with_interval(np.median, patients, read, form=".1f")
        table.append([name, f"{np.median(true):.1f}", median, share(patients, np.abs(read - true) <= 2)])
    write_table(CARD, "extrusions", ("Extrusion", "True reach, median mm", "Read", "Read within 2 mm"), table)
    table = []
    for name, low, high in (("75 to 83 %", 0.75, 0.83), ("83 to 90 %", 0.83, 0.9)):
        chosen = [each for each in every if anatomy.is_body(each.level) and low <= each.size < high]
        table.append([name, share([each.patient for each in chosen], [is_found(each) for each in chosen])])
    write_table(CARD, "plates", ("Height lost", "Outlined and named rightly"), table)
