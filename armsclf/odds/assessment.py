"""How good a set of risks is: the same measures for held-out, in-sample and external people."""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import logit

from armsclf.arrays import Booleans, Floats
from armsclf.odds.bayes import posterior
from armsclf.odds.ranking import Ranking
from armsclf.odds.staging import RISK_GROUPS, Risks
from armsclf.odds.validation import Scoring
from armsclf.settings.risk import OddsSettings
from armsclf.stats.bootstrap import sensitivity_at_specificity
from armsclf.stats.calibration import (
    Calibration,
    DecisionCurve,
    decision_curve,
    log_losses,
    measure_calibration,
    squared_errors,
)
from armsclf.stats.delong import Comparison
from armsclf.stats.estimates import Estimate, mean, person_weights, proportion
from armsclf.stats.logistic import fit_intercept
from armsclf.stats.records import Number, Record
from armsclf.stats.roc import has_both
from armsclf.stats.two_by_two import Counts, Rates, accuracy

_LEAST_SLOPE = 0.7


class RiskGroup(Record):
    name: str
    n: int
    events: int
    rate: Estimate


class StageResult(Record):
    """Everyone's state after a stage, how many have results in it, and how many staged testing would send."""

    name: str
    auc: Estimate
    brier: float
    n_tested: int
    n_with_results: int


class StagedTesting(Record):
    auc: Estimate
    brier: float
    n_undecided: int
    risk_groups: list[RiskGroup]


class Assessment(Record):
    auc: Estimate
    auc_over_folds: bool
    within_sites: bool
    brier: float
    log_loss: float
    prior_brier: float
    prior_log_loss: float
    mean_probability: Number = math.nan
    event_rate: Number = math.nan
    calibration: Calibration
    decision_curve: DecisionCurve
    risk_groups: list[RiskGroup]
    stages: list[StageResult]
    staged: StagedTesting

    @property
    def discriminates(self) -> bool:
        return self.auc.low > 0.5

    @property
    def has_poor_probabilities(self) -> bool:
        return self.brier >= self.prior_brier or self.calibration.slope.value < _LEAST_SLOPE


class Gain(Record):
    """Two sets of risks on the same people. Changes are the second minus the first.

    With sites, AUCs and losses are those within sites.
    """

    n: int
    events: int
    auc_before: Estimate
    auc_after: Estimate
    auc_change: Estimate
    p_value: Number
    brier_change: Estimate
    log_loss_change: Estimate
    settled_rightly: int
    settled_wrongly: int

    @property
    def is_shown(self) -> bool:
        return self.auc_change.low > 0


class StageGain(Record):
    """What a stage adds among all who took it, and among those of them whose risk was still open."""

    everyone: Gain
    still_open: Gain


class Combination(Record):
    """Some stages alone. `threshold` is a probability; held out, each fold has its own, and this is NaN.

    The figures are of everyone. `auc_with_results` is of those who have a result in each of the stages.
    """

    stages: tuple[str, ...]
    auc: Estimate
    n_with_results: int
    auc_with_results: Estimate
    threshold: Number
    at_threshold: Rates
    sensitivity_at_specificity: Estimate


@dataclass(frozen=True)
class Combinations:
    """Every combination, all stages last, and DeLong's test of each pair by their positions.

    `scores` holds each combination's summed log ratios in each split.
    """

    each: list[Combination]
    comparisons: dict[tuple[int, int], Comparison]
    scores: list[Floats]


def assess(risks: Risks, events: Booleans) -> Assessment:
    """Discrimination, calibration, net benefit and staging. Both outcomes must occur."""
    probability, staged = risks.probability, risks.staged()
    ranking = Ranking.of(risks, events)
    aucs = ranking.aucs([*risks.scores, staged.scores[-1]])
    stages = zip(risks.stages, risks.by_stage.T, risks.tested.sum(axis=0).tolist(), strict=True)
    staged_groups, widen = _risk_groups(staged, events), not risks.in_sample
    weights = person_weights(events, risks.event_weight)

    def average(loss: Callable[[Floats, Booleans], Floats], predicted: Floats) -> float:
        return float((weights * loss(predicted, events)).mean())

    return Assessment(
        auc=aucs.estimate(-2, widen),
        auc_over_folds=ranking.over_folds,
        within_sites=risks.sites is not None,
        brier=average(squared_errors, probability),
        log_loss=average(log_losses, probability),
        prior_brier=average(squared_errors, risks.prior),
        prior_log_loss=average(log_losses, risks.prior),
        mean_probability=float((weights * probability).mean()),
        event_rate=float((weights * events).mean()),
        calibration=measure_calibration(probability, events, risks.inflation, risks.event_weight),
        decision_curve=decision_curve(probability, events, risks.event_weight),
        risk_groups=_risk_groups(risks, events),
        stages=[
            StageResult(
                name=name,
                auc=aucs.estimate(index, widen),
                brier=average(squared_errors, so_far),
                n_tested=n_tested,
                n_with_results=int(risks.has_results[:, index].sum()),
            )
            for index, (name, so_far, n_tested) in enumerate(stages)
        ],
        staged=StagedTesting(
            auc=aucs.estimate(-1, widen),
            brier=average(squared_errors, staged.probability),
            n_undecided=staged_groups[1].n,
            risk_groups=staged_groups,
        ),
    )


