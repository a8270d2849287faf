"""Cross-validating the whole procedure: screening, cut-offs, ratios, shrinkage and thresholds."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from armsclf.arrays import Booleans, Floats, Integers
from armsclf.errors import InputError
from armsclf.odds.candidates import RiskSample
from armsclf.odds.fitting import OddsFit, StageSums, fit_odds
from armsclf.odds.folds import Splits, deal_folds
from armsclf.odds.imaging import IMAGING_STAGE, Scans
from armsclf.odds.staging import Risks
from armsclf.settings.risk import OddsSettings


@dataclass(frozen=True, eq=False)
class _Scored:
    """The people whom one fit scores, and their sums."""

    people: Booleans
    fit: OddsFit
    sums: StageSums


@dataclass(frozen=True, eq=False)
class Scoring:
    """Everyone's sums: each from a fit without their fold or, if `folds` is None, from the fit on all."""

    stages: tuple[str, ...]
    sample: RiskSample
    folds: Integers | None
    parts: tuple[_Scored, ...]

    @property
    def events(self) -> Booleans:
        return self.sample.events

    def risks(self, stages: Sequence[int] | None = None) -> Risks:
        """The risks from these stages alone, with their own shrinkage. Default: all."""
        stages = range(len(self.stages)) if stages is None else stages
        prior, log_ratios = np.empty(len(self.events)), np.empty((len(self.events), len(stages)))
        for part in self.parts:
            prior[part.people] = part.fit.prior
            log_ratios[part.people] = part.sums.shrunk(part.fit.factors(stages), stages)
        settings = self.parts[0].fit.settings
        names = tuple(self.stages[stage] for stage in stages)
        bounds = settings.low_risk, settings.high_risk
        return Risks(
            names,
            prior,
            log_ratios,
            *bounds,
            self.folds,
            self.sample.families,
            in_sample=self.folds is None,
            event_weight=self.sample.event_weight,
        )

    def thresholds(self, stages: Sequence[int]) -> Floats:
        """For each person, the summed log ratio above which their own fit calls them positive."""
        thresholds = np.empty(len(self.events))
        for part in self.parts:
            thresholds[part.people] = part.fit.threshold(part.fit.factors(stages), stages)
        return thresholds

    def selection_rates(self) -> Floats:
        """The share of fits that selected each candidate."""
        return np.asarray(
            np.mean([[one.selected for one in part.fit.findings] for part in self.parts], axis=0)
        )


@dataclass(frozen=True, eq=False)
class Validation:
    fit: OddsFit
    splits: Splits
    held_out: Scoring
    apparent: Scoring

    @property
    def folds(self) -> Integers:
        return self.splits.folds


def cross_validate_odds(
    sample: RiskSample, settings: OddsSettings, scans: Scans | None = None, folds: Integers | None = None
) -> Validation:
    """Fit on everyone, and again without each fold. With `scans`, the folds are the SVM's own."""
    events, stages = sample.events, (*sample.stages, *([IMAGING_STAGE] if scans else []))
    if folds is None:
        n_folds, dealt = (len(scans.calibration), scans.folds) if scans else (settings.folds, None)
        folds = deal_folds(events, n_folds, settings.seed, sample.families, dealt)
    splits = Splits.around(folds, events, settings.folds, settings.seed) if scans else Splits(folds, folds)
    _check_folds(splits.folds, events)
    parts = []
    for fold, training, tested in splits:
        fit = fit_odds(sample.take(training), settings, scans.calibration[fold, training] if scans else None)
        parts.append(
            _Scored(tested, fit, fit.sums(sample.take(tested), scans.values[tested] if scans else None))
        )
    final = fit_odds(sample, settings, scans.values if scans else None)
    in_sample = _Scored(np.ones(len(events), dtype=bool), final, final.own_sums)
    return Validation(
        final,
        splits,
        Scoring(stages, sample, splits.folds, tuple(parts)),
        Scoring(stages, sample, None, (in_sample,)),
    )


def _check_folds(folds: Integers, events: Booleans) -> None:
    for side, name in ((events, "with"), (~events, "without")):
        if side.sum() - np.bincount(folds[side], minlength=1).max() < 2:
            raise InputError(
                f"Once a fold is held out, fewer than 2 people {name} the event are left to learn from. "
                "Add people, or use more folds, or folds that do not gather them in one site or family."
            )
