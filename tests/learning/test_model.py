from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import rankdata
from sklearn.model_selection import cross_val_score
from sklearn.utils.estimator_checks import check_estimator
from sksurv.util import Surv

from armsclf.errors import InputError
from armsclf.learning import (
    ArmsClassifier,
    ArmsRegressor,
    ArmsSurvival,
    MapSource,
    cross_validate,
    fitting,
    sources,
)
from armsclf.learning.fitting import back_project, fit_sources
from armsclf.learning.residuals import SITE, covariate_columns
from armsclf.settings.learning import LearningSettings
from tests.learning.samples import fold_model, make_sample, plain_residuals, rows_of, with_target

DESIGNS = pytest.mark.parametrize(
    ("sample", "settings"),
    [
        (make_sample(), {}),
        (make_sample(), {"selection": "best"}),
        (make_sample(table=True), {"controls": "A"}),
        (make_sample(), {"components": "none"}),
        (make_sample(table=True), {"kernel": "linear"}),
        (make_sample(table=True, n_features=5), {}),
        (with_target(make_sample(), "number"), {}),
        (with_target(make_sample(), "time"), {"selection": "best", "components": 5}),
    ],
)


def fitted(sample, **settings):
    return cross_validate(sample, LearningSettings(**{"repeats": 1} | settings))


def values_of(model, rows, covariates):
    return model.values({"x": rows}, covariates)


def residuals_of(model, rows, covariates, sites=None):
    source = model.sources["x"]
    return source.residuals(rows, source.coded(covariates, sites, len(rows)))


@DESIGNS
def test_a_folds_model_on_voxels_repeats_the_cross_validation(sample, settings):
    cv = fitted(sample, **settings)
    model, test = fold_model(cv, 2), cv.folds[0].outer == 2
    people = rows_of(sample)[test], sample.covariates[test]
    np.testing.assert_allclose(values_of(model, *people), cv.values[:, test], atol=2e-4)
    np.testing.assert_array_equal(model.scales, cv.splits[0].scales[:, test][:, 0])
    expected = plain_residuals(sample, cv.settings, ~test)[test]
    np.testing.assert_allclose(residuals_of(model, *people), expected, atol=1e-8)


@DESIGNS
def test_a_model_gives_each_row_the_same_bits_alone(sample, settings):
    model, rows, covariates = fitted(sample, **settings).model(), rows_of(sample), sample.covariates
    alone = np.hstack([values_of(model, rows[[i]], covariates.iloc[[i], ::-1]) for i in range(5)])
    np.testing.assert_array_equal(alone, values_of(model, rows, covariates)[:, :5])


def test_a_model_holds_only_the_components_in_use_and_one_linear_map_for_each_pair():
    source = fitted(make_sample((20, 20, 20))).model().sources["x"]
    np.testing.assert_allclose(source.components @ source.components.T, np.eye(16), atol=1e-5)
    assert source.linear.shape == (3, 60)


def test_half_the_bits_change_no_value_of_a_large_model_by_much(monkeypatch):
    sample = make_sample(n_features=5000, effect=0.3)
    cv, people = fitted(sample), (rows_of(sample)[::-1], sample.covariates)
    expected = values_of(cv.model(), *people)
    monkeypatch.setattr(fitting, "_MANY_FEATURES", 1000)
    assert cv.model().sources["x"].components.dtype == np.float16
    np.testing.assert_allclose(values_of(cv.model(), *people), expected, atol=2e-3)


@pytest.mark.parametrize("table", [False, True])
def test_patterns_of_several_folds_go_back_to_voxels_together(table):
    sample = make_sample((16, 17), table=table)
    cv = fitted(sample, components=3)
    trained = zip(cv.folds[0].holdouts, cv.splits[0].combinations, strict=True)
    fits = [fit_sources(cv.search, holdout.train, combination)["x"] for holdout, combination in trained]
    found = back_project(sample.sources["x"], [fit.patterns[0] for fit in fits])
    expected = [
        fit.predictor.pattern[0, :3] @ fold_model(cv, fold).sources["x"].components
        for fold, fit in enumerate(fits)
    ]
    np.testing.assert_allclose(found, expected, atol=1e-5)


@pytest.mark.parametrize("kind", ["number", "time"])
def test_the_pattern_is_negative_where_features_rise_with_the_target(kind):
    sample = replace(with_target(make_sample((80, 80), effect=0, n_features=30), kind, 3), covariates=None)
    cv = fitted(sample)
    (pattern,) = back_project(sample.sources["x"], cv.fits["x"].patterns)
    rows = rows_of(sample).astype(float)
    covariances = (rows - rows.mean(axis=0)).T @ values_of(cv.model(), rows, None)[0]
    assert np.corrcoef(pattern, covariances)[0, 1] < -0.99


def test_maps_are_read_in_column_blocks(monkeypatch):
    class OnDisk:
        shape = (33, 60)

        def __getitem__(self, key):
            block = rows_of(sample)[key]
            assert block.shape[1] <= 7
            return block

    sample = make_sample()
    expected = values_of(fitted(sample, components=4).model(), rows_of(sample), sample.covariates)
    monkeypatch.setattr(sources, "_BLOCK_CELLS", 33 * 7)
    model = fitted(replace(sample, sources={"x": MapSource(OnDisk())}), components=4).model()
    np.testing.assert_allclose(values_of(model, rows_of(sample), sample.covariates), expected, atol=1e-3)


