import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from armsclf import InputError, odds
from armsclf.stats.calibration import calibration_curve
from armsclf.stats.delong import mean_roc, paired_aucs
from armsclf.stats.estimates import proportion
from armsclf.stats.survival import kaplan_meier_risk

GROUP = st.lists(st.integers(-6, 6), min_size=2, max_size=25)


def joined(with_event, without):
    return np.array(with_event + without, dtype=float), np.arange(len(with_event + without)) < len(with_event)


@given(GROUP, GROUP)
def test_auc_and_p_agree_with_scikit_learn_and_scipy(with_event, without):
    scores, events = joined(with_event, without)
    roc, rising = odds.roc_curve(scores, events), roc_auc_score(events, scores)
    assert roc.area == pytest.approx(max(rising, 1 - rising))
    if np.ptp(scores):
        assert roc.mann_whitney_p == pytest.approx(
            stats.mannwhitneyu(with_event, without, False, method="asymptotic").pvalue
        )


@given(GROUP, GROUP)
def test_delong_variance_is_that_of_the_pairwise_definition(with_event, without):
    wins = (np.sign(np.subtract.outer(with_event, without)) + 1) / 2
    expected = wins.mean(1).var(ddof=1) / len(with_event) + wins.mean(0).var(ddof=1) / len(without)
    assert odds.roc_curve(*joined(with_event, without)).variance == pytest.approx(expected)
    assert paired_aucs(*joined(with_event, without)).covariance[0, 0] == pytest.approx(expected)


@given(GROUP, GROUP)
def test_no_cut_beats_youdens(with_event, without):
    scores, events = joined(with_event, without)

    def index(cut):
        return (scores[events] > cut).mean() - (scores[~events] > cut).mean()

    for point in odds.roc_curve(scores, events, True).youden():
        assert index(point.midpoint) == pytest.approx(max(map(index, range(-7, 7))))
        assert point.counts == odds.Counts.of(scores > point.observed, events)


def test_missing_scores_are_dropped_and_one_outcome_is_refused():
    assert odds.roc_curve([1, np.nan, 3, 2], [0, 1, 1, 0]).n_events == 1
    with pytest.raises(InputError, match="with the event"):
        odds.roc_curve([1, np.nan], [0, 1])
    with pytest.raises(InputError, match="true or 1"):
        odds.roc_curve([1, 2], [1, 2])


def test_auc_over_folds_ignores_their_offsets_and_is_the_area_of_the_mean_curve():
    random = np.random.default_rng(0)
    events = np.arange(60) < 20
    folds = odds.deal_folds(events, 4, 0)
    scores = np.round(random.normal(size=60) + events) + 100 * folds
    expected = np.mean([roc_auc_score(events[folds == k], scores[folds == k]) for k in range(4)])
    assert paired_aucs(scores, events, folds).areas[0] == pytest.approx(expected)
    rates, sensitivity = mean_roc(scores, events, folds)
    assert np.trapezoid(sensitivity, rates) == pytest.approx(expected)


def test_perfect_results_in_few_people_keep_wide_intervals():
    scores, events = np.arange(10), np.arange(10) > 5
    assert paired_aucs(scores, events).estimate(0).low < 0.8
    assert odds.sensitivity_at_specificity(scores, events, 0.9).low < 0.5


def test_bca_interval_agrees_with_scipys_full_resampling():
    random = np.random.default_rng(1)
    with_event, without = random.normal(1.2, size=100), random.normal(size=150)

    def sensitivity(high, low, axis):
        rank = int(np.ceil(0.9 * low.shape[-1] - 1e-9))
        return (high > np.sort(low)[..., [rank - 1]]).mean(axis)

    expected = stats.bootstrap(
        (with_event, without), sensitivity, n_resamples=20_000, rng=0
    ).confidence_interval
    found = odds.sensitivity_at_specificity(*joined(list(with_event), list(without)), 0.9, 20_000)
    assert [found.low, found.high] == pytest.approx(list(expected), abs=0.021)


@pytest.mark.parametrize("count", [0, 3, 11])
def test_proportions_have_exact_intervals(count):
    found = proportion(count, 11)
    assert [found.low, found.high] == pytest.approx(list(stats.binomtest(count, 11).proportion_ci()))