def gain(before: Risks, after: Risks, events: Booleans) -> Gain:
    aucs = Ranking.of(after, events).aucs([before.scores[-1], after.scores[-1]])
    comparison = aucs.compare(1, 0, not after.in_sample)
    was_open = before.group_of(before.probability) == "intermediate"
    group = after.group_of(after.probability)[was_open]
    rightly = group == np.where(events[was_open], "high", "low")
    weights = person_weights(events, after.event_weight)
    first, second = (_at_each_sites_level(risks, events) for risks in (before, after))
    brier_change, log_loss_change = (
        mean(weights * (loss(second, events) - loss(first, events)), after.inflation)
        for loss in (squared_errors, log_losses)
    )
    return Gain(
        n=len(events),
        events=int(events.sum()),
        auc_before=aucs.estimate(0, not after.in_sample),
        auc_after=aucs.estimate(1, not after.in_sample),
        auc_change=comparison.difference,
        p_value=comparison.p_value,
        brier_change=brier_change,
        log_loss_change=log_loss_change,
        settled_rightly=int(rightly.sum()),
        settled_wrongly=int((~rightly & (group != "intermediate")).sum()),
    )


def gain_of_last_stage(risks: Risks, events: Booleans, took_it: Booleans) -> StageGain:
    before = risks.without_last_stage()

    def among(people: Booleans) -> Gain:
        return gain(before.take(people), risks.take(people), events[people])

    return StageGain(everyone=among(took_it), still_open=among(took_it & risks.tested[:, -1]))


def assess_combinations(scoring: Scoring, settings: OddsSettings) -> Combinations:
    """Each set of stages as a test of its own. Thresholds come from training people only."""
    events, positions = scoring.events, range(len(scoring.stages))
    subsets = [subset for size in positions for subset in itertools.combinations(positions, size + 1)]
    all_risks = [scoring.risks(subset) for subset in subsets]
    totals = [risks.scores[-1] for risks in all_risks]
    aucs = Ranking.of(all_risks[0], events).aucs(totals)
    each = []
    for index, (subset, risks, total) in enumerate(zip(subsets, all_risks, totals, strict=True)):
        thresholds = scoring.thresholds(subset)
        has_one = risks.in_sample and np.isfinite(thresholds[0, 0])
        in_most_splits = (total > thresholds).mean(axis=0) > 0.5
        auc, has_all = aucs.estimate(index, not risks.in_sample), risks.has_results.all(axis=1)
        each.append(
            Combination(
                stages=risks.stages,
                auc=auc,
                n_with_results=int(has_all.sum()),
                auc_with_results=auc if has_all.all() else _auc_of_those_with_results(risks, events),
                threshold=float(posterior(risks.prior[0], thresholds[0, 0])) if has_one else math.nan,
                at_threshold=accuracy(Counts.of(in_most_splits, events), event_weight=risks.event_weight),
                sensitivity_at_specificity=sensitivity_at_specificity(
                    risks.evidence[:, -1], events, settings.specificity, settings.bootstraps, settings.seed
                ),
            )
        )
    pairs = itertools.combinations(range(len(subsets)), 2)
    return Combinations(
        each, {pair: aucs.compare(*pair, widen=bool(scoring.splits)) for pair in pairs}, totals
    )


def _at_each_sites_level(risks: Risks, events: Booleans) -> Floats:
    """The probabilities once each site's mean is its event rate, so that telling the site earns nothing."""
    probability = risks.probability
    for site in [] if risks.sites is None else np.unique(risks.sites):
        own = risks.sites == site
        if has_both(events[own]):
            weights = person_weights(events[own], risks.event_weight)
            shift = fit_intercept(logit(probability[own]), events[own], weights)
            probability[own] = posterior(probability[own], shift)
        else:
            probability[own] = events[own]
    return probability


def _auc_of_those_with_results(risks: Risks, events: Booleans) -> Estimate:
    people = np.asarray(risks.has_results.all(axis=1))
    theirs = risks.take(people)
    return Ranking.of(theirs, events[people]).aucs([theirs.scores[-1]]).estimate(0, not risks.in_sample)


def _risk_groups(risks: Risks, events: Booleans) -> list[RiskGroup]:
    groups = risks.group_of(risks.probability)
    counts = ((name, int((groups == name).sum()), int(events[groups == name].sum())) for name in RISK_GROUPS)
    return [
        RiskGroup(name=name, n=n, events=happened, rate=proportion(happened, n, risks.event_weight))
        for name, n, happened in counts
    ]
