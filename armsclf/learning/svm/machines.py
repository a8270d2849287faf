"""Fitted SVMs, as a saved model holds them."""

from typing import Self

import numpy as np
from pydantic import ConfigDict, PositiveFloat, model_validator

from armsclf.arrays import Floats
from armsclf.stats.records import Array, Record


def apply_kernel(products: Floats, lengths: Floats, gamma: float | None) -> Floats:
    """The kernel from inner products and the sums of two squared lengths, over the mean squared distance."""
    return 2 * products if gamma is None else np.exp(gamma * (2 * products - lengths))


class Machines(Record):
    """Every pair's SVM on the first components, without intercepts.

    With `spans_all` they were trained on all components, so what a new person has beyond those adds distance.
    """

    model_config = ConfigDict(allow_inf_nan=False)

    score_scales: Array  # (components,) divide the scores
    support_scores: Array  # (support vectors, components)
    coefficients: Array  # (pairs, support vectors), 0 where a pair does not use one
    gamma: PositiveFloat | None  # over `squared_distance`; None for the linear kernel
    squared_distance: PositiveFloat
    spans_all: bool

    @model_validator(mode="after")
    def _shapes_agree(self) -> Self:
        if self.support_scores.shape != (self.coefficients.shape[1], len(self.score_scales)):
            raise ValueError("the support vectors do not match their coefficients")
        return self

    def values(self, scores: Floats, remainder: float) -> Floats:
        """Each pair's value for one person, so that not even rounding depends on other people."""
        return np.asarray(self.coefficients @ self._kernel(self._scaled(scores), remainder))

    def gradients(self, scores: Floats, remainder: float) -> tuple[Floats, Floats]:
        """How the values change with the first scores, as (pairs, components), and with the remainder."""
        row, reach = self._scaled(scores), 2 / self.squared_distance
        if self.gamma is None:
            slopes = reach * self.coefficients @ self.support_scores / self.score_scales
            return slopes, np.zeros(len(slopes))
        pulls = self.gamma * reach * self.coefficients * self._kernel(row, remainder)
        by_remainder = -pulls.sum(axis=1) / 2 if self.spans_all else np.zeros(len(pulls))
        return pulls @ (self.support_scores - row) / self.score_scales, by_remainder

    def widths_from_centre(self, scores: Floats, remainder: float) -> float:
        """How far a person lies from the training mean, in widths of the kernel. A linear one has no end."""
        squared = (self._scaled(scores) ** 2).sum() + (remainder if self.spans_all else 0)
        return float(np.sqrt((self.gamma or 0) * squared / self.squared_distance))

    def _scaled(self, scores: Floats) -> Floats:
        return np.asarray(scores[: len(self.score_scales)] / self.score_scales)

    def _kernel(self, row: Floats, remainder: float) -> Floats:
        lengths = (self.support_scores**2).sum(axis=1) + row @ row + (remainder if self.spans_all else 0)
        products = self.support_scores @ row
        return apply_kernel(products / self.squared_distance, lengths / self.squared_distance, self.gamma)
