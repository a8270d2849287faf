from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn import datasets
from sklearn.metrics import balanced_accuracy_score, roc_auc_score
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from armsclf.learning import Classes, MapSource, Numbers, Sample, TableSource, cross_validate
from armsclf.learning.cross_validation import Extras
from armsclf.learning.rivals import baselines
from armsclf.learning.svm.grid import plan_grids
from armsclf.settings.learning import LearningSettings
from tests.learning.samples import (
    fold_model,
    make_sample,
    plain_choice,
    plain_classes,
    plain_ensemble,
    plain_scores,
    plain_values,
    relabelled,
    rows_of,
    with_rows,
    with_target,
)

BARE = Extras(calibration=False)


def once(**settings):
    return LearningSettings(repeats=1, **settings)


def best(**settings):
    return once(selection="best", **settings)


def candidates_of(cv):
    return cv.search.sources["x"].learner.candidates


@pytest.mark.parametrize(
    ("shape", "settings"),
    [
        ({"sizes": (10, 11), "effect": 0.6}, best(folds=3)),
        ({"n_features": 2, "effect": 2}, best(folds=4)),
        ({"sizes": (16, 13), "table": True}, best(components=5, controls="A", scale_components=False)),
        ({"sizes": (16, 13), "effect": 0.5}, best(components="none")),
        ({"sizes": (16, 13), "effect": 0.5}, best(components=8, kernel="linear")),
    ],
    ids=["search", "three classes", "table with controls", "no PCA", "linear"],
)
def test_one_winner_matches_scikit_learn_on_voxels(shape, settings):
    sample = make_sample(**shape)
    cv, target = cross_validate(sample, settings, BARE), sample.target
    folds, predicted = cv.folds[0].outer, target.decide(cv.values)
    for fold, combination in enumerate(cv.splits[0].combinations):
        train, choice = folds != fold, cv.heaviest(combination)[1]
        assert choice == plain_choice(sample, settings, folds, train, candidates_of(cv))
        scores = plain_scores(sample, settings, train, choice.components)
        values = plain_values(scores, target.codes, train, choice)[~train]
        np.testing.assert_allclose(cv.values.T[~train], values, atol=1e-3)
        np.testing.assert_array_equal(predicted[~train], plain_classes(values, len(target.names)))
    assert cv.statistics[0] == pytest.approx(balanced_accuracy_score(target.codes, predicted))


@pytest.mark.parametrize(
    "shape", [{"sizes": (22, 15), "effect": 0.5}, {"sizes": (14, 15, 13), "effect": 0.6, "table": True}]
)
def test_the_ensemble_matches_scikit_learn_on_voxels(shape):
    sample, settings = make_sample(**shape), once()
    cv = cross_validate(sample, settings, BARE)
    folds = cv.folds[0].outer
    expected = plain_ensemble(sample, settings, folds, folds != 2, candidates_of(cv))
    np.testing.assert_allclose(cv.values.T[folds == 2], expected[folds == 2], atol=0.02)
    final = cv.model().values({"x": rows_of(sample)}, sample.covariates)
    np.testing.assert_allclose(
        final.T, plain_ensemble(sample, settings, folds, folds >= 0, candidates_of(cv)), atol=0.02
    )


def test_calibration_values_and_the_peak_match_scikit_learn():
    sample, settings = make_sample((16, 13), effect=0.5), best(components=6)
    cv = cross_validate(sample, settings)
    folds, candidates = cv.folds[0].outer, candidates_of(cv)
    train, test = folds > 1, folds == 1
    choice = plain_choice(sample, settings, folds, train, candidates)

    def values(people):
        return plain_values(plain_scores(sample, settings, people, 6), sample.target.codes, people, choice)[
            :, 0
        ]

    inner = np.concatenate([values(train & (folds != fold))[folds == fold] for fold in (2, 3, 4)])
    np.testing.assert_allclose(cv.splits[0].nested[0, 0, test], values(train)[test] / inner.std(), atol=5e-3)
    assert candidates[cv.candidate_scores.argmax()] == plain_choice(
        sample, settings, folds, folds >= 0, candidates
    )


