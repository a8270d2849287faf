"""Candidate predictors, and what a set of people shows about each."""

import math
from dataclasses import dataclass, replace

import numpy as np

from armsclf.arrays import Booleans, Floats, Integers
from armsclf.odds.predictors import RULES, Predictor, Rule
from armsclf.settings.risk import OddsSettings
from armsclf.stats.roc import Roc, has_both, roc_curve
from armsclf.stats.survival import FollowUp
from armsclf.stats.two_by_two import Counts, likelihood_ratios


@dataclass(frozen=True)
class Cutoff:
    rule: Rule
    value: float

    def passed_by(self, values: Floats) -> Booleans:
        return np.asarray(RULES[self.rule](values, self.value))


@dataclass(frozen=True, eq=False)
class CandidatePredictor:
    """One number for each person, NaN where missing. Text is coded from 0, and `levels` spells each code.

    A `cutoff` replaces Youden's. `published` holds LR+ and LR− for that cut-off, which replace the sample's.
    """

    name: str
    stage: str
    values: Floats
    levels: tuple[tuple[str, ...], ...] = ()
    cutoff: Cutoff | None = None
    published: tuple[float, float] | None = None

    @property
    def is_ordered(self) -> bool:
        return len(self.levels) <= 2

    def indicators(self, values: Floats) -> Floats:
        """A column for each of the `levels`, with NaN where the value is missing."""
        return np.where(np.isnan(values)[:, None], np.nan, values[:, None] == np.arange(len(self.levels)))

    @property
    def extent(self) -> dict[str, tuple[float, float]]:
        """What a saved model keeps of the numbers, so that it can tell another unit or coding."""
        values = np.unique(self.values[~np.isnan(self.values)])
        return {"codes" if len(values) == 2 else "seen": (values[0], values[-1])} if len(values) else {}


@dataclass(frozen=True, eq=False)
class RiskSample:
    """People with known outcomes. Stages come in the order of their first candidates.

    People with the same number in `families` are never split between training and testing. With `sites`,
    people are compared only within their site.
    """

    candidates: tuple[CandidatePredictor, ...]
    events: Booleans
    families: Integers | None = None
    follow_up: FollowUp | None = None
    sites: Integers | None = None

    @property
    def risk(self) -> float:
        """Where one outcome is lacking, as a training set's may be, half a person stands in for it."""
        if not has_both(self.events):
            return (int(self.events.sum()) + 0.5) / (len(self.events) + 1)
        return self.follow_up.risk(self.events) if self.follow_up else float(self.events.mean())

    @property
    def event_weight(self) -> float:
        return self.follow_up.event_weight(self.events) if self.follow_up else 1.0

    @property
    def stages(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(candidate.stage for candidate in self.candidates))

    @property
    def has_results(self) -> Booleans:
        """Whether each person has any result in each stage."""
        found = {stage: np.zeros(len(self.events), dtype=bool) for stage in self.stages}
        for candidate in self.candidates:
            found[candidate.stage] |= ~np.isnan(candidate.values)
        return np.array(list(found.values()), dtype=bool).reshape(len(found), len(self.events)).T

    def take(self, people: Booleans) -> "RiskSample":
        candidates = tuple(replace(one, values=one.values[people]) for one in self.candidates)
        families, sites = (None if part is None else part[people] for part in (self.families, self.sites))
        follow_up = self.follow_up and self.follow_up.take(people)
        return RiskSample(candidates, self.events[people], families, follow_up, sites)


@dataclass(frozen=True, eq=False)
class Finding:
    """A candidate as a test. Without a cut-off that divides the people, it cannot be selected."""

    candidate: CandidatePredictor
    roc: Roc | None
    p_value: float
    cutoff: Cutoff | None
    counts: Counts
    correction: float
    selected: bool

    @property
    def ratios(self) -> tuple[float, float]:
        positive, negative = likelihood_ratios(self.counts, self.correction)
        return self.candidate.published or (positive.value, negative.value)

    def log_ratios(self, values: Floats) -> Floats:
        """Before shrinkage, and 0 where a value is missing or the finding is not selected."""
        if not self.selected or self.cutoff is None:
            return np.zeros(len(values))
        return np.where(np.isnan(values), 0.0, np.where(self.cutoff.passed_by(values), *np.log(self.ratios)))

    def as_predictor(self) -> Predictor | None:
        candidate, cutoff = self.candidate, self.cutoff
        if cutoff is None or not all(0 < ratio < math.inf for ratio in self.ratios):
            return None
        definition: dict[str, object] = {"rule": cutoff.rule, "cutoff": cutoff.value}
        if candidate.levels:
            one_is_positive = int(cutoff.passed_by(np.ones(1))[0])
            definition = {
                "positive": candidate.levels[one_is_positive],
                "negative": candidate.levels[1 - one_is_positive],
            }
        else:
            definition |= candidate.extent
        ratios = dict(zip(("lr_positive", "lr_negative"), self.ratios, strict=True))
        return Predictor.model_validate(
            {"name": candidate.name, "published": candidate.published is not None, **definition, **ratios}
        )


def examine(candidate: CandidatePredictor, events: Booleans, settings: OddsSettings) -> Finding:
    """Screen a candidate by its ROC curve, cut it at Youden's index, and count the results."""
    as_published = settings.method == "paper"
    known = ~np.isnan(candidate.values)
    values, events = candidate.values[known], events[known]
    roc, p_value, cutoff = None, math.nan, candidate.cutoff
    if has_both(events) and candidate.is_ordered:
        roc = roc_curve(values, events)
        p_value = roc.delong_p if as_published else roc.mann_whitney_p
        cutoff = cutoff or _youden_cutoff(roc, as_published)
    counts = Counts.of(cutoff.passed_by(values), events) if cutoff else Counts(0, 0, 0, 0)
    correction = 0.0 if as_published and not counts.has_empty_cell else 0.5
    divides = roc is not None and 0 < counts.tp + counts.fp < len(values)
    passes = divides and (p_value < settings.alpha or not settings.screening)
    return Finding(
        candidate, roc, p_value, cutoff, counts, correction, passes or candidate.published is not None
    )


def _youden_cutoff(roc: Roc, as_published: bool) -> Cutoff | None:
    best = roc.youden()[-1]
    if not math.isfinite(best.midpoint):
        return None
    # Fifteen digits give 1.65 for the midpoint of 1.6 and 1.7, as people would type it.
    value = best.observed if as_published else float(f"{best.midpoint:.15g}")
    return Cutoff(">" if roc.higher_is_positive else "<=", value)
