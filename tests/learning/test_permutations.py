import pickle
from collections import Counter
from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest
from joblib import Parallel, delayed
from scipy.stats import chisquare

from armsclf.learning import PermutationTest, cross_validate
from armsclf.learning.cross_validation import Extras
from armsclf.learning.folds import deal_splits
from armsclf.settings.learning import LearningSettings
from armsclf.stats.permutations import Shuffler, TabledLikelihood, exchangeable, p_values
from benchmarks.learning_cohorts import SCENARIOS, Scenario, real_table
from tests.learning.samples import make_sample, relabelled, with_target


def permutation_test(sample, **settings):
    settings = LearningSettings(repeats=2, **settings)
    return PermutationTest(
        sample, settings, deal_splits(len(sample), settings, sample.sites, sample.families)
    )


@pytest.mark.parametrize("settings", [{}, {"controls": "A", "components": 4}])
def test_a_permutation_depends_only_on_the_seed_and_its_index(settings):
    test = permutation_test(make_sample(), **settings)
    null = test.run(range(7))
    np.testing.assert_array_equal(np.vstack([test.run(range(2)), test.run([2]), test.run(range(3, 7))]), null)
    np.testing.assert_array_equal(permutation_test(make_sample(), **settings).run([5]), null[5:6])
    assert (permutation_test(make_sample(), seed=1, **settings).run(range(2)) != null[:2]).any()


def test_other_processes_give_the_same_numbers():
    test = permutation_test(make_sample((12, 12)))
    chunks = Parallel(2)(delayed(test.run)(range(start, start + 3)) for start in (0, 3))
    np.testing.assert_array_equal(np.vstack(chunks), test.run(range(6)))


def test_the_problem_carries_no_voxels():
    assert len(pickle.dumps(permutation_test(make_sample(n_features=20_000)))) < 50_000


@pytest.mark.parametrize(
    "settings",
    [{}, {"selection": "best"}, {"controls": "B"}, {"validation": "leave-one-out", "components": 3}],
)
def test_a_permutation_is_the_whole_analysis_of_its_labels(settings):
    sample = make_sample()
    test = permutation_test(sample, **settings)
    null = test.run([3])[0]
    for statistic in (0, 2):
        permuted = relabelled(sample, test.shufflers[statistic].permutations([3])[0])
        assert (
            cross_validate(permuted, test.settings, Extras(calibration=False)).statistics[statistic]
            == null[statistic]
        )


@pytest.mark.parametrize("kind", ["number", "time"])
def test_a_permutation_is_the_whole_analysis_of_its_numbers_or_times(kind):
    sample = with_target(make_sample(sites=2), kind)
    test = permutation_test(sample)
    (codes,) = test.shufflers[0].permutations([3])
    assert sorted(codes) == list(range(33)) != codes.tolist()
    assert (sample.sites[codes] == sample.sites).all()
    assert cross_validate(relabelled(sample, codes), test.settings).statistics == pytest.approx(
        test.run(range(4))[3]
    )


def test_ties_count_against_the_classifier():
    null = np.array([[0.1 + 0.2, 0.5], [0.3, 0.5], [0.2, 0.5]])
    assert p_values(np.array([0.1 + 0.2, 0.6]), null).tolist() == [0.75, 0.25]


def test_labels_move_only_within_a_site_and_the_pair():
    sample = make_sample((30, 30, 30), sites=2)
    test = permutation_test(sample)
    for shuffler, fixed in zip(test.shufflers, (None, 2, 1, 0), strict=True):
        labels = shuffler.permutations([0])[0]
        assert (labels != sample.target.codes).sum() > 10
        np.testing.assert_array_equal(labels == fixed, sample.target.codes == fixed)
        assert Counter(zip(sample.sites, labels, strict=True)) == Counter(
            zip(sample.sites, sample.target.codes, strict=True)
        )


def test_families_swap_their_labels_whole():
    families = np.repeat(np.arange(40), np.resize([1, 1, 2, 2, 3, 3], 40))
    sample = relabelled(make_sample((40, len(families) - 40)), families % 2, families=families)
    labels = permutation_test(sample).shufflers[0].permutations([0])[0]
    assert (labels != sample.target.codes).any()
    assert all(len(set(labels[families == family])) == 1 for family in range(40))


def test_each_arrangement_comes_up_as_often_as_its_likelihood_says():
    labels, zeros = np.array([0, 0, 1, 2]), np.zeros(4, int)
    likelihoods = np.random.default_rng(0).normal(size=(4, 3)) * 0.6
    shuffler = Shuffler(
        labels,
        TabledLikelihood(likelihoods),
        exchangeable(zeros, np.arange(4), np.ones(4, bool), labels),
        seed=0,
    )
    seen = Counter(map(tuple, shuffler.permutations(range(1500))))
    arrangements = sorted(set(permutations(labels)))
    odds = np.exp([likelihoods[range(4), each].sum() for each in arrangements])
    assert chisquare([seen[each] for each in arrangements], 1500 * odds / odds.sum()).pvalue > 0.01


def quick(scenario):
    return replace(
        scenario, settings={"repeats": 1 if "controls" in scenario.settings else 2} | scenario.settings
    )


SIMULATED = [name for name, each in SCENARIOS.items() if each.source == "simulated"]


@pytest.mark.parametrize("name", SIMULATED)
@pytest.mark.extended
def test_no_effect_is_seldom_found_and_a_planted_one_is(name):
    scenario = quick(SCENARIOS[name])
    # One split is quick enough for twice the cohorts. Exceeding either limit has a chance of 0.003.
    cohorts, most = (40, 6) if scenario.settings.get("selection") == "best" else (20, 4)
    assert sum(scenario.rejects(seed) for seed in range(cohorts)) <= most
    assert any(scenario.rejects(seed, effect=5) for seed in range(2))


def test_permutations_keep_a_class_in_its_narrow_range_of_ages():
    sample = SCENARIOS["one class has a narrower age range, 70 participants"].sample(np.random.default_rng(0))
    shuffler, age = permutation_test(sample).shufflers[0], sample.covariates.age
    spreads = [age[shuffler.permutations([index])[0] == 1].std() for index in range(20)]
    assert age[sample.target.codes == 1].std() < 0.6 * age.std()
    assert np.mean(spreads) < 0.75 * age.std()


@pytest.mark.parametrize(("sizes", "depends_on"), [((17, 16), "age"), ((35, 35), "age range")])
def test_labels_that_follow_age_alone_are_significant_in_one_cohort_of_twenty(sizes, depends_on):
    scenario = quick(Scenario(sizes, {"components": 8}, depends_on))
    assert 1 <= sum(scenario.rejects(seed) for seed in range(150)) <= 15  # 7.5, with a standard error of 2.7


def test_real_features_are_seldom_significant_for_labels_that_follow_age(real_data):
    scenario, people = quick(SCENARIOS["real table, label depends on age"]), real_table(real_data)[0]
    assert sum(scenario.rejects(seed, people=people) for seed in range(60)) <= 8
