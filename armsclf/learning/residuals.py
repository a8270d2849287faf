"""Removing the covariates' effects, as fitted on training people alone.

The regression is linear in the features X: the effects are `estimator @ X[train]`, and the residuals are
`X - design @ effects`. So the residuals' inner products follow from those of X.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import FiniteFloat

from armsclf.arrays import Booleans, Floats
from armsclf.errors import InputError, listing
from armsclf.stats.records import Record
from armsclf.stats.standardising import mean_and_sd, standardise

if TYPE_CHECKING:
    import pandas as pd

SITE = "(site)"
_COLLINEAR = 1e-8
Columns = Mapping[str, NDArray[Any]]
Names = Sequence[Any] | NDArray[Any]


def covariate_columns(covariates: "pd.DataFrame | None", sites: Names | None) -> Columns:
    """Numbers as float64 and all else as text, with the sites as one more column of text.

    Only a volume may be missing, as it is for someone without a scan. It is coded as the training set's mean.
    """
    columns = {}
    for name, column in () if covariates is None else covariates.items():
        is_numeric = column.dtype.kind in "fiu"
        is_volume = str(name).lower().endswith("_ml")
        unusable = column.isin([np.inf, -np.inf]) | (column.isna() & (not is_volume))
        if unusable.any():
            rows = listing(column.index[unusable])
            raise InputError(f"The covariate '{name}' is missing for {rows}. Fill it in, or leave them out.")
        columns[str(name)] = np.array(column.tolist(), dtype=float if is_numeric else str)
    if sites is not None:
        columns[SITE] = np.array(list(sites), dtype=str)
    return columns


class Coding(Record):
    """Each numeric covariate's mean and SD, and each categorical one's levels, the site among them."""

    numeric: dict[str, tuple[FiniteFloat, FiniteFloat]]
    levels: dict[str, list[str]]

    @classmethod
    def fit(cls, columns: Columns, people: Booleans) -> "Coding":
        numeric, levels = {}, {}
        for name, column in sorted(columns.items()):
            if column.dtype.kind == "f":
                numeric[name] = mean_and_sd(column[people, None])[:, 0].tolist()
            else:
                levels[name] = np.unique(column[people]).tolist()
        return cls(numeric=numeric, levels=levels)

    @property
    def width(self) -> int:
        return len(self.numeric) + sum(map(len, self.levels.values()))

    def encode(self, columns: Columns, n_people: int) -> Floats:
        """A column for each number, then each level. An unseen level gets the levels' mean effect."""
        parts: list[Floats] = [np.empty((n_people, 0))]
        for name, moments in sorted(self.numeric.items()):
            parts.append(standardise(self._column(columns, name)[:, None], np.array(moments)[:, None]))
        for name in sorted(self.levels):
            matches = self._matches(columns, name, n_people)
            parts.append(np.where(matches.any(axis=1, keepdims=True), matches, 1 / max(1, matches.shape[1])))
        return np.hstack(parts)

    def unseen(self, columns: Columns, n_people: int) -> dict[str, Booleans]:
        """For each categorical covariate, who has a level whose effect was not fitted."""
        return {name: np.asarray(~self._matches(columns, name, n_people).any(axis=1)) for name in self.levels}

    def _matches(self, columns: Columns, name: str, n_people: int) -> Booleans:
        if name == SITE and SITE not in columns:
            return np.zeros((n_people, len(self.levels[name])), bool)
        return np.asarray(self._column(columns, name)[:, None] == np.array(self.levels[name], dtype=str))

    def _column(self, columns: Columns, name: str) -> NDArray[Any]:
        if name not in columns:
            raise InputError(f"The model needs the covariate '{name}'. Add that column to the table.")
        if (columns[name].dtype.kind == "f") != (name in self.numeric):
            kind = "numbers" if name in self.numeric else f"one of {listing(self.levels[name])}, as text"
            raise InputError(f"The model takes the covariate '{name}' as {kind}. Recode that column.")
        return columns[name]


@dataclass(frozen=True, eq=False)
class Regression:
    """One training set's regression of the features on the covariates."""

    train: Booleans
    coding: Coding
    coded_mean: Floats  # (columns,) the coded covariates' mean in the training set
    design: Floats  # (everyone, 1 + columns) ones, then the centred covariates
    estimator: Floats  # (1 + columns, training people) gives the centre, then the effects

    @classmethod
    def fit(cls, columns: Columns, train: Booleans, reference: Booleans) -> "Regression":
        """The centre is that of `train`. The effects are fitted on `reference`, which is part of it."""
        coding = Coding.fit(columns, reference)
        coded = coding.encode(columns, len(train))
        coded_mean = coded[train].mean(axis=0)
        design = np.column_stack([np.ones(len(train)), coded - coded_mean])
        estimator = np.zeros((design.shape[1], int(train.sum())))
        estimator[0] = 1 / estimator.shape[1]
        if reference.any():
            centred = coded[reference] - coded[reference].mean(axis=0)
            estimator[1:, reference[train]] = np.linalg.pinv(centred, rcond=_COLLINEAR)
        return cls(train, coding, coded_mean, design, estimator)

    def residuals(self, features: Floats) -> Floats:
        return np.asarray(features - self.design @ (self.estimator @ features[self.train]))

    def residual_gram(self, gram: Floats) -> Floats:
        """The residuals' inner products from the features', both of shape (everyone, training people)."""
        gram = self.residuals(gram)
        return np.asarray(gram - (gram @ self.estimator.T) @ self.design[self.train].T)

    def explained_lengths(self, gram: Floats) -> Floats:
        """By how much each person's squared length exceeds that of their residuals."""
        with_effects = gram @ self.estimator.T
        effects_gram = self.estimator @ with_effects[self.train]
        return np.asarray((self.design * (2 * with_effects - self.design @ effects_gram)).sum(axis=1))

    def kept_shares(self) -> Floats:
        """For each training person, the share of independent noise's variance that their residual keeps."""
        design, estimator = self.design[self.train], self.estimator
        return np.asarray(1 + (design * (design @ (estimator @ estimator.T) - 2 * estimator.T)).sum(axis=1))

    def feature_weights(self, weights: Floats) -> Floats:
        """Weights on the training people's features that give what `weights` give on their residuals."""
        return np.asarray(weights - (weights @ self.design[self.train]) @ self.estimator)


def coded_covariates(columns: Columns, n_people: int) -> Floats:
    """Everyone's covariates as numbers: the numeric ones first, then a column for each level."""
    return Coding.fit(columns, np.ones(n_people, bool)).encode(columns, n_people)
