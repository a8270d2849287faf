"""AUCs of several scores on the same people, with DeLong's covariance, within folds or overall."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from armsclf.arrays import Booleans, Floats, Integers
from armsclf.stats.estimates import Estimate, Z, normal_estimate, normal_p_value
from armsclf.stats.roc import as_events, has_both, roc_curve


@dataclass(frozen=True)
class Comparison:
    """The first AUC minus the second."""

    difference: Estimate
    z: float
    p_value: float


@dataclass(frozen=True, eq=False)
class Aucs:
    """`sizes` counts each fold's people with and without the event. `covariance` includes `inflation`."""

    areas: Floats
    covariance: Floats
    sizes: list[tuple[int, int]]
    inflation: float

    def estimate(self, index: int, widen: bool = False) -> Estimate:
        """DeLong's interval. At an AUC of 0 or 1 it has no width, so Newcombe's stands in.

        With few events it is also too narrow whenever they happen to score high. `widen` therefore takes
        each limit from whichever of the two reaches further.
        """
        area, variance = float(self.areas[index]), float(self.covariance[index, index])
        delong = normal_estimate(area, variance, 0, 1)
        says_nothing = math.isnan(area) or (area, variance) == (0.5, 0)
        if says_nothing or not (widen or area in (0, 1)):
            return delong
        newcombe = self.newcombe(index)
        low, high = np.fmin(delong.low, newcombe.low), np.fmax(delong.high, newcombe.high)
        return Estimate(area, float(low), float(high))

    def newcombe(self, index: int) -> Estimate:
        return (
            auc_interval(float(self.areas[index]), self.sizes, self.inflation) if self.sizes else Estimate()
        )

    @cached_property
    def _widened(self) -> list[Estimate]:
        return [self.estimate(index, widen=True) for index in range(len(self.areas))]

    def compare(self, first: int, second: int, widen: bool = False) -> Comparison:
        """DeLong's paired test. `widen` keeps its correlation, and takes SDs from the widened intervals."""
        covariance = self.covariance
        difference = float(self.areas[first] - self.areas[second])
        variance = covariance[first, first] + covariance[second, second] - 2 * covariance[first, second]
        least, most = -1.0, 1.0
        if widen and (difference or variance > 1e-20):
            a, b = self._widened[first], self._widened[second]
            sd_a, sd_b = (max(one.value - one.low, one.high - one.value) / Z for one in (a, b))
            scale = math.sqrt(covariance[first, first] * covariance[second, second])
            correlation = covariance[first, second] / scale if scale else 0
            variance = np.maximum(variance, sd_a**2 + sd_b**2 - 2 * correlation * sd_a * sd_b)
            least, most = a.low - b.high, a.high - b.low
        variance = max(float(variance), 0.0)
        if difference and variance < 1e-20:
            # Everyone moved alike, as in a tiny sample, which tells nothing about the spread.
            variance = math.nan
        z = difference / math.sqrt(variance) if variance else math.nan
        return Comparison(
            normal_estimate(difference, variance, least, most), z, normal_p_value(difference, variance)
        )


