import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats

from armsclf.learning.voxelwise import TableTest
from armsclf.learning.voxelwise.regression import t_values
from benchmarks.voxelwise import contrast_of, run

LABELS = np.repeat([-1, 1], [25, 15])


def residuals(values, design):
    return values - design @ np.linalg.lstsq(design, values, rcond=1e-9)[0]


def least_squares(column, tested, nuisance):
    """t, its degrees of freedom, d and r among the filled cells."""
    filled = ~np.isnan(column)
    y, x = (residuals(each[filled], nuisance[filled]) for each in (column, tested))
    freedom = filled.sum() - np.linalg.matrix_rank(nuisance[filled], tol=1e-9) - 1
    slope = x @ y / (x @ x)
    sd = np.sqrt(((y - slope * x) ** 2).sum() / freedom)
    return slope * np.linalg.norm(x) / sd, freedom, 2 * slope / sd, stats.pearsonr(x, y).statistic


def cohort(seed, empty):
    """With empty cells, one column also lacks a site, and one has a single sex."""
    rng = np.random.default_rng(seed)
    sites, male, age = np.arange(40) % 3, np.arange(40) % 2, rng.normal(LABELS)
    table = (50 + rng.normal(size=(40, 4)) + (age + sites)[:, None]) * [1e-6, 1, 1, 1e6]
    if empty:
        table[rng.random(table.shape) < empty] = np.nan
        table[sites == 1, 1] = table[male == 1, 2] = np.nan
    return table, np.column_stack([age, male, 1 - male, sites[:, None] == range(3)]), sites


@given(st.integers(0, 10_000), st.sampled_from([0, 0.15]))
def test_each_column_gets_the_least_squares_of_its_own_people(seed, empty):
    table, nuisance, sites = cohort(seed, empty)
    score = np.random.default_rng(seed + 1).exponential(size=40)
    pair, numbers = run(TableTest(table, [contrast_of(each, nuisance, sites) for each in (LABELS, score)]), 1)
    t, freedom, d, _ = np.transpose([least_squares(column, LABELS, nuisance) for column in table.T])
    expected = [(~np.isnan(table)).sum(axis=0), d, t, 2 * stats.t.sf(np.abs(t), freedom)]
    np.testing.assert_allclose(pair[["n", "cohens_d", "t", "p"]].T, expected, rtol=1e-6)
    assert ((pair.cohens_d_low * pair.cohens_d_high > 0) == (pair.p < 0.05)).all()
    r = [least_squares(column, score, nuisance)[3] for column in table.T]
    np.testing.assert_allclose(numbers.partial_r, r, rtol=1e-6)


@pytest.mark.parametrize("empty", [0, 0.15])
def test_permutations_are_freedman_and_lanes(empty):
    """Shuffle what the nuisance leaves, add the nuisance's part back, and fit the whole model."""
    table, nuisance, sites = cohort(0, empty)
    contrast = contrast_of(LABELS, nuisance, sites)
    designs = contrast.permuted(range(5))
    for design, found in zip(designs, t_values(contrast, designs, table), strict=True):
        order = (design[-1, :, None] == contrast.observed()[0, -1]).argmax(axis=1)
        for column, t in zip(table.T, found, strict=True):
            filled, shuffled = ~np.isnan(column), np.full(40, np.nan)
            fitted = nuisance @ np.linalg.lstsq(nuisance[filled], column[filled], rcond=1e-9)[0]
            shuffled[order] = column - fitted
            assert t == pytest.approx(least_squares(shuffled + fitted, LABELS, nuisance)[0], rel=1e-5)


def test_family_wise_p_matches_nilearns_max_t():
    from nilearn.mass_univariate import permuted_ols

    table = np.random.default_rng(0).normal(size=(40, 30)) + np.outer(LABELS, np.linspace(-0.6, 0.6, 30))
    [ours] = run(TableTest(table, [contrast_of(LABELS)]), 2000)
    theirs = permuted_ols(LABELS[:, None].astype(float), table, n_perm=2000, random_state=0)
    np.testing.assert_allclose(ours.p_fwe, 10 ** -theirs["logp_max_t"][0], atol=0.04)
    assert ours.p_fwe.min() < 0.01


def test_intervals_match_the_noncentral_t_and_fishers():
    table = np.random.default_rng(0).normal(size=(40, 4)) + np.outer(LABELS, [-1, 0, 0.3, 0.8])
    pair, numbers = run(TableTest(table, [contrast_of(LABELS), contrast_of(LABELS + 1)]), 1)
    for row in pair.itertuples():
        for tail, limit in ((0.975, row.cohens_d_low), (0.025, row.cohens_d_high)):
            shift = optimize.brentq(
                lambda shift, t, tail: stats.nct.cdf(t, 38, shift) - tail, row.t - 4, row.t + 4, (row.t, tail)
            )
            assert limit == pytest.approx(shift * np.sqrt(1 / 25 + 1 / 15), abs=0.01)
    fishers = [stats.pearsonr(LABELS, column).confidence_interval() for column in table.T]
    np.testing.assert_allclose(numbers[["partial_r_low", "partial_r_high"]], fishers)


def test_counting_everyone_twice_as_twins_gives_no_more_certainty():
    table = np.random.default_rng(0).normal(size=(40, 5)) + 0.3 * LABELS[:, None]
    twice = np.repeat(np.arange(40), 2)
    [alone] = run(TableTest(table, [contrast_of(LABELS)]), 1000)
    [twins] = run(TableTest(table[twice], [contrast_of(LABELS[twice], families=twice)]), 1000)
    np.testing.assert_allclose(twins.drop(columns=["n", "t"]), alone.drop(columns=["n", "t"]), atol=0.05)


def test_columns_that_cannot_be_tested_are_blank_and_cost_the_others_nothing():
    rng = np.random.default_rng(0)
    age, usual = rng.normal(size=40), rng.normal(size=(40, 3)) + 0.4 * LABELS[:, None]
    one_class, three_people = np.where(LABELS == 1, usual[:, 0], np.nan), np.full(40, np.nan)
    three_people[[0, 1, -1]] = 1, 2, 4
    blank = np.column_stack(
        [np.zeros(40), np.full(40, 0.1), np.full(40, np.nan), 5 + age, three_people, one_class]
    )
    contrasts = [contrast_of(LABELS, age)]
    [alone], [beside] = (run(TableTest(each, contrasts), 199) for each in (usual, np.hstack([usual, blank])))
    np.testing.assert_allclose(beside[:3], alone)
    assert beside.n[3:].tolist() == [40, 40, 0, 40, 3, 15]
    assert beside[3:].drop(columns="n").isna().all(axis=None)


def test_columns_of_few_people_do_not_hide_an_effect():
    rng = np.random.default_rng(0)
    table = np.full((40, 50), np.nan)
    table[[0, 1, -2, -1]] = rng.normal(size=(4, 50))
    table[:, 0] = 0.8 * LABELS + np.resize([-1, 1], 40)  # t is about 5, as is common in four people
    [result] = run(TableTest(table, [contrast_of(LABELS)]), 199)
    assert np.flatnonzero(result.p_fwe <= 0.05).tolist() == [0]


def test_a_column_that_copies_the_classes_is_significant_and_finite():
    [result] = run(TableTest(3.0 + LABELS[:, None], [contrast_of(LABELS)]), 99)
    assert np.isfinite(result).all(axis=None)
    assert result.p_fwe[0] == 0.01
