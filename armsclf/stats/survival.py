"""Outcomes by a fixed time, when follow-up differs between people."""

from dataclasses import dataclass, replace

import numpy as np

from armsclf.arrays import Booleans, Floats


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


def kaplan_meier_risk(
    horizon: float, events: Booleans, times: Floats, weights: Floats | None = None
) -> float:
    """The probability of the event by the horizon. Those who left count for as long as they stayed."""
    weights = np.ones(len(times)) if weights is None else weights
    moment = np.unique(times, return_inverse=True)[1]
    happened = np.bincount(moment, weights * (events & (times <= horizon)))
    at_risk = np.bincount(moment, weights)[::-1].cumsum()[::-1]
    return 1 - float(np.prod(1 - happened / at_risk))
