"""The graded method: each number's log ratio is a line in its value, and each category has its own ratio.

The slopes are those of ridge logistic regression, so findings that say the same share their weight.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import logit, softmax

from armsclf.arrays import Booleans, Floats, Integers
from armsclf.odds.candidates import CandidatePredictor, RiskSample
from armsclf.odds.folds import inner_folds
from armsclf.odds.model import Stage
from armsclf.odds.predictors import AnyPredictor, CategoryPredictor, CurvePredictor, Predictor
from armsclf.settings.risk import OddsSettings
from armsclf.stats.logistic import fit_intercept, held_out_losses, ridge_path
from armsclf.stats.roc import has_both
from armsclf.stats.standardising import mean_and_sd, standardise

# A number's ratio is flat beyond this share of the people at either end, so an outlier decides nothing.
TAIL = 0.01
# A rare result would otherwise count as many SDs, and so be shrunk least where it is known worst.
_LEAST_SD_OF_TWO_VALUES = 0.3
# SDs of the log odds if the findings were independent, and the scale of their half-normal prior.
_SPREADS = np.geomspace(0.1, 8, 10)
_LIKELY_SPREAD = 2.5


@dataclass(frozen=True, eq=False)
class _Coding:
    """A candidate as z-scores: of its number between `limits`, or of whether it has each result."""

    candidate: CandidatePredictor
    limits: Floats
    moments: Floats

    @classmethod
    def fit(cls, candidate: CandidatePredictor) -> "_Coding":
        known = candidate.values[~np.isnan(candidate.values)]
        distinct = np.unique(known) if len(known) else np.zeros(1)
        limits = distinct[[0, -1]]
        is_graded = len(distinct) > 2 and not (candidate.levels or candidate.cutoff)
        if is_graded and np.ptp(inner := np.quantile(known, [TAIL, 1 - TAIL], method="nearest")):
            limits = inner
        columns = _columns(candidate, limits, known)
        mean, sd = mean_and_sd(columns)
        if not is_graded and len(known):
            sd = np.maximum(sd, _LEAST_SD_OF_TWO_VALUES * np.ptp(columns, axis=0))
        return cls(candidate, limits, np.stack([mean, sd * (candidate.published is None)]))

    @property
    def n_scores(self) -> int:
        return int(self.moments.shape[1])

    def terms(self, values: Floats) -> Floats:
        """The z-scores, whether there is a result, and its published log ratio. All are 0 if missing."""
        known, candidate = ~np.isnan(values), self.candidate
        scores = standardise(_columns(candidate, self.limits, values), self.moments)
        published: Floats = np.zeros(len(values))
        if candidate.published and candidate.cutoff:
            published = np.log(np.where(candidate.cutoff.passed_by(values), *candidate.published))
        return np.where(known[:, None], np.column_stack([scores, known, published]), 0.0)

    def as_predictor(self, weights: Floats) -> AnyPredictor:
        candidate, cutoff = self.candidate, self.candidate.cutoff
        shared = {"name": candidate.name, "published": candidate.published is not None}

        def ratios(values: Floats) -> list[float]:
            return list(np.exp(self.terms(values) @ weights))

        if candidate.levels:
            codes = np.arange(len(candidate.levels), dtype=float)
            each = zip(candidate.levels, ratios(codes), strict=True)
            categories = {name: ratio for names, ratio in each for name in names}
            return CategoryPredictor.model_validate(shared | {"categories": categories})
        if cutoff is None:
            curve = list(zip(self.limits, ratios(self.limits), strict=True))
            return CurvePredictor.model_validate(shared | candidate.extent | {"curve": curve})
        sides = np.array([-np.inf, cutoff.value, np.inf])
        by_result = dict(zip(cutoff.passed_by(sides).tolist(), ratios(sides), strict=True))
        rule = {"rule": cutoff.rule, "cutoff": cutoff.value}
        pair = {"lr_positive": by_result[True], "lr_negative": by_result[False]}
        return Predictor.model_validate(shared | candidate.extent | rule | pair)


def _columns(candidate: CandidatePredictor, limits: Floats, values: Floats) -> Floats:
    if not candidate.is_ordered:
        return candidate.indicators(values)
    if candidate.cutoff:
        return candidate.cutoff.passed_by(values)[:, None].astype(float)
    return np.asarray(values.clip(*limits)[:, None])


@dataclass(frozen=True, eq=False)
class GradedRatios:
    """Its terms are those of one candidate after another. `sd` is that of the slopes' normal prior."""

    training: RiskSample
    codings: tuple[_Coding, ...]
    sd: float = 0
    # In-sample terms serve as well, since nothing is selected.
    held_out = None

    @classmethod
    def fit(cls, sample: RiskSample, settings: OddsSettings) -> "GradedRatios":
        unfitted = cls(sample, tuple(map(_Coding.fit, sample.candidates)))
        terms, (is_score, _, is_published) = unfitted.terms(sample), unfitted._kinds
        scores, published = terms[:, is_score & terms.any(axis=0)], terms[:, is_published].sum(axis=1)
        if not (scores.size and has_both(sample.events)):
            return unfitted
        sd = _likely_sd(scores, sample.events, published, inner_folds(sample, settings.seed))
        return replace(unfitted, sd=sd)

    @property
    def selected(self) -> list[bool]:
        return [bool(one.candidate.published or (self.sd and one.moments[1].any())) for one in self.codings]

    def terms(self, sample: RiskSample) -> Floats:
        pairs = zip(self.codings, sample.candidates, strict=True)
        return np.hstack([np.empty((len(sample.events), 0)), *(one.terms(own.values) for one, own in pairs)])

    def weights(self, stages: Sequence[int]) -> Floats:
        names, (is_score, _, is_published) = self.training.stages, self._kinds
        stage_of = np.array([names.index(one.stage) for one in self.training.candidates])[self._owners]
        in_stage = np.equal.outer(stage_of, stages)
        weights: Floats = is_published.astype(float)
        if self.sd and len(stages):
            terms = self.terms(self.training)
            # At first, people with and without a result share an intercept, which flattens its slope.
            for _ in range(2):
                slopes = self._slopes(terms, in_stage, offsets=weights * ~is_score)
                weights = self._with_intercepts(terms, in_stage, slopes + is_published)
        return np.asarray(weights[:, None] * in_stage)

    def stages(self) -> tuple[Stage, ...]:
        names = self.training.stages
        weights = self.weights(range(len(names))).sum(axis=1)
        predictors: dict[str, list[AnyPredictor]] = {name: [] for name in names}
        for index in np.flatnonzero(self.selected):
            coding = self.codings[index]
            predictors[coding.candidate.stage].append(coding.as_predictor(weights[self._owners == index]))
        return tuple(Stage(name=name, predictors=tuple(own)) for name, own in predictors.items())

    def _slopes(self, terms: Floats, in_stage: Booleans, offsets: Floats) -> Floats:
        """Halfway between the slopes of all stages at once, and those of each given the stages before it.

        The first suit someone who has every result, and the second someone whose testing stops early.
        """
        is_free, events = self._kinds[0] & terms.any(axis=0), self.training.events

        def fitted(own: Booleans, log_odds: Floats) -> Floats:
            weights, free = offsets * own, own & is_free
            _, (weights[free],) = ridge_path(
                terms[:, free], events, log_odds + terms @ weights, np.array([self.sd])
            )
            return np.asarray(weights)

        at_once, in_turn = fitted(in_stage.sum(axis=1) > 0, np.zeros(len(events))), np.zeros(len(offsets))
        for own in in_stage.T:
            in_turn += fitted(own, terms @ in_turn)
        return np.asarray(is_free * (at_once + in_turn) / 2)

    def _with_intercepts(self, terms: Floats, in_stage: Booleans, weights: Floats) -> Floats:
        """An intercept would move people without results too, so each stage's is shared among its findings.

        Shares go by the squared slopes alone, so that merely having a result earns no ratio.
        """
        (is_score, is_known, _), events = self._kinds, self.training.events
        shares = np.bincount(self._owners, is_score * weights**2)[self._owners] * is_known
        log_odds = np.full(len(events), logit(events.mean()))
        for own in in_stage.T:
            if (of_average_person := terms.mean(axis=0) @ (shares * own)) > 0:
                intercept = fit_intercept(log_odds + terms @ (weights * own), events)
                weights = weights + intercept * shares * own / of_average_person
            log_odds += terms @ (weights * own)
        return weights

    @cached_property
    def _owners(self) -> Integers:
        """The candidate of each term."""
        return np.repeat(np.arange(len(self.codings)), [one.n_scores + 2 for one in self.codings])

    @cached_property
    def _kinds(self) -> Booleans:
        """Which terms are z-scores, which say that a result is known, and which are published."""
        kinds = [kind for one in self.codings for kind in (*[0] * one.n_scores, 1, 2)]
        return np.asarray(np.equal.outer(range(3), kinds))


def _likely_sd(scores: Floats, events: Booleans, offset: Floats, folds: Integers) -> float:
    """The mean of the SDs, each weighted by its prior and by the likelihood of the held-out outcomes.

    With few events the best of them would be a matter of luck.
    """
    sds, losses = _SPREADS / np.sqrt(scores.shape[1]), (_SPREADS / _LIKELY_SPREAD) ** 2 / 2
    for fold in np.unique(folds):
        losses += held_out_losses(scores, events, offset, sds, folds == fold)
    return float(softmax(-losses) @ sds)
