"""Whether probabilities can be taken at their word, and whether acting on them pays."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq, minimize_scalar
from scipy.special import expit, logit

from armsclf.arrays import Booleans, Floats
from armsclf.odds.estimates import Estimate, proportion

_PEOPLE_PER_BIN = 10
_MOST_BINS = 10
# With less spread in the log odds than this, a slope would only describe the folds' priors.
_LEAST_SPREAD = 0.1


@dataclass(frozen=True)
class CalibrationBin:
    n: int
    predicted: float
    observed: Estimate


@dataclass(frozen=True)
class Calibration:
    """Ideally the intercept is 0 and the slope 1. A lower slope means too extreme probabilities."""

    intercept: float
    slope: float
    bins: list[CalibrationBin]


@dataclass(frozen=True, eq=False)
class DecisionCurve:
    """The net benefit of treating those above each threshold, and of treating everyone."""

    thresholds: Floats
    net_benefit: Floats
    treat_all: Floats


def log_losses(probability: Floats, events: Booleans) -> Floats:
    return np.asarray(-np.log(np.where(events, probability, 1 - probability)))


def squared_errors(probability: Floats, events: Booleans) -> Floats:
    """Their mean is the Brier score."""
    return np.asarray((probability - events) ** 2)


def measure_calibration(probability: Floats, events: Booleans) -> Calibration:
    """Logistic recalibration, and observed rates in bins of equal size. Both outcomes must occur."""
    log_odds = logit(probability)
    n_bins = min(max(len(events) // _PEOPLE_PER_BIN, 1), _MOST_BINS)
    edges = np.quantile(probability, np.linspace(0, 1, n_bins + 1)[1:-1])
    position = np.searchsorted(edges, probability)
    members = [position == index for index in np.unique(position)]
    bins = [
        CalibrationBin(
            int(one.sum()), float(probability[one].mean()), proportion(int(events[one].sum()), int(one.sum()))
        )
        for one in members
    ]
    return Calibration(_intercept(log_odds, events), _slope(log_odds, events), bins)


def _intercept(log_odds: Floats, events: Booleans) -> float:
    """The shift after which the mean probability is the event rate."""
    reach = np.abs(log_odds).max() + 30
    return float(brentq(lambda shift: expit(log_odds + shift).mean() - events.mean(), -reach, reach))


def _slope(log_odds: Floats, events: Booleans) -> float:
    with_event, without = log_odds[events], log_odds[~events]
    separated = with_event.min() >= without.max() or without.min() >= with_event.max()
    if separated or log_odds.std() < _LEAST_SPREAD:
        return math.nan

    def loss(slope: float) -> float:
        refitted = slope * log_odds + _intercept(slope * log_odds, events)
        return float(np.logaddexp(0, np.where(events, -refitted, refitted)).sum())

    return float(minimize_scalar(loss).x)


def decision_curve(probability: Floats, events: Booleans) -> DecisionCurve:
    thresholds = np.arange(1, 100) / 100
    harm = thresholds / (1 - thresholds)
    treated = probability >= thresholds[:, None]
    net_benefit = (treated & events).mean(axis=1) - harm * (treated & ~events).mean(axis=1)
    return DecisionCurve(thresholds, net_benefit, events.mean() - harm * (1 - events.mean()))
