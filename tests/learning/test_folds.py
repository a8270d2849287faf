import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from armsclf.errors import InputError
from armsclf.learning import Folds, check_design
from armsclf.settings.learning import LearningSettings

SIZES = st.lists(st.integers(5, 30), min_size=2, max_size=4)


@given(SIZES, st.integers(0, 1000), st.integers(3, 5))
def test_folds_balance_each_class_whatever_the_order_of_classes(sizes, seed, n_folds):
    rng, settings = np.random.default_rng(seed), LearningSettings(seed=seed, folds=n_folds)
    labels = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    sites = rng.integers(3, size=len(labels))
    fold = Folds.deal(labels, settings, sites).outer
    for label in range(len(sizes)):
        assert np.ptp(np.bincount(fold[labels == label], minlength=n_folds)) <= 1
    assert np.ptp(np.bincount(fold)) <= 2
    np.testing.assert_array_equal(Folds.deal(labels.max() - labels, settings, sites).outer, fold)


@given(st.integers(0, 1000), st.sampled_from(["k-fold", "leave-one-out"]), st.sampled_from([3, 5]))
def test_no_training_set_holds_a_relative_of_anyone_it_tests(seed, validation, n_folds):
    rng = np.random.default_rng(seed)
    labels, families = np.arange(40) % 2, rng.integers(25, size=40)
    folds = Folds.deal(labels, LearningSettings(validation=validation, folds=n_folds), families=families)
    for outer in folds.holdouts:
        nested = folds.nested(outer, labels, seed)
        np.testing.assert_array_equal(sum(each.test for each in nested), outer.train)
        for each in (outer, *nested):
            assert not set(families[each.train]) & set(families[each.test | outer.test])
            assert (each.inner[~each.train] == -1).all()
            assert all(len(set(each.inner[families == family])) == 1 for family in set(families))


def test_people_without_a_family_are_not_each_others_relatives():
    folds = Folds.deal(np.arange(6) % 2, LearningSettings(), families=["", "", None, None, "f", "f"])
    assert folds.families.tolist() == [0, 1, 2, 3, 4, 4]


HALVES = np.repeat([0, 1], 10)
BY_SITE = {"validation": "leave-one-site-out"}


@pytest.mark.parametrize(
    ("labels", "settings", "more", "message"),
    [
        ([0] * 10 + [1] * 4, {}, {}, "'B' has 4. Use --folds 4"),
        ([0] * 10 + [1] * 2, {}, {}, "'B' has 2. Choose larger classes"),
        ([0] * 10, {}, {}, "'B' has 0"),
        ([], {}, {}, "there are 0 people"),
        (HALVES, {}, {"families": np.arange(20) // 5}, "5 families in each class"),
        (HALVES, {}, {"sites": HALVES}, "No site has people of both 'A' and 'B'"),
        (HALVES, {"controls": "a"}, {}, "Did you mean 'A'"),
        (HALVES, {"controls": "A"}, {"n_covariates": 5}, "needs 12 of them, and there are 10"),
        (HALVES, {"components": 14}, {"n_covariates": 2}, "at most 13"),
        (HALVES, {"components": 4}, {"n_features": 3}, "at most 3"),
        (HALVES, {}, {"n_covariates": 15}, "fewer --covariates"),
        (HALVES, {}, {"n_features": 0}, "nothing to classify from"),
        (HALVES, BY_SITE, {}, "Name their column with --site"),
        (HALVES, BY_SITE, {"sites": ["x"] * 18 + ["y"] * 2}, "Without the site 'x', 2 people of 'B'"),
        (HALVES, BY_SITE, {"sites": np.arange(20) % 2, "families": np.arange(20) // 2}, "several sites"),
        (np.arange(501) % 2, {"validation": "leave-one-out"}, {}, "at most 500"),
        (np.arange(10_001) % 2, {}, {}, "at most 10,000"),
    ],
)
def test_a_design_that_cannot_work_is_refused_with_the_way_out(labels, settings, more, message):
    with pytest.raises(InputError, match=message):
        check_design(labels, ["A", "B"], LearningSettings(**settings), **more)


def test_all_problems_come_together():
    with pytest.raises(InputError) as raised:
        check_design([0] * 10 + [1] * 4, ["A", "B"], LearningSettings(controls="C", components=50))
    assert len(raised.value.problems) == 3


def test_checking_a_design_imports_nothing_heavy():
    script = (
        "import sys; from armsclf.learning import check_design;"
        "from armsclf.settings.learning import LearningSettings;"
        "check_design([0, 1] * 5, 'AB', LearningSettings());"
        "assert not {'numba', 'scipy', 'sklearn'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
