"""The ensemble of a sample of more than 500 people."""

import numpy as np
import pytest
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import Ridge
from sklearn.metrics import balanced_accuracy_score

from armsclf.learning import ArmsClassifier, Classes, PermutationTest, Sample, TableSource, cross_validate
from armsclf.learning.contributions import average_values, contributions
from armsclf.learning.cross_validation import Extras
from armsclf.learning.svm.grid import SvmGrid
from armsclf.learning.svm.learner import Svm
from armsclf.learning.svm.least_squares import LeastSquaresSvm
from armsclf.settings.learning import LearningSettings
from tests.learning.samples import fold_model, make_sample, plain_scores, rows_of

LARGE = (180, 170, 160)


def fitted(sample, **settings):
    return cross_validate(sample, LearningSettings(**{"repeats": 1} | settings), Extras(calibration=False))


@pytest.mark.parametrize(("count", "gamma"), [(16, 0.5), (16, 2.0), (None, 2.0), (None, None), (4, None)])
def test_with_everyone_as_a_landmark_the_values_are_scikit_learns(count, gamma):
    sample, train = make_sample((90, 40), effect=0.3, n_features=150), np.arange(130) < 100
    learner = LeastSquaresSvm((SvmGrid((count,), (gamma,), (4.0,)),), sample.target)
    found = learner.held_out(sample.decompositions["x"].of(train, train), sample.target.codes[None])

    scores = plain_scores(sample, LearningSettings(), train, count)
    scores = scores / np.sqrt(scores[train].var(axis=0).sum())
    if gamma:
        scores = Nystroem(gamma=gamma / 2, n_components=100).fit(scores[train]).transform(scores)
    labels = sample.target.codes[train]
    contrast = np.where(labels == 1, 1, -1) * 50 / np.bincount(labels)[labels]
    expected = Ridge(1 / 4).fit(scores[train], contrast).predict(scores[~train])
    np.testing.assert_allclose(found[0, 0, 0], expected, atol=2e-3)


def test_only_the_ensemble_of_more_than_500_people_has_them():
    def learner(sizes, **settings):
        return type(fitted(make_sample(sizes, n_features=4), **settings).search.sources["x"].learner)

    assert learner((251, 250)) is LeastSquaresSvm
    assert learner((250, 250)) is learner((251, 250), selection="best", components=2) is Svm


@pytest.mark.parametrize("settings", [{}, {"components": "none"}, {"kernel": "linear"}, {"controls": "A"}])
def test_a_saved_model_repeats_the_cross_validation_and_explains_its_values(settings):
    sample = make_sample(LARGE, effect=0.3, table=True, n_features=12)
    cv = fitted(sample, **settings)
    model, test = fold_model(cv, 2), cv.folds[0].outer == 2
    rows, covariates = rows_of(sample)[test], sample.covariates[test]
    np.testing.assert_allclose(model.values({"x": rows}, covariates), cv.values[:, test], atol=2e-3)

    source = model.sources["x"]
    residuals = source.residuals(rows, source.coded(covariates, None, len(rows)))[0]
    explained = contributions(source, residuals).sum(axis=1) + average_values(source) + model.intercept
    np.testing.assert_allclose(explained, cv.values[:, test][:, 0], atol=2e-3)


def rare_class(rng, n):
    labels = rng.random(n) < 0.1
    return rng.normal(size=(n, 20)) + 1.2 * np.outer(labels, np.arange(20) < 5), labels


def interaction(rng, n):
    rows = rng.normal(size=(n, 6))
    return rows, rows[:, 0] * rows[:, 1] > 0


# The best possible for the rare class is 91%. No linear model gets beyond 50% for the interaction.
@pytest.mark.parametrize(("task", "least"), [(rare_class, 0.89), (interaction, 0.85)])
def test_new_people_are_classified_nearly_as_well_as_is_possible(task, least):
    rng = np.random.default_rng(0)
    model, (rows, labels) = ArmsClassifier(repeats=1).fit(*task(rng, 1500)), task(rng, 4000)
    assert balanced_accuracy_score(labels, model.predict(rows)) > least


def test_the_pattern_is_positive_where_the_second_class_has_less():
    rows, labels = rare_class(np.random.default_rng(0), 600)
    cv = fitted(Sample({"x": TableSource(-rows)}, Classes(labels, "AB")))
    (direction,) = cv.fits["x"].patterns
    pattern = direction.weights @ -rows
    assert pattern[:5].min() > 2 * np.abs(pattern[5:]).max()


def test_a_permutation_is_the_whole_analysis_of_its_labels():
    sample = make_sample((260, 250), effect=0, n_features=6)
    cv = fitted(sample)
    test = PermutationTest(sample, cv.settings, cv.folds)
    null = test.run(range(60))[:, 0]
    labels = test.shufflers[0].permutations([7])[0]
    again = fitted(Sample(sample.sources, Classes(labels, "AB"), sample.covariates))
    assert null[7] == pytest.approx(again.statistics[0])
    assert null.mean() == pytest.approx(0.5, abs=0.015)


def test_features_that_do_not_vary_give_no_decision():
    cv = fitted(Sample({"x": TableSource(np.ones((510, 3)))}, Classes(np.arange(510) % 2, "AB")))
    assert not cv.values.any()
    assert not cv.model().values({"x": np.ones((2, 3))}).any()
