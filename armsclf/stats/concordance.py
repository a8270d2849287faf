"""Harrell's C-index: how often the one of two people who has the earlier event scores higher."""

import numpy as np

from armsclf.arrays import Booleans, Floats, Integers
from armsclf.compiled import kernel
from armsclf.stats.estimates import Estimate, proportion


@kernel
def _compare(scores: Floats, times: Floats, events: Booleans, strata: Integers) -> tuple[Floats, Floats]:
    """For each person, the concordant and the comparable pairs that they are in. Tied scores count half.

    Whoever is censored at the time of an event is taken to have outlasted it.
    """
    concordant, comparable = np.zeros((2, len(scores)))
    for first in np.flatnonzero(events):
        won = compared = 0.0
        for other in range(len(scores)):
            outlasts = (times[other] > times[first]) | ((times[other] == times[first]) & ~events[other])
            counts = 1.0 * (outlasts & (strata[other] == strata[first]))
            wins = counts * ((scores[first] > scores[other]) + 0.5 * (scores[first] == scores[other]))
            concordant[other] += wins
            comparable[other] += counts
            won, compared = won + wins, compared + counts
        concordant[first] += won
        comparable[first] += compared
    return concordant, comparable


def c_indices(scores: Floats, times: Floats, events: Booleans, strata: Integers) -> Floats:
    """One for each row of (vectors, people) arrays, and 0.5 where nobody can be compared."""
    rows = zip(np.ascontiguousarray(scores, dtype=float), times, events, strict=True)
    concordant, comparable = np.array([_compare(*row, strata) for row in rows]).sum(axis=2).T
    return np.asarray(np.divide(concordant, comparable, out=np.full(len(scores), 0.5), where=comparable > 0))


def c_index_influence(scores: Floats, times: Floats, events: Booleans, strata: Integers) -> Floats:
    """The infinitesimal jackknife: the squares add up to the C-index's variance."""
    concordant, comparable = _compare(np.ascontiguousarray(scores, dtype=float), times, events, strata)
    total = comparable.sum() or 1
    return np.asarray(2 * (concordant - comparable * concordant.sum() / total) / total)


def c_index(
    scores: Floats, times: Floats, events: Booleans, strata: Integers, inflation: float = 1
) -> Estimate:
    """Wilson's interval for a share with the jackknife's variance, which has width even at a C-index of 1."""
    concordant, comparable = _compare(np.ascontiguousarray(scores, dtype=float), times, events, strata)
    if not comparable.any():
        return Estimate()
    value = float(concordant.sum() / comparable.sum())
    variance = float((c_index_influence(scores, times, events, strata) ** 2).sum())
    # A few events that happen to score alike hide the variance, so each is worth three trials at most.
    most = 3.0 * events.sum()
    trials = min(value * (1 - value) / variance, most) if variance > 0 and 0 < value < 1 else most / 3
    return proportion(value * trials, trials, method="wilson", inflation=inflation)
