import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binom, binomtest
from sklearn.metrics import roc_auc_score

from armsclf.learning import Classes
from armsclf.learning.folds import deal_splits
from armsclf.learning.performance.base import Baseline, baseline, inflation_of, paired_gain
from armsclf.learning.performance.classes import ClassesPerformance, classes_performance
from armsclf.learning.performance.figures import figures_of
from armsclf.settings.learning import LearningSettings
from armsclf.stats.delong import auc_interval
from armsclf.stats.estimates import mean_of_shares, proportion
from armsclf.store.files import plain


def performance(true, predicted, values, classes, **options):
    """`values` give the pairs' figures, whatever is `predicted`."""
    target = Classes(true, classes)
    wins = np.nan_to_num(target.responses(np.array([predicted], int))[0])
    return classes_performance(target, wins, np.reshape(values, (len(true), target.n_outputs)).T, **options)


def assert_as_in_the_paper(rates, column):
    assert [rates.tp, rates.tn, rates.fp, rates.fn] == [column[name] for name in ("tp", "tn", "fp", "fn")]
    for name, exact in column["exact"].items():
        percent = 100 * getattr(rates, name).value
        assert percent == pytest.approx(exact)
        assert (int(percent + 0.5) == column["printed"][name]) != (name in column["misprinted"])


