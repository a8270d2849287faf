"""What `predict` returns."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

from rich.console import Group, RenderableType
from rich.text import Text

from armsclf import report
from armsclf.errors import InputError
from armsclf.store.files import read_json
from armsclf.store.metrics import METRICS_NAME, PredictionSummary, ValidationMetrics
from armsclf.store.results import results_record
from armsclf.workflows.result_folder import ResultFolder

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class PredictResult(ResultFolder):
    """Predictions for new people. `metrics` is None unless some of their classes are known."""

    @cached_property
    def metrics(self) -> dict[str, Any] | None:
        return read_json(self.folder / METRICS_NAME) if "true" in self.predictions else None

    @property
    def failed(self) -> list[str]:
        return self._summary.failed

    @cached_property
    def content(self) -> "report.PredictionContent":
        metrics = ValidationMetrics.model_validate(self.metrics) if self.metrics else None
        return report.PredictionContent(self._summary, self.predictions, metrics)

    def summary(self) -> RenderableType:
        return Group(report.prediction_summary(self.content), Text(f"Report: {self.report}", overflow="fold"))

    def plot(self, kind: str = "decisions") -> "Figure":
        """Draw one of: decisions, confusion, roc."""
        return report.plot_prediction(self.content, kind)

    @cached_property
    def _summary(self) -> PredictionSummary:
        record = results_record(self.folder)
        if record is None or record.summary is None:
            raise InputError(f"{self.folder} holds no results of `armsclf predict`.")
        return record.summary
