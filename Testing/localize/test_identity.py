from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest
from scipy import ndimage

from SpineCADLib.core.concerns import block
from SpineCADLib.core.exam import Series
from SpineCADLib.core.inputs import Inputs
from SpineCADLib.core.roles import Weighting
from SpineCADLib.io.cases import case_from_options, read_case
from SpineCADLib.localize.alignment import lines_up
from SpineCADLib.localize.identity import is_same_spine
from SpineCADLib.localize.spines import locate
from SpineCADLib.phantom import generate_exam
from Testing.known_spine import exam_of, sagittal_grid

PATIENTS = ("0019", "0026", "0091")


def outlined(series):
    return locate(Inputs("", exam_of(t2=series))).primary


def read(path):
    return outlined(read_case(case_from_options(t2=path)).exam.find(Weighting.T2))


def redrawn(spine, voxels, zoom=1.0):
    return outlined(Series.from_array(voxels, sagittal_grid(voxels.shape, spine.grid.spacing[1] / zoom)))


def moved(spine):
    turned = ndimage.rotate(spine.series.voxels, 8, (1, 2), reshape=False, order=1)
    return redrawn(spine, ndimage.zoom(turned[:, 20:, 10:], (1, 1.3, 1.3), order=1), zoom=1.2)


def collapsed(spine):
    """L3 loses 8 mm from its middle, and all that is above it sinks."""
    middle = spine.points("L3").mean(axis=0)[0]
    rows = np.arange(spine.grid.shape[1]) * spine.grid.spacing[1]
    return redrawn(spine, spine.series.voxels[:, np.abs(rows - middle) > 4])


def miscounted(spine):
    return replace(spine, landmarks={name: spine.landmarks[name] for name in spine.bodies[:-1]})


@pytest.fixture(scope="module")
def phantom():
    exam = generate_exam(slices=3)
    return outlined(exam.find(Weighting.T1)), outlined(exam.find(Weighting.T2))


@pytest.fixture(scope="module")
def patients(data):
    return [[read(data / f"sudirman/images/{name}_{kind}.nrrd") for kind in ("t1", "t2")] for name in PATIENTS]


@pytest.mark.parametrize("change", [moved, miscounted])
def test_the_phantom_is_itself(phantom, change):
    t1, t2 = phantom
    assert is_same_spine(t2, change(t1))


def test_the_same_outlines_on_another_image_are_not_enough(phantom):
    t1, t2 = phantom
    for voxels in (t1.series.voxels[:, ::-1], np.zeros_like(t1.series.voxels)):
        assert not is_same_spine(t2, replace(t1, series=replace(t1.series, voxels=voxels)))


def test_two_bodies_are_too_few_to_tell(phantom):
    t1, t2 = phantom
    assert not is_same_spine(t2, replace(t1, concerns=tuple(block("cut_off", "", body) for body in t1.bodies[:-2])))


@pytest.mark.parametrize("change", [moved, collapsed, miscounted])
def test_a_patient_is_recognised_after_a_change(patients, change):
    for t1, t2 in patients:
        assert is_same_spine(t2, change(t1))


def test_other_patients_are_rejected(patients):
    for (t1, t2), (_, stranger) in permutations(patients, 2):
        assert not is_same_spine(stranger, t1)
        assert not is_same_spine(stranger, t2)


def test_a_patient_is_recognised_at_another_visit(data):
    t2, earlier, stranger = (read(data / f"stacks/{name}.nrrd") for name in ("ak_t2", "ak_first_t1", "scoliosis_t2"))
    assert is_same_spine(t2, earlier)
    assert not is_same_spine(t2, stranger)


@pytest.mark.parametrize(("patient", "stranger"), [("0133", "0034"), ("0034", "0116"), ("0096", "0094")])
def test_a_stranger_who_lies_in_the_same_place_does_not_line_up(data, patient, stranger):
    t2, own, theirs = (
        read(data / f"sudirman/images/{name}.nrrd") for name in (f"{patient}_t2", f"{patient}_t1", f"{stranger}_t1")
    )
    centres = [(0, t2.points(body).mean(axis=0)) for body in t2.bodies[-6:]]
    assert lines_up(t2.series, own.series, centres)
    assert not lines_up(t2.series, theirs.series, centres)