def paired_aucs(
    scores: ArrayLike,
    events: ArrayLike,
    folds: Integers | None = None,
    inflation: float = 1,
    by_comparisons: bool = False,
    times_each: int = 1,
) -> Aucs:
    """The AUC of each row of `scores`, where higher means the event, among people who have every score.

    With `folds`, people are compared only within their fold, and the folds' AUCs are averaged: equally or
    `by_comparisons`, the product of their two outcomes' counts. The same people may be listed `times_each`,
    once for each split, whose folds must then have numbers of their own.
    """
    rows, outcomes = np.atleast_2d(np.asarray(scores, dtype=float)), as_events(events)
    groups = np.zeros(len(outcomes), dtype=int) if folds is None else folds
    complete = ~np.isnan(rows).any(axis=0)
    placements, weights = np.zeros_like(rows), np.zeros(len(outcomes))
    sizes = []
    for group in np.unique(groups):
        inside = complete & (groups == group)
        happened = outcomes[inside]
        if has_both(happened):
            sizes.append((int(happened.sum()), int((~happened).sum())))
            weights[inside] = (math.prod(sizes[-1]) if by_comparisons else 1) / np.where(happened, *sizes[-1])
            for row, placed in zip(rows[:, inside], placements, strict=True):
                of_events, of_others = roc_curve(row, happened, True).placements
                position = np.unique(row, return_inverse=True)[1]
                placed[inside] = np.where(happened, of_events[position], of_others[position])
    if not sizes:
        return Aucs(np.full(len(rows), np.nan), np.full((len(rows), len(rows)), np.nan), sizes, inflation)

    weights /= weights[outcomes].sum()
    areas = np.round(placements[:, outcomes] @ weights[outcomes], 13)
    influences = ((placements - areas[:, None]) * weights).reshape(len(rows), times_each, -1).sum(axis=1)
    compared = (weights > 0).reshape(times_each, -1).any(axis=0)
    had_event = outcomes[: len(outcomes) // times_each]
    cases, others = compared & had_event, compared & ~had_event
    covariance = np.zeros((len(rows), len(rows)))
    for side in (cases, others):
        influence, n = influences[:, side], int(side.sum())
        covariance += influence @ influence.T * (n / (n - 1) if n > 1 else np.nan)
    if times_each > 1:  # Over several splits, most people meet in some fold.
        sizes = [(int(cases.sum()), int(others.sum()))]
    return Aucs(areas, inflation * covariance, sizes, inflation)


def mean_roc(
    scores: Floats, events: Booleans, folds: Integers | None = None, by_comparisons: bool = False
) -> tuple[Floats, Floats]:
    """False-positive rates and sensitivities of the curve whose area `paired_aucs` gives."""
    groups = (
        [np.ones(len(events), dtype=bool)] if folds is None else [folds == one for one in np.unique(folds)]
    )
    curves = [roc_curve(scores[group], events[group], True) for group in groups if has_both(events[group])]
    corners = np.unique(np.concatenate([1 - curve.specificity for curve in curves]))
    # A curve can rise straight up, so each corner is read from both sides.
    rates = (corners[:, None] + [-1e-12, 1e-12]).ravel()
    heights = [np.interp(rates, 1 - curve.specificity[::-1], curve.sensitivity[::-1]) for curve in curves]
    weights = [curve.n_events * curve.n_others if by_comparisons else 1 for curve in curves]
    return rates.clip(0, 1), np.average(heights, axis=0, weights=weights)


def compare_aucs(first: ArrayLike, second: ArrayLike, events: ArrayLike) -> Comparison:
    """DeLong's paired test. In both scores, higher must mean the event."""
    return paired_aucs(np.stack([np.asarray(first), np.asarray(second)]), events).compare(0, 1)


def auc_interval(auc: float, sizes: list[tuple[int, int]], inflation: float = 1) -> Estimate:
    """Newcombe's score interval from Hanley and McNeil's variance, which has width even at an AUC of 1.

    `sizes` holds the two classes' counts in each stratum that the AUC was averaged over.
    """
    from scipy.optimize import brentq

    comparisons = sum(m * n for m, n in sizes)
    shared = sum(m * n * ((m + n) / 2 - 1) for m, n in sizes)

    def excess(theta: float) -> float:
        overlap = (1 - theta) / (2 - theta) + theta / (1 + theta)
        variance = theta * (1 - theta) * (comparisons + shared * overlap) / comparisons**2
        return float(abs(theta - auc) - Z * (inflation * variance) ** 0.5)

    inside = min(max(auc, 1e-12), 1 - 1e-12)
    return Estimate(
        auc, brentq(excess, 0, inside) if auc > 0 else 0, brentq(excess, inside, 1) if auc < 1 else 1
    )
