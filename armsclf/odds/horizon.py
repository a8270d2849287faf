"""Outcomes by a fixed time, when follow-up differs between people."""

import numpy as np

from armsclf.arrays import Booleans, Floats


def outcome_by(horizon: float, events: Booleans, times: Floats) -> Floats:
    """1 for an event by the horizon, 0 for reaching it without one, and NaN for leaving before it."""
    return np.where(events & (times <= horizon), 1.0, np.where(times >= horizon, 0.0, np.nan))


def kaplan_meier_risk(horizon: float, events: Booleans, times: Floats) -> float:
    """The probability of the event by the horizon. Those who left count for as long as they stayed."""
    moments, happened = np.unique(times[events & (times <= horizon)], return_counts=True)
    at_risk = len(times) - np.searchsorted(np.sort(times), moments)
    return 1 - float(np.prod(1 - happened / at_risk))
