"""What the risk workflows return."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from armsclf.odds import RiskModel
from armsclf.report.page import notebook_frame
from armsclf.report.risk import RiskContent, plot_risk, risk_summary
from armsclf.store.files import plain

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from rich.console import RenderableType

REPORT_NAME = "report.html"


@dataclass(frozen=True, eq=False)
class _RiskResult:
    out: Path
    content: RiskContent = field(repr=False)
    page: str = field(repr=False)

    @property
    def model(self) -> RiskModel:
        return self.content.model

    @property
    def metrics(self) -> dict[str, Any]:
        return dict(plain(self.content.metrics))

    @property
    def probabilities(self) -> pd.DataFrame:
        return self.content.tables["probabilities"]

    def summary(self) -> "RenderableType":
        return risk_summary(self.content, self.out / REPORT_NAME)

    def plot(self, kind: str = "probabilities") -> "Figure":
        """Draw probabilities, roc, combinations, calibration, decision, ratios or predictors."""
        return plot_risk(self.content, kind)

    def __fspath__(self) -> str:
        return str(self.out)

    def _repr_html_(self) -> str:
        return notebook_frame(self.page)


class RiskFitResult(_RiskResult):
    """A fitted risk model. `probabilities` and the top level of `metrics` are cross-validated."""

    @property
    def predictors(self) -> pd.DataFrame:
        return self.content.tables["predictors"]

    @property
    def combinations(self) -> pd.DataFrame:
        return self.content.tables["combinations"]

    @property
    def comparisons(self) -> pd.DataFrame:
        return self.content.tables["comparisons"]


class RiskApplyResult(_RiskResult):
    """Each person's probability and next stage. `metrics` has an AUC only if outcomes were given."""
