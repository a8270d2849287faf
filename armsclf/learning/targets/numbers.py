"""A number as a target, such as a symptom score or age."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from armsclf.arrays import Booleans, Floats, Integers
from armsclf.learning.targets.base import Readout, Target
from armsclf.stats.estimates import Estimate, mean
from armsclf.stats.permutations import LogLikelihood

GAP_COLUMN = "age_gap"


class NumberReadout(Readout):
    """For age, `gap_line` is the intercept and slope of the prediction's error on the true age."""

    task: Literal["regression"] = "regression"
    gap_line: tuple[float, float] | None = None

    def columns(self, values: Floats, target: Target | None) -> dict[str, Floats]:
        if self.gap_line is None or not isinstance(target, Numbers):
            return {}
        intercept, slope = self.gap_line
        return {GAP_COLUMN: values[0] - target.true - (intercept + slope * target.true)}


@dataclass(frozen=True, eq=False)
class Numbers(Target):
    """`codes` index `numbers`. A learner's one value is the predicted number."""

    codes: Integers
    numbers: Floats
    is_age: bool = False
    measure = "mae"

    @classmethod
    def of(cls, numbers: Floats, is_age: bool = False) -> "Numbers":
        return cls(np.arange(len(numbers)), np.asarray(numbers, dtype=float), is_age)

    @property
    def true(self) -> Floats:
        return self.numbers[self.codes]

    def take(self, people: Booleans) -> Self:
        return replace(self, codes=self.codes[people])

    def responses(self, codes: Integers) -> Floats:
        numbers = self.numbers[codes][:, None]
        return np.asarray(numbers - numbers.mean(axis=2, keepdims=True))

    def units(self, held_out: Callable[[], Floats], codes: Integers) -> tuple[Floats, Floats]:
        """The least-squares slope, which cannot be negative, and the mean. A value of 0 predicts the mean."""
        values = held_out()
        squares = (values**2).sum(axis=2)
        slope = (values * self.responses(codes)).sum(axis=2) / np.where(squares > 0, squares, 1)
        return np.maximum(slope, 0), self.numbers[codes].mean(axis=1, keepdims=True)

    def score(self, values: Floats, codes: Integers) -> Floats:
        return np.asarray(-np.abs(values[..., 0, :] - self.numbers[codes]).mean(axis=-1))

    def influence(self, values: Floats) -> Floats:
        errors = np.abs(values[0] - self.true)
        return np.asarray((errors - errors.mean()) / np.sqrt(len(errors) * max(len(errors) - 1, 1)))

    def estimate(self, values: Floats, inflation: float = 1) -> Estimate:
        found = mean(np.abs(values[0] - self.true), inflation)
        return replace(found, low=float(np.maximum(found.low, 0)))

    def log_likelihood(self, covariates: Floats) -> LogLikelihood:
        """Gaussian, around a ridge regression."""
        terms = np.column_stack([np.ones(len(covariates)), covariates])
        penalty = np.diag([0.0, *np.ones(covariates.shape[1])])
        inverse = np.linalg.inv(terms.T @ terms + penalty)
        expected = terms @ (inverse @ (terms.T @ self.true))
        freedom = max(len(terms) - np.trace(inverse @ terms.T @ terms), 1)
        variance = ((self.true - expected) ** 2).sum() / freedom
        return _Gaussian(self.numbers, expected, max(variance, 1e-12))

    def readout(self, held_out: Floats) -> NumberReadout:
        if not self.is_age:
            return NumberReadout()
        errors, centred = held_out[:, 0].mean(axis=0) - self.true, self.true - self.true.mean()
        slope = centred @ errors / (centred @ centred or 1)
        return NumberReadout(gap_line=(errors.mean() - slope * self.true.mean(), slope))


@dataclass(frozen=True, eq=False)
class _Gaussian:
    numbers: Floats
    expected: Floats
    variance: float

    def __call__(self, people: Integers, codes: Integers) -> Floats:
        return np.asarray(-((self.numbers[codes] - self.expected[people]) ** 2) / (2 * self.variance))