def test_an_unseen_site_gets_the_mean_of_the_sites_effects_and_a_flag():
    sample = make_sample(sites=3)
    sample = replace(sample, sites=np.where(np.arange(33) < 9, "site 0", sample.sites))
    model = fitted(sample, components=3).model()
    people, sites = (
        (rows_of(sample)[[0] * 4], sample.covariates.iloc[[0] * 4]),
        ["site 0", "site 1", "site 2", "x"],
    )
    residuals = residuals_of(model, *people, sites)
    np.testing.assert_allclose(residuals[3], residuals[:3].mean(axis=0), atol=1e-9)
    np.testing.assert_array_equal(residuals_of(model, *people)[0], residuals[3])
    assert model.sources["x"].coding.unseen(covariate_columns(people[1], sites), 4)[SITE].tolist() == [
        False,
        False,
        False,
        True,
    ]


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda rows, table: (rows[:, 1:], table), "rows of 60 features"),
        (lambda rows, table: (rows * np.nan, table), "not finite"),
        (lambda rows, table: (rows, table[["sex"]]), "needs the covariate 'age'"),
        (lambda rows, table: (rows, table.assign(age=np.nan)), "'age' is missing"),
        (lambda rows, table: (rows, table.assign(sex=1.0)), "'sex' as one of F, M"),
    ],
)
def test_rows_that_the_model_cannot_score_are_refused(spoil, message):
    sample = make_sample()
    with pytest.raises(InputError, match=message):
        values_of(fitted(sample, components=2).model(), *spoil(rows_of(sample), sample.covariates))


@pytest.mark.parametrize("estimator", [ArmsClassifier, ArmsRegressor])
def test_the_estimator_passes_scikit_learns_checks(estimator):
    results = check_estimator(estimator(repeats=2), on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 40


def test_the_estimator_is_the_final_model_of_an_analysis():
    sample = make_sample(table=True)
    cv = fitted(sample, repeats=10)
    model = cv.model()
    X = pd.DataFrame(rows_of(sample)).add_prefix("region ")
    X = X.assign(age=sample.covariates.age, sex=sample.covariates.sex == "M")
    y = np.array(sample.target.names)[sample.target.codes]
    estimator = ArmsClassifier(covariates=["age"], categorical=["sex"]).fit(X, y)
    assert estimator.best_params_ == vars(cv.heaviest(cv.final)[1])
    expected = values_of(model, rows_of(sample), sample.covariates)
    np.testing.assert_allclose(estimator.pairwise_decision_function(X).T, expected, atol=1e-4)
    np.testing.assert_array_equal(
        estimator.classes_[estimator.predict_proba(X).argmax(axis=1)], estimator.predict(X)
    )
    assert cross_val_score(estimator, X, y, cv=3).mean() > 0.6


@pytest.mark.parametrize("parameters", [{"covariates": ["age"]}, {"controls": 7}, {"covariates": [0, -1]}])
def test_the_estimator_refuses_columns_and_classes_it_does_not_have(parameters):
    with pytest.raises(InputError):
        ArmsClassifier(**parameters).fit(np.arange(40).reshape(20, 2), np.arange(20) % 2)


def test_the_estimator_takes_numpy_parameters_and_no_seed():
    sample = make_sample(effect=3)
    estimator = ArmsClassifier(components=np.int64(4), controls=np.int64(0), random_state=None)
    assert estimator.fit(rows_of(sample), sample.target.codes).best_params_["components"] == 4


def test_the_survival_estimator_takes_either_form_of_outcomes_and_works_in_a_cross_validation():
    sample = with_target(make_sample((50, 50), n_features=10), "time", 2)
    (times, events), rows = sample.target.true, rows_of(sample)
    estimator = ArmsSurvival(repeats=2, horizon=0.5).fit(rows, Surv.from_arrays(events, times))
    columns = np.column_stack([events, times])
    np.testing.assert_array_equal(
        ArmsSurvival(repeats=2).fit(rows, columns).predict(rows), estimator.predict(rows)
    )
    assert estimator.predict_risk(rows).mean() == pytest.approx(np.mean(events & (times <= 0.5)), abs=0.1)
    assert cross_val_score(estimator, rows, columns, cv=3).mean() > 0.75
    with pytest.raises(InputError, match="two columns"):
        estimator.fit(rows, columns[:, ::-1])


def test_the_survival_estimator_passes_scikit_learns_checks():
    results = check_estimator(_SurvivalOfOneColumn(repeats=1), on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 35


class _SurvivalOfOneColumn(ArmsSurvival):
    """The checks give one column of y. Here its ranks are times, each of which ends in an event."""

    def fit(self, X, y):
        return super().fit(X, self._outcomes(y))

    def score(self, X, y):
        return super().score(X, self._outcomes(y))

    @staticmethod
    def _outcomes(y):
        return y if y is None else np.column_stack([np.ones(len(np.asarray(y))), rankdata(np.real(y))])


@pytest.mark.parametrize("kind", ["category", "string", object])
def test_categories_in_a_dataframe_may_be_text(kind):
    sample = make_sample(table=True)
    X, y = pd.DataFrame(rows_of(sample)).add_prefix("f").convert_dtypes(), sample.covariates.age
    X.iloc[0, 0] = pd.NA
    as_text, as_codes = (
        X.assign(sex=sample.covariates.sex.astype(kind)),
        X.assign(sex=sample.covariates.sex == "M"),
    )
    estimator = ArmsRegressor(categorical="sex", repeats=1)
    men = as_codes["sex"].to_numpy(bool)
    expected = estimator.fit(as_codes, y).predict(as_codes)
    np.testing.assert_allclose(estimator.fit(as_text, y).predict(as_text[men]), expected[men], rtol=1e-5)
    as_covariate = ArmsRegressor(covariates="sex", repeats=1).fit(as_text, y)
    np.testing.assert_allclose(as_covariate.predict(as_text), expected, rtol=1e-5)
