"""The quantities whose possible values are known from the column's name: age and head size."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from armsclf.arrays import Booleans, Floats

_AGE_NAME = re.compile(
    r"age((in)?(years?|yrs?|y))?((at)?(scan|mri|baseline|bl|inclusion|visit|onset))?((in)?(years?|yrs?))?"
    r"|(scan|mri|baseline)age|alter"
)
_HEAD_NAME = re.compile(
    r"(e|sb|vol)?(tiv|icv|ticv|(estimated)?(total)?intracranial(vol|volume))(in)?(?P<unit>ml|cm3|ccm?|mm3|l)?"
)
_YEARS = {
    **dict.fromkeys(("year", "yr", "y", "a", "jahre"), 1.0),
    **dict.fromkeys(("month", "mo", "mon", "mth", "m", "monate"), 1 / 12),
    **dict.fromkeys(("week", "wk", "w", "wochen"), 7 / 365.25),
    **dict.fromkeys(("day", "d", "tage"), 1 / 365.25),
}
_MILLILITRES = {
    **dict.fromkeys(("ml", "cm3", "cc", "ccm", "millilitre", "milliliter"), 1.0),
    **dict.fromkeys(("mm3", "cubicmillimetre", "cubicmillimeter"), 0.001),
    **dict.fromkeys(("l", "litre", "liter", "dm3"), 1000.0),
}


@dataclass(frozen=True)
class Quantity:
    """`least` and `most` are in `unit`, and `sizes` gives other units in it. `check` is for --allow."""

    check: str
    unit: str
    least: float
    most: float
    sizes: Mapping[str, float]

    def size_of(self, units: str) -> float | None:
        return self.sizes.get(unit_key(units))

    def is_possible(self, numbers: Floats) -> Booleans:
        return np.asarray((self.least <= numbers) & (numbers <= self.most))


AGE = Quantity("age", "years", 0, 120, _YEARS)
HEAD_SIZE = Quantity("head-size", "ml", 400, 3000, _MILLILITRES)


def quantity_of(name: str) -> Quantity | None:
    """The file's name may stand before the column's, as in lh.eTIV."""
    for key in map(_letters_and_digits, {name, name.rpartition(".")[2]}):
        if _AGE_NAME.fullmatch(key):
            return AGE
        if _HEAD_NAME.fullmatch(key):
            return HEAD_SIZE
    return None


def unit_key(units: str) -> str:
    """What spellings of one unit share: mm^3 and mm³, or Months and month."""
    key = _letters_and_digits(units.replace("µ", "u").replace("μ", "u"))
    key = key.removeprefix("age").removeprefix("in").removesuffix("old")
    return key.removesuffix("s") if len(key) > 2 else key


def stated_head_unit(name: str, units: str) -> float | None:
    """The unit of a head size in ml, if the sidecar or the name (tiv_ml) states it."""
    named = _HEAD_NAME.fullmatch(_letters_and_digits(name))
    return HEAD_SIZE.size_of(units) or HEAD_SIZE.size_of((named and named["unit"]) or "")


def apparent_head_unit(numbers: Floats) -> float:
    """The unit, in ml, that makes most of the head sizes possible. No value fits two."""
    return max((1.0, 0.001, 1000.0), key=lambda size: int(HEAD_SIZE.is_possible(numbers * size).sum()))


def _letters_and_digits(text: str) -> str:
    return "".join(filter(str.isalnum, text.casefold().replace("³", "3")))
