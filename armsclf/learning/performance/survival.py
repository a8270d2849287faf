"""How well a time to an event is predicted."""

import numpy as np

from armsclf.arrays import Booleans, Floats
from armsclf.learning.performance.base import Figures, widened
from armsclf.learning.targets.survival import Survival
from armsclf.stats.estimates import Estimate
from armsclf.stats.records import Number, Record
from armsclf.stats.survival import RiskCurve, auc_by, kaplan_meier

_GROUPS = ("low", "middle", "high")


class RiskGroup(Record):
    """People with their mean predicted risk by the horizon, and their Kaplan–Meier risk by then."""

    name: str
    n: int
    n_events: int
    predicted: Number
    observed: Estimate
    curve: RiskCurve


class SurvivalPerformance(Figures):
    """`auc` is that of an event by the horizon. `risk_groups` are thirds of the risk score."""

    measure = "c_index"
    n_events: int
    c_index: Estimate
    horizon: float
    auc: Estimate
    predicted_risk: Number
    observed_risk: Estimate
    risk_groups: list[RiskGroup]

    @property
    def blind_score(self) -> float:
        return 0.5

    @property
    def n_scarcest(self) -> int:
        return self.n_events


def survival_performance(
    target: Survival, values: Floats, risks: Floats, inflation: float = 1
) -> SurvivalPerformance:
    """`risks` are each person's, by the horizon."""
    (times, events), scores = target.true, values[0]

    def group(name: str, people: Booleans) -> RiskGroup:
        curve = kaplan_meier(times[people], events[people])
        return RiskGroup(
            name=name,
            n=people.sum(),
            n_events=events[people].sum(),
            predicted=risks[people].mean(),
            observed=curve.risk_by(target.horizon),
            curve=curve,
        )

    third = np.searchsorted(np.quantile(scores, [1 / 3, 2 / 3]), scores)
    everyone = group("all", np.ones(len(scores), bool))
    return SurvivalPerformance(
        n=everyone.n,
        n_events=everyone.n_events,
        c_index=target.estimate(values, inflation),
        horizon=target.horizon,
        auc=auc_by(target.horizon, scores, times, events, target.sites, inflation),
        predicted_risk=everyone.predicted,
        observed_risk=everyone.observed,
        risk_groups=[group(_GROUPS[index], third == index) for index in np.unique(third)],
        interval_methods={
            "the C-index": f"Wilson's score interval with the jackknife's variance{widened(inflation)}",
            "AUC": f"Newcombe's score interval{widened(inflation)}",
            "Kaplan–Meier risks": "Wilson's score interval with Greenwood's variance",
        },
    )
