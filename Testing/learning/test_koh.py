"""The shipped model."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from SpineCADLib.core import anatomy
from SpineCADLib.core.errors import NotAssessableError
from SpineCADLib.core.roles import Weighting
from SpineCADLib.io.cases import read_case
from SpineCADLib.io.tables.cohorts import read_cohort
from SpineCADLib.learning.model_file import load_model
from SpineCADLib.localize.spines import locate
from Testing.known_spine import SOUND, known_spine
from Training.koh_inputs import alone, as_bodies, as_landmarks, as_outlined, herniations

KOH = load_model("koh")


@pytest.mark.parametrize("form", [as_outlined, as_landmarks])
@pytest.mark.parametrize("disc", anatomy.LUMBAR_DISCS)
def test_with_no_image_a_large_herniation_is_found_at_each_level_and_a_flat_disc_is_normal(disc, form):
    flat, herniated = (
        KOH.predict(alone(form(locate(known_spine(**{disc[:2]: {"reach": reach}})).primary)), disc) for reach in (0, 10)
    )
    assert (flat.label, herniated.label) == ("normal", "herniation")
    assert sum(flat.probabilities.values()) == pytest.approx(1)


def test_bodies_with_no_image_never_read_as_normal():
    with pytest.raises(NotAssessableError, match="back edge is not outlined"):
        KOH.predict(alone(as_bodies(locate(known_spine()).primary)), "L4-L5")


def test_the_lowest_disc_of_a_sixth_lumbar_vertebra_is_judged():
    bodies = {"L4": SOUND["L3"], "L5": SOUND["L4"], "L6": SOUND["L5"], "S1": SOUND["S1"]}
    assert KOH.predict(locate(known_spine(bodies=bodies, L6={"reach": 10})), "L6-S1").label == "herniation"


def test_every_kind_of_input_finds_real_herniations(data):
    """These patients were in training, so this guards the path from image to probability and measures nothing."""
    graded = herniations()
    cases = [case for case in read_cohort(data / "sudirman" / "cases.csv") if ("sudirman", case.name) in graded]
    cases = [case for case in cases if any(graded["sudirman", case.name].values())][:20]
    located = [locate(read_case(replace(case, segmentation=None))) for case in cases]
    cases, located = zip(*(pair for pair in zip(cases, located, strict=True) if pair[1].on(Weighting.T1)), strict=True)
    assert len(cases) >= 18
    truth = [herniated for case in cases for herniated in graded["sudirman", case.name].values()]
    for form in (as_outlined, as_landmarks, as_bodies):
        for weighting in (Weighting.T1, Weighting.T2):
            spines = [form(each.on(weighting)) for each in located]
            shares = np.array(
                [
                    KOH.predict(alone(spine), disc).probabilities["herniation"]
                    for case, spine in zip(cases, spines, strict=True)
                    for disc in graded["sudirman", case.name]
                ]
            )
            assert roc_auc_score(truth, shares) > 0.8, (form, weighting)
