import sys
from dataclasses import replace

import numpy as np
import pytest

from SpineCADLib.core import anatomy
from SpineCADLib.core.errors import InputError, MissingPackageError, NotAssessableError
from SpineCADLib.core.exam import Series
from SpineCADLib.core.outlines import Outlines
from SpineCADLib.core.roles import Weighting
from SpineCADLib.features import bodies, ibsi
from SpineCADLib.features.recipe import Recipe
from SpineCADLib.localize.spines import locate
from Testing.features.references import pyradiomics_features
from Testing.known_spine import DISC_SIGNAL, Body, exam_of, known_spine, sagittal_grid

SQUARE_BODIES = {name: Body((26.0, 26.0, 26.0), disc=22 / 3) for name in ("L3", "L4", "L5", "S1")}
"""Each disc fills the middle row of windows of the default ROI, which is 22 mm high."""


def spines_of(inputs, keep=lambda name: True):
    outlines = inputs.outlines.renamed({name: None for name in inputs.outlines.names if not keep(name)})
    return locate(replace(inputs, outlines=outlines), complete=False)


def rescaled(inputs, scale, offset=0):
    scan = inputs.exam.find(Weighting.T1)
    return replace(inputs, exam=exam_of(t1=replace(scan, voxels=scan.voxels * scale + offset)))


def shares(spines, rule):
    """(column, row, tissue), which is the paper's order."""
    values = Recipe("herniation", ("shares",), "any", "roi", rule).measure(spines, "L4-L5")
    return np.reshape(list(values.values()), (3, 3, 3))


def body_features(spines, *sets, level="L3", normalisation="stretch"):
    return Recipe("vcf", sets, "t1", normalisation, "body").measure(spines, level)


@pytest.mark.parametrize("tilt", [0, 25])
@pytest.mark.parametrize(("rule", "canal"), [("bodies", 5 / 6), ("canal", 4 / 6)])
def test_shares_of_a_known_geometry(tilt, rule, canal):
    """Windows are 6 mm wide. The walls lie 1 mm into the second column, and the outlined canal starts 1 mm later."""
    found = shares(spines_of(known_spine(0.25, tilt, SQUARE_BODIES)), rule)
    front = [(0, 1, 0), (1, 0, 0), (0, 1, 0)]
    middle = [(0, 1 / 6, canal), (1 / 6, 0, canal), (0, 1 / 6, canal)]
    np.testing.assert_allclose(found, [front, middle, [(0, 0, 1)] * 3], atol=0.07)


@pytest.mark.parametrize("rule", ["canal", "disc"])
def test_a_herniation_fills_the_central_window_and_spills_into_the_one_behind(rule):
    found = shares(spines_of(known_spine(0.25, bodies=SQUARE_BODIES, L4={"reach": 8})), rule)
    assert found[1, 1, 0] > 0.75
    assert found[2, 1, 0] == pytest.approx(0.2, abs=0.05)


def test_by_kohs_rule_the_canal_is_all_else_behind_the_walls():
    spines = spines_of(known_spine(L4={"reach": 5}), lambda name: name != anatomy.CANAL)
    np.testing.assert_allclose(shares(spines, "disc")[1:].sum(axis=2), 1, atol=0.03)
    with pytest.raises(NotAssessableError, match="canal is not outlined"):
        shares(spines, "canal")


@pytest.mark.parametrize("tilt", [0, 17])
def test_a_disc_that_was_only_filled_in_between_bodies_is_not_taken_for_a_flat_one(tilt):
    spines = spines_of(known_spine(tilt=tilt), anatomy.is_body)
    with pytest.raises(NotAssessableError, match="back edge"):
        shares(spines, "disc")
    assert shares(spines, "bodies")[0, 1, 0] > 0.9


def test_window_signal_follows_the_image_and_not_its_scale():
    inputs = known_spine(bodies=SQUARE_BODIES, image=True)
    recipe = Recipe("herniation", ("signal",), "t1", "roi", "canal")
    plain, bright = (recipe.measure(spines_of(each), "L4-L5") for each in (inputs, rescaled(inputs, 7, 40)))
    assert plain["window_1_signal"] > plain["window_2_signal"] > plain["window_8_signal"]
    assert bright == pytest.approx(plain, abs=1e-5)


