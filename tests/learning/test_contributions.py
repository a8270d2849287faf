from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from armsclf.learning import Classes, Sample, TableSource, cross_validate
from armsclf.learning.contributions import average_values, contributions
from armsclf.learning.held_out import TrainingGroup
from armsclf.settings.learning import LearningSettings

DESIGNS = ["ensemble", "best", "shifted", "all components"]


@cache
def fitted(design):
    rng, codes = np.random.default_rng(0), np.arange(45) % 3
    rows = rng.normal(size=(45, 60)) + codes[:, None] * (np.arange(60) < 5)
    options = {"selection": "best"} if design in ("best", "all components") else {}
    options |= {"components": "none"} if design == "all components" else {}
    sample = Sample({"table": TableSource(rows)}, Classes(codes, "abc"))
    model = cross_validate(sample, LearningSettings(repeats=1, folds=3, **options)).model().sources["table"]
    assert any(each.spans_all and each.gamma for each in model.machines) == (design == "all components")
    return model.shifted(rng.normal(size=60)) if design == "shifted" else model


def values(model, residuals):
    return model.values(*model.project(np.atleast_2d(residuals)))


@pytest.mark.parametrize("design", DESIGNS)
@given(seed=st.integers(0, 999), size=st.sampled_from([0, 0.1, 1, 5, 100, 10_000]))
def test_contributions_sum_to_the_value_less_the_average_persons(design, seed, size):
    model, residuals = fitted(design), size * np.random.default_rng(seed).normal(size=60)
    found = contributions(model, residuals)
    expected = values(model, residuals)[:, 0] - average_values(model)
    np.testing.assert_allclose(found.sum(axis=1), expected, atol=1e-6 * (1 + np.abs(found).sum()), rtol=0)


@pytest.mark.parametrize("design", ["ensemble", "all components"])
def test_a_contribution_is_what_nudging_that_feature_adds_along_the_path(design):
    model, residuals = fitted(design), np.random.default_rng(1).normal(size=60)
    path, found = np.outer((np.arange(100) + 0.5) / 100, residuals), contributions(model, residuals)
    for feature in (0, 3, 30):
        nudge = 0.01 * np.eye(60)[feature]
        slopes = (values(model, path + nudge) - values(model, path - nudge)) / 0.02
        np.testing.assert_allclose(found[:, feature], residuals[feature] * slopes.mean(axis=1), atol=1e-4)


@pytest.mark.parametrize("n", [1, 7, 100, 1000])
def test_a_training_group_tells_the_share_of_it_that_lies_lower(n):
    held_out = np.random.default_rng(n).normal(size=(2, n))
    shares = TrainingGroup.of("a", held_out).shares_below(np.array([0.3, -1]))
    np.testing.assert_allclose(shares, (held_out < [[0.3], [-1]]).mean(axis=1), atol=0.01)