def fused(sample):
    """With a second source, which a third of the people lack."""
    rng = np.random.default_rng(5)
    second = TableSource(rng.normal(size=(len(sample), 4)), present=np.arange(len(sample)) % 3 > 0)
    return replace(sample, sources={**sample.sources, "second": second})


@pytest.mark.parametrize("change", ["features", "covariates", "outcomes"])
@pytest.mark.parametrize(
    ("sample", "settings"),
    [
        (make_sample(), once()),
        (make_sample(), best()),
        (make_sample((14, 14, 14), table=True), once(folds=3, controls="C")),
        (make_sample(), once(components="none", validation="leave-one-out")),
        (make_sample(sites=3), once(components=4, validation="leave-one-site-out")),
        (fused(make_sample()), once()),
        (fused(with_target(make_sample(), "number")), once()),
        (with_target(make_sample(table=True), "time"), once()),
    ],
    ids=["maps", "one winner", "controls", "leave-one-out", "leave-one-site-out", "fused", "number", "time"],
)
def test_a_test_fold_cannot_change_its_model_or_its_calibration(sample, settings, change):
    cv = cross_validate(sample, settings)
    test, codes = cv.folds[0].outer == 1, sample.target.codes
    rows, covariates = rows_of(sample).copy(), sample.covariates.copy()
    rows[test] = rows[test, ::-1] * 3
    covariates.loc[test] = [99.0, "other"]
    changed = {
        "features": replace(sample, sources={**sample.sources, **with_rows(sample, rows).sources}),
        "covariates": replace(sample, covariates=covariates),
        "outcomes": relabelled(sample, np.where(test, (codes + 1) % (codes.max() + 1), codes)),
    }[change]
    again = cross_validate(changed, settings)

    before, after = (fold_model(each, 1).model_dump(exclude={"readout"}) for each in (cv, again))
    np.testing.assert_equal(after, before)
    if not isinstance(sample.target, Numbers):  # A number is not calibrated.
        np.testing.assert_array_equal(again.splits[0].nested[1], cv.splits[0].nested[1])
        np.testing.assert_array_equal(cv.splits[0].nested[1, 0] == 0, test)
    assert not np.array_equal(again.values[:, ~test], cv.values[:, ~test])
    if change == "outcomes":
        for name, column in cv.columns.items():
            np.testing.assert_array_equal(again.columns[name][test], column[test])


def test_nobodys_own_label_changes_their_value_in_any_split():
    sample, settings = make_sample((15, 15)), LearningSettings(repeats=3)
    flipped = relabelled(sample, np.where(np.arange(30) == 4, 1 - sample.target.codes, sample.target.codes))
    cv, again = cross_validate(sample, settings), cross_validate(flipped, settings)
    assert (again.values == cv.values)[0].tolist() == [person == 4 for person in range(30)]
    assert again.columns["probability_B"][4] == cv.columns["probability_B"][4]


@pytest.mark.parametrize("settings", [LearningSettings(repeats=2), best()], ids=["ensemble", "one winner"])
def test_on_noise_accuracy_and_auc_average_chance_and_the_peak_flatters(settings):
    samples = [replace(make_sample((10, 15), seed, effect=0), covariates=None) for seed in range(50)]
    results = [cross_validate(sample, settings, BARE) for sample in samples]
    assert np.mean([cv.statistics[0] for cv in results]) == pytest.approx(0.5, abs=0.045)  # 3 standard errors
    aucs = [roc_auc_score(cv.sample.target.codes, cv.scaled_values[0]) for cv in results]
    assert np.mean(aucs) == pytest.approx(0.5, abs=0.06)
    assert np.mean([cv.candidate_scores.max() for cv in results]) > (
        0.6 if settings.selection == "best" else 0.56
    )