def test_the_papers_counts_give_its_tables_3_and_4(real_data):
    papers = json.loads((real_data / "reference" / "papers.json").read_text())
    for table in papers["koutsouleris_table3"]:
        cells = np.repeat(np.arange(9), np.ravel(table["confusion_true_by_predicted"]))
        found = performance(cells // 3, cells % 3, np.zeros((len(cells), 3)), table["classes"])
        assert 100 * found.accuracy.value == pytest.approx(table["overall_exact"])
        for rates, column in zip(found.per_class, table["one_vs_rest"], strict=True):
            assert_as_in_the_paper(rates, column)
    for column in papers["koutsouleris_table4"]:
        cells = np.repeat(np.arange(4), [column[name] for name in ("tn", "fp", "fn", "tp")])
        found = performance(cells // 2, cells % 2, (cells % 2 - 0.5)[:, None], "AB")
        assert_as_in_the_paper(found.pairs[0], column)


def test_the_first_analysis_of_table_3():
    cells = np.repeat(np.arange(9), [20, 3, 2, 0, 18, 2, 5, 1, 19])
    found = plain(performance(cells // 3, cells % 3, np.zeros((70, 3)), ("HC", "early", "late")))
    figures = [
        found["per_class"][1][name] for name in ("sensitivity", "specificity", "accuracy", "ppv", "npv")
    ]
    assert np.round([found["accuracy"], *figures], 2).tolist() == [0.81, 0.90, 0.92, 0.91, 0.82, 0.96]


def test_controls_alone_give_their_rate_and_nothing_undefined():
    values = np.where(np.arange(45)[:, None] < 43, -1.0, 1.0) * np.ones(3)
    found = performance([0] * 45, [0] * 43 + [1, 2], values, ["HC", "early", "late"])
    assert found.per_class[0].sensitivity.value == found.pairs[0].specificity.value == 43 / 45
    assert not any([found.balanced_accuracy, found.pairs[0].auc, found.per_class[1].sensitivity])
    assert not any(rates.ppv or rates.npv for rates in found.per_class)
    assert plain(
        ClassesPerformance.model_validate(json.loads(json.dumps(plain(found), allow_nan=False)))
    ) == plain(found)
    assert not performance([], [], [], "AB").accuracy


@given(st.integers(0, 60), st.integers(0, 60))
def test_a_proportions_interval_is_wilsons(hits, misses):
    found = proportion(hits, hits + misses + 1, method="wilson")
    expected = binomtest(hits, hits + misses + 1).proportion_ci(method="wilson")
    assert (found.low, found.high) == pytest.approx(expected, abs=1e-12)


def test_the_balanced_accuracys_interval_covers_for_independent_people():
    coverage = 0
    for tp in range(13):
        for tn in range(31):
            found = mean_of_shares([proportion(tp, 12, method="wilson"), proportion(tn, 30, method="wilson")])
            coverage += binom.pmf(tp, 12, 0.6) * binom.pmf(tn, 30, 0.8) * (found.low <= 0.7 <= found.high)
    assert 0.93 < coverage < 0.97


@given(st.integers(0, 1000))
def test_auc_matches_scikit_learn_with_ties_and_within_folds(seed):
    true = np.arange(40) % 2
    values = np.round(np.random.default_rng(seed).normal(true))
    assert performance(true, true, values[:, None], "AB").pairs[0].auc.value == pytest.approx(
        roc_auc_score(true, values)
    )
    folds = np.arange(40) // 2 % 5
    by_fold = [roc_auc_score(true[folds == fold], values[folds == fold]) for fold in range(5)]
    shifted = (values + 10 * folds)[:, None]
    assert performance(true, true, shifted, "AB", strata=folds).pairs[0].auc.value == pytest.approx(
        np.mean(by_fold)
    )


def test_the_aucs_interval_covers_and_has_width_when_classes_separate():
    rng, truth = np.random.default_rng(0), 0.7602  # two normal classes 1 SD apart
    aucs = (rng.normal(1, size=(1000, 15, 1)) > rng.normal(size=(1000, 1, 20))).mean(axis=(1, 2))
    intervals = [auc_interval(auc, [(20, 15)]) for auc in aucs]
    assert 0.93 < np.mean([each.low <= truth <= each.high for each in intervals]) < 0.98
    assert 0.6 < auc_interval(1, [(8, 8)]).low < 0.9
    assert auc_interval(0, [(8, 8)]).high == pytest.approx(1 - auc_interval(1, [(8, 8)]).low)


def test_cross_validation_and_relatives_widen_the_intervals():
    true, settings = np.arange(40) // 20, LearningSettings()
    designs = None, deal_splits(40, settings), deal_splits(40, settings, families=np.arange(40) // 2)
    lows = [
        performance(true, true, true[:, None], "AB", inflation=inflation_of(splits)).balanced_accuracy.low
        for splits in designs
    ]
    assert lows[0] > lows[1] > lows[2]


def test_the_paired_test_finds_a_better_model_and_seldom_one_of_two_equals():
    rng, target = np.random.default_rng(0), Classes(np.arange(120) % 3 == 0, "AB")
    signal = target.responses(target.codes[None])[0]

    def p_value(lead):
        shared = signal + rng.normal(size=120)
        values = shared + lead * signal + rng.normal(size=120)
        return paired_gain(target, values, shared + rng.normal(size=120), 1).gain_p_value

    assert 0.03 < np.mean([p_value(0) <= 0.05 for _ in range(1000)]) < 0.07
    assert np.mean([p_value(1.5) <= 0.05 for _ in range(50)]) > 0.9


def test_a_baselines_score_is_stored_under_its_measure():
    target = Classes(np.arange(20) % 2, "AB")
    values = target.responses(target.codes[None])[0]
    found = baseline(target, values, np.abs(values), 1)
    assert (plain(found)["balanced_accuracy"], plain(found)["gain"]) == (0.5, 0.5)
    assert Baseline.model_validate(plain(found)).score == found.score


def test_recognising_the_site_is_no_better_than_guessing():
    sites, rng = np.repeat([1, 0], 100), np.random.default_rng(0)
    target = Classes(np.arange(200) % 100 < np.where(sites, 80, 20), "AB")
    values = (sites - 0.5 + rng.normal(0, 0.1, 200))[None]
    found = figures_of(target, values, values, {}, strata=sites)
    assert found.score.value == pytest.approx(0.8) == found.guessing
    assert found.pairs[0].auc.low < 0.5 < found.pairs[0].auc.high


def test_the_gain_over_a_baseline_below_chance_is_that_over_guessing():
    target = Classes(np.arange(40) % 2, "AB")
    right = 2.0 * target.codes[None] - 1
    found = baseline(target, np.where(np.arange(40) < 24, right, -right), -right, 1)
    assert found.score.value == 0
    assert found.gain.value == pytest.approx(0.1) and not found.is_shown


def test_a_gain_over_guessing_is_no_surer_than_the_score_itself():
    target = Classes(np.arange(30) % 2, "AB")
    right = 2.0 * target.codes[None] - 1
    values = np.where(np.arange(30) < 28, right, -right)
    assert baseline(target, values, -right, 2).gain.low == pytest.approx(target.estimate(values, 2).low - 0.5)
