from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from SpineCADLib.learning.choices import CLASSIFIERS
from SpineCADLib.learning.fitting import Method, class_weights
from SpineCADLib.learning.folds import outer_splits
from SpineCADLib.learning.metrics import auroc, summarise
from SpineCADLib.learning.model import decide
from SpineCADLib.learning.validation import HeldOut, commonest_class, cross_validate, level_alone
from Testing.learning.synthetic import disc_table, fracture_table

UNEVEN = (0.03, 0.03, 0.05, 0.3, 0.3)


def validate(samples, method, protocol="folds"):
    return cross_validate(samples, method, outer_splits(samples, protocol, 0))


@given(st.integers(10, 80), st.integers(0, 99), st.sampled_from(["folds", "paper"]))
def test_no_patient_is_on_both_sides_of_a_split(patients, seed, protocol):
    samples = disc_table(patients, seed)
    splits = outer_splits(samples, protocol, seed)
    for training, test in splits:
        assert test.any()
        assert not set(samples.patients[training]) & set(samples.patients[test])
    if protocol == "folds":
        assert (sum(test for _, test in splits) == 1).all()


def test_the_patients_of_a_rare_class_land_in_different_folds():
    samples = fracture_table("fracture")
    samples = replace(samples, classes=np.isin(samples.patients, ["3", "4", "5", "6", "7"]).astype(np.intp))
    assert sum(samples.classes[test].any() for _, test in outer_splits(samples, "folds", 0)) == 5


def test_kohs_protocol_has_seven_different_splits_of_48_and_14_patients():
    samples = disc_table(68)
    groups = [[frozenset(samples.patients[rows]) for rows in split] for split in outer_splits(samples, "paper", 0)]
    assert [tuple(map(len, split)) for split in groups] == [(48, 14)] * 7
    assert len({test for _, test in groups}) == 7


@pytest.mark.parametrize("name", ["knn-7", "naive-bayes"])
def test_random_labels_score_about_a_half_despite_selection(name):
    areas = [summarise(validate(fracture_table("cause", seed, 0), Method(name)))["auroc"].value for seed in range(5)]
    assert np.mean(areas) == pytest.approx(0.5, abs=0.06)


@pytest.mark.parametrize("pooled", [False, True])
def test_random_herniation_labels_score_about_a_half(pooled):
    held_out = validate(disc_table(200, effect=0), Method("lms", pooled))
    assert summarise(held_out)["auroc"].value == pytest.approx(0.5, abs=0.06)


def test_knowing_the_patient_is_of_no_use():
    """Each patient's bodies share a class and nearly their features, so splitting by body would score 1."""
    samples, random = fracture_table("fracture", features=4), np.random.default_rng(0)
    patient = samples.patients.astype(int)
    values = random.normal(size=(63, 4))[patient] + random.normal(0, 0.001, (191, 4))
    held_out = validate(replace(samples, values=values, classes=patient % 2), Method("knn-1"))
    assert summarise(held_out)["auroc"].value < 0.65


@pytest.mark.parametrize(("samples", "name"), [(fracture_table("cause"), "naive-bayes"), (disc_table(), "lms")])
def test_the_test_rows_labels_change_nothing_that_is_said_of_them(samples, name):
    split = outer_splits(samples, "folds", 0)[0]
    flipped = replace(samples, classes=np.where(split.test, 1 - samples.classes, samples.classes))
    first, second = (cross_validate(each, Method(name), [split]) for each in (samples, flipped))
    np.testing.assert_array_equal(first.probabilities, second.probabilities)
    np.testing.assert_array_equal(first.decisions, second.decisions)


@pytest.mark.parametrize("name", CLASSIFIERS["herniation"])
def test_each_of_kohs_classifiers_learns_a_real_effect(name):
    assert summarise(validate(disc_table(effect=1.5), Method(name), "paper"))["auroc"].value > 0.8


@pytest.mark.parametrize("pooled", [False, True])
def test_probabilities_are_calibrated_at_each_level(pooled):
    held_out = validate(disc_table(600, prevalence=UNEVEN), Method("lms", pooled))
    shares, truth = held_out.probabilities[:, 1], held_out.samples.classes
    for rows in (*(held_out.samples.levels == level for level in set(held_out.samples.levels)), shares > 0.4):
        assert shares[rows].mean() == pytest.approx(truth[rows].mean(), abs=0.04)


def test_the_baselines_show_that_accuracy_misleads():
    samples = disc_table(400, prevalence=UNEVEN)
    splits = outer_splits(samples, "folds", 0)
    constant, by_level = summarise(commonest_class(samples, splits)), summarise(level_alone(samples, splits))
    assert constant["accuracy"].value == pytest.approx(1 - samples.classes.mean())
    assert constant["auroc"].value == constant["balanced_accuracy"].value == 0.5
    assert by_level["auroc"].value == pytest.approx(0.77, abs=0.05)


def test_a_rare_mild_class_never_wins_against_a_likelier_grave_one():
    samples = fracture_table("cause")
    rare_benign = replace(samples, classes=(np.arange(len(samples)) >= 10).astype(np.intp))
    rare_malignant = replace(samples, classes=1 - rare_benign.classes)
    probabilities = np.array([[0.45, 0.55], [0.5, 0.5], [0.8, 0.2]])
    assert decide(probabilities, class_weights(rare_benign)).tolist() == [1, 1, 0]
    assert decide(probabilities, class_weights(rare_malignant)).tolist() == [1, 1, 1]


@given(st.integers(0, 99))
def test_weighted_auroc_equals_scikit_learns_with_ties(seed):
    random = np.random.default_rng(seed)
    scores, positive, weights = random.integers(6, size=40) / 5, np.arange(40) < 15, random.integers(1, 4, (40, 2))
    expected = [metrics.roc_auc_score(positive, scores, sample_weight=each) for each in weights.T]
    np.testing.assert_allclose(auroc(scores, positive, weights), expected)


def test_three_class_figures_equal_scikit_learns():
    held_out = validate(fracture_table(features=6), Method("naive-bayes"))
    truth, said = held_out.samples.classes, held_out.decisions
    assert {name: figure.value for name, figure in summarise(held_out).items()} == pytest.approx(
        {
            "auroc": metrics.roc_auc_score(truth, held_out.probabilities, multi_class="ovr", average="weighted"),
            "balanced_accuracy": metrics.balanced_accuracy_score(truth, said),
            "accuracy": metrics.accuracy_score(truth, said),
            "sensitivity": metrics.recall_score(truth == 2, said == 2),
            "specificity": metrics.recall_score(truth != 2, said != 2),
        }
    )


def test_intervals_are_binomial_for_one_row_a_patient_and_no_narrower_for_copies_of_it():
    samples = disc_table(400)[np.arange(0, 2000, 5)]
    said = np.where(np.arange(400) < 320, samples.classes, 1 - samples.classes)
    held_out = HeldOut("", samples, np.eye(2)[said], said)
    figure = summarise(held_out)["accuracy"]
    assert (figure.low, figure.high) == pytest.approx((0.8 - 1.96 * 0.02, 0.8 + 1.96 * 0.02), abs=0.008)
    assert summarise(held_out[np.arange(400).repeat(20)])["accuracy"] == pytest.approx(figure)
