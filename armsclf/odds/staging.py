"""Probabilities stage by stage, and testing that stops once the risk is settled."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from armsclf.arrays import Booleans, Floats, Integers
from armsclf.odds.bayes import DECIMALS, posterior
from armsclf.stats.estimates import family_inflation

RISK_GROUPS = ("low", "intermediate", "high")
# Held-out errors are correlated, since everyone trains the models that test the others. Variances that
# ignore this claim an effect in null cohorts more than twice as often as they should.
CROSS_VALIDATION_INFLATION = 2


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Each split's folds (splits, n), and log ratios (splits, n, stages) from the fits without them."""

    folds: Integers
    log_ratios: Floats
    is_blind: bool


@dataclass(frozen=True, eq=False)
class Risks:
    """Each person's prior (n,) and log likelihood ratio at each stage (n, stages).

    Cross-validated risks are the means of those in `held_out`. Risks that are neither that nor `in_sample`
    are those of new people. Relatives share a number in `families`. In an assessment, people are compared
    within `sites`, and each person with the event counts `event_weight` times.
    """

    stages: tuple[str, ...]
    prior: Floats
    log_ratios: Floats
    has_results: Booleans
    low_risk: float = 0.1
    high_risk: float = 0.9
    held_out: HeldOut | None = None
    families: Integers | None = None
    sites: Integers | None = None
    in_sample: bool = False
    event_weight: float = 1

    @property
    def evidence(self) -> Floats:
        """The log of the product of the ratios so far, after each stage."""
        return np.round(self.log_ratios.cumsum(axis=1), DECIMALS)

    @property
    def scores(self) -> Floats:
        """The `evidence` in each split, of shape (stages, splits, n)."""
        log_ratios = self.held_out.log_ratios if self.held_out else self.log_ratios[None]
        return np.round(log_ratios.cumsum(axis=2), DECIMALS).transpose(2, 0, 1)

    @property
    def inflation(self) -> float:
        return family_inflation(self.families) * (CROSS_VALIDATION_INFLATION if self.held_out else 1)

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
        return self._only(self.tested)

    def without_last_stage(self) -> "Risks":
        return self._only(np.arange(len(self.stages)) < len(self.stages) - 1)

    def _only(self, counted: Booleans) -> "Risks":
        held_out = self.held_out and replace(self.held_out, log_ratios=self.held_out.log_ratios * counted)
        return replace(self, log_ratios=self.log_ratios * counted, held_out=held_out)

    def take(self, people: Booleans) -> "Risks":
        families, sites = (None if part is None else part[people] for part in (self.families, self.sites))
        if held_out := self.held_out:
            held_out = replace(
                held_out, folds=held_out.folds[:, people], log_ratios=held_out.log_ratios[:, people]
            )
        return replace(
            self,
            prior=self.prior[people],
            log_ratios=self.log_ratios[people],
            has_results=self.has_results[people],
            held_out=held_out,
            families=families,
            sites=sites,
        )
