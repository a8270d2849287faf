"""The people of one analysis."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import TYPE_CHECKING

import numpy as np

from armsclf.arrays import Integers
from armsclf.learning.covariates import Columns, Names, covariate_columns
from armsclf.learning.features import Features

if TYPE_CHECKING:
    import pandas as pd


def class_pairs(n_classes: int) -> list[tuple[int, int]]:
    """Every pair of classes, in the order of decision values. The second of a pair is the positive one."""
    return list(combinations(range(n_classes), 2))


@dataclass(frozen=True, eq=False)
class Sample:
    """Labels index `classes`. Covariates that hold numbers are numeric, and the others categorical.

    People whose family is empty or None are related to nobody.
    """

    features: Features
    labels: Integers
    classes: tuple[str, ...]
    covariates: "pd.DataFrame | None" = None
    sites: Names | None = None
    families: Names | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "labels", np.asarray(self.labels, dtype=np.intp))
        object.__setattr__(self, "classes", tuple(self.classes))
        given = [self.labels, self.covariates, self.sites, self.families]
        if any(part is not None and len(part) != self.features.shape[0] for part in given):
            raise ValueError("Features, labels, covariates, sites and families need one row for each person.")
        if not np.isin(self.labels, range(len(self.classes))).all():
            raise ValueError("Labels must be indices into the classes.")

    def __len__(self) -> int:
        return len(self.labels)

    @cached_property
    def columns(self) -> Columns:
        return covariate_columns(self.covariates, self.sites)
