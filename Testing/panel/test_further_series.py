"""A STIR and axial series in the panel."""

import numpy as np

from SpineCADLib.core.geometry import Grid
from SpineCADLib.io.cases import case_from_options, read_case
from SpineCADLib.io.tables.cohorts import read_cohort
from SpineCADLib.scene import current, review
from Testing.io.image_files import write_image


def test_a_review_keeps_each_axial_series_and_its_weighting(user, study, tmp_path):
    voxels = np.random.default_rng(0).integers(1, 200, (3, 40, 50)).astype(np.uint8)
    grid = Grid(voxels.shape, np.array([[0, 0, -1, 30], [0, 1, 0, -20], [4, 0, 0, 0], [0, 0, 0, 1]], float))
    axial = [write_image(tmp_path / f"ax_{name}.nrrd", voxels, grid) for name in ("t1", "t2")]
    reading = current.open_case(case_from_options(t2=study / "t2.nrrd", axial=axial))
    user.settle()
    assert len(user.ui.axialSelector.checkedNodes()) == 2
    (case,) = read_cohort(review.save(reading, tmp_path / "out") / "cohort.csv")
    found = read_case(case).exam.axial
    assert [each.weighting for each in found] == ["T1", "T2"]
    assert np.array_equal(found[0].voxels, voxels[:, :, ::-1])
