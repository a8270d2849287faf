import numpy as np
import pandas as pd
import pytest

from armsclf.learning import Classes, MapSource, Sample, build_model, cross_validate, fit_fold
from armsclf.learning.external import TrainingSummary
from armsclf.settings.learning import LearningSettings

SETTINGS = LearningSettings(components=12, repeats=1)
LOADINGS = np.random.default_rng(0).normal(size=(5, 300)) / 2


def people(rng, labels, effect=0.0):
    age = rng.uniform(18, 35, len(labels))
    rows = rng.normal(size=(len(labels), 300)) + rng.normal(size=(len(labels), 5)) @ LOADINGS
    return rows + 0.1 * age[:, None] + effect * labels[:, None], pd.DataFrame({"age": age})


def trained(rng, effect=0.0):
    labels = np.arange(40) % 2
    rows, covariates = people(rng, labels, effect)
    sample = Sample(MapSource(rows), Classes(labels, "ab"), covariates)
    cv = cross_validate(sample, SETTINGS)
    fit = fit_fold(sample, SETTINGS, cv)
    return build_model(sample, fit), TrainingSummary.of(sample, fit, cv)


def design(model, covariates):
    coded = model.coding.encode({"age": covariates["age"].to_numpy()}, len(covariates))
    return np.column_stack([np.ones(len(covariates)), coded - model.coded_mean])


@pytest.fixture(scope="module")
def cohorts():
    """60 models of a strong effect, each with 20 new controls from the same population."""
    rng = np.random.default_rng(1)
    models = [trained(rng, effect=1.0) for _ in range(60)]
    return [(*model, *people(rng, np.zeros(20, int))) for model in models]


@pytest.mark.parametrize(("offset", "fewest", "most"), [(0.0, 0, 3), (1.0, 57, 60)])
def test_a_shift_is_detected_and_a_mere_change_of_class_mix_is_not(cohorts, offset, fewest, most):
    direction = np.resize([1, -1], 300)
    shifts = [
        summary.shift(
            model.residuals(rows + offset * direction, covariates).mean(axis=0), design(model, covariates)
        )
        for model, summary, rows, covariates in cohorts
    ]
    assert fewest <= sum(shift.detected for shift in shifts) <= most


def test_ordinary_new_people_are_seldom_called_unlike(cohorts):
    ratios, flags = [], []
    for model, summary, rows, covariates in cohorts:
        distances = np.linalg.norm(model.residuals(rows, covariates), axis=1)
        ratios.append(summary.unlikeness(distances, design(model, covariates)))
        flags.append(summary.is_unlike(ratios[-1]))
    assert np.median(ratios) == pytest.approx(1, abs=0.03)
    assert np.mean(flags) < 0.01


def test_correcting_a_useless_model_does_not_flatter_its_specificity():
    rng, specificities = np.random.default_rng(2), []
    for _ in range(40):
        model, summary = trained(rng)
        scores = model.scores(*people(rng, np.zeros(20, int)))
        values = summary.corrected_values(model.machines, scores, np.zeros(20), np.ones(20, bool), 0)
        specificities.append((values <= 0).mean())
    assert np.mean(specificities) == pytest.approx(0.5, abs=0.08)


def test_no_control_corrects_itself(cohorts):
    model, summary, rows, covariates = cohorts[0]
    scores = model.scores(rows, covariates)
    as_control, as_patient = (
        summary.corrected_values(model.machines, scores, np.zeros(20), np.arange(20) >= first, 0)
        for first in (0, 1)
    )
    np.testing.assert_array_equal(as_control[0], as_patient[0])
    assert not np.allclose(as_control[1], as_patient[1])
