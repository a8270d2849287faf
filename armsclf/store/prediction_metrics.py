"""What `predict` records: a summary in provenance.json and, with true outcomes, metrics.json."""

from typing import Any, Literal

from armsclf.learning.held_out import CrossValidated
from armsclf.learning.pairs import Pair
from armsclf.learning.performance.base import FEWEST, Figures
from armsclf.learning.performance.classes import ClassesPerformance
from armsclf.learning.performance.numbers import NumbersPerformance
from armsclf.learning.performance.survival import SurvivalPerformance
from armsclf.settings.cohort import Task
from armsclf.stats.records import Record
from armsclf.store.metrics import InputKind, LeftOut


class CohortShift(Record):
    size: float
    p_value: float
    detected: bool


class PredictionSummary(Record):
    """`n` counts everyone who was scored. Only a classifier has `classes`, `pairs` and `counts`."""

    task: Task = "classes"
    target: str = ""
    follow_up: str | None = None
    sources: list[str] = []
    n: int
    classes: list[str] = []
    pairs: list[Pair] = []
    counts: dict[str, int] = {}
    risk_horizon: float | None = None
    model_id: str
    simulated: bool
    input_kind: InputKind
    shift: CohortShift | None
    corrected_from: int
    left_out: list[LeftOut]
    failed: list[str]
    notes: list[str]
    allow: tuple[str, ...] = ()
    cross_validation: CrossValidated | None = None
    explained: dict[str, str] = {}  # for each ID, the stem of its files in people/


class ValidationMetrics(Figures, PredictionSummary):
    """The figures are of the `n_validated` new people whose outcome is known."""

    n_validated: int

    @property
    def beats_guessing(self) -> bool:
        return self.n_scarcest >= FEWEST and self.is_clearly_better(self.score, self.guessing)


class ClassifierValidation(ClassesPerformance, ValidationMetrics):
    task: Literal["classes"] = "classes"


class RegressionValidation(NumbersPerformance, ValidationMetrics):
    task: Literal["regression"] = "regression"

    @property
    def n_scarcest(self) -> int:
        return self.n_validated


class SurvivalValidation(SurvivalPerformance, ValidationMetrics):
    task: Literal["survival"] = "survival"


_SCHEMAS: dict[str, type[ValidationMetrics]] = {
    "classes": ClassifierValidation,
    "regression": RegressionValidation,
    "survival": SurvivalValidation,
}


def validation_metrics(summary: PredictionSummary, figures: Figures) -> ValidationMetrics:
    return _SCHEMAS[summary.task](**dict(summary) | dict(figures) | {"n": summary.n}, n_validated=figures.n)


def parse_validation(content: dict[str, Any]) -> ValidationMetrics:
    return _SCHEMAS[content.get("task", "classes")].model_validate(content)
