"""What the search, the permutations and the saved model need of a target."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, Literal, Self

import numpy as np
from pydantic import ConfigDict

from armsclf.arrays import Booleans, Floats, Integers
from armsclf.stats.estimates import Estimate
from armsclf.stats.permutations import LogLikelihood
from armsclf.stats.records import Record

if TYPE_CHECKING:
    from armsclf.learning.moments import Moments

Measure = Literal["balanced_accuracy", "mae", "c_index"]


class Readout(Record):
    """Turns a model's values into what users read, as calibrated on held-out values."""

    model_config = ConfigDict(allow_inf_nan=False)

    @abstractmethod
    def columns(self, values: Floats, target: "Target | None") -> dict[str, Floats]:
        """From values of shape (outputs, people). `target` holds their true outcomes, if these are known."""


class Target(ABC):
    """Each person's outcome is a code, so that a permutation is just another vector of codes.

    Where a method takes `codes`, they have the shape (vectors, people), and its values the shape
    (..., vectors, outputs, people). Elsewhere values have the shape (outputs, people).
    """

    codes: Integers
    measure: ClassVar[Measure]

    @property
    def n_outputs(self) -> int:
        """How many values a learner gives for each person."""
        return 1

    @abstractmethod
    def take(self, people: Booleans) -> Self: ...

    @abstractmethod
    def responses(self, codes: Integers) -> Floats:
        """What good values correlate with, as (vectors, outputs, people); NaN for whoever has no say."""

    def centre_and_scale(self, moments: "Moments") -> tuple[Floats, Floats]:
        """What puts held-out values with these moments on a common scale."""
        return moments.mean, moments.sd

    def units(self, held_out: Callable[[], Floats], codes: Integers) -> tuple[Floats, Floats]:
        """The factor and the intercept, of shape (vectors, outputs), that give values their final unit."""
        return np.ones((len(codes), self.n_outputs)), np.zeros((len(codes), self.n_outputs))

    @abstractmethod
    def score(self, values: Floats, codes: Integers) -> Floats:
        """The `measure`, negated if lower is better. Of shape (..., vectors)."""

    @abstractmethod
    def influence(self, values: Floats) -> Floats:
        """Each person's part in the `measure`'s sampling error: the squares add up to its variance."""

    @abstractmethod
    def estimate(self, values: Floats, inflation: float = 1) -> Estimate:
        """The `measure` with its interval."""

    def hypotheses(self) -> list["Hypothesis"]:
        """What the permutations test. The first is that the features say nothing of the target."""
        return [Hypothesis(np.ones(len(self.codes), bool), self.score)]

    @abstractmethod
    def log_likelihood(self, covariates: Floats) -> LogLikelihood:
        """How likely each outcome is for each person, from standardised covariates of shape (people, n)."""

    @abstractmethod
    def readout(self, held_out: Floats) -> Readout:
        """Calibrate on these people's held-out values, of shape (splits, outputs, people)."""


@dataclass(frozen=True, eq=False)
class Hypothesis:
    """The outcomes of the `movers` are permuted, and `statistic` scores the search's values."""

    movers: Booleans
    statistic: Callable[[Floats, Integers], Floats]
