"""Probabilities stage by stage, and testing that stops once the risk is settled."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from armsclf.arrays import Booleans, Floats, Integers
from armsclf.odds.bayes import DECIMALS, posterior

RISK_GROUPS = ("low", "intermediate", "high")


@dataclass(frozen=True, eq=False)
class Risks:
    """Each person's prior (n,) and log likelihood ratio at each stage (n, stages).

    `folds` is given if each fold's risks come from a model fitted without it. Risks with neither
    `folds` nor `in_sample` are those of new people. Relatives share a number in `families`.
    In an assessment, each person with the event counts `event_weight` times.
    """

    stages: tuple[str, ...]
    prior: Floats
    log_ratios: Floats
    low_risk: float = 0.1
    high_risk: float = 0.9
    folds: Integers | None = None
    families: Integers | None = None
    in_sample: bool = False
    event_weight: float = 1

    @property
    def evidence(self) -> Floats:
        """The log of the product of the ratios so far, after each stage."""
        return np.round(self.log_ratios.cumsum(axis=1), DECIMALS)

    @property
    def by_stage(self) -> Floats:
        return posterior(self.prior[:, None], self.evidence)

    @property
    def probability(self) -> Floats:
        return self.by_stage[:, -1]

    def group_of(self, probability: Floats) -> NDArray[np.str_]:
        rounded = np.round(probability, DECIMALS)
        return np.asarray(np.take(RISK_GROUPS, (rounded > self.low_risk) * 1 + (rounded >= self.high_risk)))

    @property
    def open(self) -> Booleans:
        """Whether testing should go on after each stage. The prior alone settles nobody."""
        untested = ~np.logical_or.accumulate(self.log_ratios != 0, axis=1)
        return np.asarray((self.group_of(self.by_stage) == "intermediate") | untested)

    @property
    def tested(self) -> Booleans:
        """Whether staged testing reaches each stage."""
        return np.logical_and.accumulate(np.insert(self.open[:, :-1], 0, True, axis=1), axis=1)

    def staged(self) -> "Risks":
        """The risks if testing stops as soon as a probability is low or high."""
        return replace(self, log_ratios=np.where(self.tested, self.log_ratios, 0.0))

    def without_last_stage(self) -> "Risks":
        return replace(self, log_ratios=np.column_stack([self.log_ratios[:, :-1], np.zeros(len(self.prior))]))

    def take(self, people: Booleans) -> "Risks":
        folds, families = (None if part is None else part[people] for part in (self.folds, self.families))
        return replace(
            self, prior=self.prior[people], log_ratios=self.log_ratios[people], folds=folds, families=families
        )