@pytest.mark.parametrize("settings", [once(), best()])
def test_swapping_the_classes_negates_the_decision_values(settings):
    sample = make_sample((15, 15), effect=0.5)
    cv = cross_validate(sample, settings)
    swapped = cross_validate(replace(sample, target=Classes(1 - sample.target.codes, "BA")), settings)
    np.testing.assert_array_equal(swapped.values, -cv.values)
    np.testing.assert_array_equal(swapped.splits[0].nested, -cv.splits[0].nested)


def test_values_are_the_mean_over_the_splits_that_the_seed_decides():
    sample = make_sample(effect=0.4)
    cv = cross_validate(sample, LearningSettings(repeats=4), BARE)
    np.testing.assert_allclose(cv.values, np.mean([split.values for split in cv.splits], axis=0))
    assert len({folds.outer.tobytes() for folds in cv.folds}) == 4
    np.testing.assert_array_equal(cross_validate(sample, once(), BARE).values, cv.splits[0].values)
    assert (cross_validate(sample, once(seed=1), BARE).folds[0].outer != cv.folds[0].outer).any()


def test_probabilities_are_close_to_the_true_ones():
    rng, labels = np.random.default_rng(0), (np.arange(400) % 4 == 0).astype(int)
    rows = rng.normal(size=(400, 4)) + 0.7 * labels[:, None]
    truth = expit(0.7 * (rows - 0.35).sum(axis=1) + np.log(1 / 3))
    cv = cross_validate(Sample({"x": TableSource(rows)}, Classes(labels, "AB")), LearningSettings(repeats=2))
    assert np.abs(cv.columns["probability_B"] - truth).mean() < 0.05
    np.testing.assert_allclose(cv.columns["probability_A"] + cv.columns["probability_B"], 1)


def test_values_that_point_the_wrong_way_give_the_class_shares():
    target = Classes(np.arange(40) % 4 == 0, "AB")
    readout = target.readout(-target.responses(target.codes[None]))
    np.testing.assert_allclose(readout.probabilities(np.array([[-2.0, 2]]))[1], 0.25, atol=1e-4)


def test_each_baseline_finds_only_what_it_is_given():
    sample = make_sample((15, 15), effect=0)
    labels, noise = sample.target.codes, np.random.default_rng(0).normal(size=(30, 2))

    def scores(sample, tables):
        rivals = cross_validate(
            sample, once(), Extras(calibration=False, rivals=baselines(sample, tables))
        ).rivals
        return {name: sample.target.estimate(values).value for name, values in rivals.items()}

    by_sex = scores(replace(sample, covariates=sample.covariates.assign(sex=np.where(labels, "F", "M"))), {})
    assert by_sex["covariates"] == 1 > 0.75 > by_sex["ridge"]
    found = scores(
        replace(sample, covariates=None), {"quality": noise + 9 * labels[:, None], "volumes": noise}
    )
    assert found["quality"] == 1 > 0.75 > found["volumes"]
    assert "covariates" not in found


def test_the_learning_curve_rises_to_the_result():
    sample = make_sample((40, 40), effect=0.5)
    cv = cross_validate(sample, LearningSettings(repeats=2), Extras(calibration=False, learning_curve=True))
    sizes, scores = cv.learning_curve.mean(axis=0).T
    assert sizes.tolist() == [16, 32, 48, 64]
    assert (
        scores[0] + 0.05 < scores[-1] == np.mean([sample.target.estimate(s.values).value for s in cv.splits])
    )


def test_constant_and_collinear_covariates_change_nothing():
    sample, settings = make_sample(), best(components=5)
    padded = sample.covariates.assign(months=12 * sample.covariates.age, tesla=0.1, scanner="same")
    found = cross_validate(replace(sample, covariates=padded), settings).values
    np.testing.assert_allclose(found, cross_validate(sample, settings).values, atol=1e-3)


def test_a_large_common_offset_costs_no_precision():
    sample, settings = make_sample(), best(components=10)
    rows = np.round(rows_of(sample) * 8) / 8  # exact in float32 after the shift too
    near, far = (cross_validate(with_rows(sample, rows + np.float32(by)), settings) for by in (-100, 30_000))
    np.testing.assert_allclose(far.values, near.values, atol=1e-3)


