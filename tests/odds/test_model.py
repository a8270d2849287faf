from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression

from armsclf import InputError, odds
from armsclf.odds import ridge
from armsclf.settings.risk import OddsSettings
from armsclf.stats.calibration import log_losses
from armsclf.stats.delong import paired_aucs
from tests.odds.cohorts import scan_beside_findings, simulate_sample, simulate_scans

DEFAULT, PAPER, GRADED = OddsSettings(), OddsSettings(method="paper"), OddsSettings(method="graded")
TYPED = odds.RiskModel(
    prior=0.2,
    stages=[
        {
            "name": "a",
            "predictors": [{"name": "x", "rule": ">", "cutoff": 1, "lr_positive": 4, "lr_negative": 0.25}],
        },
        {
            "name": "b",
            "predictors": [
                {"name": "y", "positive": "yes", "negative": "no", "sensitivity": 0.9, "specificity": 0.7}
            ],
        },
    ],
)


def held_out(sample, chosen=DEFAULT, scans=None):
    validation = odds.cross_validate_odds(sample, chosen, [scans] if scans else ())
    return odds.assess(validation.held_out.risks(), sample.events)


def changed(sample, change):
    return replace(
        sample, candidates=tuple(replace(one, values=change(one.values)) for one in sample.candidates)
    )


def test_no_effect_gives_chance_and_costs_little():
    results = [held_out(simulate_sample(seed)) for seed in range(80)]
    assert np.mean([one.auc.value for one in results]) == pytest.approx(0.5, abs=0.03)
    assert np.mean([one.log_loss - one.prior_log_loss for one in results]) < 0.03


@pytest.mark.parametrize(("effect", "least", "most"), [(0, -0.01, 0.01), (2.5, -0.5, -0.1)])
def test_a_useless_scan_costs_little_and_a_real_one_pays(effect, least, most):
    changes = []
    for seed in range(150):
        sample = simulate_sample(seed, n_candidates=0)
        risks = odds.cross_validate_odds(
            sample, PAPER, [simulate_scans(seed, sample.events, effect)]
        ).held_out.risks()
        before, after = (log_losses(p, sample.events).mean() for p in (risks.prior, risks.probability))
        changes.append(after - before)
    assert least < np.mean(changes) < most


def test_real_predictors_move_the_probability():
    results = [held_out(simulate_sample(seed, n_real=6)) for seed in range(10)]
    assert np.mean([one.auc.value for one in results]) > 0.7
    assert np.mean([one.log_loss - one.prior_log_loss for one in results]) < -0.05


def test_correlated_predictors_are_better_calibrated_than_by_the_paper():
    sample = simulate_sample(0, n=200, n_events=55, n_candidates=12, n_real=12, correlation=0.6)
    cautious, published = held_out(sample), held_out(sample, PAPER)
    assert published.calibration.slope.value < 0.3 < 0.7 < cautious.calibration.slope.value < 1.3
    assert cautious.log_loss < cautious.prior_log_loss < published.log_loss


@pytest.mark.parametrize("chosen", [DEFAULT, PAPER, GRADED, OddsSettings(imaging_ratio="binary")])
def test_a_folds_outcomes_reach_none_of_its_own_risks_or_thresholds(chosen):
    sample = simulate_sample(1, n=60, n_events=25, n_candidates=6, n_real=4)
    folds = odds.deal_folds(sample.events, 5, 0)

    scans = simulate_scans(1, sample.events, 2.5, folds)

    def scored(events):
        other = replace(sample, events=events)
        scoring = odds.cross_validate_odds(other, chosen, [scans]).held_out
        yardstick = odds.ridge_risks(other, chosen, scoring.splits).probability
        return np.column_stack([scoring.risks().by_stage, scoring.thresholds(range(4))[0], yardstick])

    before, after = scored(sample.events), scored(sample.events ^ (folds == 0))
    np.testing.assert_array_equal(before[folds == 0], after[folds == 0])
    assert (before[folds == 0, 3] != before[folds == 0, 2]).all()
    assert not np.allclose(before[folds != 0], after[folds != 0])


@settings(max_examples=12)
@given(st.integers(0, 1000), st.sampled_from([DEFAULT, PAPER, GRADED]))
def test_the_saved_model_gives_the_apparent_risks(seed, chosen):
    random = np.random.default_rng(seed)
    sample = simulate_sample(seed, n_candidates=6, n_real=4, effect=1.5)
    sample = changed(sample, lambda values: np.where(random.random(40) < 0.2, np.nan, values.round(1)))
    scans = simulate_scans(seed, sample.events, 2)
    validation = odds.cross_validate_odds(sample, chosen, [scans])
    model = odds.RiskModel.model_validate_json(validation.fit.model().model_dump_json())
    prediction = model.predict(
        pd.DataFrame({one.name: one.values for one in sample.candidates}), scans.values
    )
    np.testing.assert_allclose(prediction.risks.by_stage, validation.apparent.risks().by_stage, rtol=1e-9)


