"""Telling a code for a missing value, such as -999, from a measurement."""

import math
from collections.abc import Collection
from itertools import takewhile

import numpy as np

from armsclf.arrays import Booleans, Floats
from armsclf.cohort.tables.numbers import number_readings

# The least and the greatest value that a saved model expects.
Range = tuple[float, float]

MISSING_WORDS = frozenset(
    {"missing", "unknown", "don't know", "refused", "no data", "n.d", "k.a", "unbekannt"}
    | {f"not {word}" for word in ("known", "available", "assessed", "recorded", "collected", "done")}
)

_NINES = [10.0**digits - 1 for digits in range(1, 10)]
_USUAL_CODES = frozenset(sign * code for code in (*_NINES, 99.9, 99.99, 999.9, 999.99) for sign in (-1, 1))
_RARER_CODES = frozenset(
    {sign * nines / 9 * digit for nines in _NINES for digit in (7, 8) for sign in (-1, 1)}
    | {sign * (nines - less) for nines in _NINES[1:] for less in (1, 2) for sign in (-1, 1)}
    | {-1.0, -2.0, -3.0, -4.0, -5.0, -6.0, -66.0, -666.0, 666.0, -1000.0}
)
_CODES = _USUAL_CODES | _RARER_CODES
_FEWEST_FOR_A_TAIL = 8
_FEWEST_FOR_A_VOID_ROW = 3
# A code lies this many of the tail's mean steps beyond the other values, and is this unlikely as one of them.
_LEAST_DISTANCE = 2.0
_CHANCE_OF_A_USUAL_CODE, _CHANCE_OF_A_RARER_CODE = 3e-3, 1e-4
_LEAST_RATIO = 1.25
_SDS_FROM_ZERO = 7
_MOST_ITEMS = 1000


def likely_codes(numbers: Floats, seen: Range | None = None, n_columns: int = 1) -> list[float]:
    """The values that look like codes, and lie far outside the column's other values.

    Among `n_columns` that are judged together, chance puts more real values there, so the bar is higher.
    """
    values = numbers[~np.isnan(numbers)]
    found: list[float] = []
    for side in (-1, 1):
        # Codes come in sets, such as 77, 88 and 99, so the innermost is tried first.
        outermost = (side * np.unique(side * values[side * values > 0])[::-1]).tolist()
        for code in reversed(list(takewhile(_CODES.__contains__, outermost))):
            is_other = side * values < side * code
            if _is_code(code, values[~is_other], values[is_other], seen, n_columns):
                found += np.unique(values[~is_other]).tolist()
                values = values[is_other]
                break
    return sorted([*found, 0.0] if _zero_is_code(values, seen) else found)


def may_have_codes(table: Floats) -> Booleans:
    """Which columns, of shape (people, columns), are worth a look by `likely_codes`."""
    least, most = np.fmin.reduce(table, initial=np.inf), np.fmax.reduce(table, initial=-np.inf)
    few_zeros = (least <= 0) & np.isin((table == 0).sum(axis=0), range(1, _most_zeros(len(table)) + 1))
    ends_in_code = np.isin(most, list(_CODES))
    if (ends_in_code & (most < 10)).sum() > _MOST_ITEMS:  # They are counts, then, and no questionnaire.
        ends_in_code &= most >= 10
    return np.asarray(few_zeros | np.isin(least, list(_CODES)) | ends_in_code)


def void_shares(table: Floats, never_zero: Booleans) -> Floats:
    """Each row's share of codes, and of zeros in the columns where those are rare or `never_zero`."""
    is_void = table == 0
    is_void &= never_zero | (2 * is_void.sum(axis=0) < len(table))
    coded = may_have_codes(table)
    is_void[:, coded] |= np.isin(table[:, coded], [code for code in _CODES if abs(code) >= 9])
    counts = is_void.sum(axis=1)
    return np.where(counts >= _FEWEST_FOR_A_VOID_ROW, counts / table.shape[1], 0.0)


