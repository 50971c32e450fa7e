import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.utils.estimator_checks import check_estimator

from SpineCADLib.learning.choices import CLASSIFIERS
from SpineCADLib.learning.classifiers import fit_predictor, make_classifier
from SpineCADLib.learning.estimators import NormalisedLMS, RBFNetwork
from SpineCADLib.learning.rbf_network import fit_logistic, fit_networks
from Testing.learning.synthetic import disc_table, fracture_table


@pytest.mark.parametrize("estimator", [NormalisedLMS(), RBFNetwork()], ids=str)
def test_own_estimators_follow_scikit_learns_rules(estimator):
    results = check_estimator(estimator, on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 40


@pytest.mark.parametrize("average", [False, True])
def test_lms_equals_the_papers_update_applied_row_by_row(average):
    samples = disc_table(patients=8)
    random = np.random.RandomState(0)
    weights, order = random.uniform(-0.01, 0.01, 7), random.permutation(len(samples))
    for _ in range(60):
        visited = []
        for row in order:
            pattern = np.append(samples.values[row], 1)
            error = (2 * samples.classes[row] - 1) - pattern @ weights
            weights = weights + 0.1 * error * pattern / (pattern @ pattern)
            visited.append(weights)
    fitted = NormalisedLMS(epochs=60, average=average).fit(samples.values, samples.classes)
    expected = np.mean(visited, axis=0) if average else weights
    np.testing.assert_allclose([*fitted.coef_[0], *fitted.intercept_], expected, atol=1e-9)


@pytest.mark.parametrize("classes", [2, 3])
def test_the_networks_output_layer_is_a_logistic_regression(classes):
    random = np.random.default_rng(0)
    inputs = random.dirichlet(np.ones(4), 300)
    labels = (3 * inputs[:, :classes] + random.gumbel(size=(300, classes))).argmax(axis=1)
    weights = fit_logistic(inputs.T[None], labels == np.arange(classes)[:, None])[0]
    reference = LogisticRegression(C=1e9, fit_intercept=False, tol=1e-10).fit(inputs, labels).predict_log_proba(inputs)
    np.testing.assert_allclose(inputs @ weights.T, reference[:, :-1] - reference[:, -1:], atol=1e-4)


def test_the_network_copes_with_separable_classes_and_a_class_of_identical_rows():
    values = np.concatenate([np.zeros((6, 2)), np.random.default_rng(0).normal(5, 1, (20, 2))])
    classes = np.repeat([0, 1], [6, 20])
    probabilities = make_classifier("rbf-network").fit(values, classes).predict_proba(values)
    np.testing.assert_allclose(probabilities, np.eye(2)[classes], atol=0.01)


def test_no_network_ends_worse_than_guessing_on_small_tables_with_outliers():
    random, classes = np.random.default_rng(0), np.arange(24) % 3
    values = random.standard_t(3, (2000, 2, 24)) + 3 * random.normal(size=(2000, 2, 3))[..., classes]
    values = (values - values.mean(axis=2, keepdims=True)) / values.std(axis=2, keepdims=True)
    _, probabilities = fit_networks(values, classes, np.ones((2000, 24), bool))
    assert (-np.log(probabilities[:, classes, np.arange(24)]).mean(axis=1) <= np.log(3)).all()


@pytest.mark.parametrize("name", CLASSIFIERS["herniation"])
def test_exported_scores_equal_the_estimators(name):
    training, test = disc_table(seed=0), disc_table(seed=1)
    expected = make_classifier(name).fit(training.values, training.classes).decision_function(test.values)
    np.testing.assert_allclose(fit_predictor(name, training.values, training.classes)(test.values), expected, atol=1e-9)


@pytest.mark.parametrize("task", ["cause", "three_class"])
@pytest.mark.parametrize("name", CLASSIFIERS["vcf"])
def test_exported_probabilities_equal_the_estimators(name, task):
    samples = fracture_table(task)
    training, test = samples[np.arange(80)], samples[np.arange(80, len(samples))]
    expected = make_classifier(name).fit(training.values, training.classes).predict_proba(test.values)
    np.testing.assert_allclose(fit_predictor(name, training.values, training.classes)(test.values), expected, atol=1e-9)
