"""A time to an event as a target, with people whose follow-up ended first."""

from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np
from pydantic import NonNegativeFloat, PositiveFloat

from armsclf.arrays import Booleans, Floats, Integers
from armsclf.learning.targets.base import Readout, Target
from armsclf.stats.estimates import Estimate
from armsclf.stats.permutations import LogLikelihood

RISK_COLUMN = "risk"
# In SDs. A few extreme scores would otherwise flatten everyone else's risks.
_LARGEST_SCORE = 2.5


class RiskReadout(Readout):
    """The risk by the horizon is 1 − exp(−hazard × exp(slope × risk score))."""

    task: Literal["survival"] = "survival"
    horizon: PositiveFloat
    slope: NonNegativeFloat
    hazard: NonNegativeFloat

    def columns(self, values: Floats, target: Target | None) -> dict[str, Floats]:
        scores = values[0].clip(-_LARGEST_SCORE, _LARGEST_SCORE)
        return {RISK_COLUMN: -np.expm1(-self.hazard * np.exp(self.slope * scores))}


@dataclass(frozen=True, eq=False)
class Survival(Target):
    """`codes` index `times` and `events`. A learner's one value is a risk score.

    The C-index compares only people of one site, and `sites` has an index for each person.
    """

    codes: Integers
    times: Floats
    events: Booleans
    horizon: float
    sites: Integers
    measure = "c_index"

    @classmethod
    def of(cls, times: Floats, events: Booleans, horizon: float, sites: Integers | None = None) -> "Survival":
        sites = np.zeros(len(times), np.intp) if sites is None else sites
        return cls(np.arange(len(times)), np.asarray(times, float), np.asarray(events, bool), horizon, sites)

    @property
    def true(self) -> tuple[Floats, Booleans]:
        return self.times[self.codes], self.events[self.codes]

    def take(self, people: Booleans) -> Self:
        return replace(self, codes=self.codes[people], sites=self.sites[people])

    def responses(self, codes: Integers) -> Floats:
        """Martingale residuals, whose correlation with a score is the score test of a Cox model."""
        from armsclf.stats.cox import martingale_residuals

        return martingale_residuals(self.times[codes], self.events[codes])[:, None]

    def score(self, values: Floats, codes: Integers) -> Floats:
        from armsclf.stats.concordance import c_indices

        return c_indices(values[:, 0], self.times[codes], self.events[codes], self.sites)

    def influence(self, values: Floats) -> Floats:
        from armsclf.stats.concordance import c_index_influence

        return c_index_influence(values[0], *self.true, self.sites)

    def estimate(self, values: Floats, inflation: float = 1) -> Estimate:
        from armsclf.stats.concordance import c_index

        return c_index(values[0], *self.true, self.sites, inflation)

    def log_likelihood(self, covariates: Floats) -> LogLikelihood:
        """By ridge Cox models of the event's hazard and of the censoring's."""
        from armsclf.stats.cox import cumulative_hazard, fit_cox

        times, events = self.true
        parts = []
        for happened in (events, ~events):
            log_hazards = covariates @ fit_cox(covariates, times, happened, penalty=1.0)
            parts.append((log_hazards, cumulative_hazard(times, happened, log_hazards, self.times)))
        return _Hazards(self.events, *parts[0], *parts[1])

    def readout(self, held_out: Floats) -> RiskReadout:
        """A Cox model of the held-out scores, whose slope cannot be negative, with Breslow's baseline."""
        from armsclf.stats.cox import cumulative_hazard, fit_cox

        scores = held_out[:, 0].ravel().clip(-_LARGEST_SCORE, _LARGEST_SCORE)
        repeated = np.tile(self.codes, len(held_out))
        times, events = self.times[repeated], self.events[repeated]
        slope = max(float(fit_cox(scores[:, None], times, events, penalty=len(held_out))[0]), 0)
        hazard = cumulative_hazard(times, events, slope * scores, np.array([self.horizon]))[0]
        return RiskReadout(horizon=self.horizon, slope=slope, hazard=hazard)


def usual_horizon(times: Floats) -> float:
    """The median follow-up, to two digits."""
    return min(float(f"{np.median(times):.2g}") or np.inf, float(times.max()))


@dataclass(frozen=True, eq=False)
class _Hazards:
    """Log hazard ratios are each person's. Events and cumulative baseline hazards are each code's."""

    events: Booleans
    event_ratios: Floats
    event_baseline: Floats
    leaving_ratios: Floats
    leaving_baseline: Floats

    def __call__(self, people: Integers, codes: Integers) -> Floats:
        event, leaving = self.event_ratios[people], self.leaving_ratios[people]
        survived = self.event_baseline[codes] * np.exp(event) + self.leaving_baseline[codes] * np.exp(leaving)
        return np.asarray(np.where(self.events[codes], event, leaving) - survived)
