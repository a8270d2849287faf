"""Fitting the odds-form model on one training set."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy.special import logit

from armsclf.arrays import Floats
from armsclf.odds.bayes import DECIMALS, LARGEST_LOG_ODDS, posterior
from armsclf.odds.candidates import RiskSample
from armsclf.odds.cutoffs import CutoffRatios
from armsclf.odds.graded import GradedRatios
from armsclf.odds.imaging import ImagingRatio, fit_imaging_ratio, share_not_repeated
from armsclf.odds.model import RiskModel
from armsclf.settings.risk import OddsSettings
from armsclf.stats.roc import has_both, roc_curve


@dataclass(frozen=True, eq=False)
class OddsFit:
    """What one training set gives. Stages go by their positions, and imaging is the last.

    People's log ratios are their `terms` (n, terms) times the `weights` (terms, stages) of some stages.
    The training people's `scans` have a row for each split.
    """

    settings: OddsSettings
    training: RiskSample
    clinical: CutoffRatios | GradedRatios
    scans: Floats | None
    imaging: ImagingRatio | None
    _weights: dict[tuple[int, ...], Floats] = field(default_factory=dict)

    @cached_property
    def prior(self) -> float:
        return self.settings.prior or self.training.risk

    @cached_property
    def all_stages(self) -> range:
        return range(len(self.training.stages) + bool(self.imaging))

    @cached_property
    def own_terms(self) -> Floats:
        return self.terms(self.training, self.scans)

    def terms(self, sample: RiskSample, scans: Floats | None) -> Floats:
        clinical = self.clinical.terms(sample)
        if self.imaging is None or scans is None:
            return clinical
        log_ratios = self.imaging.log_ratios(np.atleast_2d(scans)).mean(axis=0)
        return np.column_stack([clinical, np.nan_to_num(log_ratios)])

    def weights(self, stages: Sequence[int]) -> Floats:
        """Those of a model that has these stages alone."""
        clinical = tuple(stage for stage in stages if not self.imaging or stage != self.all_stages[-1])
        if clinical not in self._weights:
            self._weights[clinical] = self.clinical.weights(list(clinical))
        weights = np.pad(self._weights[clinical], [(0, bool(self.imaging)), (0, len(stages) - len(clinical))])
        if len(clinical) < len(stages):
            weights[-1, -1] = self._imaging_factor(self._weights[clinical].sum(axis=1))
        return weights

    def _imaging_factor(self, clinical_weights: Floats) -> float:
        """The imaging ratio is cautious already, and loses only what it repeats of the other stages."""
        if self.settings.method == "paper" or self.imaging is None or self.scans is None:
            return 1.0
        terms = self.own_terms[:, :-1] if self.clinical.held_out is None else self.clinical.held_out
        return share_not_repeated(
            self.imaging.log_ratios(self.scans), terms @ clinical_weights, self.training.events
        )

    def threshold(self, weights: Floats) -> float:
        """The summed log ratio with the best Youden index in training. Infinite if none beats chance."""
        if not has_both(self.training.events):
            return math.inf
        totals = np.round(self.own_terms @ weights.sum(axis=1), DECIMALS)
        best = roc_curve(totals, self.training.events, True).youden()[-1]
        if not abs(best.midpoint) < LARGEST_LOG_ODDS / 2:
            return best.midpoint
        # Halfway between the two probabilities, as on an ROC curve of the probabilities.
        neighbours = posterior(self.prior, [best.observed, 2 * best.midpoint - best.observed])
        return float(logit(neighbours.mean()) - logit(self.prior))

    def model(self) -> RiskModel:
        weights = self.weights(self.all_stages)
        threshold = self.threshold(weights)
        return RiskModel(
            prior=self.prior,
            low_risk=self.settings.low_risk,
            high_risk=self.settings.high_risk,
            threshold_ratio=math.exp(threshold) if abs(threshold) < LARGEST_LOG_ODDS else None,
            stages=self.clinical.stages(),
            imaging=self.imaging and self.imaging.model_copy(update={"shrinkage": float(weights[-1, -1])}),
        )


def fit_odds(sample: RiskSample, settings: OddsSettings, scans: Floats | None = None) -> OddsFit:
    """Fit on these people alone.

    `scans` are their held-out decision values, NaN without a scan, and may have a row for each split.
    """
    method = GradedRatios if settings.method == "graded" else CutoffRatios
    imaging = None
    if scans is not None:
        imaging = fit_imaging_ratio(scans, sample.events, settings.imaging_ratio, sample.sites)
    return OddsFit(settings, sample, method.fit(sample, settings), scans, imaging)
