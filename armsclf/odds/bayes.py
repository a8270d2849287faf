"""Bayes' rule in odds form."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, logit

from armsclf.arrays import Floats

# A little further out, a probability would round to 1.
LARGEST_LOG_ODDS = 30.0
# Sums that differ only in the order of their terms must tie.
DECIMALS = 10


def posterior(prior: ArrayLike, log_ratio: ArrayLike) -> Floats:
    """The probability whose odds are the prior odds times exp(log_ratio). It is never 0 or 1."""
    log_odds = logit(prior) + np.round(np.asarray(log_ratio, dtype=float), DECIMALS)
    return np.asarray(expit(np.clip(log_odds, -LARGEST_LOG_ODDS, LARGEST_LOG_ODDS)))
