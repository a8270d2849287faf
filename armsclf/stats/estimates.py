"""Numbers with 95% intervals. NaN stands for what the data cannot tell.

An `inflation` says how many times an estimate's variance exceeds that of independent test people.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import Literal

import numpy as np

from armsclf.arrays import Booleans, Floats, Integers

TAIL = 0.025
Z = NormalDist().inv_cdf(1 - TAIL)

IntervalMethod = Literal["exact", "wilson"]


@dataclass(frozen=True)
class Estimate:
    """False if the value is unknown."""

    value: float = math.nan
    low: float = math.nan
    high: float = math.nan

    def __bool__(self) -> bool:
        return not math.isnan(self.value)

    @property
    def bounds(self) -> tuple[float, float] | None:
        return None if math.isnan(self.low) else (self.low, self.high)

    def columns(self, name: str) -> dict[str, float]:
        """Its three cells in a table's row."""
        return {name: self.value, f"{name}_low": self.low, f"{name}_high": self.high}


def proportion(
    count: float, total: float, weight: float = 1, *, method: IntervalMethod = "exact", inflation: float = 1
) -> Estimate:
    """A share with Clopper and Pearson's or Wilson's interval. Each of `count` counts `weight` times."""
    if not total:
        return Estimate()
    limits = _exact_limits if method == "exact" else _wilson_limits
    shares = count / total, *limits(count / inflation, total / inflation)
    if weight != 1:
        return Estimate(*(weight * share / (weight * share + (1 - share)) for share in shares))
    return Estimate(shares[0], min(shares), max(shares))


def _exact_limits(count: float, total: float) -> tuple[float, float]:
    from scipy.special import betaincinv

    low = betaincinv(count, total - count + 1, TAIL) if count else 0
    high = betaincinv(count + 1, total - count, 1 - TAIL) if count < total else 1
    return float(low), float(high)


def _wilson_limits(count: float, total: float) -> tuple[float, float]:
    share, pull = count / total, Z**2 / total
    centre = (share + pull / 2) / (1 + pull)
    half = math.sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
    return max(0.0, centre - half), min(1.0, centre + half)


def mean_of_shares(parts: Sequence[Estimate]) -> Estimate:
    """The mean of shares of different people, by adding their squared margins (MOVER)."""
    if not parts or not all(parts):
        return Estimate()
    values, lows, highs = np.array([(part.value, part.low, part.high) for part in parts]).T
    below, above = (float(np.linalg.norm(limits - values)) / len(parts) for limits in (lows, highs))
    value = float(values.mean())
    return Estimate(value, max(0, value - below), min(1, value + above))


def mean(values: Floats, inflation: float = 1) -> Estimate:
    """A mean with Student's interval."""
    from scipy.special import stdtrit

    if len(values) < 2:
        return Estimate(*values.tolist())
    centre = float(values.mean())
    margin = float(stdtrit(len(values) - 1, 1 - TAIL) * np.sqrt(inflation * values.var(ddof=1) / len(values)))
    return Estimate(centre, centre - margin, centre + margin)


def normal_estimate(value: float, variance: float, least: float, most: float) -> Estimate:
    margin = Z * math.sqrt(variance)
    return Estimate(value, *np.clip([value - margin, value + margin], least, most).tolist())


def normal_p_value(difference: float, variance: float) -> float:
    """Two-sided. Without variance, no difference gives 1 and any other gives 0."""
    if variance == 0:
        return float(difference == 0)
    return math.erfc(abs(difference) / math.sqrt(2 * variance))


def family_inflation(families: Integers | None) -> float:
    """Relatives count as one person, which is the worst case."""
    if families is None or not len(families):
        return 1.0
    return float(np.bincount(families)[families].mean())


def person_weights(events: Booleans, event_weight: float) -> Floats:
    """Weights with a mean of 1, in which an event counts `event_weight` times."""
    weights = np.where(events, event_weight, 1.0)
    return np.asarray(weights * len(weights) / (weights.sum() or 1))
