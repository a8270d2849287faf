"""What a risk report is made from."""

from dataclasses import dataclass

import pandas as pd

from armsclf.arrays import Booleans
from armsclf.odds import CandidatePredictor, Combinations, RiskModel, Risks
from armsclf.store.risk_metrics import RiskApplyMetrics, RiskFitMetrics, RiskPerformance, RiskRun

HELD_OUT = "cross-validated"
APPARENT = "apparent"


@dataclass(frozen=True, eq=False)
class RiskContent:
    """`risks` are those that `metrics` assess, for the people of `events`; without outcomes, everyone's."""

    metrics: RiskRun
    model: RiskModel
    tables: dict[str, pd.DataFrame]
    risks: Risks
    events: Booleans | None
    candidates: tuple[CandidatePredictor, ...] = ()
    combinations: Combinations | None = None

    @property
    def is_fit(self) -> bool:
        return isinstance(self.metrics, RiskFitMetrics)

    @property
    def is_graded_fit(self) -> bool:
        return isinstance(self.metrics, RiskFitMetrics) and self.metrics.settings.method == "graded"

    @property
    def is_same_people(self) -> bool:
        return isinstance(self.metrics, RiskApplyMetrics) and self.metrics.same_people

    @property
    def performance(self) -> RiskPerformance:
        """Only where there are `events`."""
        assert isinstance(self.metrics, RiskPerformance)
        return self.metrics

    @property
    def n_assessed(self) -> int:
        return len(self.risks.prior)

    @property
    def has_gaps(self) -> bool:
        """Whether someone has no result at all in some stage."""
        return not self.risks.has_results.all()

    @property
    def auc_name(self) -> str:
        return "AUC within sites" if self.performance.within_sites else "AUC"

    @property
    def kind_of_estimate(self) -> str:
        if self.is_fit:
            return "Cross-validated"
        return "In-sample" if self.is_same_people else "External"
