"""How good a set of risks is: the same measures for held-out, in-sample and external people."""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from armsclf.arrays import Booleans, Floats
from armsclf.odds.bayes import posterior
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
from armsclf.stats.delong import Aucs, Comparison, paired_aucs
from armsclf.stats.estimates import Estimate, family_inflation, mean, person_weights, proportion
from armsclf.stats.folds import comparable_folds
from armsclf.stats.records import Number, Record
from armsclf.stats.two_by_two import Counts, Rates, accuracy

# Held-out errors are correlated, since everyone trains the models that test the others. Variances that
# ignore this claim an effect in null cohorts more than twice as often as they should.
CROSS_VALIDATION_INFLATION = 2
_LEAST_SLOPE = 0.7


class RiskGroup(Record):
    name: str
    n: int
    events: int
    rate: Estimate


class StageResult(Record):
    """The state after a stage if everyone takes it, and how many staged testing would send to it."""

    name: str
    auc: Estimate
    brier: float
    n_tested: int


class StagedTesting(Record):
    auc: Estimate
    brier: float
    n_undecided: int
    risk_groups: list[RiskGroup]


class Assessment(Record):
    auc: Estimate
    auc_over_folds: bool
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
    """Two sets of risks on the same people. Changes are the second minus the first."""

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
    """Some stages alone. `threshold` is a probability; held out, each fold has its own, and this is NaN."""

    stages: tuple[str, ...]
    auc: Estimate
    threshold: Number
    at_threshold: Rates
    sensitivity_at_specificity: Estimate


@dataclass(frozen=True)
class Combinations:
    """Every combination, all stages last, and DeLong's test of each pair by their positions.

    `evidence` holds each combination's summed log ratios.
    """

    each: list[Combination]
    comparisons: dict[tuple[int, int], Comparison]
    evidence: list[Floats]


def assess(risks: Risks, events: Booleans) -> Assessment:
    """Discrimination, calibration, net benefit and staging. Both outcomes must occur."""
    probability, staged = risks.probability, risks.staged()
    aucs = _aucs([*risks.evidence.T, staged.evidence[:, -1]], risks, events)
    stages = zip(risks.stages, risks.by_stage.T, risks.tested.sum(axis=0).tolist(), strict=True)
    staged_groups, widen = _risk_groups(staged, events), not risks.in_sample
    weights = person_weights(events, risks.event_weight)

    def average(loss: Callable[[Floats, Booleans], Floats], predicted: Floats) -> float:
        return float((weights * loss(predicted, events)).mean())

    return Assessment(
        auc=aucs.estimate(-2, widen),
        auc_over_folds=comparable_folds(risks.folds, events) is not None,
        brier=average(squared_errors, probability),
        log_loss=average(log_losses, probability),
        prior_brier=average(squared_errors, risks.prior),
        prior_log_loss=average(log_losses, risks.prior),
        mean_probability=float((weights * probability).mean()),
        event_rate=float((weights * events).mean()),
        calibration=measure_calibration(probability, events, _inflation(risks), risks.event_weight),
        decision_curve=decision_curve(probability, events, risks.event_weight),
        risk_groups=_risk_groups(risks, events),
        stages=[
            StageResult(
                name=name,
                auc=aucs.estimate(index, widen),
                brier=average(squared_errors, so_far),
                n_tested=n_tested,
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
    aucs = _aucs([before.evidence[:, -1], after.evidence[:, -1]], after, events)
    comparison = aucs.compare(1, 0, not after.in_sample)
    was_open = before.group_of(before.probability) == "intermediate"
    group = after.group_of(after.probability)[was_open]
    rightly = group == np.where(events[was_open], "high", "low")
    weights = person_weights(events, after.event_weight)
    brier_change, log_loss_change = (
        mean(
            weights * (loss(after.probability, events) - loss(before.probability, events)), _inflation(after)
        )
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
    totals = [risks.evidence[:, -1] for risks in all_risks]
    aucs = _aucs(totals, all_risks[0], events)
    each = []
    for index, (subset, risks, total) in enumerate(zip(subsets, all_risks, totals, strict=True)):
        thresholds = scoring.thresholds(subset)
        has_one = scoring.folds is None and np.isfinite(thresholds[0])
        each.append(
            Combination(
                stages=risks.stages,
                auc=aucs.estimate(index, not risks.in_sample),
                threshold=float(posterior(risks.prior[0], thresholds[0])) if has_one else math.nan,
                at_threshold=accuracy(Counts.of(total > thresholds, events), event_weight=risks.event_weight),
                sensitivity_at_specificity=sensitivity_at_specificity(
                    total, events, settings.specificity, settings.bootstraps, settings.seed
                ),
            )
        )
    pairs = itertools.combinations(range(len(subsets)), 2)
    return Combinations(
        each, {pair: aucs.compare(*pair, widen=scoring.folds is not None) for pair in pairs}, totals
    )


def _aucs(scores: Sequence[Floats], risks: Risks, events: Booleans) -> Aucs:
    # Scores leave the prior out. It falls as a fold's own events rise, which would drag a pooled AUC down.
    return paired_aucs(np.array(scores), events, comparable_folds(risks.folds, events), _inflation(risks))


def _inflation(risks: Risks) -> float:
    return family_inflation(risks.families) * (1 if risks.folds is None else CROSS_VALIDATION_INFLATION)


def _risk_groups(risks: Risks, events: Booleans) -> list[RiskGroup]:
    groups = risks.group_of(risks.probability)
    counts = ((name, int((groups == name).sum()), int(events[groups == name].sum())) for name in RISK_GROUPS)
    return [
        RiskGroup(name=name, n=n, events=happened, rate=proportion(happened, n, risks.event_weight))
        for name, n, happened in counts
    ]
