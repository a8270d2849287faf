"""metrics.json of an analysis. The same record feeds its report."""

from pathlib import Path
from typing import Any, Literal

from pydantic import field_serializer

from armsclf.cohort.tables.conditions import NOT_ELIGIBLE
from armsclf.cohort.volumes import HEAD_SIZE_COLUMN
from armsclf.learning.pairs import file_name
from armsclf.learning.performance.base import Baseline, Figures, SourceResult
from armsclf.learning.performance.classes import ClassesPerformance
from armsclf.learning.performance.numbers import NumbersPerformance
from armsclf.learning.performance.survival import SurvivalPerformance
from armsclf.settings.cohort import Task, named_site
from armsclf.settings.run import RunSettings
from armsclf.settings.sources import SourceKind
from armsclf.stats.records import Number, Record
from armsclf.store.files import read_json
from armsclf.store.migrations import current_version, upgraded

METRICS_NAME = "metrics.json"
InputKind = Literal["scans", "maps", "features"]


class LeftOut(Record):
    participant_id: str
    reason: str

    @property
    def was_eligible(self) -> bool:
        return not self.reason.startswith(NOT_ELIGIBLE)


def left_out_records(reasons: dict[str, str]) -> list[LeftOut]:
    return [LeftOut(participant_id=who, reason=why) for who, why in reasons.items()]


class Choice(Record):
    """A candidate model. `components` is null for all of them, and `gamma` for a linear one."""

    components: int | None
    gamma: float | None
    c: float


class FoldChoice(Choice):
    """The heaviest member in a fold of the first split. Under leave-one-site-out, `site` names the fold."""

    fold: int
    n_test: int
    site: str | None = None


class Member(Choice):
    """`weight` is its share of its source's part of the final model, averaged over the pairs."""

    source: str
    weight: float


class ComponentPeak(Record):
    components: int | None
    balanced_accuracy: float


class Peak(Choice):
    balanced_accuracy: float


class CurvePoint(Record):
    """The mean, least and greatest score of single splits, when trained on `n_train` people."""

    n_train: float
    mean: Number
    least: Number
    greatest: Number


class SourceSummary(Record):
    kind: SourceKind
    n_features: int


class VoxelwiseSummary(Record):
    """The test of each voxel, region and column. `regions` says how regions were measured, if at all."""

    n_permutations: int
    fwhm: float
    regions: Literal["volumes", "sums"] | None


class Contrast(Record):
    """What a pattern is of: a pair of classes, or the target. Less is less in the `group`."""

    title: str
    group: str
    stem: str
    p_value: float | None


class AnalysisMetrics(Figures):
    format_version: int = current_version("metrics")
    task: Task
    name: str
    target: str
    input_kind: InputKind
    simulated: bool
    p_value: float | None
    n_permutations: int
    chance: float | None
    repeats: list[Number]
    auc_within: Literal["fold", "site"] | None = None  # a column of predictions.tsv
    covariates: list[str]
    found_site: str | None = None
    covariates_only: float | None
    baselines: dict[str, Baseline] = {}
    inputs: dict[str, SourceSummary]
    sources: dict[str, SourceResult] = {}
    learning_curve: list[CurvePoint] = []
    n_features: int
    n_candidates: int
    n_training_sets: int
    n_searches_per_permutation: int
    folds: list[FoldChoice]
    model: Choice
    members: list[Member] = []
    model_id: str
    template: str | None
    pattern_fwhm: float
    cluster_threshold: float
    atlas: str | None = None  # which named the clusters
    voxelwise: VoxelwiseSummary | None = None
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
    def removed_names(self) -> list[str]:
        """The same, as a report words them."""
        return ["TIV" if name == HEAD_SIZE_COLUMN else name for name in self.removed_columns]

    @property
    def covariates_do_as_well(self) -> bool:
        return (
            self.covariates_only is not None
            and round(self.lead(self.score.value, self.covariates_only), 3) <= 0
        )

    @property
    def covariates_predict_nothing(self) -> bool:
        return self.covariates_only is not None and self.lead(self.covariates_only, self.blind_score) <= 0

    @property
    def interval_reaches_chance(self) -> bool:
        return self.chance is not None and not self.is_clearly_better(self.score, self.chance)

    @property
    def regions_are_sums(self) -> bool:
        """Of another program's maps, and not volumes measured in scans."""
        return self.voxelwise is not None and self.voxelwise.regions == "sums"

    @property
    def chance_level(self) -> float:
        return self.guessing if self.chance is None else self.chance

    @property
    def quality_predicts(self) -> bool:
        """Whether quality alone beats chance, and the model is not shown to add to it."""
        quality = self.baselines.get("quality")
        return bool(
            quality and self.is_clearly_better(quality.score, self.chance_level) and not quality.is_shown
        )

    @property
    def contrasts(self) -> list[Contrast]:
        group = f"participants with a higher {'risk' if self.task == 'survival' else self.target}"
        return [Contrast(title=self.target, group=group, stem=file_name(self.target), p_value=self.p_value)]

    def stem(self, contrast: Contrast, source: str) -> str:
        """Of the files of a source's pattern. Its number keeps it distinct whatever its name."""
        if len(self.inputs) == 1 or self.inputs[source].kind == "maps":
            return contrast.stem
        return f"{contrast.stem}_source-{list(self.inputs).index(source) + 1}-{file_name(source)[:12]}"


class ClassifierMetrics(ClassesPerformance, AnalysisMetrics):
    """With one source, `peak` and `by_components` are its best single candidates in the outer folds."""

    task: Literal["classes"] = "classes"
    least_squares: bool = False  # the kind of SVM that a large sample gets
    peak: Peak | None = None
    by_components: list[ComponentPeak] = []

    @property
    def contrasts(self) -> list[Contrast]:
        return [
            Contrast(title=pair.title, group=pair.positive, stem=pair.pattern, p_value=pair.p_value)
            for pair in self.pairs
        ]


class RegressionMetrics(NumbersPerformance, AnalysisMetrics):
    task: Literal["regression"] = "regression"


class SurvivalMetrics(SurvivalPerformance, AnalysisMetrics):
    task: Literal["survival"] = "survival"


SCHEMAS: dict[str, type[AnalysisMetrics]] = {
    "classes": ClassifierMetrics,
    "regression": RegressionMetrics,
    "survival": SurvivalMetrics,
}


def read_analysis_metrics(folder: Path) -> AnalysisMetrics:
    path = folder / METRICS_NAME
    content = upgraded("metrics", read_json(path), path)
    return SCHEMAS[content["task"]].model_validate(content)
