from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import PredefinedSplit, cross_val_predict

from SpineCADLib.learning.choices import CLASSIFIERS
from SpineCADLib.learning.classifiers import make_classifier
from SpineCADLib.learning.folds import patient_folds
from SpineCADLib.learning.selection import select_features
from Testing.learning.synthetic import fracture_table
from Testing.learning.weka import needs_weka, run_weka

pytestmark = needs_weka
NAMES = CLASSIFIERS["vcf"]


@pytest.fixture(scope="module", params=[("cause", 6), ("three_class", 27)], ids=str)
def compared(request, tmp_path_factory):
    task, features = request.param
    samples = fracture_table(task, features=features)
    folds = patient_folds(samples, 10, np.random.default_rng(0))
    theirs = run_weka("predict", samples, folds, NAMES, tmp_path_factory.mktemp("weka"))
    split = PredefinedSplit(folds)
    ours = [
        cross_val_predict(make_classifier(name), samples.values, samples.classes, cv=split, method="predict_proba")
        for name in NAMES
    ]
    return samples, folds, dict(zip(NAMES, zip(ours, np.array(theirs), strict=True), strict=True))


@pytest.mark.parametrize("name", NAMES[:7])
def test_nearest_neighbours_predict_the_same(compared, name):
    samples, folds, results = compared
    ours, theirs = results[name]
    # WEKA rescales its training set to take in a test row that lies outside it. The product never does.
    training = [samples.values[folds != fold] for fold in folds]
    within = np.array(
        [((t.min(0) <= row) & (row <= t.max(0))).all() for t, row in zip(training, samples.values, strict=True)]
    )
    assert within.mean() > 0.7
    np.testing.assert_array_equal(ours.argmax(1)[within], theirs.argmax(1)[within])
    np.testing.assert_allclose(ours[within], theirs[within], atol=0.025)  # WEKA adds 1 / rows to each vote


@pytest.mark.parametrize("name", NAMES)
def test_auroc_is_within_two_hundredths(compared, name):
    samples, _, results = compared
    truth = np.eye(len(samples.class_names))[samples.classes]
    ours, theirs = (roc_auc_score(truth, each.round(12), average="weighted") for each in results[name])
    assert ours == pytest.approx(theirs, abs=0.02)


def test_the_rbf_network_gives_wekas_probabilities(compared):
    ours, theirs = compared[2]["rbf-network"]
    assert np.median(np.abs(ours - theirs)) < 0.002


def test_both_wrappers_find_the_features_that_matter(tmp_path):
    samples = fracture_table("fracture", features=8)
    values = np.random.default_rng(1).normal(size=samples.values.shape)
    samples = replace(samples, values=values, classes=(values[:, 2] + values[:, 5] > 0).astype(np.intp))
    names = ["knn-7", "naive-bayes"]
    for name, (_, theirs) in zip(names, run_weka("search", samples, [0] * len(samples), names, tmp_path), strict=True):
        ours = select_features(samples, name, np.random.default_rng(0))
        assert {2, 5} <= set(ours) & set(theirs)
        assert len(ours) <= 4