@pytest.mark.parametrize("normalisation", ["stretch", "disc"])
def test_the_27_features_do_not_depend_on_the_images_scale(normalisation):
    inputs = known_spine(image=True)
    plain, bright = (
        body_features(spines_of(each), "paper", normalisation=normalisation) for each in (inputs, rescaled(inputs, 8))
    )
    assert len(plain) == 27
    assert bright == pytest.approx(plain)


def test_disc_normalisation_puts_the_discs_at_64():
    found = body_features(spines_of(known_spine(image=True)), "paper", normalisation="disc")
    assert found["sum_average"] / 2 == pytest.approx(64 * Body.signal / DISC_SIGNAL, rel=0.01)


def test_a_dark_flat_body_stands_out_from_its_surroundings():
    inputs = known_spine(image=True, L3={"signal": 300, "heights": (13.0, 12.75, 13.5)})
    found = body_features(spines_of(inputs, anatomy.is_body), "context")
    assert list(found.values()) == pytest.approx([300 / DISC_SIGNAL, 0.6, 0.6, 1, 0.5], rel=0.06)


def test_one_body_alone_has_the_papers_features_but_no_context():
    inputs = known_spine(image=True)
    alone = spines_of(inputs, lambda name: name == "L3")
    assert body_features(alone, "paper") == body_features(spines_of(inputs), "paper")
    with pytest.raises(NotAssessableError, match="neighbours"):
        body_features(alone, "context")


def test_solid_features_need_a_stack_and_measure_all_of_it():
    inputs = known_spine(image=True)
    with pytest.raises(NotAssessableError, match="3 slices"):
        body_features(spines_of(inputs), "3d")
    labels, voxels = (
        np.repeat(array, 5, axis=0) for array in (inputs.outlines.labels, inputs.exam.find(Weighting.T1).voxels)
    )
    grid = sagittal_grid(labels.shape, 0.5)
    voxels[[0, 4]] /= 2
    stack = replace(
        inputs, exam=exam_of(t1=Series.from_array(voxels, grid)), outlines=Outlines(labels, grid, inputs.outlines.names)
    )
    found = body_features(spines_of(stack), "paper", "3d")
    assert found["solid_volume_ml"] == pytest.approx(25.8 * 33 * 20 / 1000, rel=0.02)
    assert found["solid_coefficient_of_variation"] > 0.3 > 0.01 > found["coefficient_of_variation"]


def test_t2_features_are_read_from_the_t2():
    spines = spines_of(known_spine(image=True))
    with pytest.raises(NotAssessableError, match="no T2"):
        body_features(spines, "paper", "t2")
    t2 = spines_of(known_spine(image=True, L3={"signal": 280})).primary
    as_t2 = replace(t2, series=replace(t2.series, weighting=Weighting.T2))
    found = body_features(replace(spines, others=(as_t2,)), "paper", "t2")
    assert found["t2_sum_average"] == body_features(replace(spines, primary=t2), "paper")["sum_average"]
    assert found["t2_sum_average"] < 0.6 * found["sum_average"]


def test_the_ibsi_set_equals_pyradiomics_own_extractor():
    pytest.importorskip("radiomics")
    spines = spines_of(known_spine(image=True))
    found = body_features(spines, "ibsi")
    families = {name: [] for name in ("shape2D", "firstorder", "glcm", "glrlm", "glszm", "gldm", "ngtdm")}
    crop = bodies.midline_crop(spines.on(Weighting.T1), "L3", "stretch")
    theirs = pyradiomics_features(*crop, (1, 0.5, 0.5), bin_width=ibsi.BIN_WIDTH, **families)
    assert len(found) > 100
    assert found == pytest.approx({ibsi.PREFIX + name: value for name, value in theirs.items()})


def test_without_pyradiomics_the_message_says_how_to_get_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "radiomics", None)
    with pytest.raises(MissingPackageError, match="pip install"):
        body_features(spines_of(known_spine(image=True)), "ibsi")


def test_a_set_of_the_other_target_is_refused():
    with pytest.raises(InputError, match="can be shares, signal, but not '3d'"):
        Recipe("herniation", ("shares", "3d"), "t2", "roi", "canal")
