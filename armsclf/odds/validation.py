"""Cross-validating the whole procedure: screening, cut-offs, ratios, shrinkage and thresholds."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from armsclf.arrays import Booleans, Floats, Integers
from armsclf.odds.candidates import RiskSample
from armsclf.odds.fitting import OddsFit, fit_odds
from armsclf.odds.folds import Split, deal_splits
from armsclf.odds.imaging import IMAGING_STAGE, Scans
from armsclf.odds.staging import HeldOut, Risks
from armsclf.settings.risk import OddsSettings


@dataclass(frozen=True, eq=False)
class _Scored:
    """The people whom one fit scores in one split, and their terms."""

    split: int
    people: Booleans
    fit: OddsFit
    terms: Floats


@dataclass(frozen=True, eq=False)
class Scoring:
    """Everyone's terms: from the fits without their folds or, without `splits`, from the fit on all."""

    sample: RiskSample
    scanned: Booleans | None
    splits: Sequence[Split]
    parts: tuple[_Scored, ...]

    @property
    def events(self) -> Booleans:
        return self.sample.events

    @cached_property
    def stages(self) -> tuple[str, ...]:
        return self.sample.stages if self.scanned is None else (*self.sample.stages, IMAGING_STAGE)

    @cached_property
    def _has_results(self) -> Booleans:
        clinical = self.sample.has_results
        return clinical if self.scanned is None else np.column_stack([clinical, self.scanned])

    def risks(self, stages: Sequence[int] | None = None) -> Risks:
        """The risks from a model of these stages alone. Default: all."""
        stages = range(len(self.stages)) if stages is None else stages
        prior = np.empty((len(self.splits) or 1, len(self.events)))
        log_ratios = np.empty((*prior.shape, len(stages)))
        for part in self.parts:
            prior[part.split, part.people] = part.fit.prior
            log_ratios[part.split, part.people] = part.terms @ part.fit.weights(stages)
        names, settings = tuple(self.stages[stage] for stage in stages), self.parts[0].fit.settings
        return mean_risks(
            names, prior, log_ratios, self._has_results[:, stages], self.sample, settings, self.splits
        )

    def thresholds(self, stages: Sequence[int]) -> Floats:
        """For each split and person, the summed log ratio above which their fit calls them positive."""
        thresholds = np.empty((len(self.splits) or 1, len(self.events)))
        for part in self.parts:
            thresholds[part.split, part.people] = part.fit.threshold(part.fit.weights(stages))
        return thresholds

    def selection_rates(self) -> Floats:
        """The share of fits that selected each candidate."""
        return np.asarray(np.mean([part.fit.clinical.selected for part in self.parts], axis=0))


@dataclass(frozen=True, eq=False)
class Validation:
    fit: OddsFit
    held_out: Scoring
    apparent: Scoring

    @property
    def splits(self) -> Sequence[Split]:
        return self.held_out.splits

    @property
    def folds(self) -> Integers:
        """Those of the first split."""
        return self.splits[0].folds


def cross_validate_odds(
    sample: RiskSample, settings: OddsSettings, scans: Sequence[Scans] = (), folds: Integers | None = None
) -> Validation:
    """Fit on everyone, and again without each fold. With `scans`, one for each split, folds are the SVM's.

    A split's folds see only that split's decision values. Values averaged over the splits would come from
    SVMs that were trained on the very people held out.
    """
    splits = deal_splits(sample, settings, scans, folds)
    parts = []
    for index, split in enumerate(splits):
        for training, tested, values in split:
            fit = fit_odds(sample.take(training), settings, None if values is None else values[training])
            terms = fit.terms(sample.take(tested), None if values is None else values[tested])
            parts.append(_Scored(index, tested, fit, terms))
    final = fit_odds(sample, settings, np.array([one.values for one in scans]) if scans else None)
    in_sample = _Scored(0, np.ones(len(sample.events), dtype=bool), final, final.own_terms)
    scanned = ~np.isnan(scans[0].values) if scans else None
    return Validation(
        final, Scoring(sample, scanned, splits, tuple(parts)), Scoring(sample, scanned, (), (in_sample,))
    )


def mean_risks(
    stages: tuple[str, ...],
    prior: Floats,
    log_ratios: Floats,
    has_results: Booleans,
    sample: RiskSample,
    settings: OddsSettings,
    splits: Sequence[Split],
) -> Risks:
    """From priors (splits, n) and log ratios (splits, n, stages). Without `splits` they are in-sample."""
    held_out = None
    if splits:
        held_out = HeldOut(np.array([split.folds for split in splits]), log_ratios, splits[0].is_blind)
    return Risks(
        stages,
        prior.mean(axis=0),
        log_ratios.mean(axis=0),
        has_results,
        settings.low_risk,
        settings.high_risk,
        held_out,
        sample.families,
        sample.sites,
        in_sample=not splits,
        event_weight=sample.event_weight,
    )
