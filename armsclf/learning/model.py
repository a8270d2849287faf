"""A fitted model as plain arrays, which scores new people one at a time."""

from collections.abc import Mapping
from functools import cached_property
from math import comb
from typing import TYPE_CHECKING, Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from armsclf.arrays import Floats
from armsclf.errors import InputError
from armsclf.learning.residuals import Coding, Names, covariate_columns
from armsclf.learning.svm.machines import Machines
from armsclf.learning.targets.classes import ClassReadout
from armsclf.learning.targets.numbers import NumberReadout
from armsclf.learning.targets.survival import RiskReadout
from armsclf.stats.records import Array, Record
from armsclf.stats.standardising import standardise
from armsclf.threads import one_thread

if TYPE_CHECKING:
    import pandas as pd

AnyReadout = Annotated[ClassReadout | NumberReadout | RiskReadout, Field(discriminator="task")]


class SourceModel(Record):
    """One source's part of a model. Rows are masked maps, or a table's columns as given.

    A row's scores are its place on the components, followed by the linear members' value for each output.
    """

    standardisation: Array | None  # (2, features): a table's means and SDs
    coding: Coding
    coded_mean: Array  # (coded covariates,)
    centre: Array  # (features,) the training people's mean
    effects: Array  # (coded covariates, features)
    components: Array  # (components, features), orthonormal
    linear: Array  # (outputs, features), or no rows
    machines: list[Machines]
    offset: Array  # (outputs,)
    coupling: Array | None = None  # (outputs, outputs): mixes the values of several pairs of classes
    shift: Array | None = None  # (features,) what another scanner adds, if the model is corrected for one

    @model_validator(mode="after")
    def _shapes_agree(self) -> Self:
        (n_features,), (n_outputs,), n_components = self.centre.shape, self.offset.shape, len(self.components)
        agreeing = [
            self.standardisation is None or self.standardisation.shape == (2, n_features),
            self.effects.shape == (self.coding.width, n_features) == (len(self.coded_mean), n_features),
            self.components.shape == (n_components, n_features),
            self.linear.shape in ((0, n_features), (n_outputs, n_features)),
            self.coupling is None or self.coupling.shape == (n_outputs, n_outputs),
            self.shift is None or self.shift.shape == (n_features,),
            *(len(each.coefficients) == n_outputs for each in self.machines),
            *(len(each.score_scales) <= n_components for each in self.machines),
        ]
        if not all(agreeing):
            raise ValueError("the arrays of a source do not match")
        return self

    @cached_property
    def axes(self) -> Floats:
        """The rows that give the scores."""
        return (
            np.vstack([self.components, self.linear], dtype=np.float32)
            if len(self.linear)
            else self.components.astype(np.float32, copy=False)
        )

    def shifted(self, shift: Floats | None) -> "SourceModel":
        """Made anew, since a copy would keep what is cached."""
        return SourceModel(
            **{name: getattr(self, name) for name in SourceModel.model_fields} | {"shift": shift}
        )

    def coded(self, covariates: "pd.DataFrame | None", sites: Names | None, n_people: int) -> Floats:
        """The covariates, coded and centred. Without `sites`, everyone's site is unseen."""
        return np.asarray(
            self.coding.encode(covariate_columns(covariates, sites), n_people) - self.coded_mean
        )

    def residuals(self, rows: Floats, coded: Floats) -> Floats:
        """Rows less the centre and the covariates' effects."""
        residuals: Floats = np.array(rows, dtype=np.float64, order="C")
        if residuals.ndim != 2 or residuals.shape[1] != len(self.centre):
            raise InputError(
                f"The model takes rows of {len(self.centre)} features, not the shape {residuals.shape}."
            )
        if self.standardisation is not None:
            residuals = standardise(residuals, self.standardisation)
        if not np.isfinite(residuals).all():
            raise InputError("The features hold values that are not finite. Correct them.")
        residuals -= self.centre
        for column, effect in zip(coded.T, self.effects, strict=True):
            residuals -= column[:, None] * effect
        return residuals

    def project(self, residuals: Floats) -> tuple[Floats, Floats]:
        """Scores of shape (people, scores), less any shift, and the squared length beyond the components."""
        scores = self._scores(residuals)
        spanned = (scores[:, : len(self.components)] ** 2).sum(axis=1)
        remainders = np.maximum(np.array([row @ row for row in residuals]) - spanned, 0)
        return scores if self.shift is None else scores - self._shift_scores, remainders

    @cached_property
    def _shift_scores(self) -> Floats:
        return self._scores(np.atleast_2d(np.asarray(self.shift)))

    def _scores(self, residuals: Floats) -> Floats:
        """One person at a time, so that not even rounding depends on who else is scored."""
        return np.array([self.axes @ row.astype(np.float32) for row in residuals], float).reshape(
            len(residuals), len(self.axes)
        )

    def values(self, scores: Floats, remainders: Floats) -> Floats:
        """Of shape (outputs, people)."""
        values = np.tile(self.offset, (len(scores), 1))
        if len(self.linear):
            values += scores[:, len(self.components) :]
        for person, row in enumerate(scores):
            for machines in self.machines:
                values[person] += machines.values(row, remainders[person])
            values[person] = self.coupled(values[person])
        return values.T

    def coupled(self, of_pairs: Floats) -> Floats:
        """From an array with a row for each output."""
        return of_pairs if self.coupling is None else self.coupling @ of_pairs


class Model(Record):
    """Its value is the intercept plus the part of each source that a person has.

    No person's result depends on another's. A value over its output's scale is comparable between models.
    """

    sources: dict[str, SourceModel]
    intercept: Array  # (outputs,)
    scales: Array  # likewise
    readout: AnyReadout

    @model_validator(mode="after")
    def _outputs_agree(self) -> Self:
        n_outputs = comb(len(self.readout.classes), 2) if isinstance(self.readout, ClassReadout) else 1
        shapes = {
            self.intercept.shape,
            self.scales.shape,
            *(each.offset.shape for each in self.sources.values()),
        }
        if shapes != {(n_outputs,)} or not self.sources or (self.scales <= 0).any():
            raise ValueError("the outputs do not match the target")
        return self

    def without_shift(self) -> "Model":
        return self.model_copy(
            update={"sources": {name: each.shifted(None) for name, each in self.sources.items()}}
        )

    def values(
        self, rows: Mapping[str, Floats], covariates: "pd.DataFrame | None" = None, sites: Names | None = None
    ) -> Floats:
        """Of shape (outputs, people), for people who all have the sources of `rows`."""
        parts = []
        with one_thread():
            for name, own in rows.items():
                source = self.sources[name]
                residuals = source.residuals(own, source.coded(covariates, sites, len(own)))
                parts.append(source.values(*source.project(residuals)))
        return np.asarray(sum(parts) + self.intercept[:, None])
