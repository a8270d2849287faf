"""A fitted classifier as plain arrays, which scores new people one at a time."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from armsclf.arrays import Booleans, Floats, Integers
from armsclf.errors import InputError
from armsclf.learning.residuals import Coding, Names, covariate_columns
from armsclf.learning.svm.grid import Candidate
from armsclf.learning.svm.machines import Machines
from armsclf.learning.targets.classes import decide
from armsclf.stats.standardising import standardise
from armsclf.threads import one_thread

if TYPE_CHECKING:
    import pandas as pd

BATCH = 24
_ARRAYS = ("coded_mean", "centre", "effects", "components", "score_scales")
_MACHINE_ARRAYS = ("support_scores", "support_classes", "coefficients", "intercepts", "scales")


@dataclass(frozen=True, eq=False)
class Model:
    """Rows are scaled and masked maps, or a table's columns as given. No row's result depends on another."""

    classes: tuple[str, ...]
    rule: str
    candidate: Candidate
    standardisation: Floats | None  # (2, features): a table's means and SDs
    coding: Coding
    coded_mean: Floats  # (coded covariates,)
    centre: Floats  # (features,) the training people's mean
    effects: Floats  # (coded covariates, features)
    components: Floats  # (components, features), orthonormal
    score_scales: Floats  # (components,)
    machines: Machines

    def residuals(
        self, rows: Floats, covariates: "pd.DataFrame | None" = None, sites: Names | None = None
    ) -> Floats:
        """Rows less the centre and the covariates' effects. Without `sites`, everyone's site is unseen."""
        coded = self.coding.encode(covariate_columns(covariates, sites), len(rows))
        return self.less_effects(rows, coded - self.coded_mean)

    def less_effects(self, rows: Floats, coded: Floats) -> Floats:
        """The same from covariates that are coded and centred."""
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

    def usual_ranges(self, feature_names: Sequence[str]) -> dict[str, tuple[float, float]]:
        """The training people's mean ± 3 SD, for each numeric covariate and each column of a table."""
        columns = [] if self.standardisation is None else self.standardisation.T.tolist()
        moments = self.coding.numeric | dict(zip(feature_names, columns, strict=True))
        return {name: (mean - 3 * sd, mean + 3 * sd) for name, (mean, sd) in moments.items()}

    def project(self, residuals: Floats) -> Floats:
        """Scores of shape (people, components)."""
        scores = np.empty((len(residuals), len(self.components)))
        # Always a full batch, so that BLAS rounds a person's scores alike whoever else is scored.
        batch = np.zeros((BATCH, len(self.centre)), np.float32)
        with one_thread():
            for start in range(0, len(residuals), BATCH):
                rows = residuals[start : start + BATCH]
                batch[: len(rows)] = rows
                scores[start : start + BATCH] = (batch @ self.components.T)[: len(rows)]
        return scores / self.score_scales

    def remainders(self, residuals: Floats, scores: Floats) -> Floats:
        """Without PCA, the squared length that the training people do not span. With PCA it counts as 0."""
        if self.candidate.components is not None:
            return np.zeros(len(scores))
        return np.asarray(np.maximum((residuals**2).sum(axis=1) - (scores**2).sum(axis=1), 0))

    def values_of(self, residuals: Floats) -> Floats:
        """Decision values of shape (people, pairs) from residuals, which the caller may have shifted."""
        scores = self.project(residuals)
        with one_thread():
            return self.machines.decision_values(scores, self.remainders(residuals, scores))

    def decide(self, decision_values: Floats) -> Integers:
        return decide(decision_values.T, len(self.classes), self.rule).astype(np.intp)

    def scores(
        self, rows: Floats, covariates: "pd.DataFrame | None" = None, sites: Names | None = None
    ) -> Floats:
        return self.project(self.residuals(rows, covariates, sites))

    def decision_values(
        self, rows: Floats, covariates: "pd.DataFrame | None" = None, sites: Names | None = None
    ) -> Floats:
        """Shape (people, pairs); positive means a pair's second class."""
        return self.values_of(self.residuals(rows, covariates, sites))

    def predict(
        self, rows: Floats, covariates: "pd.DataFrame | None" = None, sites: Names | None = None
    ) -> Integers:
        """Indices into `classes`."""
        return self.decide(self.decision_values(rows, covariates, sites))

    def unseen_levels(
        self, covariates: "pd.DataFrame | None" = None, sites: Names | None = None
    ) -> dict[str, Booleans]:
        """For each categorical covariate and for SITE, who gets the mean effect for want of their own."""
        columns = covariate_columns(covariates, sites)
        return self.coding.unseen(columns, max(map(len, columns.values()), default=0))

    def to_parts(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        """Values for JSON, and named arrays."""
        description = {
            "classes": list(self.classes),
            "rule": self.rule,
            "candidate": asdict(self.candidate),
            "coding": asdict(self.coding),
            "squared_distance": self.machines.squared_distance,
        }
        arrays = {name: getattr(self, name) for name in _ARRAYS}
        arrays |= {name: getattr(self.machines, name) for name in _MACHINE_ARRAYS}
        if self.standardisation is not None:
            arrays["standardisation"] = self.standardisation
        return description, arrays

    @classmethod
    def from_parts(cls, description: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]) -> "Model":
        candidate = Candidate(**description["candidate"])
        machines = Machines(
            n_classes=len(description["classes"]),
            gamma=candidate.gamma,
            squared_distance=description["squared_distance"],
            **{name: arrays[name] for name in _MACHINE_ARRAYS},
        )
        return cls(
            classes=tuple(description["classes"]),
            rule=description["rule"],
            candidate=candidate,
            standardisation=arrays.get("standardisation"),
            coding=Coding(**description["coding"]),
            machines=machines,
            **{name: arrays[name] for name in _ARRAYS},
        )
