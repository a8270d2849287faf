"""95% confidence intervals.

Each takes an `inflation`: how many times the estimate's variance exceeds that of independent test people.
"""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

_Z = NormalDist().inv_cdf(0.975)


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float

    def complement(self) -> "Estimate":
        return Estimate(1 - self.value, 1 - self.high, 1 - self.low)


def proportion(hits: int, total: int, inflation: float = 1) -> Estimate | None:
    """Wilson's score interval; None for a share of nobody."""
    if total == 0:
        return None
    value, pull = hits / total, _Z**2 * inflation / total
    centre = (value + pull / 2) / (1 + pull)
    half = (pull * value * (1 - value) + pull**2 / 4) ** 0.5 / (1 + pull)
    return Estimate(value, max(0, min(centre - half, value)), min(1, max(centre + half, value)))


def mean_of(parts: list[Estimate | None]) -> Estimate | None:
    """The mean of estimates from different people, by adding their squared margins (MOVER)."""
    if not parts or None in parts:
        return None
    values, lows, highs = np.array([(part.value, part.low, part.high) for part in parts if part]).T
    below, above = (float(np.linalg.norm(limits - values)) / len(parts) for limits in (lows, highs))
    value = float(values.mean())
    return Estimate(value, max(0, value - below), min(1, value + above))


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
        return float(abs(theta - auc) - _Z * (inflation * variance) ** 0.5)

    inside = min(max(auc, 1e-12), 1 - 1e-12)
    return Estimate(
        auc, brentq(excess, 0, inside) if auc > 0 else 0, brentq(excess, inside, 1) if auc < 1 else 1
    )
