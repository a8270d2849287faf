"""How held-out values relate to the responses, from their sums."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from armsclf.arrays import Floats
from armsclf.compiled import kernel

# Values that vary less than this, against their size, differ by rounding alone.
_CONSTANT = 1e-5
# Otherwise one lucky candidate of a tiny sample would get all the weight, and an enormous scale.
_LARGEST_CORRELATION = 0.99


@kernel
def _sums(values: Floats, responses: Floats, weights: Floats) -> Floats:
    """The weighted Σv, Σv² and Σvr over the people, of shape (3, candidates, vectors, outputs)."""
    sums = np.empty((3, *values.shape[:3]))
    for candidate, vector, output in np.ndindex(values.shape[:3]):
        total = squares = products = 0.0
        for person in range(values.shape[3]):
            value = values[candidate, vector, output, person]
            weighted = value * weights[vector, output, person]
            total += weighted
            squares += weighted * value
            products += weighted * responses[vector, output, person]
        sums[0, candidate, vector, output] = total
        sums[1, candidate, vector, output] = squares
        sums[2, candidate, vector, output] = products
    return sums


def _balanced_weights(responses: Floats) -> Floats:
    """Twice the other class's share, so that they add up to the effective number of people."""
    first, second = responses < 0, responses > 0
    n_first, n_second = first.sum(axis=2, keepdims=True), second.sum(axis=2, keepdims=True)
    return np.asarray(2 * (first * n_second + second * n_first) / np.maximum(n_first + n_second, 1))


@dataclass(frozen=True, eq=False)
class Moments:
    """Means, of shape (candidates, vectors, outputs) or, for the responses alone, (vectors, outputs)."""

    n: Floats
    mean: Floats
    mean_square: Floats
    mean_product: Floats
    response_mean: Floats
    response_variance: Floats

    @classmethod
    def of(cls, values: Floats, responses: Floats, times_each: int = 1, balanced: bool = False) -> "Moments":
        """`values` are (candidates, vectors, outputs, people), in which everyone stands `times_each`.

        If `balanced`, the responses are two classes, which count alike.
        """
        weights = _balanced_weights(responses) if balanced else (~np.isnan(responses)).astype(float)
        responses, count = np.nan_to_num(responses), np.maximum(weights.sum(axis=2), 1)
        mean, mean_square, mean_product = _sums(values, responses, weights) / count
        weighted = weights * responses
        response_mean = weighted.sum(axis=2) / count
        response_variance = (weighted * responses).sum(axis=2) / count - response_mean**2
        return cls(count / times_each, mean, mean_square, mean_product, response_mean, response_variance)

    @cached_property
    def sd(self) -> Floats:
        """Infinite where the values or the responses do not vary, so that dividing by it gives 0."""
        variance = self.mean_square - self.mean**2
        varies = (variance > _CONSTANT**2 * self.mean_square) & (self.response_variance > 0)
        return np.asarray(np.sqrt(np.where(varies, variance, np.inf)))

    @cached_property
    def covariance(self) -> Floats:
        return self.mean_product - self.mean * self.response_mean

    @cached_property
    def correlation(self) -> Floats:
        found = self.covariance / self.sd / np.sqrt(self._divisor)
        return np.asarray(np.clip(found, -_LARGEST_CORRELATION, _LARGEST_CORRELATION))

    @property
    def t(self) -> Floats:
        return np.asarray(self.correlation * np.sqrt(self.n / (1 - self.correlation**2)))

    @property
    def midpoint(self) -> Floats:
        """The value expected for a response of 0: halfway between two classes that are coded ±1."""
        return np.asarray(self.mean - self.covariance / self._divisor * self.response_mean)

    @property
    def residual_sd(self) -> Floats:
        return np.asarray(self.sd * np.sqrt(1 - self.correlation**2))

    @property
    def distance(self) -> Floats:
        """Between the means of two classes that are coded ±1, in SDs: Cohen's d."""
        return np.asarray(2 * self.covariance / self._divisor / self.residual_sd)

    @cached_property
    def _divisor(self) -> Floats:
        return np.where(self.response_variance > 0, self.response_variance, 1)
