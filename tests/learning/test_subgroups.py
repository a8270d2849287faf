import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import balanced_accuracy_score, mean_absolute_error, recall_score, roc_auc_score
from sksurv.metrics import concordance_index_censored

from armsclf.learning import Classes, Numbers, Survival
from armsclf.learning.performance.figures import figures_of
from armsclf.learning.performance.subgroups import FEWEST, subgroup_table
from armsclf.report.subgroup_findings import subgroup_findings
from armsclf.report.subgroups import subgroups_figure


def study(n=120, seed=0):
    rng = np.random.default_rng(seed)
    true = rng.integers(2, size=n)
    variables = pd.DataFrame({"site": rng.choice(list("ABC"), n), "age": rng.uniform(18, 35, n)})
    return variables, true, (true - 0.5 + rng.normal(size=n))[None]


def of_classes(variables, true, values, names="ab"):
    arguments = Classes(true, names), values, values, {}
    return subgroup_table(variables, *arguments), figures_of(*arguments)


def test_each_sites_figures_are_those_of_scikit_learn():
    variables, true, values = study()
    table, _ = of_classes(variables, true, values)
    numbers = subgroup_table(variables, Numbers.of(true), values, values, {})
    times = np.random.default_rng(1).exponential(size=len(true))
    risks = {"risk": np.full(len(true), 0.3)}
    survival = subgroup_table(variables, Survival.of(times, true, 1.0), values, values, risks)
    for row, site in enumerate("ABC"):
        own = variables["site"] == site
        y, score = true[own], values[0, own]
        assert table.loc[row, ["level", "n", "n_b"]].tolist() == [site, own.sum(), y.sum()]
        assert table["balanced_accuracy"][row] == pytest.approx(balanced_accuracy_score(y, score > 0))
        assert table["sensitivity"][row] == pytest.approx(recall_score(y, score > 0))
        assert table["specificity"][row] == pytest.approx(recall_score(y, score > 0, pos_label=0))
        assert table["auc"][row] == pytest.approx(roc_auc_score(y, score))
        assert numbers["mae"][row] == pytest.approx(mean_absolute_error(y, score))
        assert survival["c_index"][row] == pytest.approx(
            concordance_index_censored(y == 1, times[own], score)[0]
        )


def test_a_small_or_one_class_subgroup_gets_only_the_figures_that_it_can_bear():
    true = np.array([0] * 8 + [0, 1] + [0] * 9 + [1])
    sites = pd.DataFrame({"site": ["controls"] * 8 + ["pair"] * 2 + ["skewed"] * 10})
    table, figures = of_classes(sites, true, (true - 0.5)[None])
    assert table[["balanced_accuracy", "auc", "sensitivity"]].isna().all(axis=None)
    np.testing.assert_array_equal(table["specificity"], [1, np.nan, 1])
    assert [text.get_text() for text in subgroups_figure(table, figures).axes[0].texts] == ["too few"] * 3


@given(st.lists(st.none() | st.integers(0, 3) | st.floats(-1e6, 1e6), min_size=1, max_size=30))
def test_the_levels_of_any_numbers_are_distinct_and_hold_everyone_once(numbers):
    n, column = len(numbers), pd.DataFrame({"x": numbers}, dtype=float)
    values, events = np.linspace(-1, 1, n)[None], np.arange(n) % 2
    for target in (Classes(events, "ab"), Numbers.of(events), Survival.of(np.arange(n) + 1, events, 3)):
        table = subgroup_table(column, target, values, values, {"risk": np.full(n, 0.5)})
        assert table["n"].sum() == n
        assert table["level"].is_unique
        assert table.loc[table["n"] < FEWEST, target.measure].isna().all()


def test_sites_that_trade_sensitivity_for_specificity_are_pointed_out():
    variables, true, values = study(240)
    values += variables["site"].map({"A": 0.7, "B": 0, "C": -0.7}).to_numpy()
    (finding,) = subgroup_findings(*of_classes(variables, true, values))
    assert finding.topic == "Differs by site"
    assert "(A)" in finding.text
    assert "(C)" in finding.text


def test_subgroups_that_are_alike_are_rarely_said_to_differ():
    alarms = [of_classes(*study(seed=seed))[0]["p_difference"].min() < 0.05 for seed in range(60)]
    assert np.mean(alarms) <= 0.1
