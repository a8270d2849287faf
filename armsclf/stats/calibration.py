"""Whether probabilities can be taken at their word, and whether acting on them pays."""

import math

import numpy as np
from scipy.special import expit, logit

from armsclf.arrays import Booleans, Floats
from armsclf.stats.estimates import Estimate, normal_estimate, person_weights, proportion
from armsclf.stats.logistic import fit_intercept, fit_line, ridge_path
from armsclf.stats.records import Numbers, Record

_PEOPLE_PER_BIN = 10
_MOST_BINS = 10
# With less spread in the log odds than this, a slope would only describe the folds' priors.
_LEAST_SPREAD = 0.1
# The smooth curve is a line in the log odds, with bumps at these z-scores that are shrunk harder than it is.
_BUMPS = np.array([-1.5, -0.5, 0.5, 1.5])
_LINE_SD, _BUMP_SD = 5.0, 1.0


class CalibrationBin(Record):
    n: int
    predicted: float
    observed: Estimate


class Calibration(Record):
    """Ideally the intercept is 0 and the slope 1. A lower slope means too extreme probabilities."""

    intercept: Estimate
    slope: Estimate
    bins: list[CalibrationBin]


class DecisionCurve(Record):
    """The net benefit of treating those above each threshold, and of treating everyone."""

    thresholds: Numbers
    net_benefit: Numbers
    treat_all: Numbers


def log_losses(probability: Floats, events: Booleans) -> Floats:
    return np.asarray(-np.log(np.where(events, probability, 1 - probability)))


def squared_errors(probability: Floats, events: Booleans) -> Floats:
    """Their mean is the Brier score."""
    return np.asarray((probability - events) ** 2)


def measure_calibration(
    probability: Floats, events: Booleans, inflation: float = 1, event_weight: float = 1
) -> Calibration:
    """Logistic recalibration, and observed rates in bins of equal size. Both outcomes must occur.

    The intercept and the slope have Wald's intervals, with their variances multiplied by `inflation`.
    """
    log_odds = logit(probability)
    n_bins = min(max(len(events) // _PEOPLE_PER_BIN, 1), _MOST_BINS)
    edges = np.quantile(probability, np.linspace(0, 1, n_bins + 1)[1:-1])
    position = np.searchsorted(edges, probability)
    members = [position == index for index in np.unique(position)]
    weights = person_weights(events, event_weight)
    bins = [
        CalibrationBin(
            n=int(one.sum()),
            predicted=float(np.average(probability[one], weights=weights[one])),
            observed=proportion(int(events[one].sum()), int(one.sum()), event_weight),
        )
        for one in members
    ]
    shift = fit_intercept(log_odds, events, weights)
    intercept = _with_interval(shift, np.ones(len(events)), log_odds + shift, weights, inflation)
    return Calibration(intercept=intercept, slope=_slope(log_odds, events, weights, inflation), bins=bins)


def calibration_curve(
    probability: Floats, events: Booleans, event_weight: float = 1
) -> tuple[Floats, Floats]:
    """Predicted probabilities, and the smoothed share with the event at each. Both outcomes must occur.

    The curve is not drawn towards the diagonal. It is empty where the probabilities hardly vary.
    """
    log_odds = logit(np.clip(probability, 1e-6, 1 - 1e-6))
    if log_odds.std() < _LEAST_SPREAD:
        return np.empty(0), np.empty(0)

    def basis(values: Floats) -> Floats:
        z = (values[:, None] - log_odds.mean()) / log_odds.std()
        return np.hstack([_LINE_SD * z, _BUMP_SD * np.exp(-((z - _BUMPS) ** 2))])

    (intercept,), (slopes,) = ridge_path(basis(log_odds), events, np.zeros(len(events)), np.ones(1))
    grid = np.linspace(np.quantile(log_odds, 0.01), np.quantile(log_odds, 0.99), 200)
    return expit(grid), expit(intercept + math.log(event_weight) + basis(grid) @ slopes)


def _slope(log_odds: Floats, events: Booleans, weights: Floats, inflation: float) -> Estimate:
    with_event, without = log_odds[events], log_odds[~events]
    separated = with_event.min() >= without.max() or without.min() >= with_event.max()
    if separated or log_odds.std() < _LEAST_SPREAD:
        return Estimate()

    intercept, slope = map(float, fit_line(log_odds, events, weights))
    fitted = intercept + slope * log_odds
    centred = log_odds - np.average(log_odds, weights=weights * expit(fitted) * expit(-fitted))
    return _with_interval(slope, centred, fitted, weights, inflation)


def _with_interval(
    value: float, column: Floats, fitted: Floats, weights: Floats, inflation: float
) -> Estimate:
    """Wald's interval for the coefficient of `column` in a logistic regression that gave `fitted`."""
    # Unequal weights cost precision, by Kish's factor.
    variance = (weights**2).mean() / (weights * expit(fitted) * expit(-fitted) @ column**2)
    return normal_estimate(value, float(inflation * variance), -math.inf, math.inf)


def decision_curve(probability: Floats, events: Booleans, event_weight: float = 1) -> DecisionCurve:
    thresholds = np.arange(1, 100) / 100
    harm = thresholds / (1 - thresholds)
    treated = probability >= thresholds[:, None]
    shares = person_weights(events, event_weight) / len(events)
    net_benefit = (treated & events) @ shares - harm * ((treated & ~events) @ shares)
    treat_all = events @ shares - harm * (~events @ shares)
    return DecisionCurve(thresholds=thresholds, net_benefit=net_benefit, treat_all=treat_all)