@pytest.mark.parametrize("chosen", [DEFAULT, GRADED])
def test_units_and_signs_of_predictors_do_not_matter(chosen):
    sample = simulate_sample(2, n_candidates=6, n_real=4)
    first, second = (
        odds.cross_validate_odds(one, chosen).held_out.risks().probability
        for one in (sample, changed(sample, lambda values: 7 - 1000 * values))
    )
    np.testing.assert_allclose(first, second)


@pytest.mark.parametrize("chosen", [DEFAULT, GRADED])
def test_published_ratios_are_neither_screened_nor_shrunk(chosen):
    sample = simulate_sample(0, n_candidates=1)
    typed = replace(sample.candidates[0], cutoff=odds.Cutoff(">", 0), published=(3, 0.5))
    risks = odds.cross_validate_odds(replace(sample, candidates=(typed,)), chosen).held_out.risks()
    np.testing.assert_allclose(np.exp(risks.evidence[:, 0]), np.where(typed.values > 0, 3, 0.5))


def test_another_prior_leaves_the_ratios_alone():
    sample = simulate_sample(0, n_candidates=6, n_real=6)
    own, other = (odds.fit_odds(sample, one).model() for one in (DEFAULT, OddsSettings(prior=0.02)))
    assert (own.prior, other.prior) == (11 / 40, 0.02)
    assert own.stages == other.stages


@pytest.mark.parametrize("method", ["cautious", "graded"])
def test_constant_and_empty_predictors_are_never_selected(method):
    candidates = tuple(
        odds.CandidatePredictor(str(value), "a", np.full(40, value)) for value in (1.0, np.nan)
    )
    sample, unscreened = (
        odds.RiskSample(candidates, np.arange(40) < 10),
        OddsSettings(screening=False, method=method),
    )
    validation = odds.cross_validate_odds(sample, unscreened)
    assert validation.fit.model().stages[0].predictors == ()
    assert (
        odds.assess(odds.ridge_risks(sample, unscreened, validation.splits), sample.events).auc.value == 0.5
    )


def test_folds_that_gather_all_events_are_refused():
    sample = simulate_sample(0, n_candidates=1)
    with pytest.raises(InputError, match="with the event"):
        odds.cross_validate_odds(sample, DEFAULT, folds=np.where(sample.events, 0, np.arange(40) % 3))


def test_the_imaging_ratio_follows_its_formula_whatever_the_prevalence():
    values, events = np.array([1.0, 2, 3, -1, 0, 1, np.nan]), np.arange(7) < 3
    ratio = odds.fit_imaging_ratio(values, events)
    # d = 2, t² = 6 and the midpoint is 1.
    np.testing.assert_allclose(ratio.log_ratios(np.array([1.5, 99, np.nan])), [5 / 6, 10 / 3, np.nan])
    for kind in ("continuous", "binary"):
        assert not odds.fit_imaging_ratio(-values, events, kind).extremes.any()
    binary = odds.fit_imaging_ratio(values, events, "binary")
    assert [binary.lr_positive, binary.lr_negative] == pytest.approx([3.5 / 1.5, 0.5 / 2.5])


def test_ridge_is_scikit_learns_on_standardised_columns(monkeypatch):
    monkeypatch.setattr(ridge, "_INVERSE_PENALTIES", (0.1,))
    sample = changed(simulate_sample(0, n_candidates=4, n_real=2), lambda values: 50 * values + 3)
    folds = odds.deal_folds(sample.events, 5, 0)
    values = np.column_stack([one.values for one in sample.candidates])
    values = (values - values[folds > 0].mean(0)) / values[folds > 0].std(0)
    expected = (
        LogisticRegression(C=0.1).fit(values[folds > 0], sample.events[folds > 0]).predict_proba(values)
    )
    found = odds.ridge_risks(sample, DEFAULT, [odds.Split(folds, folds)]).probability
    np.testing.assert_allclose(found[folds == 0], expected[folds == 0, 1], rtol=1e-6)


def test_partial_results_name_the_next_stage_while_the_risk_is_open():
    prediction = TYPED.predict(pd.DataFrame({"x": [2, 0, None, 2], "y": [None, None, None, "yes"]}))
    np.testing.assert_allclose(prediction.risks.probability, [1 / 2, 1 / 17, 0.2, 3 / 4])
    assert prediction.advice.stage == ["b", "", "a", ""]
    np.testing.assert_allclose([prediction.advice.lowest[0], prediction.advice.highest[0]], [1 / 8, 3 / 4])
    assert prediction.missing == [["y"], ["y"], ["x", "y"], []]


def test_a_low_prior_alone_does_not_stop_testing():
    prediction = TYPED.predict(pd.DataFrame({"x": [None, 0.0]}), prior=0.05)
    assert prediction.advice.stage == ["a", ""]
    assert prediction.risks.tested.tolist() == [[True, True], [True, False]]