@given(st.floats(1e-6, 1 - 1e-6), st.floats(allow_nan=False, min_value=-1e6, max_value=1e6))
def test_a_posterior_is_never_0_or_1(prior, log_ratio):
    assert 0 < odds.posterior(prior, log_ratio) < 1


def test_calibration_slope_is_that_of_logistic_regression():
    random = np.random.default_rng(0)
    log_odds = random.normal(0, 2, 400)
    events = random.random(400) < expit(log_odds / 2)
    expected = LogisticRegression(C=1e9, tol=1e-9).fit(log_odds[:, None], events).coef_[0, 0]
    found = odds.measure_calibration(expit(log_odds), events)
    assert found.slope.value == pytest.approx(expected, rel=1e-4)
    assert sum(one.n * one.observed.value for one in found.bins) == pytest.approx(events.sum())


def test_net_benefit_weighs_false_positives_by_the_thresholds_odds():
    curve = odds.decision_curve(np.array([0.9, 0.1, 0.3, 0.1]), np.array([True, True, False, False]))
    (at,) = np.flatnonzero(curve.thresholds == 0.2)
    assert [curve.net_benefit[at], curve.treat_all[at]] == pytest.approx([(1 - 0.25) / 4, (2 - 0.5) / 4])


def test_horizon_keeps_only_those_whose_outcome_is_known():
    events, times = np.array([1, 1, 1, 0, 0], dtype=bool), np.array([3.0, 12, 20, 6, 12])
    np.testing.assert_array_equal(odds.outcome_by(12, events, times), [1, 1, 0, np.nan, 0])
    survival = stats.ecdf(stats.CensoredData.right_censored(times, ~events)).sf.evaluate(12)
    assert kaplan_meier_risk(12, events, times) == pytest.approx(1 - survival)


@given(st.lists(st.booleans(), min_size=5, max_size=60), st.integers(2, 5), st.integers(0, 9))
def test_folds_are_even_in_size_and_in_events(outcomes, n_folds, seed):
    events = np.array(outcomes)
    folds = odds.deal_folds(events, n_folds, seed)
    for people in (events, ~events, events | ~events):
        assert np.ptp(np.bincount(folds[people], minlength=n_folds)) <= 1


def test_dealt_people_keep_their_folds_and_relatives_join_them():
    events, families = np.arange(30) % 3 == 0, np.arange(30) // 2
    dealt = np.where(np.arange(30) % 4 == 0, 2, -1)
    folds = odds.deal_folds(events, 3, 0, families, dealt)
    assert (folds[dealt == 2] == 2).all()
    assert (folds[::2] == folds[1::2]).all()
    assert set(folds) == {0, 1, 2}


def test_calibration_intervals_cover_the_truth():
    random, covered = np.random.default_rng(0), []
    for _ in range(150):
        log_odds = random.normal(-1, 1.5, 150)
        found = odds.measure_calibration(expit(log_odds), random.random(150) < expit(log_odds))
        covered.append(
            [found.intercept.low < 0 < found.intercept.high, found.slope.low < 1 < found.slope.high]
        )
    assert np.mean(covered, axis=0) == pytest.approx([0.95, 0.95], abs=0.04)


def test_a_gain_over_no_information_is_no_surer_than_the_auc_itself():
    scores, events = np.r_[0:20, 18.5, 21:40], np.arange(40) >= 20
    aucs = paired_aucs([scores, np.zeros(40), scores], events)
    auc, gain = aucs.estimate(0, widen=True), aucs.compare(0, 1, widen=True).difference
    assert [gain.low, gain.high] == pytest.approx([auc.low - 0.5, auc.high - 0.5])
    assert aucs.compare(0, 2, widen=True).p_value == 1


@pytest.mark.parametrize("event_weight", [1, 0.5])
def test_the_smooth_calibration_curve_finds_a_bent_truth(event_weight):
    random = np.random.default_rng(0)
    predicted = random.uniform(0.03, 0.97, 20_000)
    events = random.random(20_000) < 0.1 + 0.8 * predicted**3
    grid, observed = calibration_curve(predicted, events, event_weight)
    truth = 0.1 + 0.8 * grid**3
    np.testing.assert_allclose(observed, event_weight * truth / (event_weight * truth + 1 - truth), atol=0.04)
    assert not len(calibration_curve(np.full(20_000, 0.3), events)[0])
