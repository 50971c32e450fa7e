from dataclasses import replace

import numpy as np
import pytest
from sklearn.model_selection import PredefinedSplit, cross_val_predict

from SpineCADLib.core.errors import InputError
from SpineCADLib.learning.choices import CLASSIFIERS
from SpineCADLib.learning.classifiers import make_classifier
from SpineCADLib.learning.folds import patient_folds
from SpineCADLib.learning.scorers import make_scorer
from SpineCADLib.learning.selection import best_first, repeated_error, select_features
from Testing.learning.synthetic import fracture_table


@pytest.mark.parametrize("task", ["cause", "three_class"])
@pytest.mark.parametrize("name", CLASSIFIERS["vcf"])
def test_the_scorer_predicts_as_the_estimator_does(name, task):
    samples, random = fracture_table(task), np.random.default_rng(0)
    folds = np.array([patient_folds(samples, 5, random) for _ in range(2)])
    predict = make_scorer(name, samples.values, samples.classes, folds)
    for columns in ([6], [0, 1, 9], list(range(0, 27, 2))):
        expected = [
            cross_val_predict(
                make_classifier(name), samples.values[:, columns], samples.classes, cv=PredefinedSplit(each)
            )
            for each in folds
        ]
        np.testing.assert_array_equal(predict(columns[1:], [25, columns[0], 23])[1], expected)


def one_by_one(merit):
    return lambda parent, added: [merit(tuple(sorted([*parent, feature]))) for feature in added]


def test_best_first_backtracks_where_a_greedy_search_would_stop():
    merits = {(0,): 0.7, (1,): 0.6, (1, 2): 0.65, (1, 2, 3): 0.9}
    assert best_first(one_by_one(lambda subset: merits.get(subset, 0.5)), 5) == (1, 2, 3)


def test_best_first_stops_after_five_steps_with_no_gain_and_tries_nothing_twice():
    tried = []
    assert best_first(one_by_one(lambda subset: tried.append(subset) or 0.5), 20) == (0,)
    assert len(tried) == len(set(tried)) == 20 + 19 + 18 + 17 + 16 + 15


@pytest.mark.parametrize(
    ("errors", "expected"),
    [([0.2, 0.2, 0.9, 0.9, 0.9], 0.2), ([0.2, 0.3, 0.1, 0.2, 0.7], 0.3), ([0, 0, 1, 1, 1], 0)],
)
def test_repeats_stop_once_they_agree(errors, expected):
    assert repeated_error(np.array(errors, float)) == pytest.approx(expected)


@pytest.mark.parametrize("name", ["knn-3", "naive-bayes", "rbf-network"])
def test_a_rare_class_in_a_large_table_is_still_sought_and_constant_features_are_skipped(name):
    random = np.random.default_rng(0)
    samples = fracture_table("fracture", features=4)[random.integers(191, size=20_000)]
    classes = (np.arange(20_000) < 60).astype(np.intp)
    values = np.column_stack([np.ones(20_000), random.normal(size=(20_000, 2)), random.normal(3 * classes)])
    selected = select_features(replace(samples, values=values, classes=classes), name, random)
    assert 3 in selected
    assert 0 not in selected


def test_a_table_of_identical_rows_is_refused():
    samples = fracture_table("cause")
    with pytest.raises(InputError, match="same value"):
        select_features(replace(samples, values=np.ones_like(samples.values)), "knn-1", np.random.default_rng(0))