@pytest.mark.parametrize(
    ("repeats", "least", "most", "saved"), [(True, 0.2, 0.5, 0.01), (False, 0.9, 1, -0.002)]
)
def test_a_scan_loses_only_what_it_repeats_of_the_findings(monkeypatch, repeats, least, most, saved):
    sample, scans = scan_beside_findings(0, 1500, repeats)
    fit, shrunk = odds.fit_odds(sample, DEFAULT, scans.values), held_out(sample, scans=scans)
    assert least < fit.model().imaging.shrinkage <= most
    assert fit.weights([3])[-1] == [1]
    assert odds.fit_odds(sample, PAPER, scans.values).model().imaging.shrinkage == 1
    monkeypatch.setattr("armsclf.odds.fitting.share_not_repeated", lambda *_: 1)
    assert held_out(sample, scans=scans).log_loss - shrunk.log_loss > saved


def test_a_leave_one_out_svm_does_not_sink_the_clinical_auc():
    events = np.arange(60) < 20
    finding = np.where(events, np.arange(60) % 10 < 8, np.arange(60) % 10 < 3).astype(float)
    sample = odds.RiskSample((odds.CandidatePredictor("x", "history", finding),), events)
    scans = simulate_scans(0, events, folds=np.arange(60))
    validation = odds.cross_validate_odds(sample, DEFAULT, [scans])
    assert odds.assess(validation.held_out.risks(), events).stages[0].auc.value == pytest.approx(0.75)
    for person, (training, tested, _) in enumerate(validation.splits[0]):
        assert np.flatnonzero(tested).tolist() == [person]
        assert not training[validation.folds == validation.folds[person]].any()


def test_copies_of_people_in_families_do_not_narrow_the_interval():
    sample, thrice = (
        simulate_sample(0, n=90, n_events=40, n_candidates=2, n_real=2),
        np.repeat(np.arange(90), 3),
    )
    single, related = held_out(sample).auc, held_out(replace(sample.take(thrice), families=thrice)).auc
    assert related.high - related.low == pytest.approx(single.high - single.low, rel=0.2)


@pytest.mark.parametrize(("n_events", "effect", "truth"), [(2, 0, 0.5), (5, 1.5, 0.856), (11, 1.5, 0.856)])
def test_with_few_events_an_interval_seldom_lies_above_the_true_auc(n_events, effect, truth):
    random, events = np.random.default_rng(0), np.arange(35) < n_events
    aucs = [paired_aucs(random.normal(size=35) + effect * events, events) for _ in range(300)]
    assert np.mean([one.estimate(0).low > truth for one in aucs]) > 0.06
    assert np.mean([one.estimate(0, widen=True).low > truth for one in aucs]) < 0.035


def test_losing_people_to_follow_up_flatters_no_figure():
    """Half leave at a random time. The figures must be those of the cohort that nobody left."""
    whole, random = (
        simulate_sample(0, n=8000, n_events=1600, n_candidates=3, n_real=3),
        np.random.default_rng(1),
    )
    onset = np.where(whole.events, random.uniform(0, 6, 8000), 24)
    leaving = np.where(random.random(8000) < 0.5, random.uniform(0, 12, 8000), 24)
    times = np.minimum(onset, leaving)
    known = ~np.isnan(odds.outcome_by(12, whole.events & (onset <= leaving), times))
    stayed = replace(whole.take(known), follow_up=odds.FollowUp(12, times[known], times[~known]))
    assert stayed.events.mean() > 0.28

    def figures(sample):
        scoring = odds.cross_validate_odds(sample, OddsSettings(screening=False)).held_out
        risks = scoring.risks()
        found, rates = (
            odds.assess(risks, sample.events),
            odds.assess_combinations(scoring, DEFAULT).each[-1].at_threshold,
        )
        curve, groups = found.decision_curve, found.risk_groups
        tp, tn = rates.sensitivity.value * sample.risk, rates.specificity.value * (1 - sample.risk)
        expected = tp / (tp + 1 - sample.risk - tn), tn / (tn + sample.risk - tp)
        assert (rates.ppv.value, rates.npv.value) == pytest.approx(expected)
        return [
            risks.prior.mean(),
            found.calibration.intercept.value,
            found.brier,
            curve.net_benefit[20],
            curve.treat_all[20],
            groups[0].rate.value,
        ]

    assert figures(stayed) == pytest.approx(figures(whole), abs=0.012)


def test_the_ridge_yardstick_gains_nothing_from_a_scan_that_points_the_wrong_way():
    events, folds = np.arange(40) % 2 == 0, np.arange(40) // 8
    values = np.where(events, -1.0, 1.0)
    scans = odds.Scans(values, folds, np.tile(values, (5, 1)), is_blind=True)
    sample = odds.RiskSample((), events)
    risks = odds.ridge_risks(sample, DEFAULT, odds.cross_validate_odds(sample, DEFAULT, [scans]).splits)
    assert odds.assess(risks, events).auc.value == 0.5
