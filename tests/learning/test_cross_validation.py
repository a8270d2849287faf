from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import balanced_accuracy_score

from armsclf.learning import Classes, MapSource, Sample, build_model, cross_validate, fit_fold
from armsclf.learning.cross_validation import n_steps
from armsclf.learning.svm.grid import SvmGrid
from armsclf.settings.learning import LearningSettings
from tests.learning.samples import (
    make_sample,
    plain_choice,
    plain_classes,
    plain_scores,
    plain_values,
    rows_of,
)


def once(**settings):
    return LearningSettings(repeats=1, **settings)


@pytest.mark.parametrize(
    ("shape", "settings"),
    [
        ({"sizes": (10, 11), "effect": 0.6}, once(folds=3)),
        ({"n_features": 2, "effect": 2}, once(folds=4)),
        ({"sizes": (16, 13), "table": True}, once(components=5, controls="A", scale_components=False)),
        ({"sizes": (16, 13), "effect": 0.5}, once(components="none")),
        ({"sizes": (16, 13), "effect": 0.5}, once(components=8, kernel="linear")),
    ],
    ids=["search", "three classes", "table with controls", "no PCA", "linear"],
)
def test_nested_cross_validation_matches_scikit_learn_on_voxels(shape, settings):
    sample = make_sample(**shape)
    cv = cross_validate(sample, settings)
    for fold, choice in enumerate(cv.choices):
        train = cv.fold != fold
        assert choice == plain_choice(sample, settings, cv.fold, train, cv.candidates)
        scores = plain_scores(sample, settings, train, choice.components)
        values = plain_values(scores, sample.target.codes, train, choice)[~train]
        np.testing.assert_allclose(cv.decision_values[~train], values, atol=1e-3)
        np.testing.assert_array_equal(cv.predicted[~train], plain_classes(values, len(sample.target.names)))
    assert cv.statistics[0] == pytest.approx(balanced_accuracy_score(sample.target.codes, cv.predicted))
    assert cv.statistics[1:] == pytest.approx([p.balanced_accuracy.value for p in cv.performance.pairs])


def test_calibration_values_and_the_peak_match_scikit_learn():
    sample, settings = make_sample((16, 13), effect=0.5), once(components=6)
    cv = cross_validate(sample, settings)
    train, test = cv.fold > 1, cv.fold == 1
    choice = plain_choice(sample, settings, cv.fold, train, cv.candidates)

    def values(people):
        return plain_values(plain_scores(sample, settings, people, 6), sample.target.codes, people, choice)[
            :, 0
        ]

    inner = np.concatenate([values(train & (cv.fold != fold))[cv.fold == fold] for fold in (2, 3, 4)])
    np.testing.assert_allclose(cv.calibration[0, test, 0], values(train)[test] / inner.std(), atol=5e-3)
    assert cv.peak[0] == plain_choice(sample, settings, cv.fold, cv.fold >= 0, cv.candidates)


@pytest.mark.parametrize("change", ["source", "covariates", "target"])
@pytest.mark.parametrize(
    ("shape", "settings"),
    [
        ({}, once()),
        ({"sizes": (14, 14, 14), "table": True}, once(folds=3, controls="C")),
        ({}, once(components="none", validation="leave-one-out")),
        ({"sites": 3}, once(components=4, validation="leave-one-site-out")),
    ],
    ids=["maps", "table with controls", "leave-one-out", "leave-one-site-out"],
)
def test_a_test_fold_cannot_change_its_model_or_its_calibration(shape, settings, change):
    sample = make_sample(**shape)
    cv = cross_validate(sample, settings)
    test = cv.fold == 1
    rows, covariates = rows_of(sample).copy(), sample.covariates.copy()
    rows[test] = rows[test, ::-1] * 3
    covariates.loc[test] = [99.0, "other"]
    changes = {
        "source": type(sample.source)(rows),
        "covariates": covariates,
        "target": Classes(np.where(test, (sample.target.codes + 1) % 3, sample.target.codes), "ABC"),
    }
    changed = replace(sample, **{change: changes[change]})
    again = cross_validate(changed, settings, cv.folds)

    before = build_model(sample, fit_fold(sample, settings, cv, 1)).to_parts()
    after = build_model(changed, fit_fold(changed, settings, again, 1)).to_parts()
    np.testing.assert_equal(after, before)
    np.testing.assert_array_equal(again.calibration[1], cv.calibration[1])
    np.testing.assert_array_equal(again.scales[1], cv.scales[1])
    np.testing.assert_array_equal(np.isnan(cv.calibration[1, :, 0]), test)
    assert not np.array_equal(again.decision_values[~test], cv.decision_values[~test])


