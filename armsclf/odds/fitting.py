"""Fitting the odds-form model on one training set."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit

from armsclf.arrays import Booleans, Floats, Integers
from armsclf.odds.bayes import DECIMALS, LARGEST_LOG_ODDS, posterior
from armsclf.odds.candidates import Finding, RiskSample, examine
from armsclf.odds.folds import deal_folds
from armsclf.odds.imaging import ImagingRatio, fit_imaging_ratio, share_not_repeated
from armsclf.odds.model import RiskModel, Stage
from armsclf.settings.risk import OddsSettings
from armsclf.stats.roc import roc_curve

INNER_FOLDS = 5
# The SD of the normal prior that ties a stage's factor to the common one. Few people cannot fit each alone.
FACTOR_SPREAD = 0.15


@dataclass(frozen=True, eq=False)
class StageSums:
    """Summed log ratios (n, stages): those to be shrunk, and the published ones that are not."""

    estimated: Floats
    fixed: Floats

    def shrunk(self, factors: Floats, stages: Sequence[int]) -> Floats:
        return self.estimated[:, stages] * factors + self.fixed[:, stages]

    def total(self, factors: Floats, stages: Sequence[int]) -> Floats:
        return np.asarray(np.round(self.shrunk(factors, stages).sum(axis=1), DECIMALS))


@dataclass(frozen=True, eq=False)
class OddsFit:
    """What one training set gives. `held_out` is None where nothing is to be shrunk."""

    settings: OddsSettings
    training: RiskSample
    findings: tuple[Finding, ...]
    scans: Floats | None
    imaging: ImagingRatio | None
    own_sums: StageSums
    held_out: StageSums | None

    @cached_property
    def prior(self) -> float:
        return self.settings.prior or self.training.risk

    @property
    def all_stages(self) -> range:
        return range(self.own_sums.fixed.shape[1])

    def sums(self, sample: RiskSample, scans: Floats | None) -> StageSums:
        return _with_scans(_sum_by_stage(self.findings, sample), self.imaging, scans)

    def factors(self, stages: Sequence[int]) -> Floats:
        """Each stage's shrinkage given the stages before it, drawn towards one factor fitted to them all.

        The imaging ratio is cautious already, and loses only what it repeats of the other stages.
        """
        factors = np.ones(len(stages))
        if self.held_out is None:
            return factors
        clinical = [stage for stage in stages if stage < len(self.training.stages)]
        estimated, fixed = self.held_out.estimated[:, clinical], self.held_out.fixed[:, clinical]
        events = self.training.events
        # The sample's own rate, whatever the prior: a ratio must not make up for a different prevalence.
        log_odds = np.full(len(events), logit(events.mean()))
        common = fit_shrinkage(estimated.sum(axis=1), events, log_odds + fixed.sum(axis=1))
        for position, sums in enumerate(estimated.T):
            log_odds += fixed[:, position]
            factors[position] = fit_shrinkage(sums, events, log_odds, common, 1 / FACTOR_SPREAD**2)
            log_odds += factors[position] * sums
        if self.imaging and self.scans is not None and 0 < len(clinical) < len(stages):
            factors[-1] = share_not_repeated(self.imaging.log_ratios(self.scans), log_odds, events)
        return factors

    def threshold(self, factors: Floats, stages: Sequence[int]) -> float:
        """The summed log ratio with the best Youden index in training. Infinite if none beats chance."""
        best = roc_curve(self.own_sums.total(factors, stages), self.training.events, True).youden()[-1]
        if not abs(best.midpoint) < LARGEST_LOG_ODDS / 2:
            return best.midpoint
        # Halfway between the two probabilities, as on an ROC curve of the probabilities.
        neighbours = posterior(self.prior, [best.observed, 2 * best.midpoint - best.observed])
        return float(logit(neighbours.mean()) - logit(self.prior))

    def model(self) -> RiskModel:
        factors = self.factors(self.all_stages)
        stages = []
        for name, factor in zip(self.training.stages, factors, strict=False):
            chosen = (
                one.as_predictor() for one in self.findings if one.selected and one.candidate.stage == name
            )
            stages.append(Stage(name=name, shrinkage=factor, predictors=tuple(filter(None, chosen))))
        threshold = self.threshold(factors, self.all_stages)
        return RiskModel(
            prior=self.prior,
            low_risk=self.settings.low_risk,
            high_risk=self.settings.high_risk,
            threshold_ratio=math.exp(threshold) if abs(threshold) < LARGEST_LOG_ODDS else None,
            stages=tuple(stages),
            imaging=self.imaging and self.imaging.model_copy(update={"shrinkage": float(factors[-1])}),
        )


def fit_odds(sample: RiskSample, settings: OddsSettings, scans: Floats | None = None) -> OddsFit:
    """Fit on these people alone. `scans` are their held-out decision values, NaN without a scan."""
    findings = _examine_all(sample, settings)
    imaging = None if scans is None else fit_imaging_ratio(scans, sample.events, settings.imaging_ratio)
    own_sums = _with_scans(_sum_by_stage(findings, sample), imaging, scans)
    held_out = None if settings.method == "paper" else _held_out_sums(sample, settings)
    return OddsFit(settings, sample, findings, scans, imaging, own_sums, held_out)


def fit_shrinkage(
    sums: Floats, events: Booleans, log_odds: Floats, centre: float = 0, pull: float = 0
) -> float:
    """The factor in [0, 1] with the least log loss of `log_odds + factor × sums`, pulled towards `centre`."""

    def gradient(factor: float) -> float:
        return float(sums @ (expit(log_odds + factor * sums) - events)) + pull * (factor - centre)

    if gradient(0) >= 0:
        return 0.0
    return 1.0 if gradient(1) <= 0 else round(float(brentq(gradient, 0, 1)), DECIMALS)


def inner_folds(sample: RiskSample, seed: int) -> Integers:
    return deal_folds(sample.events, INNER_FOLDS, seed, sample.families)


def _examine_all(sample: RiskSample, settings: OddsSettings) -> tuple[Finding, ...]:
    return tuple(examine(candidate, sample.events, settings) for candidate in sample.candidates)


def _sum_by_stage(findings: Sequence[Finding], sample: RiskSample) -> StageSums:
    stages = sample.stages
    sums = StageSums(*np.zeros((2, len(sample.events), len(stages))))
    for finding, candidate in zip(findings, sample.candidates, strict=True):
        if finding.selected:
            part = sums.fixed if candidate.published else sums.estimated
            part[:, stages.index(candidate.stage)] += finding.log_ratios(candidate.values)
    return sums


def _with_scans(sums: StageSums, imaging: ImagingRatio | None, scans: Floats | None) -> StageSums:
    if imaging is None or scans is None:
        return sums
    return StageSums(
        np.column_stack([sums.estimated, np.nan_to_num(imaging.log_ratios(scans))]),
        np.column_stack([sums.fixed, np.zeros(len(scans))]),
    )


def _held_out_sums(sample: RiskSample, settings: OddsSettings) -> StageSums:
    """Everyone's sums, from screening, cut-offs and ratios that never saw them."""
    sums = StageSums(*np.zeros((2, len(sample.events), len(sample.stages))))
    folds = inner_folds(sample, settings.seed)
    for fold in np.unique(folds):
        tested = folds == fold
        part = _sum_by_stage(_examine_all(sample.take(~tested), settings), sample.take(tested))
        sums.estimated[tested], sums.fixed[tested] = part.estimated, part.fixed
    return sums
