"""Paired comparisons of a study's analyses, from their stored predictions."""

from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd

from armsclf.arrays import Floats
from armsclf.learning.performance.base import inflation_for, paired_gain
from armsclf.learning.targets import Target
from armsclf.learning.targets.classes import Classes
from armsclf.learning.targets.numbers import Numbers
from armsclf.learning.targets.survival import Survival
from armsclf.report.content import Comparison, numbers, texts
from armsclf.store.files import read_tsv
from armsclf.store.metrics import AnalysisMetrics, SurvivalMetrics


@dataclass(frozen=True, eq=False)
class _HeldOut:
    """One analysis's people, in the order of their IDs. Analyses are comparable if their `task` is equal."""

    name: str
    task: tuple[object, ...]
    target: Target
    values: Floats
    inflation: float

    @property
    def score(self) -> float:
        return float(self.target.score(self.values[None], self.target.codes[None]).item())


def compare_analyses(out: Path, analyses: Mapping[str, AnalysisMetrics]) -> list[Comparison]:
    """Each two analyses of the same people and outcomes, the better one first."""
    alike = defaultdict(list)
    for name, metrics in analyses.items() if len(analyses) > 1 else ():
        with suppress(OSError, KeyError, ValueError):  # It was edited, or another job is replacing it.
            held_out = _read_held_out(out / "analyses" / name, metrics)
            alike[held_out.task].append(held_out)
    return [
        Comparison(
            first.name,
            second.name,
            paired_gain(first.target, first.values, second.values, max(first.inflation, second.inflation)),
        )
        for group in alike.values()
        if len(group) > 1
        for first, second in combinations(sorted(group, key=lambda one: -one.score), 2)
    ]


def _read_held_out(folder: Path, metrics: AnalysisMetrics) -> _HeldOut:
    people = read_tsv(folder / "predictions.tsv").sort_values("participant_id")
    target: Target
    if isinstance(metrics, SurvivalMetrics):
        # The C-index compares people within sites, so other sites would make it another measure.
        times, events = numbers(people, "time"), numbers(people, "event") == 1
        sites = pd.factorize(texts(people, "site"))[0]
        target = Survival.of(times, events, metrics.horizon, sites)
        outcomes, values = [*times, *events, *sites], numbers(people, "risk_score")[None]
    elif metrics.task == "regression":
        target = Numbers.of(numbers(people, "true"))
        outcomes, values = list(target.true), numbers(people, "predicted")[None]
    else:
        codes, names = pd.factorize(people["true"])
        target = Classes(codes, tuple(names))
        outcomes, values = list(people["true"]), _deciding_values(target, people["predicted"])

    # Release 0.1.0 stored its first split alone.
    n_splits = len(metrics.repeats) if (folder / "splits.tsv").is_file() else 1
    families = pd.factorize(texts(people, "family"))[0] if "family" in people else None
    task = metrics.task, *people["participant_id"], *outcomes
    return _HeldOut(folder.name, task, target, values, inflation_for(n_splits, families))


def _deciding_values(target: Classes, predicted: pd.Series) -> Floats:
    """Decision values that give these verdicts, whatever the analysis's own rule and order of classes."""
    is_chosen = np.array([(predicted == name).to_numpy(float) for name in target.names])
    return np.array([is_chosen[second] - is_chosen[first] for first, second in target.pairs])
