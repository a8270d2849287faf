import numpy as np
import pytest

from armsclf.screening import find_batch, find_gap_batch


def with_gaps(shares, seed=0, width=20):
    return np.where(np.random.default_rng(seed).random((len(shares), width)) < shares[:, None], np.nan, 1)


def test_the_class_with_the_gaps_is_named():
    codes = np.arange(45) % 3
    batch = find_gap_batch(with_gaps(0.4 * (codes == 2)), codes)
    assert (batch.trait, batch.group, batch.outside) == (-1, 2, 0)
    assert batch.inside == pytest.approx(0.4, abs=0.05)


def test_one_column_that_a_class_lacks_is_found_among_many():
    codes = np.arange(60) % 2
    rows = with_gaps(np.full(60, 0.1), width=2000)
    rows[codes == 1, 1234] = np.nan
    assert find_gap_batch(rows, codes).trait == 1234


def test_gaps_that_follow_a_number_are_a_batch():
    ages = np.random.default_rng(0).uniform(18, 60, 50)
    batch = find_gap_batch(with_gaps(0.4 * (ages > 45)), ages)
    assert batch.group is None
    assert batch.inside > batch.outside


def test_what_differs_only_between_sites_is_no_batch():
    sites = np.arange(80) // 40
    codes = np.where(np.arange(80) % 8 == 0, 1 - sites, sites)
    rows = with_gaps(0.4 * sites)
    assert find_gap_batch(rows, codes)
    assert not find_gap_batch(rows, codes, sites)


def test_random_gaps_are_no_batch_even_with_a_rare_class():
    codes = (np.arange(100) < 5).astype(int)
    alarms = [find_gap_batch(with_gaps(np.full(100, 0.01), seed), codes) for seed in range(100)]
    assert sum(map(bool, alarms)) <= 1


def test_a_sure_but_small_difference_is_no_batch():
    codes = np.arange(200) % 2
    trait = np.random.default_rng(0).normal(0.02 * codes, 0.01)[:, None]
    assert find_batch(trait, codes)
    assert not find_batch(trait, codes, least_difference=0.06)
