import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from sklearn import datasets

from armsclf.screening import RowLimits, find_gap_batch, find_repeats
from armsclf.screening.columns import quartiles, tie_chances

TABLES = arrays(
    float,
    array_shapes(min_dims=2, max_dims=2, max_side=20),
    elements=st.sampled_from([np.nan, -999, 0, 1, 2.5, 1e9]),
)


def volumes(n=50, width=16):
    rng = np.random.default_rng(0)
    return (rng.uniform(500, 9000, width) * rng.normal(1, 0.1, (n, width))).round(1)


def failed(rows):
    return [row for row, status in enumerate(RowLimits.of(rows).judge(rows).statuses) if status == "fail"]


@pytest.mark.parametrize("spoilt", [[7], list(range(0, 48, 3))], ids=["one", "a third"])
@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda row: 0, "100% are 0"),
        (lambda row: -99, "100% are -99"),
        (lambda row: np.where(np.arange(16) < 8, 0, row), "50% are 0"),
        (lambda row: np.nan, "no value"),
        (lambda row: np.where(np.arange(16) < 2, row, np.nan), "88% are missing"),
    ],
)
def test_rows_that_are_no_measurements_fail_with_the_cause(spoil, words, spoilt):
    rows = volumes()
    rows[spoilt] = spoil(rows[spoilt])
    assert failed(rows) == spoilt
    assert words in RowLimits.of(rows).judge(rows).reasons[spoilt[0]]


def test_rows_in_another_unit_fail_even_if_they_are_many():
    rows = volumes()
    rows[:7] /= 1000
    assert failed(rows) == list(range(7))


def test_a_row_whose_cells_slipped_a_column_fails():
    rows = volumes() * np.tile([1, 0.001], 8)
    rows[3] = np.roll(rows[3], 1)
    assert failed(rows) == [3]


def test_a_row_of_zeros_fails_among_z_scores():
    rows = np.random.default_rng(0).normal(size=(40, 12))
    rows[5] = 0
    assert failed(rows) == [5]


@pytest.mark.parametrize("n_far", [5, 12, 25])
def test_a_class_far_from_the_rest_is_no_fault(n_far):
    rows = volumes()
    rows[:n_far] += 30 * rows.std(axis=0)
    assert failed(rows) == []
    assert find_repeats(rows)[0] == []


def test_controls_without_symptoms_are_no_fault():
    rows = np.random.default_rng(0).poisson(3, (40, 12)).astype(float)
    rows[:12] = 0
    assert failed(rows) == []
    assert find_repeats(rows)[0] == []


@pytest.mark.parametrize("name", ["breast_cancer", "diabetes", "digits", "iris", "wine"])
def test_real_skewed_tables_lose_nobody_and_have_no_repeats(name):
    rows = getattr(datasets, f"load_{name}")().data
    assert (failed(rows), find_repeats(rows)[0]) == ([], [])


def test_laboratory_values_with_long_tails_lose_nobody():
    rng = np.random.default_rng(0)
    assert failed(np.exp(1.5 * rng.normal(size=(1000, 1)) + rng.normal(size=(1000, 10)))) == []


@given(TABLES)
@pytest.mark.filterwarnings("error")
def test_any_table_is_checked_and_each_row_is_judged_alone(rows):
    limits = RowLimits.of(rows)
    alone = [limits.judge(row[None]).reasons[0] for row in rows]
    assert alone == limits.judge(rows).reasons
    assert all(a < b for a, b in find_repeats(rows)[0])
    assert find_gap_batch(rows, np.zeros(len(rows), int)) is None


@given(TABLES)
def test_column_summaries_agree_with_plain_versions(rows):
    for column, found, ties in zip(rows.T, quartiles(rows).T, tie_chances(rows), strict=True):
        values = column[~np.isnan(column)]
        if len(values) > 1:
            np.testing.assert_allclose(found, np.quantile(values, [0.25, 0.5, 0.75]))
            assert ties == pytest.approx((values[:, None] == values)[~np.eye(len(values), dtype=bool)].mean())