def test_on_noise_accuracy_averages_chance_and_the_peak_flatters():
    results = [
        cross_validate(replace(make_sample((10, 15), seed, effect=0), covariates=None), once(seed=seed))
        for seed in range(50)
    ]
    assert np.mean([cv.statistics[0] for cv in results]) == pytest.approx(0.5, abs=0.045)  # 3 standard errors
    assert np.mean([cv.peak[1] for cv in results]) > 0.6


def test_swapping_the_classes_negates_the_decision_values():
    sample = make_sample((15, 15), effect=0.5)
    cv = cross_validate(sample, once())
    swapped = cross_validate(replace(sample, target=Classes(1 - sample.target.codes, "BA")), once())
    np.testing.assert_array_equal(swapped.decision_values, -cv.decision_values)
    np.testing.assert_array_equal(swapped.calibration, -cv.calibration)


def test_the_seed_decides_the_splits_and_the_first_is_the_headline():
    sample, steps = make_sample(effect=0.4), []
    cv = cross_validate(sample, LearningSettings(repeats=4), advance=steps.append)
    assert cv.split_accuracies[0] == cv.statistics[0]
    assert len(set(cv.split_accuracies)) > 2
    assert sum(steps) == n_steps(LearningSettings(repeats=4))
    np.testing.assert_array_equal(cross_validate(sample, once()).decision_values, cv.decision_values)
    assert (cross_validate(sample, once(seed=1)).fold != cv.fold).any()


def test_covariates_alone_find_a_label_that_follows_sex():
    sample = make_sample((15, 15), effect=0)
    covariates = sample.covariates.assign(sex=np.where(sample.target.codes, "F", "M"))
    assert cross_validate(replace(sample, covariates=covariates), once()).covariates_accuracy == 1
    assert cross_validate(replace(sample, covariates=None), once()).covariates_accuracy is None


def test_constant_and_collinear_covariates_change_nothing():
    sample, settings = make_sample(), once(components=5)
    padded = sample.covariates.assign(months=12 * sample.covariates.age, tesla=0.1, scanner="same")
    expected = cross_validate(sample, settings).decision_values
    found = cross_validate(replace(sample, covariates=padded), settings).decision_values
    np.testing.assert_allclose(found, expected, atol=1e-3)


def test_a_large_common_offset_costs_no_precision():
    sample, settings = make_sample(), once(components=10)
    rows = np.round(rows_of(sample) * 8) / 8  # exact in float32 after the shift too
    near, far = (replace(sample, source=MapSource(rows + np.float32(shift))) for shift in (-100, 30_000))
    expected = cross_validate(near, settings).decision_values
    np.testing.assert_allclose(cross_validate(far, settings).decision_values, expected, atol=1e-3)


def test_features_that_never_vary_score_chance():
    sample = Sample(MapSource(np.ones((20, 9), np.float32)), Classes(np.arange(20) % 2, "AB"))
    cv = cross_validate(sample, once())
    assert cv.statistics[0] == 0.5
    assert np.isfinite(cv.scaled_values).all()


def test_classes_as_small_as_the_folds_work():
    cv = cross_validate(make_sample((5, 5, 5), effect=4), once())
    assert cv.statistics[0] > 0.6
    assert np.isfinite(cv.calibration).sum() == 4 * 15 * 3


def test_a_site_or_level_that_training_never_saw_is_flagged():
    sample = make_sample(sites=3)
    assert cross_validate(sample, once(components=3, validation="leave-one-site-out")).unseen_levels.all()
    covariates = pd.DataFrame({"sex": ["other", *sample.covariates.sex[1:]]})
    cv = cross_validate(replace(sample, covariates=covariates), once(components=3))
    assert np.flatnonzero(cv.unseen_levels).tolist() == [0]


def test_every_count_of_components_is_tried_up_to_fifty_and_a_dozen_beyond():
    assert SvmGrid.plan(once(), 53, 2, 1000).components == tuple(range(1, 51))
    assert SvmGrid.plan(once(), 53, 2, 3).components == (1, 2, 3)
    counts = SvmGrid.plan(once(), 180, 2, 1000).components
    assert (counts[0], counts[-1], len(counts)) == (1, 177, 12)
