"""The risk model's folds, which are those of the SVM where there is one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from armsclf.arrays import Booleans, Floats, Integers
from armsclf.errors import InputError
from armsclf.odds.candidates import RiskSample
from armsclf.odds.imaging import Scans
from armsclf.settings.risk import OddsSettings
from armsclf.stats import folds
from armsclf.stats.folds import comparable_folds

INNER_FOLDS = 5


@dataclass(frozen=True, eq=False)
class Split:
    """Each person's fold, and their fold in the SVM's cross-validation, which lies wholly inside it."""

    folds: Integers
    svm_folds: Integers
    scans: Scans | None = None

    @property
    def is_blind(self) -> bool:
        return self.scans is not None and self.scans.is_blind

    def __iter__(self) -> Iterator[tuple[Booleans, Booleans, Floats | None]]:
        """For each of the SVM's folds: whom to train on, whom to test, and values that never saw the fold."""
        for svm_fold in np.unique(self.svm_folds):
            tested, scans = self.svm_folds == svm_fold, self.scans
            values = None if scans is None else np.where(tested, scans.values, scans.calibration[svm_fold])
            yield self.folds != self.folds[tested][0], tested, values


def deal_splits(
    sample: RiskSample, settings: OddsSettings, scans: Sequence[Scans], folds: Integers | None = None
) -> list[Split]:
    """One split for each of the SVM's or, without `scans`, one of its own."""
    if scans:
        splits = [
            _around(one, sample, settings.folds, settings.seed + index) for index, one in enumerate(scans)
        ]
    else:
        if folds is None:
            folds = deal_folds(sample.events, settings.folds, settings.seed, sample.families)
        splits = [Split(folds, folds)]
    if not splits[0].is_blind:  # Blind folds gather the events now and then, by chance.
        _refuse_gathered_outcomes(splits[0].folds, sample.events)
    return splits


def _around(scans: Scans, sample: RiskSample, n_folds: int, seed: int) -> Split:
    """The SVM's folds with the unscanned dealt in, merged into `n_folds` if too small for both outcomes.

    Left out alone, each person tilts their own ratios against their outcome. That would sink the
    clinical AUC, and anything that breaks its ties would seem to help.
    """
    events = sample.events
    svm_folds = deal_folds(events, len(scans.calibration), seed, sample.families, scans.folds)
    if (
        scans.is_blind
        or comparable_folds(svm_folds, events) is not None
        or len(np.unique(svm_folds)) <= n_folds
    ):
        return Split(svm_folds, svm_folds, scans)
    return Split(deal_folds(events, n_folds, seed, families=svm_folds), svm_folds, scans)


def _refuse_gathered_outcomes(folds: Integers, events: Booleans) -> None:
    for side, name in ((events, "with"), (~events, "without")):
        if side.sum() - np.bincount(folds[side], minlength=1).max() < 2:
            raise InputError(
                f"Once a fold is held out, fewer than 2 participants {name} the event are left to learn "
                "from. Add participants, or use more folds, "
                "or folds that do not gather them in one site or family."
            )


def inner_folds(sample: RiskSample, seed: int) -> Integers:
    return deal_folds(sample.events, INNER_FOLDS, seed, sample.families)


def deal_folds(
    events: Booleans, n_folds: int, seed: int, families: Integers | None = None, dealt: Integers | None = None
) -> Integers:
    """Each person's fold, from 0, with outcomes spread evenly and families kept whole.

    People who have a fold in `dealt` keep it, and their relatives join them.
    """
    families = np.arange(len(events)) if families is None else families
    return folds.deal_folds(n_folds, np.random.default_rng(seed), families, events, dealt=dealt)
