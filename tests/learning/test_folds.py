import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from armsclf.errors import InputError
from armsclf.learning import Classes, Numbers, Survival
from armsclf.learning.design import check_design
from armsclf.learning.folds import deal_splits
from armsclf.settings.learning import LearningSettings


@given(st.integers(10, 90), st.integers(0, 1000), st.integers(3, 5))
def test_every_split_balances_each_site_and_the_sizes(n_people, seed, n_folds):
    sites = np.random.default_rng(seed).integers(3, size=n_people)
    for folds in deal_splits(n_people, LearningSettings(seed=seed, folds=n_folds, repeats=2), sites):
        for site in range(3):
            assert np.ptp(np.bincount(folds.outer[sites == site], minlength=n_folds)) <= 1
        assert np.ptp(np.bincount(folds.outer)) <= 1


@given(st.integers(0, 1000), st.sampled_from(["k-fold", "leave-one-out"]), st.sampled_from([3, 5]))
def test_no_training_set_holds_a_relative_of_anyone_it_tests(seed, validation, n_folds):
    rng = np.random.default_rng(seed)
    families = rng.integers(25, size=40)
    folds = deal_splits(40, LearningSettings(validation=validation, folds=n_folds), families=families)[0]
    for outer in folds.holdouts:
        nested = folds.nested(outer)
        np.testing.assert_array_equal(sum(each.test for each in nested), outer.train)
        for each in (outer, *nested):
            assert not set(families[each.train]) & set(families[each.test | outer.test])
            assert (each.inner[0, ~each.train] == -1).all()
            assert all(len(set(each.inner[0, families == family])) == 1 for family in set(families))


def test_people_without_a_family_are_not_each_others_relatives():
    folds = deal_splits(6, LearningSettings(), families=["", "", None, None, "f", "f"])[0]
    assert folds.families.tolist() == [0, 1, 2, 3, 4, 4]


HALVES = np.repeat([0, 1], 10)
BY_SITE = {"validation": "leave-one-site-out"}


@pytest.mark.parametrize(
    ("labels", "settings", "more", "message"),
    [
        ([0] * 10 + [1] * 4, {}, {}, "'B' has 4. Use --folds 4"),
        ([0] * 10 + [1] * 2, {}, {}, "'B' has 2. Choose larger classes"),
        ([0] * 10, {}, {}, "'B' has 0"),
        ([], {}, {}, "Nobody has an outcome"),
        (HALVES, {}, {"families": np.arange(20) // 5}, "5 families in each class"),
        (HALVES, {}, {"sites": HALVES}, "No site has participants of both 'A' and 'B'"),
        (HALVES, {"controls": "a"}, {}, "Did you mean 'A'"),
        (HALVES, {"controls": "A"}, {"n_covariates": 5}, "needs 12 of them, and there are 10"),
        (HALVES, {"components": 14}, {"n_covariates": 2}, "at most 13"),
        (HALVES, {"components": 4}, {"n_features": 3}, "at most 3"),
        (HALVES, {}, {"n_covariates": 15}, "fewer --covariates"),
        (HALVES, {}, {"n_features": 0}, "nothing to classify from"),
        (HALVES, BY_SITE, {}, "Name their column with --site"),
        (HALVES, BY_SITE, {"sites": ["x"] * 18 + ["y"] * 2}, "Without the site 'x', 2 participants of 'B'"),
        (HALVES, BY_SITE, {"sites": np.arange(20) % 2, "families": np.arange(20) // 2}, "several sites"),
        (np.arange(501) % 2, {"validation": "leave-one-out"}, {}, "at most 500"),
        (np.arange(10_001) % 2, {}, {}, "at most 10,000"),
    ],
)
def test_a_design_that_cannot_work_is_refused_with_the_way_out(labels, settings, more, message):
    with pytest.raises(InputError, match=message):
        check_design(Classes(labels, "AB"), LearningSettings(**settings), **more)


@pytest.mark.parametrize(
    ("target", "settings", "message"),
    [
        (Numbers.of(np.ones(20)), {}, "same value"),
        (Numbers.of(np.arange(9)), {}, "need 10 participants"),
        (Numbers.of(np.arange(20)), {"controls": "A"}, "has none"),
        (Survival.of(np.arange(20), np.arange(20) < 4, 2), {}, "need 5 events"),
        (Survival.of(np.arange(20), HALVES, 730), {}, "longest follow-up, 19"),
    ],
)
def test_numbers_and_times_that_cannot_be_learnt_are_refused(target, settings, message):
    with pytest.raises(InputError, match=message):
        check_design(target, LearningSettings(**settings))


def test_all_problems_come_together():
    with pytest.raises(InputError) as raised:
        check_design(Classes([0] * 10 + [1] * 4, "AB"), LearningSettings(controls="C", components=50))
    assert len(raised.value.problems) == 3


def test_checking_a_design_imports_nothing_heavy():
    script = (
        "import sys; from armsclf.learning.design import Classes, check_design;"
        "from armsclf.settings.learning import LearningSettings;"
        "check_design(Classes([0, 1] * 5, 'AB'), LearningSettings());"
        "assert not {'numba', 'scipy', 'sklearn'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
