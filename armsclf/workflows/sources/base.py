"""What `run` and `predict` need of a source."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import IO, TYPE_CHECKING, Protocol

import pandas as pd

from armsclf.cohort import Roster
from armsclf.execution.workers import Workers
from armsclf.learning.maps import MapSpace
from armsclf.learning.sources import Matrix, Row, Source
from armsclf.store.scans import Recipe, ScanState
from armsclf.workflows.run.plans import Plan

if TYPE_CHECKING:
    from armsclf.store.classifier import SavedModel


@dataclass(frozen=True, eq=False)
class Inputs:
    """`matrix` has a row for each of `plan.ids`. The rest concerns the training people."""

    plan: Plan
    matrix: Matrix
    source: Source
    fingerprints: list[str]
    space: MapSpace | None = None
    recipe: Recipe | None = None
    volumes: pd.DataFrame = field(default_factory=pd.DataFrame)
    feature_names: list[str] = field(default_factory=list)
    overruled: list[str] = field(default_factory=list)  # included, although they failed quality control


class Reader(Protocol):
    """`states` are those of the people's scans, if they have any."""

    def check(self, plan: Plan) -> None:
        """Raise every problem that can be found without reading a voxel."""

    def read(self, plan: Plan, states: Mapping[str, ScanState], spool: IO[bytes], workers: Workers) -> Inputs:
        """The plan of the result leaves out whoever cannot be read. `spool` is a file for large matrices."""

    def rows(
        self,
        model: "SavedModel",
        people: Roster,
        states: Mapping[str, ScanState],
        failures: dict[str, str],
        workers: Workers,
    ) -> Iterator[Row]:
        """New people's features. Whoever cannot be read gives no row, and is added to `failures`."""
