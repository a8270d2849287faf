"""What the reports show. The workflows fill these from the files that they write."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from armsclf.arrays import Floats, Volume
from armsclf.store.metrics import AnalysisMetrics, Contrast
from armsclf.store.prediction_metrics import PredictionSummary, ValidationMetrics


@dataclass(frozen=True, eq=False)
class MapPattern:
    """A pair's pattern in [-1, 1], positive where its positive class has less grey matter."""

    volume: Volume
    clusters: pd.DataFrame


@dataclass(frozen=True)
class PatternPart:
    """One source's pattern of one contrast."""

    contrast: Contrast
    stem: str
    title: str


@dataclass(frozen=True, eq=False)
class AnalysisContent:
    """The files of one analysis. `patterns` and `weights` are keyed by the stems of their files."""

    metrics: AnalysisMetrics
    predictions: pd.DataFrame
    permutations: pd.DataFrame | None = None
    groups: pd.DataFrame | None = None
    patterns: Mapping[str, MapPattern] = field(default_factory=dict)
    weights: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    background: Volume | None = None

    @property
    def relatively(self) -> str:
        """Maps that were divided by their totals show only where the rest of the grey matter lies."""
        return "relatively " if self.metrics.settings.scaling == "global" else ""

    @property
    def pattern_parts(self) -> list[PatternPart]:
        metrics = self.metrics
        parts = (
            PatternPart(
                contrast,
                metrics.stem(contrast, source),
                f"{contrast.title}, {source}" if metrics.sources else contrast.title,
            )
            for source in metrics.inputs
            for contrast in metrics.contrasts
        )
        return [part for part in parts if part.stem in self.patterns or part.stem in self.weights]


@dataclass(frozen=True, eq=False)
class PredictionContent:
    """The files of `predict`. `metrics` is None where no labels are known."""

    summary: PredictionSummary
    predictions: pd.DataFrame
    metrics: ValidationMetrics | None = None

    @property
    def validation(self) -> ValidationMetrics | None:
        """The metrics, unless everyone with a label was in the training set."""
        return self.metrics if self.metrics and self.metrics.n_validated else None


@dataclass(frozen=True, eq=False)
class StudyContent:
    """cohort.tsv, qc.tsv with a `picture` column, and each analysis's metrics by the name of its folder."""

    input_kind: str
    cohort: pd.DataFrame | None = None
    quality: pd.DataFrame | None = None
    analyses: Mapping[str, AnalysisMetrics] = field(default_factory=dict)
    simulated: bool = False


def numbers(frame: pd.DataFrame, column: str) -> Floats:
    """A column as floats, also when it was read as text. Missing cells are NaN."""
    return np.asarray(pd.to_numeric(frame[column]).to_numpy(dtype=float, na_value=np.nan))


def texts(frame: pd.DataFrame, column: str) -> pd.Series:
    """A column as text. Missing cells are empty, and so is every cell of an absent column."""
    return frame.reindex(columns=[column])[column].astype("string").fillna("")
