import numpy as np
import pandas as pd
import pytest

from armsclf.learning import Classes, MapSource, Sample, cross_validate
from armsclf.learning.external import TrainingSummary
from armsclf.learning.scoring import Scored, score_source
from armsclf.learning.sources import Row
from armsclf.settings.learning import LearningSettings

SETTINGS = LearningSettings(components=12, repeats=1)
LOADINGS = np.random.default_rng(0).normal(size=(5, 300)) / 2


def people(rng, labels, effect=0.0):
    age = rng.uniform(18, 35, len(labels))
    rows = rng.normal(size=(len(labels), 300)) + rng.normal(size=(len(labels), 5)) @ LOADINGS
    return rows + 0.1 * age[:, None] + effect * labels[:, None], pd.DataFrame({"age": age})


def trained(rng, effect=0.0):
    """A cross-validation, and a function that scores new people by its model."""
    labels = np.arange(40) % 2
    rows, covariates = people(rng, labels, effect)
    cv = cross_validate(Sample({"x": MapSource(rows)}, Classes(labels, "ab"), covariates), SETTINGS)
    model, summary = cv.model(), TrainingSummary.of(cv.sample.sources["x"], cv.fits["x"], cv.sample.target)

    def score(rows, covariates, controls=None, model=model):
        each = map(Row, range(len(rows)), rows)
        return Scored.of(
            model, {"x": score_source(model.sources["x"], summary, each, covariates, None, controls)}
        )

    return cv, score


def corrected(cv, score, rows, covariates, controls):
    expected = cv.values[:, cv.sample.target.codes == 0].mean(axis=1)
    return score(rows, covariates, controls).corrected(controls, 0, expected)


@pytest.fixture(scope="module")
def cohorts():
    """60 models of a strong effect, each with 20 new controls from the same population."""
    rng = np.random.default_rng(1)
    models = [trained(rng, effect=1.0) for _ in range(60)]
    return [(*model, *people(rng, np.zeros(20, int))) for model in models]


@pytest.mark.parametrize(("offset", "fewest", "most"), [(0.0, 0, 3), (1.0, 57, 60)])
def test_a_shift_is_detected_and_a_mere_change_of_class_mix_is_not(cohorts, offset, fewest, most):
    direction = np.resize([1, -1], 300)
    shifts = [score(rows + offset * direction, covariates).shift for _, score, rows, covariates in cohorts]
    assert fewest <= sum(shift.detected for shift in shifts) <= most


def test_ordinary_new_people_are_seldom_called_unlike(cohorts):
    ratios, flags = [], []
    for _, score, rows, covariates in cohorts:
        scores = score(rows, covariates).sources["x"]
        ratios.append(scores.unlikeness)
        flags.append(scores.training.is_unlike(scores.unlikeness))
    assert np.median(ratios) == pytest.approx(1, abs=0.03)
    assert np.mean(flags) < 0.01


def test_correcting_a_useless_model_does_not_flatter_its_specificity():
    rng, specificities = np.random.default_rng(2), []
    for _ in range(40):
        values = corrected(*trained(rng), *people(rng, np.zeros(20, int)), np.ones(20, bool)).values
        specificities.append((values <= 0).mean())
    assert np.mean(specificities) == pytest.approx(0.5, abs=0.08)


def test_no_control_corrects_itself(cohorts):
    as_control, as_patient = (corrected(*cohorts[0], np.arange(20) >= first).values[0] for first in (0, 1))
    np.testing.assert_array_equal(as_control[0], as_patient[0])
    assert not np.allclose(as_control[1], as_patient[1])


def test_the_corrected_model_scores_one_patient_as_the_whole_batch_did(cohorts):
    cv, score, rows, covariates = cohorts[0]
    rows = rows + np.resize([2, -1], 300)
    batch = corrected(cv, score, rows, covariates, np.arange(20) > 0)
    alone = score(rows[:1], covariates[:1], model=batch.model).values[0, 0]
    assert alone == pytest.approx(batch.values[0, 0], abs=1e-4)
    assert alone != pytest.approx(score(rows[:1], covariates[:1]).values[0, 0], abs=0.1)
