"""metrics.json of an analysis and of `predict`. The same records feed the reports."""

from pathlib import Path
from statistics import fmean
from typing import Any, Literal

from pydantic import field_serializer

from armsclf.learning.metrics import Performance
from armsclf.learning.pairs import Pair
from armsclf.settings.cohort import named_site
from armsclf.settings.run import RunSettings
from armsclf.stats.records import Record
from armsclf.store.files import read_json
from armsclf.store.migrations import current_version, upgraded

METRICS_NAME = "metrics.json"
InputKind = Literal["scans", "maps", "features"]
_LUCKY_LEAD = 0.02


class LeftOut(Record):
    participant_id: str
    reason: str


def left_out_records(reasons: dict[str, str]) -> list[LeftOut]:
    return [LeftOut(participant_id=who, reason=why) for who, why in reasons.items()]


class Choice(Record):
    components: int | None
    gamma: float | None
    c: float


class FoldChoice(Choice):
    fold: int
    n_test: int


class ComponentPeak(Record):
    components: int | None
    balanced_accuracy: float


class Peak(Choice):
    balanced_accuracy: float


class AnalysisMetrics(Performance):
    format_version: int = current_version("metrics")
    name: str
    target: str
    input_kind: InputKind
    simulated: bool
    p_value: float | None
    n_permutations: int
    chance: float | None
    repeats: list[float]
    covariates: list[str]
    found_site: str | None = None
    covariates_only: float | None
    peak: Peak
    by_components: list[ComponentPeak]
    n_features: int
    n_candidates: int
    n_training_sets: int
    n_searches_per_permutation: int
    folds: list[FoldChoice]
    model: Choice
    model_id: str
    template: str | None
    pattern_fwhm: float
    cluster_threshold: float
    n_unlabelled: int
    left_out: list[LeftOut]
    failed: list[str]
    notes: list[str]
    settings: RunSettings
    versions: dict[str, str]

    @field_serializer("settings")
    def _without_execution(self, settings: RunSettings) -> dict[str, Any]:
        return settings.model_dump(exclude={"jobs", "scheduler", "dry_run"})

    @property
    def site(self) -> str | None:
        return self.found_site or named_site(self.settings.site)

    @property
    def removed_columns(self) -> list[str]:
        """All that was regressed out, the site included."""
        return list(dict.fromkeys(filter(None, [*self.covariates, self.site])))

    @property
    def covariates_do_as_well(self) -> bool:
        alone = self.covariates_only
        return alone is not None and round(alone, 3) >= round(self.balanced_accuracy.value, 3)

    @property
    def mean_of_splits(self) -> float:
        return fmean(self.repeats)

    @property
    def is_lucky_split(self) -> bool:
        return self.repeats[0] - self.mean_of_splits >= _LUCKY_LEAD


def read_analysis_metrics(folder: Path) -> AnalysisMetrics:
    path = folder / METRICS_NAME
    return AnalysisMetrics.model_validate(upgraded("metrics", read_json(path), path))


class CohortShift(Record):
    size: float
    p_value: float
    detected: bool


class PredictionSummary(Record):
    """`n` counts everyone who was scored."""

    n: int
    classes: list[str]
    pairs: list[Pair]
    model_id: str
    simulated: bool
    input_kind: InputKind
    counts: dict[str, int]
    shift: CohortShift | None
    corrected_from: int
    left_out: list[LeftOut]
    failed: list[str]
    notes: list[str]
    allow: tuple[str, ...] = ()


class ValidationMetrics(Performance, PredictionSummary):
    """The figures are of the `n_validated` new people of known class."""

    n_validated: int

    @classmethod
    def of(cls, summary: PredictionSummary, figures: Performance) -> "ValidationMetrics":
        return cls(**dict(summary) | dict(figures) | {"n": summary.n}, n_validated=figures.n)

    @property
    def guessing(self) -> float:
        return 1 / len(self.classes)

    @property
    def beats_guessing(self) -> bool:
        return self.balanced_accuracy.low > self.guessing
