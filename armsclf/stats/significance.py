"""When a permutation test's p-value may be called significant."""

import math

ALPHA = 0.05


def is_significant(p_value: float | None) -> bool:
    return p_value is not None and p_value <= ALPHA


def can_be_significant(n_permutations: int) -> bool:
    return is_significant(1 / (n_permutations + 1))


def is_borderline(p_value: float, n_permutations: int) -> bool:
    """Whether p lies within two Monte Carlo standard errors of ALPHA, and is not the least possible."""
    error = math.sqrt(ALPHA * (1 - ALPHA) / n_permutations)
    return abs(p_value - ALPHA) < 2 * error and p_value > 1 / (n_permutations + 1)
