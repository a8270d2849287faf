"""What `run` and `predict` need of a source."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import IO, TYPE_CHECKING, Protocol

import pandas as pd

from armsclf.cohort import Roster
from armsclf.execution.workers import Workers
from armsclf.learning.maps import MapSpace
from armsclf.learning.sources import Matrix, Row, Source
from armsclf.screening import Reference
from armsclf.store.scans import Recipe, ScanState
from armsclf.workflows.quality import Intake
from armsclf.workflows.run.plans import Plan

if TYPE_CHECKING:
    from armsclf.store.classifier import SavedModel


@dataclass(frozen=True, eq=False)
class Inputs:
    """`matrix` has a row for each of `plan.ids`, and `quality` also for those whom it failed.

    `quality` is indexed by ID, with `status`, `reason` and then the measures. `source`, `reference` and
    `volumes` concern the training people.
    """

    plan: Plan
    matrix: Matrix
    source: Source
    reference: Reference
    quality: pd.DataFrame
    in_training: list[bool]  # of each who is only scored: whether they are a training person again
    notes: list[str]
    space: MapSpace | None = None
    recipe: Recipe | None = None
    volumes: pd.DataFrame = field(default_factory=pd.DataFrame)
    feature_names: list[str] = field(default_factory=list)


class Reader(Protocol):
    """`states` are those of the people's scans, if they have any."""

    def screen(self, plan: Plan) -> Plan:
        """Make every check that needs no voxel. The result lacks whoever fails, and has the problems."""

    def read(self, plan: Plan, states: Mapping[str, ScanState], spool: IO[bytes], workers: Workers) -> Inputs:
        """Read a screened plan's people, less those who fail now. `spool` is a file for large matrices."""

    def rows(
        self,
        model: "SavedModel",
        people: Roster,
        states: Mapping[str, ScanState],
        intake: Intake,
        workers: Workers,
    ) -> Iterator[Row]:
        """New people's features. Whoever fails gives no row, and `intake` learns why."""
