"""A model's values for new people, a few at a time, and how like the training people they are."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import islice
from typing import TYPE_CHECKING

import numpy as np

from armsclf.arrays import Booleans, Floats, Integers
from armsclf.learning.model import BATCH, Model
from armsclf.learning.residuals import Names, covariate_columns
from armsclf.learning.sources import Row

if TYPE_CHECKING:
    import pandas as pd

    from armsclf.learning.external import Shift, TrainingSummary


@dataclass(frozen=True, eq=False)
class Scored:
    """Arrays have a row for each of `people`. `shift` concerns those who were not in the training set."""

    model: Model
    training: "TrainingSummary"
    people: list[int]
    scores: Floats
    remainders: Floats
    values: Floats
    unlikeness: Floats
    in_training: Booleans
    shift: "Shift | None"

    @property
    def predicted(self) -> Integers:
        return self.model.decide(self.values)

    def corrected(self, controls: Booleans, control_class: int) -> "Scored":
        values = self.training.corrected_values(
            self.model.machines, self.scores, self.remainders, controls, control_class
        )
        return replace(self, values=values)


def score_people(
    model: Model,
    training: "TrainingSummary",
    rows: Iterable[Row],
    covariates: "pd.DataFrame",
    sites: Names | None,
) -> Scored:
    """Score those who have a row. There must be at least one."""
    coded = model.coding.encode(covariate_columns(covariates, sites), len(covariates)) - model.coded_mean
    rows = iter(rows)
    people, known, parts = list[int](), list[bool](), []
    total = np.zeros(len(model.centre))
    while batch := list(islice(rows, BATCH)):
        residuals = np.empty((len(batch), len(total)))
        for residual, row in zip(residuals, batch, strict=True):
            residual[:] = model.less_effects(row.values[None], coded[[row.person]])[0]
            total += 0 if row.in_training else residual
            people.append(row.person)
            known.append(row.in_training)
        scores = model.project(residuals)
        parts.append((scores, model.remainders(residuals, scores), [*map(np.linalg.norm, residuals)]))
    scores, remainders, distances = (np.concatenate(part) for part in zip(*parts, strict=True))

    new, design = ~np.array(known), np.column_stack([np.ones(len(people)), coded[people]])
    shift = training.shift(total / max(1, new.sum()), design[new])
    values = model.machines.decision_values(scores, remainders)
    return Scored(
        model,
        training,
        people,
        scores,
        remainders,
        values,
        training.unlikeness(distances, design),
        ~new,
        shift,
    )
