"""The ROC curve of one score, and what follows from it."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from armsclf.arrays import Booleans, Floats, Integers
from armsclf.errors import InputError
from armsclf.stats.estimates import Estimate, normal_estimate, normal_p_value
from armsclf.stats.two_by_two import Counts


@dataclass(frozen=True)
class RocPoint:
    """A cut between two observed values: `midpoint` lies halfway, and `observed` is the lower one."""

    midpoint: float
    observed: float
    counts: Counts


@dataclass(frozen=True, eq=False)
class Roc:
    """The distinct values from the least to the most positive, and how many people have each.

    Point i of the curve calls `values[i:]` positive, so there is one more point than there are values.
    """

    values: Floats
    events: Integers
    others: Integers
    higher_is_positive: bool

    @cached_property
    def tp(self) -> Integers:
        return np.append(self.events[::-1].cumsum()[::-1], 0)

    @cached_property
    def tn(self) -> Integers:
        return np.append(0, self.others.cumsum())

    @property
    def n_events(self) -> int:
        return int(self.tp[0])

    @property
    def n_others(self) -> int:
        return int(self.tn[-1])

    @property
    def sensitivity(self) -> Floats:
        return self.tp / self.n_events

    @property
    def specificity(self) -> Floats:
        return self.tn / self.n_others

    @cached_property
    def area(self) -> float:
        return float(self.events @ (self.tn[:-1] + self.tn[1:])) / (2 * self.n_events * self.n_others)

    @property
    def placements(self) -> tuple[Floats, Floats]:
        """For each value: the share of non-events below it, and of events above it. Ties count half."""
        below, above = self.tn[:-1] + self.others / 2, self.tp[1:] + self.events / 2
        return below / self.n_others, above / self.n_events

    @property
    def variance(self) -> float:
        """DeLong's variance of the area."""
        if min(self.n_events, self.n_others) < 2:
            return math.nan
        groups = zip((self.events, self.others), self.placements, (self.n_events, self.n_others), strict=True)
        return sum(float(people @ (placed - self.area) ** 2) / (n * (n - 1)) for people, placed, n in groups)

    @property
    def auc(self) -> Estimate:
        return normal_estimate(self.area, self.variance, 0, 1)

    @property
    def delong_p(self) -> float:
        """Two-sided, against an area of 0.5."""
        return normal_p_value(self.area - 0.5, self.variance)

    @property
    def mann_whitney_p(self) -> float:
        """Two-sided, by the normal approximation with a correction for ties."""
        pairs, n = self.n_events * self.n_others, self.n_events + self.n_others
        tied = (self.events + self.others).astype(float)
        variance = pairs * (n**3 - float(np.sum(tied**3))) / (12 * n * (n - 1))
        return normal_p_value((self.area - 0.5) * pairs, max(variance, 0))

    def youden(self) -> list[RocPoint]:
        """Every cut with the largest Youden index, from the least to the most specific."""
        # Integers keep the ties that floating point would lose.
        index = self.tp * self.n_others + self.tn * self.n_events
        return [self._point(int(best)) for best in np.flatnonzero(index == index.max())]

    def _point(self, index: int) -> RocPoint:
        end = math.inf if self.higher_is_positive else -math.inf
        before = float(self.values[index - 1]) if index else -end
        after = float(self.values[index]) if index < len(self.values) else end
        tp, tn = int(self.tp[index]), int(self.tn[index])
        counts = Counts(tp, self.n_events - tp, self.n_others - tn, tn)
        return RocPoint(before / 2 + after / 2, min(before, after), counts)

    def sensitivity_at(self, specificity: float, *, interpolate: bool = False) -> float:
        """The best sensitivity of a cut with at least this specificity, or the curve's height there."""
        above = int(np.searchsorted(self.tn, true_negatives_needed(specificity, self.n_others)))
        span = slice(above - 1 if interpolate and above else above, above + 1)
        return float(np.interp(specificity, self.specificity[span], self.sensitivity[span]))


def true_negatives_needed(specificity: float, n_others: int) -> int:
    # The allowance lets 27/28, typed to fifteen places, mean 27 of 28.
    return math.ceil(specificity * n_others - 1e-9)


def roc_curve(scores: ArrayLike, events: ArrayLike, higher_is_positive: bool | None = None) -> Roc:
    """The ROC curve of the scores that are not NaN. By default, its direction makes the area at least 0.5."""
    known, outcomes = known_scores(scores, events)
    values, position = np.unique(known, return_inverse=True)
    with_event, without = (
        np.bincount(position[group], minlength=len(values)) for group in (outcomes, ~outcomes)
    )
    rising = Roc(values, with_event, without, True)
    if higher_is_positive or (higher_is_positive is None and rising.area >= 0.5):
        return rising
    return Roc(values[::-1], with_event[::-1], without[::-1], False)


def known_scores(scores: ArrayLike, events: ArrayLike) -> tuple[Floats, Booleans]:
    values, outcomes = np.asarray(scores, dtype=float), as_events(events)
    if values.shape != outcomes.shape:
        raise InputError(f"There are {values.size} scores for {outcomes.size} outcomes.")
    known = ~np.isnan(values)
    if not has_both(outcomes[known]):
        raise InputError(
            "An ROC curve needs scores of participants with the event and of participants without it."
        )
    return values[known], outcomes[known]


def as_events(events: ArrayLike) -> Booleans:
    outcomes = np.asarray(events)
    if outcomes.dtype != bool and not np.isin(outcomes, (0, 1)).all():
        raise InputError("Outcomes must be true or 1 for the event, and false or 0 otherwise.")
    return outcomes.astype(bool, copy=False)


def has_both(events: Booleans) -> bool:
    return 0 < int(np.count_nonzero(events)) < len(events)
