"""The default method and the paper's: each finding is screened, cut in two, and given two ratios."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit

from armsclf.arrays import Booleans, Floats
from armsclf.odds.bayes import DECIMALS
from armsclf.odds.candidates import Finding, RiskSample, examine
from armsclf.odds.folds import inner_folds
from armsclf.odds.model import Stage
from armsclf.settings.risk import OddsSettings
from armsclf.stats.roc import has_both

# The SD of the normal prior that ties a stage's factor to the common one. Few people cannot fit each alone.
FACTOR_SPREAD = 0.15


@dataclass(frozen=True, eq=False)
class CutoffRatios:
    """Its terms are each stage's summed log ratios: first those to be shrunk, then the published ones.

    `held_out` has the training people's terms from inner folds, and is None where nothing is to be shrunk.
    """

    training: RiskSample
    findings: tuple[Finding, ...]
    held_out: Floats | None

    @classmethod
    def fit(cls, sample: RiskSample, settings: OddsSettings) -> "CutoffRatios":
        is_shrunk = settings.method != "paper" and has_both(sample.events)
        return cls(sample, _examine_all(sample, settings), _held_out(sample, settings) if is_shrunk else None)

    @property
    def selected(self) -> list[bool]:
        return [finding.selected for finding in self.findings]

    def terms(self, sample: RiskSample) -> Floats:
        return _sum_by_stage(self.findings, sample)

    def weights(self, stages: Sequence[int]) -> Floats:
        chosen = np.eye(len(self.training.stages))[:, stages]
        return np.vstack([chosen * self.factors(stages), chosen])

    def factors(self, stages: Sequence[int]) -> Floats:
        """Each stage's shrinkage given the stages before it, drawn towards one factor fitted to them all."""
        factors = np.ones(len(stages))
        if self.held_out is None:
            return factors
        estimated, fixed = (half[:, stages] for half in np.hsplit(self.held_out, 2))
        events = self.training.events
        # The sample's own rate, whatever the prior: a ratio must not make up for a different prevalence.
        log_odds = np.full(len(events), logit(events.mean()))
        common = fit_shrinkage(estimated.sum(axis=1), events, log_odds + fixed.sum(axis=1))
        for position, sums in enumerate(estimated.T):
            log_odds += fixed[:, position]
            factors[position] = fit_shrinkage(sums, events, log_odds, common, 1 / FACTOR_SPREAD**2)
            log_odds += factors[position] * sums
        return factors

    def stages(self) -> tuple[Stage, ...]:
        names, stages = self.training.stages, []
        for name, factor in zip(names, self.factors(range(len(names))), strict=True):
            chosen = (one for one in self.findings if one.selected and one.candidate.stage == name)
            predictors = filter(None, (one.as_predictor() for one in chosen))
            stages.append(Stage(name=name, shrinkage=factor, predictors=tuple(predictors)))
        return tuple(stages)


def fit_shrinkage(
    sums: Floats, events: Booleans, log_odds: Floats, centre: float = 0, pull: float = 0
) -> float:
    """The factor in [0, 1] with the least log loss of `log_odds + factor × sums`, pulled towards `centre`."""

    def gradient(factor: float) -> float:
        return float(sums @ (expit(log_odds + factor * sums) - events)) + pull * (factor - centre)

    if gradient(0) >= 0:
        return 0.0
    return 1.0 if gradient(1) <= 0 else round(float(brentq(gradient, 0, 1)), DECIMALS)


def _examine_all(sample: RiskSample, settings: OddsSettings) -> tuple[Finding, ...]:
    return tuple(examine(candidate, sample.events, settings) for candidate in sample.candidates)


def _sum_by_stage(findings: Sequence[Finding], sample: RiskSample) -> Floats:
    stages = sample.stages
    estimated, fixed = np.zeros((2, len(sample.events), len(stages)))
    for finding, candidate in zip(findings, sample.candidates, strict=True):
        if finding.selected:
            part = fixed if candidate.published else estimated
            part[:, stages.index(candidate.stage)] += finding.log_ratios(candidate.values)
    return np.hstack([estimated, fixed])


def _held_out(sample: RiskSample, settings: OddsSettings) -> Floats:
    """Everyone's sums, from screening, cut-offs and ratios that never saw them."""
    sums = np.zeros((len(sample.events), 2 * len(sample.stages)))
    folds = inner_folds(sample, settings.seed)
    for fold in np.unique(folds):
        tested = folds == fold
        sums[tested] = _sum_by_stage(_examine_all(sample.take(~tested), settings), sample.take(tested))
    return sums
