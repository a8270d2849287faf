"""What the reports show. The workflows fill these from the files that they write."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from armsclf.arrays import Floats, Volume
from armsclf.learning.held_out import TrainingGroup
from armsclf.learning.performance.base import Gain
from armsclf.store.metrics import AnalysisMetrics, Contrast
from armsclf.store.prediction_metrics import PredictionSummary, ValidationMetrics

_MOST_DRAWN, _DRAWN_OF_MANY = 15, 6


@dataclass(frozen=True, eq=False)
class MapPattern:
    """A pair's pattern in [-1, 1], positive where its positive class has less grey matter."""

    volume: Volume
    clusters: pd.DataFrame


@dataclass(frozen=True, eq=False)
class VoxelwiseMaps:
    """t is negative where a pair's positive class has less grey matter."""

    t: Volume
    p_fwe: Volume
    clusters: pd.DataFrame


@dataclass(frozen=True)
class PatternPart:
    """One contrast in one source."""

    contrast: Contrast
    source: str
    stem: str
    title: str


@dataclass(frozen=True, eq=False)
class AnalysisContent:
    """The files of one analysis. The mappings are keyed by the stems of their files."""

    metrics: AnalysisMetrics
    predictions: pd.DataFrame
    permutations: pd.DataFrame | None = None
    groups: pd.DataFrame | None = None
    patterns: Mapping[str, MapPattern] = field(default_factory=dict)
    weights: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    background: Volume | None = None
    voxelwise: Mapping[str, VoxelwiseMaps] = field(default_factory=dict)
    effects: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    subgroups: pd.DataFrame | None = None

    @property
    def relatively(self) -> str:
        """Maps that were divided by their totals show only where the rest of the grey matter lies."""
        return "relatively " if self.metrics.settings.scaling == "global" else ""

    def parts_in(self, *files: Mapping[str, object]) -> list[PatternPart]:
        """Those of the page's parts that have any of these files."""
        return [part for part in drawn_parts(self.metrics) if any(part.stem in each for each in files)]


@dataclass(frozen=True, eq=False)
class PredictionContent:
    """The files of `predict`. `metrics` is None where no labels are known."""

    summary: PredictionSummary
    predictions: pd.DataFrame
    metrics: ValidationMetrics | None = None
    subgroups: pd.DataFrame | None = None

    @property
    def validation(self) -> ValidationMetrics | None:
        """The metrics, unless everyone with a label was in the training set."""
        return self.metrics if self.metrics and self.metrics.n_validated else None


@dataclass(frozen=True)
class Comparison:
    """Two analyses of the same people and outcomes, by their folders' names, and the first one's `lead`."""

    first: str
    second: str
    lead: Gain


@dataclass(frozen=True, eq=False)
class ModelContent:
    """What a person's page says of the model. `shares` are the classes', if it gives probabilities."""

    groups: Sequence[TrainingGroup]
    shares: Sequence[float]
    covariates: Sequence[str]
    is_relative: bool
    is_corrected: bool


@dataclass(frozen=True, eq=False)
class PersonContent:
    """Their rows of predictions.tsv and contributions.tsv, and each training group's share below them."""

    result: pd.Series
    contributions: pd.DataFrame
    shares: Mapping[str, Floats]

    @property
    def participant_id(self) -> str:
        return str(self.result["participant_id"])


@dataclass(frozen=True, eq=False)
class StudyContent:
    """cohort.tsv, qc.tsv with a `picture` column, and each analysis's metrics by the name of its folder."""

    input_kind: str
    cohort: pd.DataFrame | None = None
    quality: pd.DataFrame | None = None
    analyses: Mapping[str, AnalysisMetrics] = field(default_factory=dict)
    simulated: bool = False
    comparisons: Sequence[Comparison] = ()


def drawn[Item](items: Sequence[Item]) -> Sequence[Item]:
    """The pairs or classes that get a panel or a figure: all of up to 15, and otherwise the first few."""
    return items if len(items) <= _MOST_DRAWN else items[:_DRAWN_OF_MANY]


def drawn_parts(metrics: AnalysisMetrics) -> list[PatternPart]:
    return [
        PatternPart(
            contrast,
            source,
            metrics.stem(contrast, source),
            f"{contrast.title}, {source}" if metrics.sources else contrast.title,
        )
        for source in metrics.inputs
        for contrast in drawn(metrics.contrasts)
    ]


def numbers(frame: pd.DataFrame, column: str) -> Floats:
    """A column as floats, also when it was read as text. Missing cells are NaN."""
    return np.asarray(pd.to_numeric(frame[column]).to_numpy(dtype=float, na_value=np.nan))


def texts(frame: pd.DataFrame, column: str) -> pd.Series:
    """A column as text. Missing cells are empty, and so is every cell of an absent column."""
    return frame.reindex(columns=[column])[column].astype("string").fillna("")
