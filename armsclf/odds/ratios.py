"""The two-by-two table of a test, its likelihood ratios, and Bayes' rule in odds form."""

import math
from dataclasses import astuple, dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, logit

from armsclf.arrays import Booleans, Floats
from armsclf.odds.estimates import Estimate, Z, proportion

# A little further out, a probability would round to 1.
LARGEST_LOG_ODDS = 30.0
# Sums that differ only in the order of their terms must tie.
DECIMALS = 10


@dataclass(frozen=True)
class Counts:
    """True and false positives and negatives."""

    tp: int
    fn: int
    fp: int
    tn: int

    @classmethod
    def of(cls, positive: Booleans, events: Booleans) -> "Counts":
        tp, fp = int((positive & events).sum()), int((positive & ~events).sum())
        return cls(tp, int(events.sum()) - tp, fp, int((~events).sum()) - fp)

    @property
    def has_empty_cell(self) -> bool:
        return 0 in astuple(self)


@dataclass(frozen=True)
class Accuracy(Counts):
    sensitivity: Estimate
    specificity: Estimate
    ppv: Estimate
    npv: Estimate
    lr_positive: Estimate
    lr_negative: Estimate


def accuracy(counts: Counts, correction: float = 0, event_weight: float = 1) -> Accuracy:
    """Rates with exact intervals. Only the ratios take the `correction`, and PPV and NPV the weight."""
    tp, fn, fp, tn = counts.tp, counts.fn, counts.fp, counts.tn
    rates = proportion(tp, tp + fn), proportion(tn, tn + fp)
    predictive = proportion(tp, tp + fp, event_weight), proportion(tn, tn + fn, 1 / event_weight)
    return Accuracy(tp, fn, fp, tn, *rates, *predictive, *likelihood_ratios(counts, correction))


def likelihood_ratios(counts: Counts, correction: float = 0) -> tuple[Estimate, Estimate]:
    """LR+ and LR− with intervals on the log scale, after adding `correction` to each cell."""
    tp, fn, fp, tn = (cell + correction for cell in (counts.tp, counts.fn, counts.fp, counts.tn))
    return _ratio(tp, tp + fn, fp, fp + tn), _ratio(fn, tp + fn, tn, fp + tn)


def _ratio(events: float, all_events: float, others: float, all_others: float) -> Estimate:
    if not (all_events and all_others and events + others):
        return Estimate()
    if not (events and others):
        return Estimate(math.inf if events else 0.0)
    value = events / all_events / (others / all_others)
    spread = math.exp(Z * math.sqrt(1 / events - 1 / all_events + 1 / others - 1 / all_others))
    return Estimate(value, value / spread, value * spread)


def predictive_values(sensitivity: float, specificity: float, prevalence: float) -> tuple[float, float]:
    """PPV and NPV where the event has this prevalence."""
    tp, tn = sensitivity * prevalence, specificity * (1 - prevalence)
    return tp / (tp + 1 - prevalence - tn), tn / (tn + prevalence - tp)


def posterior(prior: ArrayLike, log_ratio: ArrayLike) -> Floats:
    """The probability whose odds are the prior odds times exp(log_ratio). It is never 0 or 1."""
    log_odds = logit(prior) + np.round(np.asarray(log_ratio, dtype=float), DECIMALS)
    return np.asarray(expit(np.clip(log_odds, -LARGEST_LOG_ODDS, LARGEST_LOG_ODDS)))
