from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import logit
from sklearn.linear_model import LogisticRegression

from armsclf import odds
from armsclf.settings.risk import OddsSettings
from armsclf.stats.logistic import ridge_path
from tests.odds.cohorts import simulate_sample

GRADED = OddsSettings(method="graded")


def findings(sample):
    return pd.DataFrame({one.name: one.values for one in sample.candidates})


def held_out(sample, chosen=GRADED):
    return odds.assess(odds.cross_validate_odds(sample, chosen).held_out.risks(), sample.events)


@settings(max_examples=10)
@given(st.integers(0, 1000), st.sampled_from([3, 150]))
def test_the_ridge_path_is_scikit_learns_also_with_more_columns_than_people(seed, n_columns):
    random, events = np.random.default_rng(seed), np.arange(30) < 9
    columns, sds = random.normal(size=(30, n_columns)) + events[:, None], np.array([0.1, 3])
    intercepts, slopes = ridge_path(columns, events, np.full(30, 4.0), sds)
    for sd, intercept, found in zip(sds, intercepts, slopes, strict=True):
        expected = LogisticRegression(solver="newton-cholesky", tol=1e-12)
        expected.fit(columns, events, np.full(30, sd**2))
        np.testing.assert_allclose(
            [intercept + 4, *found], [*expected.intercept_, *expected.coef_[0]], atol=1e-5
        )


def test_a_normal_finding_gets_its_true_likelihood_ratio_although_half_are_missing():
    sample = simulate_sample(0, n=8000, n_events=1600, n_candidates=1, n_real=1)
    gapped = replace(
        sample.candidates[0], values=np.where(np.arange(8000) % 2, np.nan, sample.candidates[0].values)
    )
    model = odds.fit_odds(replace(sample, candidates=(gapped,)), GRADED).model()
    risks = model.predict(pd.DataFrame({"x0": [-1, 0.5, 2, None]})).risks
    np.testing.assert_allclose(risks.evidence[:3, 0], [-1.5, 0, 1.5], atol=0.12)
    assert risks.probability[3] == pytest.approx(0.2)


def test_each_category_gets_its_true_likelihood_ratio():
    random, events = np.random.default_rng(0), np.arange(8000) < 2000
    shares = np.array([[0.2, 0.6, 0.2], [0.5, 0.2, 0.3]])
    values = np.where(events, *(random.choice(3, 8000, p=own) for own in shares)).astype(float)
    candidate = odds.CandidatePredictor("drug", "history", values, (("a",), ("b",), ("c",)))
    (predictor,) = odds.fit_odds(odds.RiskSample((candidate,), events), GRADED).model().stages[0].predictors
    assert list(predictor.categories.values()) == pytest.approx(shares[0] / shares[1], rel=0.1)


def test_a_finding_given_three_times_counts_once():
    sample = simulate_sample(0, n=600, n_events=200, n_candidates=1, n_real=1)
    copies = [replace(sample.candidates[0], name=name, stage=stage) for name, stage in ("ax", "bx", "cy")]
    once, thrice = (
        odds.fit_odds(one, GRADED).model().predict(findings(one)).risks.evidence[:, -1]
        for one in (sample, replace(sample, candidates=tuple(copies)))
    )
    assert thrice.std() / once.std() == pytest.approx(1, abs=0.05)


def test_the_probability_is_calibrated_after_every_stage_of_correlated_findings():
    design = {"n_candidates": 12, "n_real": 12, "correlation": 0.6}
    model = odds.fit_odds(simulate_sample(0, 1500, 400, **design), GRADED).model()
    new = simulate_sample(1, 7500, 2000, **design)
    for probability in model.predict(findings(new)).risks.by_stage.T:
        calibration = odds.measure_calibration(probability, new.events)
        assert abs(calibration.intercept.value) < 0.1
        assert 0.8 < calibration.slope.value < 1.5


def test_having_a_useless_result_predicts_nothing_although_mostly_patients_have_it():
    sample = simulate_sample(0, n=1000, n_events=300, n_candidates=3)
    tested = sample.events | (np.arange(1000) % 10 == 0)
    gapped = (replace(one, values=np.where(tested, one.values, np.nan)) for one in sample.candidates)
    result = held_out(replace(sample, candidates=tuple(gapped)))
    assert result.auc.value == pytest.approx(0.5, abs=0.07)
    assert result.log_loss > result.prior_log_loss - 0.002


def test_one_wild_value_leaves_the_others_ratios_alone():
    sample = simulate_sample(0, n=200, n_events=60, n_candidates=1, n_real=1)
    wild = replace(sample.candidates[0], values=np.append(-1e4, sample.candidates[0].values[1:]))
    clean, spoilt = (
        logit(odds.fit_odds(one, GRADED).model().predict(findings(sample)).risks.probability)
        for one in (sample, replace(sample, candidates=(wild,)))
    )
    assert spoilt.std() / clean.std() == pytest.approx(1, abs=0.25)


def test_no_effect_gives_chance_and_costs_little():
    results = [held_out(simulate_sample(seed, n_candidates=10)) for seed in range(30)]
    assert np.mean([one.auc.value for one in results]) == pytest.approx(0.5, abs=0.06)
    assert np.mean([one.log_loss - one.prior_log_loss for one in results]) < 0.02


@pytest.mark.extended
@pytest.mark.parametrize("name", ["hepatitis", "cnp"])
def test_real_tables_are_predicted_as_well_as_by_ridge(real_data, name):
    from benchmarks.odds_graded import reference

    sample, differences = reference(name), []
    for seed in range(5):
        chosen = OddsSettings(method="graded", seed=seed)
        validation = odds.cross_validate_odds(sample, chosen)
        all_risks = validation.held_out.risks(), odds.ridge_risks(sample, chosen, validation.splits)
        graded, ridge = (odds.assess(risks, sample.events) for risks in all_risks)
        differences.append((graded.auc.value - ridge.auc.value, graded.log_loss - ridge.log_loss))
    auc, log_loss = np.mean(differences, axis=0)
    assert auc > -0.01
    assert log_loss < 0.01