@pytest.mark.parametrize("settings", [once(), best()])
def test_features_that_never_vary_score_chance(settings):
    sample = Sample({"x": MapSource(np.ones((20, 9), np.float32))}, Classes(np.arange(20) % 2, "AB"))
    cv = cross_validate(sample, settings)
    assert cv.statistics[0] == 0.5
    assert np.isfinite(cv.scaled_values).all()


def test_classes_as_small_as_the_folds_work():
    cv = cross_validate(make_sample((5, 5, 5), effect=4), LearningSettings())
    assert cv.statistics[0] > 0.6
    assert all(np.isfinite(split.nested).all() for split in cv.splits)


def test_a_training_set_that_lacks_a_class_contributes_nothing():
    sample = make_sample((15, 15))
    in_first_fold = cross_validate(sample, once(), BARE).folds[0].outer == 0
    cv = cross_validate(relabelled(sample, in_first_fold), once())
    assert not cv.values[:, in_first_fold].any()


def test_a_site_or_level_that_training_never_saw_is_flagged():
    sample = make_sample(sites=3)
    assert cross_validate(sample, once(components=3, validation="leave-one-site-out")).unseen_levels.all()
    covariates = pd.DataFrame({"sex": ["other", *sample.covariates.sex[1:]]})
    cv = cross_validate(replace(sample, covariates=covariates), once(components=3))
    assert np.flatnonzero(cv.unseen_levels).tolist() == [0]


def test_one_winner_tries_every_count_of_components_up_to_fifty_and_a_dozen_beyond():
    assert plan_grids(best(), 50)[0].components == tuple(range(1, 51))
    assert plan_grids(best(), 3)[0].components == (1, 2, 3)
    counts = plan_grids(best(), 177)[0].components
    assert (counts[0], counts[-1], len(counts)) == (1, 177, 12)


@pytest.mark.parametrize("name", ["in a row", "iris", "wine"])
def test_the_largest_value_decides_among_three_classes_as_well_as_scikit_learn(name):
    labels, rng = np.arange(240) % 3, np.random.default_rng(0)
    rows = rng.normal(size=(240, 10)) + labels[:, None]
    if name != "in a row":
        rows, labels = getattr(datasets, f"load_{name}")(return_X_y=True)
    cv = cross_validate(Sample({"x": TableSource(rows)}, Classes(labels, "ABC")), LearningSettings(repeats=2))
    peer = cross_val_score(make_pipeline(StandardScaler(), SVC()), rows, labels, scoring="balanced_accuracy")
    assert cv.statistics[0] > peer.mean() - 0.04
    assert (np.argmax(list(cv.columns.values()), axis=0) == labels).mean() > peer.mean() - 0.04


@pytest.mark.parametrize(("n_classes", "width", "noise"), [(2, 2, 0), (3, 2, 0), (3, 30, 0.3), (4, 6, 0.1)])
def test_features_on_which_the_groups_are_matched_never_beat_chance(n_classes, width, noise):
    rng, n = np.random.default_rng(width), 20 * n_classes
    rows = np.repeat(rng.normal(size=(20, width)), n_classes, axis=0) + noise * rng.normal(size=(n, width))
    sample = Sample({"x": TableSource(rows)}, Classes(np.arange(n) % n_classes, "ABCD"[:n_classes]))
    overall, *of_pairs = cross_validate(sample, LearningSettings(repeats=3), Extras(False)).statistics
    assert overall <= 1 / n_classes
    assert all(each <= 0.5 for each in of_pairs)


def test_the_largest_value_names_each_of_three_classes_in_a_row():
    rng, labels = np.random.default_rng(0), np.arange(90) % 3
    rows = rng.normal(size=(90, 10)) + 1.5 * np.outer(labels, np.arange(10) < 4)
    cv = cross_validate(Sample({"x": TableSource(rows)}, Classes(labels, "ABC")), LearningSettings(repeats=2))
    predicted = cv.sample.target.decide(cv.values)
    assert min((predicted[labels == label] == label).mean() for label in range(3)) > 0.75
