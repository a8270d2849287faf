"""Several sources in one model."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import StandardScaler

from armsclf.learning import Classes, Numbers, PermutationTest, Sample, TableSource, cross_validate
from armsclf.learning import sources as module
from armsclf.learning.cross_validation import Extras
from armsclf.learning.folds import deal_splits
from armsclf.learning.performance.base import gain_over
from armsclf.learning.rivals import alone, source_rivals, without
from armsclf.settings.learning import LearningSettings

SETTINGS = LearningSettings(repeats=2)
LABELS = np.arange(120) % 2


def block(rng, distance, present=None):
    return TableSource(rng.normal(size=(len(LABELS), 8)) + LABELS[:, None] * distance / np.sqrt(8), present)


def validated(**sources):
    sample = Sample(sources, Classes(LABELS, "AB"))
    return cross_validate(sample, SETTINGS, Extras(calibration=False, rivals=source_rivals(sample)))


def accuracies(cv):
    return {name: cv.sample.target.estimate(v).value for name, v in (cv.rivals | {"all": cv.values}).items()}


def test_a_second_source_of_like_worth_helps_and_one_of_noise_does_little_harm():
    rng = np.random.default_rng(0)
    alike = [accuracies(validated(a=block(rng, 1.4), b=block(rng, 1.4))) for _ in range(8)]
    assert np.mean([each["all"] - max(each[alone("a")], each[alone("b")]) for each in alike]) > 0.02
    noisy = [accuracies(validated(a=block(rng, 1.4), b=block(rng, 0))) for _ in range(12)]
    assert np.mean([each[without("b")] - each["all"] for each in noisy]) < 0.01


def test_a_source_alone_is_the_analysis_of_that_source():
    rng = np.random.default_rng(1)
    a, b = block(rng, 1), block(rng, 1)
    np.testing.assert_array_equal(validated(a=a, b=b).rivals[alone("a")], validated(a=a).values)


def test_the_cells_of_whoever_lacks_a_source_are_never_used():
    rng, present = np.random.default_rng(2), np.arange(120) % 5 > 0
    a, b = block(rng, 1), block(rng, 1, present)
    spoilt = TableSource(np.where(present[:, None], b.table, 99 * LABELS[:, None]), present)
    np.testing.assert_array_equal(validated(a=a, b=spoilt).values, validated(a=a, b=b).values)


def test_lacking_a_source_predicts_nothing_although_only_patients_lack_it():
    rng, present = np.random.default_rng(3), (LABELS == 0) | (np.arange(120) < 50)
    results = [validated(a=block(rng, 0), b=block(rng, 0, present)) for _ in range(25)]
    assert np.mean([roc_auc_score(LABELS, cv.values[0]) for cv in results]) == pytest.approx(0.5, abs=0.04)
    assert np.mean([cv.statistics[0] for cv in results]) == pytest.approx(0.5, abs=0.03)

    sample = replace(results[0].sample)
    permuted = (
        PermutationTest(sample, SETTINGS, deal_splits(120, SETTINGS)).shufflers[0].permutations(range(5))
    )
    assert permuted[:, ~present].all()
    assert (permuted != LABELS).any(axis=1).all()


def test_a_source_is_not_credited_with_the_people_who_have_no_other():
    rng, present = np.random.default_rng(4), (LABELS == 0) | (np.arange(120) < 50)
    results = [validated(a=block(rng, 0), b=block(rng, 0, present)) for _ in range(8)]
    gains = [gain_over(cv.rivals[without("a")], cv.sample.target, cv.values, 2).gain for cv in results]
    assert np.mean([gain.value for gain in gains]) == pytest.approx(0, abs=0.05)


def test_a_source_alone_predicts_a_number_around_the_mean_of_those_who_have_it():
    rng = np.random.default_rng(5)
    true = rng.normal(size=120) + 6 * LABELS
    sample = Sample({"a": block(rng, 0), "b": block(rng, 0, LABELS == 1)}, Numbers.of(true))
    values = cross_validate(sample, SETTINGS, Extras(False, rivals=source_rivals(sample))).rivals[alone("b")]
    assert np.nanmean(values) == pytest.approx(6, abs=0.4)


def test_a_wide_table_in_blocks_gives_the_products_of_its_standardised_rows(monkeypatch):
    monkeypatch.setattr(module, "_CACHED_CELLS", 1)
    table, train = np.random.default_rng(4).normal(5, 3, (12, 50)), np.arange(12) % 3 > 0
    table[[0, 1], 3], table[:, 40] = np.nan, 7
    rows = np.nan_to_num(StandardScaler().fit(table[train]).transform(table))
    gram, lengths = TableSource(table).gram(train)
    np.testing.assert_allclose(gram, rows @ rows[train].T)
    np.testing.assert_allclose(lengths, (rows**2).sum(axis=1))
