"""Numbers and times to an event, against scikit-learn and scikit-survival."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import Ridge as PlainRidge
from sklearn.linear_model import RidgeClassifier
from sklearn.metrics import mean_absolute_error, r2_score
from sksurv.datasets import load_gbsg2
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.metrics import concordance_index_censored, cumulative_dynamic_auc
from sksurv.nonparametric import kaplan_meier_estimator
from sksurv.preprocessing import OneHotEncoder
from sksurv.util import Surv

from armsclf.learning import Numbers, Sample, Survival, TableSource, cross_validate
from armsclf.learning.linear import Cox, Ridge
from armsclf.learning.performance.numbers import numbers_performance
from armsclf.learning.performance.survival import survival_performance
from armsclf.settings.learning import LearningSettings
from armsclf.stats.concordance import c_index
from armsclf.stats.cox import cumulative_hazard, fit_cox
from armsclf.stats.survival import auc_by, kaplan_meier
from tests.learning.samples import make_sample, plain_residuals, with_target

TRAIN = np.arange(60) < 45


def held_out_and_residuals(sample, learner):
    pca = sample.decompositions["x"].of(TRAIN, TRAIN)
    rows = plain_residuals(sample, LearningSettings(), TRAIN)
    penalties = rows[TRAIN].var(axis=0).sum() / np.array(learner.costs)
    return learner.held_out(pca, sample.target.codes[None])[:, 0, 0], rows, penalties


@pytest.mark.parametrize("n_features", [10, 200])
def test_ridge_matches_scikit_learn(n_features):
    sample = with_target(make_sample((30, 30), n_features=n_features), "number")
    found, rows, penalties = held_out_and_residuals(sample, Ridge(sample.target))
    for values, penalty in zip(found, penalties, strict=True):
        fit = PlainRidge(penalty).fit(rows[TRAIN], sample.target.true[TRAIN])
        np.testing.assert_allclose(values, rows[~TRAIN] @ fit.coef_, atol=1e-6)


def test_the_ridge_classifier_ranks_people_as_scikit_learns_does():
    sample = make_sample((36, 24))
    found, rows, penalties = held_out_and_residuals(sample, Ridge(sample.target))
    for values, penalty in zip(found, penalties, strict=True):
        fit = RidgeClassifier(penalty).fit(rows[TRAIN], sample.target.codes[TRAIN])
        assert np.corrcoef(values, fit.decision_function(rows[~TRAIN]))[0, 1] == pytest.approx(1)


@pytest.mark.parametrize("n_features", [10, 100])
def test_the_cox_learner_matches_scikit_survival(n_features):
    sample = with_target(make_sample((30, 30), n_features=n_features), "time")
    found, rows, penalties = held_out_and_residuals(sample, Cox(sample.target))
    outcomes = Surv.from_arrays(*sample.target.true[::-1])
    for values, penalty in zip(found, penalties, strict=True):
        fit = CoxPHSurvivalAnalysis(alpha=penalty).fit(rows[TRAIN], outcomes[TRAIN])
        np.testing.assert_allclose(values, fit.predict(rows[~TRAIN]), atol=0.02)


def followed(seed, n=60):
    """Scores and times with many ties."""
    rng = np.random.default_rng(seed)
    columns = rng.normal(size=(n, 3)) @ [[1, 0.6, 0], [0, 1, 0], [0, 0, 5]]
    event, leaving = np.ceil(6 * rng.exponential(np.exp(-columns[:, 0]))), rng.integers(1, 20, n)
    return columns, np.minimum(event, leaving), event <= leaving


@given(st.integers(0, 1000), st.sampled_from([0.01, 1, 100]))
def test_cox_and_breslow_match_scikit_survival_with_ties(seed, penalty):
    columns, times, events = followed(seed)
    plain = CoxPHSurvivalAnalysis(alpha=penalty, tol=1e-14).fit(columns, Surv.from_arrays(events, times))
    np.testing.assert_allclose(fit_cox(columns, times, events, penalty), plain.coef_, atol=1e-5)
    baseline = plain.cum_baseline_hazard_
    np.testing.assert_allclose(
        cumulative_hazard(times, events, columns @ plain.coef_, baseline.x), baseline.y
    )


@given(st.integers(0, 1000))
def test_c_index_kaplan_meier_and_auc_match_scikit_survival(seed):
    columns, times, events = followed(seed)
    scores, one_site = columns[:, 0].round(), np.zeros(60, int)
    assert c_index(scores, times, events, one_site).value == pytest.approx(
        concordance_index_censored(events, times, scores)[0]
    )
    np.testing.assert_allclose(
        1 - kaplan_meier(times, events).risks, kaplan_meier_estimator(events, times)[1]
    )
    # Without ties between events and censoring, which the two treat differently.
    times = np.where(events, times, times + 0.5)
    outcomes = Surv.from_arrays(events & (times < 10), times)
    expected = cumulative_dynamic_auc(outcomes, outcomes, scores, [5.2])[0][0]
    assert auc_by(5.2, scores, times, events, one_site).value == pytest.approx(expected)


def test_the_c_index_compares_people_within_sites():
    _, times, events = followed(0)
    sites = (times > np.median(times)).astype(int)
    assert c_index(-1.0 * sites, times, events, sites).value == 0.5
    assert c_index(-1.0 * sites, times, events, 0 * sites).value > 0.7


def test_the_intervals_of_new_people_cover():
    columns, times, events = followed(0, 4000)
    truths = (
        c_index(columns[:, 0], times, events, np.zeros(4000, int)).value,
        kaplan_meier(times, events).risk_by(5).value,
    )
    covered = []
    for seed in range(1, 301):
        columns, times, events = followed(seed)
        found = (
            c_index(columns[:, 0], times, events, np.zeros(60, int)),
            kaplan_meier(times, events).risk_by(5),
        )
        covered.append([each.low <= truth <= each.high for each, truth in zip(found, truths, strict=True)])
    assert (np.abs(np.mean(covered, axis=0) - 0.95) < 0.04).all()


def test_on_gbsg2_the_c_index_is_plain_coxs_and_the_risks_are_calibrated():
    table, outcomes = load_gbsg2()
    rows = OneHotEncoder().fit_transform(table).to_numpy(float)
    target = Survival.of(outcomes["time"], outcomes["cens"], horizon=1000)
    cv = cross_validate(Sample({"x": TableSource(rows)}, target), LearningSettings(repeats=2))
    plain = np.zeros(len(rows))
    for holdout in (holdout for folds in cv.folds for holdout in folds.holdouts):
        fit = CoxPHSurvivalAnalysis().fit(rows[holdout.train], outcomes[holdout.train])
        plain[holdout.test] += fit.predict(rows[holdout.test] - rows[holdout.train].mean(axis=0))
    found = survival_performance(target, cv.values, cv.columns["risk"])
    assert (
        found.c_index.value > concordance_index_censored(outcomes["cens"], outcomes["time"], plain)[0] - 0.01
    )
    assert all(group.observed.low < group.predicted < group.observed.high for group in found.risk_groups)


def test_without_an_effect_the_c_index_averages_a_half_and_r2_is_not_flattered():
    samples, settings = (
        [make_sample((20, 20), seed, effect=0) for seed in range(40)],
        LearningSettings(repeats=2),
    )
    times = [
        cross_validate(with_target(each, "time", 0, seed), settings) for seed, each in enumerate(samples)
    ]
    assert np.mean([cv.statistics[0] for cv in times]) == pytest.approx(0.5, abs=0.04)
    numbers = [
        cross_validate(with_target(each, "number", 0, seed), settings) for seed, each in enumerate(samples)
    ]
    assert -0.15 < np.mean([r2_score(cv.sample.target.true, cv.values[0]) for cv in numbers]) < 0


@pytest.fixture(scope="module")
def ages():
    sample = with_target(make_sample((100, 100), n_features=12), "number")
    sample = replace(sample, target=Numbers.of(sample.target.true, is_age=True), covariates=None)
    return cross_validate(sample, LearningSettings(repeats=2))


def test_mae_and_r2_match_scikit_learn(ages):
    found, true = numbers_performance(ages.sample.target, ages.values), ages.sample.target.true
    assert found.mae.value == pytest.approx(mean_absolute_error(true, ages.values[0])) == -ages.statistics[0]
    assert 0.3 < found.r2.low < found.r2.value == pytest.approx(r2_score(true, ages.values[0]))


def test_the_corrected_gap_no_longer_follows_age(ages):
    true = ages.sample.target.true
    assert np.corrcoef(ages.values[0] - true, true)[0, 1] < -0.5
    assert abs(np.corrcoef(ages.columns["age_gap"], true)[0, 1]) < 0.1


def test_nor_does_it_with_few_people_and_many_features():
    correlations = []
    for rng in map(np.random.default_rng, range(4)):
        true = rng.normal(size=70)
        rows = rng.normal(size=(70, 1000)) + 0.25 * np.outer(true, rng.normal(size=1000))
        cv = cross_validate(
            Sample({"x": TableSource(rows)}, Numbers.of(true, is_age=True)), LearningSettings(repeats=2)
        )
        correlations.append(np.corrcoef(cv.columns["age_gap"], true)[0, 1])
    assert abs(np.mean(correlations)) < 0.07


def test_the_observed_risk_is_unknown_after_the_last_follow_up():
    times, events = np.array([2.0, 5, 9, 12]), np.array([True, False, True, False])
    assert kaplan_meier(times, events).risk_by(12).value == pytest.approx(1 - 3 / 4 / 2)
    assert np.isnan(kaplan_meier(times, events).risk_by(36).value)
    assert kaplan_meier(times, times > 0).risk_by(36).value == 1
