"""What the risk workflows return."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import pandas as pd

from armsclf.errors import InputError
from armsclf.odds import RiskModel
from armsclf.report.risk import RiskContent, plot_risk, risk_summary
from armsclf.report.risk.stored import stored_figure, stored_summary
from armsclf.store.files import read_json
from armsclf.store.hashes import file_hash
from armsclf.store.metrics import METRICS_NAME
from armsclf.store.results import results_record
from armsclf.store.risk_model import MODEL_NAME, read_model
from armsclf.workflows.result_folder import ResultFolder, typed_table

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from rich.console import RenderableType

REPORT_NAME = "report.html"
# The other columns of probabilities.tsv are named after stages, so it has a list of its own.
_TEXT_OF_PEOPLE = ("participant_id", "stopped_after", "next_stage", "missing", "scan_flags", "fingerprint")
_TEXT_OF_FINDINGS = ("predictor", "stage", "positive_result", "stages", "first", "second")


@dataclass(frozen=True, eq=False)
class _RiskResult(ResultFolder):
    """Only the call that made the result has its `content`. The files hold all else."""

    content: RiskContent | None = field(default=None, repr=False)
    _read_at_once: ClassVar[tuple[str, ...]] = ("metrics", "probabilities")

    @property
    def out(self) -> Path:
        """The output folder."""
        return self.folder

    @cached_property
    def metrics(self) -> dict[str, Any]:
        """The content of metrics.json."""
        return read_json(self.folder / METRICS_NAME)

    @cached_property
    def probabilities(self) -> pd.DataFrame:
        """Each participant's probability, stage by stage."""
        return self.table("probabilities")

    def summary(self) -> "RenderableType":
        """What the command prints, for `rich.print`."""
        if self.content is None:
            return stored_summary(self.metrics, self.report)
        return risk_summary(self.content, self.report)

    def plot(self, kind: str = "probabilities") -> "Figure":
        """Draw one of the report's figures, such as roc or calibration. A loaded result shows its picture."""
        return stored_figure(self.folder, kind) if self.content is None else plot_risk(self.content, kind)

    @property
    def _everyone(self) -> pd.DataFrame:
        return self.probabilities

    def _read(self, path: Path) -> pd.DataFrame:
        if path.stem != "probabilities":
            return typed_table(path, _TEXT_OF_FINDINGS)
        return typed_table(path, _TEXT_OF_PEOPLE).fillna({"missing": "", "next_stage": ""})


class RiskFitResult(_RiskResult):
    """A fitted risk model. `probabilities` and the top level of `metrics` are cross-validated."""

    _read_at_once = ("metrics", "probabilities", "model", "predictors", "combinations", "comparisons")

    @cached_property
    def model(self) -> RiskModel:
        """The content of model.json."""
        return read_model(self.folder / MODEL_NAME)

    @cached_property
    def predictors(self) -> pd.DataFrame:
        """Each candidate's AUC, cut-off and likelihood ratios."""
        return self.table("predictors")

    @cached_property
    def combinations(self) -> pd.DataFrame:
        """The performance of each combination of stages."""
        return self.table("combinations")

    @cached_property
    def comparisons(self) -> pd.DataFrame:
        """The differences in AUC between those combinations."""
        return self.table("comparisons")


class RiskApplyResult(_RiskResult):
    """Each participant's probability and next stage. `metrics` has an AUC only if outcomes were given."""

    @cached_property
    def model(self) -> RiskModel:
        """The model that was applied, with the prior that was used."""
        if self.content is not None:
            return self.content.model
        record = results_record(self.folder)
        assert record is not None
        path, digest = Path(record.inputs["model"].path or MODEL_NAME), record.inputs["model"].sha256
        if not path.is_file() or file_hash(path) != digest:
            raise InputError(f"The model that was applied, {path}, has since been moved or changed.")
        return read_model(path).model_copy(update={"prior": self.metrics["prior"]})
