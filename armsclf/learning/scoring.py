"""A model's values for new people, one at a time, and correcting them for another scanner's shift."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from armsclf.arrays import Booleans, Floats
from armsclf.learning.external import Shift, TrainingSummary
from armsclf.learning.model import Model, SourceModel
from armsclf.learning.residuals import Names
from armsclf.learning.sources import Row
from armsclf.threads import one_thread

if TYPE_CHECKING:
    import pandas as pd

_MOST_CONTROL_GROUPS = 50


@dataclass(frozen=True, eq=False)
class SourceScores:
    """Arrays have a row for everyone, which is NaN or false for whoever is not `present`."""

    model: SourceModel
    training: TrainingSummary
    present: Booleans
    in_training: Booleans
    scores: Floats
    remainders: Floats
    unlikeness: Floats
    shift: Shift | None  # of those who were not in the training set
    control_mean: Floats  # the mean residuals of the controls among those

    def values(self, moved_by: Floats | float = 0) -> Floats:
        values = np.zeros((len(self.model.offset), len(self.present)))
        values[:, self.present] = self.model.values(
            self.scores[self.present] - moved_by, self.remainders[self.present]
        )
        return values

    def take(self, people: Booleans) -> "SourceScores":
        rows = ("present", "in_training", "scores", "remainders", "unlikeness")
        return replace(self, **{name: getattr(self, name)[people] for name in rows})


def score_source(
    model: SourceModel,
    training: TrainingSummary,
    rows: Iterable[Row],
    covariates: "pd.DataFrame",
    sites: Names | None,
    controls: Booleans | None = None,
) -> SourceScores:
    """`covariates`, `sites` and `controls` have an entry for everyone, with a row or without."""
    n_people = len(covariates)
    coded = model.coded(covariates, sites, n_people)
    present, in_training = np.zeros((2, n_people), bool)
    controls = np.zeros(n_people, bool) if controls is None else controls
    scores = np.full((n_people, len(model.axes)), np.nan)
    remainders, distances = np.full((2, n_people), np.nan)
    total, control_total = np.zeros((2, len(model.centre)))
    with one_thread():
        for person, values, is_known in rows:
            present[person], in_training[person] = True, is_known
            residuals = model.residuals(values[None], coded[[person]])
            scores[[person]], remainders[[person]] = model.project(residuals)
            distances[person] = np.linalg.norm(residuals)
            if not is_known:
                total += residuals[0]
                control_total += residuals[0] if controls[person] else 0

    new, design = present & ~in_training, np.column_stack([np.ones(n_people), coded])
    return SourceScores(
        model,
        training,
        present,
        in_training,
        scores,
        remainders,
        training.unlikeness(distances, design),
        training.shift(total / max(1, int(new.sum())), design[new]),
        control_total / max(1, int((controls & new).sum())),
    )


@dataclass(frozen=True, eq=False)
class Scored:
    """`values` have the shape (outputs, people)."""

    model: Model
    sources: Mapping[str, SourceScores]
    values: Floats

    @classmethod
    def of(cls, model: Model, sources: Mapping[str, SourceScores]) -> "Scored":
        with one_thread():
            return cls(
                model, sources, sum(each.values() for each in sources.values()) + model.intercept[:, None]
            )

    @property
    def in_training(self) -> Booleans:
        return np.asarray(np.any([each.in_training for each in self.sources.values()], axis=0))

    @property
    def shift(self) -> Shift | None:
        """That of the source which is most clearly shifted."""
        shifts = [each.shift for each in self.sources.values() if each.shift]
        return max(shifts, key=lambda shift: (shift.detected, shift.size), default=None)

    def corrected(self, controls: Booleans, control_class: int, expected: Floats) -> "Scored":
        """Move the local controls on to the training ones. No control moves itself.

        The SVMs were fitted to the training controls, so their mean lies deeper on their side than that of
        new controls would, and matching it alone would flatter specificity. The values are therefore also
        offset, until the local controls score as held-out training controls did: `expected`.
        The result's model is corrected by all the controls.
        """

        def moves(by: Booleans) -> dict[str, Floats]:
            return {name: _move(each, by, control_class) for name, each in self.sources.items()}

        def values(people: Booleans, moved: dict[str, Floats]) -> Floats:
            return np.asarray(
                sum(each.take(people).values(moved[name]) for name, each in self.sources.items())
            )

        found = np.empty(self.values.shape)
        groups = np.where(controls, controls.cumsum() % _MOST_CONTROL_GROUPS, -1)
        with one_thread():
            for group in (*np.unique(groups[controls]), -1):
                by = controls & (groups != group)
                moved = moves(by)
                intercept = expected - values(by, moved).mean(axis=1)
                found[:, groups == group] = values(groups == group, moved) + intercept[:, None]
            sources = {name: _shifted(each, moved[name]) for name, each in self.sources.items()}
        return Scored(
            self.model.model_copy(update={"sources": sources, "intercept": intercept}), self.sources, found
        )


def _move(source: SourceScores, controls: Booleans, control_class: int) -> Floats:
    if not (own := controls & source.present).any():
        return np.zeros(source.scores.shape[1])
    return np.asarray(source.scores[own].mean(axis=0) - source.training.class_scores[control_class])


def _shifted(source: SourceScores, moved: Floats) -> SourceModel:
    """The shift is the nearest map to the controls' mean that moves the scores by just that much."""
    model, axes = source.model, source.model.axes.astype(float)
    lengths = np.linalg.norm(axes, axis=1)
    units = axes / np.where(lengths > 0, lengths, 1)[:, None]
    wanting = (moved - axes @ source.control_mean) / np.where(lengths > 0, lengths, 1)
    shift = source.control_mean + np.linalg.lstsq(units @ units.T, wanting, rcond=1e-9)[0] @ units
    return model.shifted(shift)
