"""What the reports show. The workflows fill these from the files that they write."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from armsclf.arrays import Volume

Metrics = Mapping[str, Any]


@dataclass(frozen=True, eq=False)
class MapPattern:
    """A pair's pattern in [-1, 1], positive where its positive class has less grey matter, and its clusters."""

    volume: Volume
    clusters: pd.DataFrame


@dataclass(frozen=True, eq=False)
class AnalysisContent:
    """The files of one analysis. `patterns` and `weights` are keyed by each pair's `pattern` in `metrics`."""

    metrics: Metrics
    predictions: pd.DataFrame
    permutations: pd.DataFrame | None = None
    groups: pd.DataFrame | None = None
    patterns: Mapping[str, MapPattern] = field(default_factory=dict)
    weights: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    background: Volume | None = None


@dataclass(frozen=True, eq=False)
class PredictionContent:
    """The files of `predict`. `metrics` is None where no labels are known."""

    summary: Metrics
    predictions: pd.DataFrame
    metrics: Metrics | None = None


@dataclass(frozen=True, eq=False)
class StudyContent:
    """An output folder: cohort.tsv, qc.tsv with a `picture` column, and each analysis's metrics by its folder."""

    input_kind: str
    cohort: pd.DataFrame | None = None
    quality: pd.DataFrame | None = None
    analyses: Mapping[str, Metrics] = field(default_factory=dict)
    simulated: bool = False