def codes_among_labels(labels: Collection[str]) -> set[str]:
    """The labels that are likely codes: numbers far from the other numbers, or -99 among words."""
    value = {
        label: min(found.values(), key=abs) for label in set(labels) if (found := number_readings(label))
    }
    if all(label in value for label in labels):
        codes = likely_codes(np.array([value[label] for label in labels], dtype=np.float64))
    else:
        codes = list(value.values()) if _CODES.issuperset(value.values()) else []
    return {label for label, number in value.items() if number in codes}


def _is_code(code: float, suspects: Floats, others: Floats, seen: Range | None, n_columns: int) -> bool:
    """Whether `code`, the innermost of the `suspects`, is far from the `others` and from a model's range."""
    if code <= -77 and (others >= 0).all():
        return True
    if seen and seen[0] < code < seen[1]:
        return False
    if seen and code in _USUAL_CODES and code != 9 and _is_far_from_model(code, others, seen):
        return True
    distinct, counts = np.unique(others, return_counts=True)
    is_yes_or_no = distinct.tolist() in ([0, 1], [1, 2]) and counts.min() > math.log2(n_columns)
    if is_yes_or_no and abs(code) >= 7:
        return True
    if len(others) < _FEWEST_FOR_A_TAIL or len(distinct) < 2:
        # Too little is known of the spread, so only another order of magnitude counts.
        usual = np.abs([*others, *(seen or ())])
        return bool(abs(code) >= (9 * usual.max(initial=11) if len(usual) else 999))
    if code < 0 <= distinct[0] and (code == -9 or distinct[0] > 2 * others.std()):
        return True
    if code > 0 and suspects.max() < 9:  # Without a 9, these are seven days a week or eight hours a day.
        return False
    return _is_beyond_tail(code, len(suspects), np.sign(code) * others, n_columns)


def _is_far_from_model(code: float, others: Floats, seen: Range) -> bool:
    least, most = others.min(initial=seen[0]), others.max(initial=seen[1])
    was_fitted_on = code in seen
    return was_fitted_on or bool(max(code - most, least - code) > 2 * (most - least))


def _is_beyond_tail(code: float, count: int, lower: Floats, n_columns: int) -> bool:
    """`lower` has the other values, mirrored if the code is negative."""
    if abs(code) < _LEAST_RATIO * lower.max():  # as 99 among percentiles
        return False
    distance, log_chance = _place_in_tail(abs(code), lower)
    limit = _CHANCE_OF_A_USUAL_CODE if code in _USUAL_CODES else _CHANCE_OF_A_RARER_CODE
    is_far = distance >= (_LEAST_DISTANCE / 2 if count > 1 and code in _USUAL_CODES else _LEAST_DISTANCE)
    return is_far and count * log_chance < math.log(limit / n_columns)


def _place_in_tail(value: float, lower: Floats) -> tuple[float, float]:
    """How far `value` lies above the `lower` ones, and the log of the chance that their tail gives just it.

    The tail is taken to be exponential on a logarithmic scale. That is heavy enough for laboratory values.
    """
    lower = np.sort(lower)
    step = float(np.diff(np.unique(lower)).min())
    unit = max(float(np.median(np.abs(lower))), step)
    tail = np.arcsinh(lower[-max(6, len(lower) // 4) :] / unit)
    next_value = math.asinh((lower[-1] + step) / unit)
    mean_step = float((tail[1:] - tail[0]).mean() + (next_value - tail[-1]) / 2)
    if mean_step <= 0:  # The values differ only by rounding.
        return math.inf, -math.inf
    distance = (math.asinh(value / unit) - next_value) / mean_step
    values_per_step = max(mean_step * math.hypot(value, unit) / step, 1)
    return distance, -distance - math.log(values_per_step)


def _most_zeros(n_people: int) -> int:
    return max(n_people // 5, 1)


def _zero_is_code(values: Floats, seen: Range | None) -> bool:
    """FreeSurfer writes 0 for a region that it could not measure. Many zeros are real, as in a dose."""
    others = values[values != 0]
    if len(others) == len(values) or len(values) - len(others) > _most_zeros(len(values)):
        return False
    if seen and len(others) < _FEWEST_FOR_A_TAIL:
        return seen[0] > 2 * (seen[1] - seen[0]) > 0
    is_measured = len(np.unique(others)) >= _FEWEST_FOR_A_TAIL
    return is_measured and others.min() > _SDS_FROM_ZERO * others.std()
