import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import cross_val_score
from sklearn.utils.estimator_checks import check_estimator

from armsclf.errors import InputError
from armsclf.learning import (
    ArmsClassifier,
    MapSource,
    Model,
    back_project,
    build_model,
    cross_validate,
    fit_fold,
    sources,
)
from armsclf.learning.residuals import SITE
from armsclf.settings.learning import LearningSettings
from tests.learning.samples import make_sample, plain_residuals, rows_of

DESIGNS = pytest.mark.parametrize(
    ("table", "settings"),
    [(False, {}), (True, {"controls": "A"}), (False, {"components": "none"}), (True, {"kernel": "linear"})],
)


def fitted(sample, fold=None, **settings):
    settings = LearningSettings(repeats=1, **settings)
    cv = cross_validate(sample, settings)
    fit = fit_fold(sample, settings, cv, fold)
    return cv, fit, build_model(sample, fit)


@DESIGNS
def test_a_folds_model_on_voxels_repeats_the_cross_validation(table, settings):
    sample = make_sample(table=table)
    cv, _, model = fitted(sample, 2, **settings)
    test = cv.fold == 2
    people = rows_of(sample)[test], sample.covariates[test]
    np.testing.assert_allclose(model.decision_values(*people), cv.decision_values[test], atol=2e-4)
    np.testing.assert_array_equal(model.predict(*people), cv.predicted[test])
    np.testing.assert_array_equal(model.machines.scales, cv.scales[2])
    expected = plain_residuals(sample, LearningSettings(**settings), ~test)[test]
    np.testing.assert_allclose(model.residuals(*people), expected, atol=1e-8)


@DESIGNS
def test_a_stored_model_gives_each_row_the_same_bits_alone(table, settings):
    sample = make_sample(table=table)
    model = fitted(sample, **settings)[2]
    description, arrays = model.to_parts()
    stored = Model.from_parts(json.loads(json.dumps(description, sort_keys=True)), arrays)
    rows, covariates = rows_of(sample), sample.covariates
    alone = [stored.decision_values(rows[[i]], covariates.iloc[[i], ::-1])[0] for i in range(5)]
    np.testing.assert_array_equal(alone, model.decision_values(rows, covariates)[:5])


def test_a_model_holds_only_the_components_in_use():
    cv, _, model = fitted(make_sample())
    count = cv.final_choice.components
    assert count < cv.candidates[-1].components
    np.testing.assert_allclose(model.components @ model.components.T, np.eye(count), atol=1e-5)


@pytest.mark.parametrize("table", [False, True])
def test_directions_of_several_folds_go_back_to_voxels_together(table):
    sample, scores = make_sample(table=table), np.array([1.0, -2, 0.5])
    _, fits, models = zip(*(fitted(sample, fold, components=3) for fold in (0, 1, None)), strict=True)
    found = back_project(sample.source, [fit.direction(scores) for fit in fits])
    np.testing.assert_allclose(found, [(scores * m.score_scales) @ m.components for m in models], atol=1e-5)


def test_a_pairs_support_vectors_come_by_class():
    machines = fitted(make_sample())[2].machines
    for scores, label in zip(machines.support_of(1), (0, 2), strict=True):
        own = machines.support_scores[machines.support_classes == label].tolist()
        assert len(scores) > 0
        assert all(row in own for row in scores.tolist())


def test_maps_are_read_in_column_blocks(monkeypatch):
    class OnDisk:
        shape = (33, 60)

        def __getitem__(self, key):
            block = rows_of(sample)[key]
            assert block.shape[1] <= 7
            return block

    sample = make_sample()
    expected = fitted(sample, components=4)[2].decision_values(rows_of(sample), sample.covariates)
    monkeypatch.setattr(sources, "_BLOCK_CELLS", 33 * 7)
    model = fitted(replace(sample, source=MapSource(OnDisk())), components=4)[2]
    np.testing.assert_allclose(model.decision_values(rows_of(sample), sample.covariates), expected, atol=1e-3)


def test_an_unseen_site_gets_the_mean_of_the_sites_effects_and_a_flag():
    sample = make_sample(sites=3)
    sample = replace(sample, sites=np.where(np.arange(33) < 9, "site 0", sample.sites))
    model = fitted(sample, components=3)[2]
    people, sites = (
        (rows_of(sample)[[0] * 4], sample.covariates.iloc[[0] * 4]),
        ["site 0", "site 1", "site 2", "x"],
    )
    residuals = model.residuals(*people, sites)
    np.testing.assert_allclose(residuals[3], residuals[:3].mean(axis=0), atol=1e-9)
    np.testing.assert_array_equal(model.residuals(*people)[0], residuals[3])
    assert model.unseen_levels(people[1], sites)[SITE].tolist() == [False, False, False, True]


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
        fitted(sample, components=2)[2].predict(*spoil(rows_of(sample), sample.covariates))


def test_the_estimator_passes_scikit_learns_checks():
    results = check_estimator(ArmsClassifier(), on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 40


def test_the_estimator_is_the_final_model_of_an_analysis():
    sample = make_sample(table=True)
    cv, _, model = fitted(sample)
    X = pd.DataFrame(rows_of(sample)).add_prefix("region ")
    X = X.assign(age=sample.covariates.age, sex=sample.covariates.sex == "M")
    y = np.array(sample.target.names)[sample.target.codes]
    estimator = ArmsClassifier(covariates=["age"], categorical=["sex"]).fit(X, y)
    assert estimator.best_params_ == vars(cv.final_choice)
    expected = model.decision_values(rows_of(sample), sample.covariates)
    np.testing.assert_allclose(estimator.pairwise_decision_function(X), expected, atol=1e-4)
    assert cross_val_score(estimator, X, y, cv=3).mean() > 0.6


@pytest.mark.parametrize("parameters", [{"covariates": ["age"]}, {"controls": 7}, {"covariates": [0, -1]}])
def test_the_estimator_refuses_columns_and_classes_it_does_not_have(parameters):
    with pytest.raises(InputError):
        ArmsClassifier(**parameters).fit(np.arange(40).reshape(20, 2), np.arange(20) % 2)


def test_the_estimator_takes_numpy_parameters_and_no_seed():
    sample = make_sample(effect=3)
    estimator = ArmsClassifier(components=np.int64(4), controls=np.int64(0), random_state=None)
    assert estimator.fit(rows_of(sample), sample.target.codes).best_params_["components"] == 4
