"""Outcomes by a fixed time, when follow-up differs between people."""

from dataclasses import dataclass, replace

import numpy as np

from armsclf.arrays import Booleans, Floats, Integers
from armsclf.stats.delong import auc_interval
from armsclf.stats.estimates import Estimate, proportion
from armsclf.stats.records import Numbers, Record


@dataclass(frozen=True, eq=False)
class FollowUp:
    """The times of the people whose outcome by the horizon is known, and of those who `left` before it.

    Those who left belong to no fold, so a training set takes its `share` of each.
    """

    horizon: float
    times: Floats
    left: Floats
    share: float = 1

    def take(self, people: Booleans) -> "FollowUp":
        return replace(self, times=self.times[people], share=self.share * float(people.mean()))

    def risk(self, events: Booleans) -> float:
        everyone = np.append(events, np.zeros(len(self.left), dtype=bool))
        weights = np.repeat([1, self.share], [len(events), len(self.left)])
        return kaplan_meier_risk(self.horizon, everyone, np.append(self.times, self.left), weights)

    def event_weight(self, events: Booleans) -> float:
        """Only people without the event are lost, so an event must count less to give the true risk."""
        risk = self.risk(events)
        return float(risk / (1 - risk) * (~events).sum() / events.sum()) if len(self.left) else 1.0


def outcome_by(horizon: float, events: Booleans, times: Floats) -> Floats:
    """1 for an event by the horizon, 0 for reaching it without one, and NaN for leaving before it."""
    return np.where(events & (times <= horizon), 1.0, np.where(times >= horizon, 0.0, np.nan))


class RiskCurve(Record):
    """Kaplan and Meier's estimate. At each distinct time: how many were followed, and had the event."""

    times: Numbers
    at_risk: Numbers
    events: Numbers

    @property
    def risks(self) -> Floats:
        """The probability of the event by each time."""
        return np.asarray(1 - np.cumprod(1 - self.events / self.at_risk))

    def followed_at(self, times: Floats) -> Floats:
        return np.append(self.at_risk, 0)[np.searchsorted(self.times, times)]

    def last_risk_by(self, horizon: float) -> float:
        return float(np.append(0, self.risks)[np.searchsorted(self.times, horizon, "right")])

    def risk_by(self, horizon: float) -> Estimate:
        """Wilson's interval for a share with Greenwood's variance. Unknown after the last follow-up."""
        passed, risk = self.times <= horizon, self.last_risk_by(horizon)
        if risk < 1 and (self.times < horizon).all():
            return Estimate()
        at_risk, events = self.at_risk[passed], self.events[passed]
        if 0 < risk < 1:
            trials = risk / (1 - risk) / float((events / (at_risk * (at_risk - events))).sum())
        else:
            trials = max(float(self.followed_at(np.array([horizon]))[0] + events.sum()), 1)
        return replace(proportion(risk * trials, trials, method="wilson"), value=risk)


def kaplan_meier(times: Floats, events: Booleans, weights: Floats | None = None) -> RiskCurve:
    """Those who left count for as long as they stayed."""
    weights = np.ones(len(times)) if weights is None else weights
    distinct, moment = np.unique(times, return_inverse=True)
    at_risk = np.bincount(moment, weights)[::-1].cumsum()[::-1]
    return RiskCurve(times=distinct, at_risk=at_risk, events=np.bincount(moment, weights * events))


def kaplan_meier_risk(
    horizon: float, events: Booleans, times: Floats, weights: Floats | None = None
) -> float:
    """The probability of the event by the horizon."""
    return kaplan_meier(times, events, weights).last_risk_by(horizon)


def auc_by(
    horizon: float, scores: Floats, times: Floats, events: Booleans, strata: Integers, inflation: float = 1
) -> Estimate:
    """The AUC of an event by the horizon against none, within strata (Uno et al. 2007).

    Each event counts for the inverse of the chance of being followed until then.
    """
    outcome, curve = outcome_by(horizon, events, times), kaplan_meier(times, events)
    left = -np.diff(np.append(curve.at_risk, 0)) - curve.events
    followed = np.cumprod(np.append(1, 1 - left / np.maximum(curve.at_risk - curve.events, 1)))
    weights = 1 / followed[np.searchsorted(curve.times, times)]
    won, compared, sizes = 0.0, 0.0, []
    for stratum in np.unique(strata):
        cases = (outcome == 1) & (strata == stratum)
        others = np.sort(scores[(outcome == 0) & (strata == stratum)])
        if cases.any() and len(others):
            below = np.searchsorted(others, scores[cases]) + np.searchsorted(others, scores[cases], "right")
            won += weights[cases] @ below / 2
            compared += weights[cases].sum() * len(others)
            sizes.append((round(weights[cases].sum() ** 2 / (weights[cases] ** 2).sum()), len(others)))
    return auc_interval(min(won / compared, 1), sizes, inflation) if sizes else Estimate()
