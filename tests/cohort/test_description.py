import numpy as np
import pandas as pd
import pytest
from scipy import stats

from armsclf.cohort import describe_groups


def from_counts(counts):
    """Describe a category with these counts, of shape (levels, classes)."""
    people = [(f"level{i}", f"class{j}") for (i, j), n in np.ndenumerate(counts) for _ in range(n)]
    levels, labels = zip(*people, strict=True)
    return describe_groups(pd.DataFrame({"x": levels}), labels, sorted(set(labels))).iloc[1]


def test_two_groups_get_students_t_without_the_missing():
    table = describe_groups(pd.DataFrame({"age": [20, 22, 24, np.nan, 30, 34, 99]}), [*"aaaabb", None], "ab")
    expected = stats.ttest_ind([30, 34], [20, 22, 24])
    assert table.loc[:, ["a", "b"]].to_numpy().tolist() == [["4", "2"], ["22.0 (2.0)", "32.0 (2.8)"]]
    assert table.loc[1, ["missing", "test"]].tolist() == [1, "t"]
    assert table.loc[1, ["statistic", "p_value"]].tolist() == pytest.approx(list(expected))


def test_three_groups_get_an_anova():
    # The mean squares are 27 between the groups and 1 within; for F(2, 6), p = (1 + F / 3) ** -3.
    row = describe_groups(pd.DataFrame({"x": np.arange(9.0)}), "aaabbbccc", "abc").iloc[1]
    assert (row.test, row.statistic, row.p_value) == ("ANOVA", pytest.approx(27), pytest.approx(0.001))


def test_large_counts_get_chi_square():
    row = from_counts([[30, 10], [10, 30]])
    assert (row.test, row.statistic, row.class0) == ("chi-square", pytest.approx(20), "30 (75%)")


def test_small_counts_get_fishers_test():
    assert from_counts([[3, 1], [1, 3]]).p_value == pytest.approx(34 / 70)
    # Of the 84 ways to pick three people from nine, three pick a whole class.
    assert from_counts([[3, 0, 0], [0, 3, 3]]).p_value == pytest.approx(3 / 84, abs=0.006)


@pytest.mark.filterwarnings("error")
def test_constant_and_empty_columns_get_no_test():
    values = pd.DataFrame(
        {"same": 1.0, "word": "x", "none": np.nan, "no word": pd.array([None] * 3, "string")}
    )
    assert describe_groups(values, "aab", "ab").p_value.isna().all()
