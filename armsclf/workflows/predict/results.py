"""What `predict` returns."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rich.console import Group, RenderableType
from rich.text import Text

from armsclf import report
from armsclf.errors import InputError
from armsclf.store.classifier import MODEL_NAME
from armsclf.store.files import read_json
from armsclf.store.metrics import METRICS_NAME
from armsclf.store.people import CONTRIBUTIONS_NAME, PEOPLE_FOLDER
from armsclf.store.prediction_metrics import PredictionSummary, parse_validation
from armsclf.store.results import results_record
from armsclf.workflows.result_folder import ModelResult

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


class PredictResult(ModelResult):
    """Predictions for new participants. `metrics` is None unless some of their outcomes are known."""

    @cached_property
    def metrics(self) -> dict[str, Any] | None:
        """The content of metrics.json."""
        record = results_record(self.folder)
        return read_json(self.folder / METRICS_NAME) if record and METRICS_NAME in record.files else None

    @property
    def model(self) -> Path:
        """The model as --correct-shift corrected it."""
        if not self._summary.corrected_from:
            raise InputError("Only a run with --correct-shift saves a model.")
        return self.folder / MODEL_NAME

    @property
    def people(self) -> dict[str, Path]:
        """The page of each participant whom --explain named."""
        stems = self._summary.explained
        return {who: self.folder / PEOPLE_FOLDER / f"{stem}.html" for who, stem in stems.items()}

    @cached_property
    def contributions(self) -> "pd.DataFrame":
        """For each explained participant, rows that add up to their values in `predictions`."""
        if not self._summary.explained:
            raise InputError("Only a run with --explain gives contributions.")
        return self.table(CONTRIBUTIONS_NAME)

    @property
    def failed(self) -> list[str]:
        """The IDs of those whose data could not be used."""
        return self._summary.failed

    @cached_property
    def content(self) -> "report.PredictionContent":
        metrics = parse_validation(self.metrics) if self.metrics else None
        return report.PredictionContent(self._summary, self._reported_predictions, metrics, self.subgroups)

    def summary(self) -> RenderableType:
        """What the command prints, for `rich.print`."""
        places = Text(f"Report: {self.report}", overflow="fold")
        if self.people:
            places.append(f"\nExplanations: {self.folder / PEOPLE_FOLDER}")
        return Group(report.prediction_summary(self.content), places)

    def plot(self, kind: str | None = None) -> "Figure":
        """Draw one of the report's figures, such as decisions, confusion or roc. Default: the first."""
        return report.plot_prediction(self.content, kind)

    @cached_property
    def _summary(self) -> PredictionSummary:
        record = results_record(self.folder)
        if record is None or record.summary is None:
            raise InputError(f"{self.folder} holds no results of `armsclf predict`.")
        return record.summary
