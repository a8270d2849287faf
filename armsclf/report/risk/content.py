"""What a risk report is made from."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from armsclf.arrays import Booleans
from armsclf.odds import Candidate, Combinations, RiskModel, Risks

HELD_OUT = "cross-validated"
APPARENT = "apparent"


@dataclass(frozen=True, eq=False)
class RiskContent:
    """`risks` are those that `metrics` assess, for the people of `events`; without outcomes, everyone's."""

    metrics: dict[str, Any]
    model: RiskModel
    tables: dict[str, pd.DataFrame]
    risks: Risks
    events: Booleans | None
    candidates: tuple[Candidate, ...] = ()
    combinations: Combinations | None = None

    @property
    def is_fit(self) -> bool:
        return "predictors" in self.tables

    @property
    def kind_of_estimate(self) -> str:
        if self.is_fit:
            return "Cross-validated"
        return "In-sample" if self.metrics.get("same_people") else "External"
