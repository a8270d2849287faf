"""The BCa interval of the sensitivity at a fixed specificity."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr, ndtri

from armsclf.arrays import Floats, Integers
from armsclf.stats.estimates import Estimate, Z, proportion
from armsclf.stats.roc import known_scores, true_negatives_needed


def sensitivity_at_specificity(
    scores: ArrayLike, events: ArrayLike, specificity: float, bootstraps: int = 2000, seed: int = 0
) -> Estimate:
    """The best sensitivity of a cut with at least this specificity. Higher scores mean the event.

    People with and without the event are resampled apart. If every resample agrees, the bootstrap
    says nothing, and the interval is the exact binomial one.
    """
    known, outcomes = known_scores(scores, events)
    with_event, without = np.sort(known[outcomes]), np.sort(known[~outcomes])
    # The cut is the negative of a certain rank. These are the events above each possible cut.
    detected = len(with_event) - np.searchsorted(with_event, without, side="right")
    rank = _rank(specificity, len(without))
    found, total = int(detected[rank - 1]), len(with_event)

    # An order statistic of a resample follows a beta law, so no resample need be built or sorted.
    random = np.random.default_rng(seed)
    cuts = (random.beta(rank, len(without) - rank + 1, bootstraps) * len(without)).astype(int)
    draws = random.binomial(total, detected[np.minimum(cuts, len(without) - 1)] / total)
    below = (np.mean(draws < found) + np.mean(draws <= found)) / 2
    if np.ptp(draws) == 0 or not 0 < below < 1 or min(total, len(without)) < 2:
        return proportion(found, total)

    bias, acceleration = ndtri(below), _acceleration(detected, total, specificity)
    shifted = bias + np.array([-Z, Z])
    low, high = np.quantile(draws, ndtr(bias + shifted / (1 - acceleration * shifted)), method="inverted_cdf")
    return Estimate(found / total, min(int(low), found) / total, max(int(high), found) / total)


def _rank(specificity: float, n_others: int) -> int:
    return max(true_negatives_needed(specificity, n_others), 1)


def _acceleration(detected: Integers, total: int, specificity: float) -> float:
    """The skewness of the jackknife, within each outcome."""
    found = detected[_rank(specificity, len(detected)) - 1]
    without_an_event = (found - (np.arange(total) < found)) / (total - 1)
    rank = _rank(specificity, len(detected) - 1)
    without_another = np.where(np.arange(len(detected)) < rank, detected[rank], detected[rank - 1]) / total
    influence = np.concatenate([_influence(without_an_event), _influence(without_another)])
    spread = float(np.sum(influence**2))
    return float(np.sum(influence**3) / (6 * spread**1.5)) if spread > 1e-20 else 0.0


def _influence(left_out: Floats) -> Floats:
    return np.asarray((left_out.mean() - left_out) * (len(left_out) - 1) / len(left_out))
