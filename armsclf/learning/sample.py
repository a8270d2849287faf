"""The people of one analysis."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from armsclf.learning.residuals import Columns, Names, covariate_columns
from armsclf.learning.sources import Source
from armsclf.learning.targets.classes import Classes

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False)
class Sample:
    """Covariates that hold numbers are numeric, and the others categorical.

    People whose family is empty or None are related to nobody.
    """

    source: Source
    target: Classes
    covariates: "pd.DataFrame | None" = None
    sites: Names | None = None
    families: Names | None = None

    def __post_init__(self) -> None:
        given = [self.target.codes, self.covariates, self.sites, self.families]
        if any(part is not None and len(part) != self.source.shape[0] for part in given):
            raise ValueError("Features, target, covariates, sites and families need one row for each person.")

    def __len__(self) -> int:
        return len(self.target.codes)

    @cached_property
    def columns(self) -> Columns:
        return covariate_columns(self.covariates, self.sites)
