"""Numbers with 95% intervals. NaN stands for what the data cannot tell."""

import math
from dataclasses import dataclass, fields, is_dataclass
from typing import Any

import numpy as np
from scipy.special import betaincinv, ndtr, ndtri, stdtrit

from armsclf.arrays import Booleans, Floats

TAIL = 0.025
Z = float(ndtri(1 - TAIL))


@dataclass(frozen=True)
class Estimate:
    value: float = math.nan
    low: float = math.nan
    high: float = math.nan


def proportion(count: int, total: int, weight: float = 1) -> Estimate:
    """A share with its exact (Clopper–Pearson) interval. Each of `count` counts `weight` times."""
    if not total:
        return Estimate()
    low = betaincinv(count, total - count + 1, TAIL) if count else 0
    high = betaincinv(count + 1, total - count, 1 - TAIL) if count < total else 1
    shares = count / total, float(low), float(high)
    return Estimate(*(weight * share / (weight * share + (1 - share)) for share in shares))


def person_weights(events: Booleans, event_weight: float) -> Floats:
    """Weights with a mean of 1, in which an event counts `event_weight` times."""
    weights = np.where(events, event_weight, 1.0)
    return np.asarray(weights * len(weights) / (weights.sum() or 1))


def mean(values: Floats, inflation: float = 1) -> Estimate:
    """A mean with Student's interval, its variance multiplied by `inflation`."""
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
    return 2 * float(ndtr(-abs(difference) / math.sqrt(variance)))


def as_record(result: Any) -> Any:
    """A result as nested dictionaries, in which an estimate `x` becomes `x` and `x_ci`."""
    if isinstance(result, list | tuple):
        return [as_record(item) for item in result]
    if not is_dataclass(result):
        return result
    record: dict[str, Any] = {}
    for field in fields(result):
        value = getattr(result, field.name)
        if isinstance(value, Estimate):
            record[field.name] = value.value
            record[f"{field.name}_ci"] = None if math.isnan(value.low) else [value.low, value.high]
        else:
            record[field.name] = as_record(value)
    return record
