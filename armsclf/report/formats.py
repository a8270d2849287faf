"""Numbers as readers see them, the same in pages, figures and the terminal."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import count
from typing import TypeGuard

import pandas as pd

from armsclf.stats.estimates import Estimate
from armsclf.stats.significance import ALPHA

UNDEFINED = "n/a"
_SMALLEST_P = 0.0001

Interval = Sequence[float | None] | None
Format = Callable[[float | None], str]


def is_known(value: float | None) -> TypeGuard[float]:
    return not pd.isna(value)


def number(value: float | None, digits: int = 2) -> str:
    """Fixed decimals, a true minus sign, and no negative zero."""
    if not is_known(value):
        return UNDEFINED
    return f"{value:z.{digits}f}".replace("-", "−").replace("inf", "∞")


def percent(fraction: float | None, digits: int = 1, sign: str = "%") -> str:
    """A fraction in per cent. Only 0 and 1 themselves are shown as 0% and 100%."""
    if not is_known(fraction):
        return UNDEFINED
    step = 10.0**-digits
    if 0 < fraction < 1 and round(100 * fraction, digits) in (0, 100):
        bound = f"<{number(step, digits)}" if fraction < 0.5 else f">{number(100 - step, digits)}"
        return bound + sign
    return number(100 * fraction, digits) + sign


def auc(area: float | None) -> str:
    """Two decimals. Only a perfect area is shown as 1.00."""
    return ">0.99" if is_known(area) and 0.995 <= area < 1 else number(area)


def span(bounds: Interval, written: Format) -> str:
    """'0.61 to 0.83', or '' where there is no interval."""
    if bounds is None or not all(map(is_known, bounds)):
        return ""
    return " to ".join(map(written, bounds))


def interval(bounds: Interval, digits: int = 2) -> str:
    return span(bounds, partial(number, digits=digits))


def percent_interval(bounds: Interval, digits: int = 1, sign: str = "%") -> str:
    return span(bounds, partial(percent, digits=digits, sign=sign))


def with_interval(estimate: Estimate, written: Format = number) -> str:
    """'0.72 (95% CI 0.61 to 0.83)'."""
    bounds = span(estimate.bounds, written)
    return written(estimate.value) + (f" (95% CI {bounds})" if bounds else "")


def p_value(p: float | None) -> str:
    """Two significant digits, or as many more as keep p on its own side of 0.05. Never 0."""
    if not is_known(p):
        return UNDEFINED
    if p < _SMALLEST_P:
        return f"< {_SMALLEST_P}"
    roundings = (f"{p:#.{digits}g}" for digits in count(2))
    return next(
        text for text in roundings if (float(text) < ALPHA, float(text) > ALPHA) == (p < ALPHA, p > ALPHA)
    )


def p_statement(p: float | None) -> str:
    """'p = 0.032', 'p < 0.0001' or 'not tested'."""
    if not is_known(p):
        return "not tested"
    return f"p {p_value(p)}" if p < _SMALLEST_P else f"p = {p_value(p)}"


def counted(n: int, singular: str = "participant") -> str:
    """'1 participant', '2,000 participants', '3 scans'."""
    return f"{n:,} {singular}{'' if n == 1 else 's'}"


def series(words: Iterable[object]) -> str:
    """'a', 'a and b', 'a, b and c'."""
    items = [str(word) for word in words]
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def printable(text: str) -> str:
    """Users' text on one line, without the control characters that a terminal would obey."""
    return " ".join("".join(letter if letter.isprintable() else " " for letter in text).split())
