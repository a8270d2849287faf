"""The three ways in which model.json gives a finding its likelihood ratio."""

import math
import operator
from abc import abstractmethod
from itertools import pairwise
from typing import Annotated, Any, Literal, Self

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict, Discriminator, Field, PositiveFloat, Tag, model_validator

from armsclf.arrays import Floats
from armsclf.errors import InputError, listing
from armsclf.settings.base import Several

Rule = Literal[">", ">=", "<", "<=", "="]
RULES = {">": operator.gt, ">=": operator.ge, "<": operator.lt, "<=": operator.le, "=": operator.eq}


class Stored(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)


class _Predictor(Stored):
    """`seen` is the range of the numbers that the model was fitted on or, if there were just two, `codes`
    holds them. `published` ratios are never shrunk.
    """

    name: str
    published: bool = False
    seen: tuple[float, float] | None = None
    codes: tuple[float, float] | None = None

    @property
    @abstractmethod
    def results(self) -> list[tuple[str, float]]:
        """Each result in words, with its ratio. For a curve these are its points."""

    @property
    def levels(self) -> dict[str, float]:
        """For text, each value's ratio. Empty for numbers."""
        return {}

    @property
    def plausible(self) -> tuple[float, float] | None:
        """Some new values always lie a little outside those seen. Another unit puts them far out."""
        if self.seen is None:
            return None
        least, most = self.seen
        return least - (most - least) / 2, most + (most - least) / 2

    def log_ratios(self, values: pd.Series) -> Floats:
        """NaN where a value is missing."""
        levels = self.levels
        if unknown := set(values.dropna()) - levels.keys():
            raise InputError(
                f"Column '{self.name}' has {listing(sorted(map(repr, unknown)))}, "
                f"but the model knows only {listing(levels)}."
            )
        return np.asarray(np.log(_numbers(values.map(levels))))


class Predictor(_Predictor):
    """A finding is positive by `rule` and `cutoff` if it is a number, or by `positive` if it is text."""

    rule: Rule | None = None
    cutoff: float | None = None
    positive: Several[str] = ()
    negative: Several[str] = ()
    lr_positive: PositiveFloat
    lr_negative: PositiveFloat

    @model_validator(mode="before")
    @classmethod
    def _ratios_from_rates(cls, typed: Any) -> Any:
        if not isinstance(typed, dict) or not {"sensitivity", "specificity"} <= typed.keys():
            return typed
        rest = dict(typed)
        sensitivity, specificity = rates = rest.pop("sensitivity"), rest.pop("specificity")
        if not all(isinstance(rate, float) and 0 < rate < 1 for rate in rates):
            raise ValueError("sensitivity and specificity must be fractions above 0 and below 1")
        if rest.keys() & {"lr_positive", "lr_negative"}:
            raise ValueError("give either the ratios or sensitivity and specificity")
        return rest | {
            "lr_positive": sensitivity / (1 - specificity),
            "lr_negative": (1 - sensitivity) / specificity,
        }

    @model_validator(mode="after")
    def _has_one_definition(self) -> Self:
        given = [self.rule is not None, self.cutoff is not None, bool(self.positive), bool(self.negative)]
        if given not in ([True, True, False, False], [False, False, True, True]):
            raise ValueError("give rule and cutoff for numbers, or the positive and negative values for text")
        if set(self.positive) & set(self.negative):
            raise ValueError("a value cannot be both positive and negative")
        return self

    @property
    def definition(self) -> str:
        return " or ".join(self.positive) or f"{self.rule} {self.cutoff:.10g}"

    @property
    def results(self) -> list[tuple[str, float]]:
        return [
            (self.definition, self.lr_positive),
            (" or ".join(self.negative) or "otherwise", self.lr_negative),
        ]

    @property
    def levels(self) -> dict[str, float]:
        return dict.fromkeys(self.negative, self.lr_negative) | dict.fromkeys(self.positive, self.lr_positive)

    def log_ratios(self, values: pd.Series) -> Floats:
        if self.rule is None or self.cutoff is None:
            return super().log_ratios(values)
        numbers = _numbers(values)
        ratios = np.where(RULES[self.rule](numbers, self.cutoff), self.lr_positive, self.lr_negative)
        return np.where(np.isnan(numbers), np.nan, np.log(ratios))


class CurvePredictor(_Predictor):
    """Points of a value and its ratio. The log ratio is straight between them, and flat beyond them."""

    curve: tuple[tuple[float, PositiveFloat], ...]

    @model_validator(mode="after")
    def _is_in_order(self) -> Self:
        if len(self.curve) < 2 or any(left[0] >= right[0] for left, right in pairwise(self.curve)):
            raise ValueError("a curve needs two or more points [value, ratio], with rising values")
        return self

    @property
    def slope(self) -> float:
        """The change in the log ratio for each unit, from the first point to the last."""
        (left, first), (right, last) = self.curve[0], self.curve[-1]
        return math.log(last / first) / (right - left)

    @property
    def results(self) -> list[tuple[str, float]]:
        names = [f"{value:.10g}" for value, _ in self.curve]
        if not self.codes:
            names = [f"{names[0]} or less", *names[1:-1], f"{names[-1]} or more"]
        return [(name, ratio) for name, (_, ratio) in zip(names, self.curve, strict=True)]

    def log_ratios(self, values: pd.Series) -> Floats:
        points, ratios = np.transpose(self.curve)
        return np.asarray(np.interp(_numbers(values), points, np.log(ratios)))


class CategoryPredictor(_Predictor):
    """Text, each of whose values has its own ratio."""

    categories: dict[str, PositiveFloat] = Field(min_length=2)

    @property
    def results(self) -> list[tuple[str, float]]:
        return list(self.categories.items())

    @property
    def levels(self) -> dict[str, float]:
        return self.categories


# The tag of each kind stands in the place of a validation error.
KINDS = _CUT, _CURVED, _CATEGORICAL = "cut", "curved", "categorical"


def _kind(predictor: Any) -> str:
    keys = dict(predictor) if isinstance(predictor, dict | BaseModel) else {}
    if "curve" in keys:
        return _CURVED
    return _CATEGORICAL if "categories" in keys else _CUT


AnyPredictor = Annotated[
    Annotated[Predictor, Tag(_CUT)]
    | Annotated[CurvePredictor, Tag(_CURVED)]
    | Annotated[CategoryPredictor, Tag(_CATEGORICAL)],
    Discriminator(_kind),
]


def _numbers(values: pd.Series) -> Floats:
    return np.asarray(values.to_numpy(dtype=float, na_value=np.nan))
