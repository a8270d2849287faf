"""What a saved model remembers of its cross-validation, to set a new person's result beside it."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from armsclf.arrays import Booleans, Floats
from armsclf.learning.performance.base import Measured, inflation_of
from armsclf.learning.performance.figures import figures_of
from armsclf.learning.performance.subgroups import levels
from armsclf.learning.targets import Target
from armsclf.learning.targets.classes import Classes
from armsclf.learning.targets.numbers import Numbers
from armsclf.learning.targets.survival import Survival
from armsclf.stats.records import Array, Number, Record

if TYPE_CHECKING:
    from armsclf.learning.cross_validation import CrossValidation

_MOST_VALUES = 100


class TrainingGroup(Record):
    """A class, a third of a number, or those with or without the event. Its values name nobody."""

    name: str
    n: int  # 0 in a model of format 1, whose one value is the mean
    values: Array  # (outputs, up to 100): held-out values in order, or as many quantiles of them

    @classmethod
    def of(cls, name: str, values: Floats) -> "TrainingGroup":
        count = min(values.shape[1], _MOST_VALUES)
        quantiles = np.quantile(values, (np.arange(count) + 0.5) / count, axis=1, method="hazen")
        return cls(name=name, n=values.shape[1], values=quantiles.T)

    def shares_below(self, values: Floats) -> Floats:
        """For each output, the share of the group with a lower value. Ties count half."""
        return np.asarray((np.sign(values[:, None] - self.values).mean(axis=1) + 1) / 2)


class CrossValidated(Measured):
    """The main measure in the `n` training people. `beats_guessing` goes by its interval."""

    n: int
    guessing: Number
    beats_guessing: bool

    @classmethod
    def of(cls, cv: "CrossValidation") -> "CrossValidated":
        figures = figures_of(
            cv.sample.target, cv.values, cv.scaled_values, cv.columns, inflation_of(cv.folds)
        )
        return cls(
            measure=figures.measure,
            score=figures.score,
            n=figures.n,
            guessing=figures.guessing,
            beats_guessing=figures.is_clearly_better(figures.score, figures.guessing),
        )


def training_groups(cv: "CrossValidation") -> list[TrainingGroup]:
    """Their values are on the final model's scale."""
    values = cv.scaled_values * cv.final.scales.T
    return [TrainingGroup.of(name, values[:, own]) for name, own in _groups(cv.sample.target) if own.any()]


def _groups(target: Target) -> Iterable[tuple[str, Booleans]]:
    if isinstance(target, Numbers):
        return levels(pd.Series(target.true))
    if isinstance(target, Survival):
        _, events = target.true
        return [("no event seen", ~events), ("event", events)]
    assert isinstance(target, Classes)
    return [(name, target.codes == code) for code, name in enumerate(target.names)]
