"""The people of one analysis."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

from armsclf.learning.pca import Decompositions
from armsclf.learning.residuals import Columns, Names, covariate_columns
from armsclf.learning.sources import Source
from armsclf.learning.targets import Target

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False)
class Sample:
    """Covariates that hold numbers are numeric, and the others categorical.

    People whose family is empty or None are related to nobody.
    """

    sources: Mapping[str, Source]
    target: Target
    covariates: "pd.DataFrame | None" = None
    sites: Names | None = None
    families: Names | None = None

    def __post_init__(self) -> None:
        given = [
            self.covariates,
            self.sites,
            self.families,
            *(each.present for each in self.sources.values()),
        ]
        if any(part is not None and len(part) != len(self) for part in given):
            raise ValueError(
                "Sources, target, covariates, sites and families need one row for each participant."
            )

    def __len__(self) -> int:
        return len(self.target.codes)

    @cached_property
    def columns(self) -> Columns:
        return covariate_columns(self.covariates, self.sites)

    @cached_property
    def decompositions(self) -> dict[str, Decompositions]:
        return {name: Decompositions(source, self.columns) for name, source in self.sources.items()}

    def portable(self) -> "Sample":
        """A copy that is small enough to send to other processes."""
        return replace(self, sources={name: source.portable() for name, source in self.sources.items()})
