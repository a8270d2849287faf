"""What is predicted. A target knows how predictions of it are scored, and how it is permuted."""

from typing import Protocol

from armsclf.arrays import Booleans, Floats, Integers
from armsclf.stats.permutations import LogLikelihood


class Target(Protocol):
    """Each person's outcome is a code, so that a permutation is just another vector of codes.

    Below, `codes` has the shape (vectors, people), and `values` the shape (..., vectors, outputs, people).
    """

    @property
    def codes(self) -> Integers:
        """The true outcomes, of shape (people,)."""

    @property
    def n_outputs(self) -> int:
        """How many values a learner gives for each person."""

    def score(self, values: Floats, codes: Integers) -> Floats:
        """What the search maximises, of shape (..., vectors)."""

    def statistics(self, values: Floats, codes: Integers) -> Floats:
        """What the permutations test, of shape (vectors, statistics)."""

    def movers(self) -> list[Booleans]:
        """Whose outcomes are permuted: one set for all the statistics, or one for each."""

    def log_likelihood(self, covariates: Floats) -> LogLikelihood:
        """How likely each outcome is for each person, from standardised covariates of shape (people, n)."""
