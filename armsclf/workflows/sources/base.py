"""What `run` and `predict` need of a source."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import IO, TYPE_CHECKING, Protocol

import pandas as pd

from armsclf.cohort import Roster, Volumes
from armsclf.execution.workers import Workers
from armsclf.learning.maps import MapSpace
from armsclf.learning.sources import Row, Source
from armsclf.screening import Reference
from armsclf.store.scans import ScanState
from armsclf.workflows.quality import Intake
from armsclf.workflows.run.plans import Plan

if TYPE_CHECKING:
    from armsclf.store.classifier import SavedSource


@dataclass(frozen=True, eq=False)
class SourceInput:
    """`source` holds the training people, and `others` are the rows of those who are only scored.

    Frames are indexed by ID. `quality` has `status`, `reason` and then the measures, also of those who
    failed. `artefacts` are the measures that no illness should change.
    """

    source: Source
    others: Iterable[Row]
    reference: Reference
    quality: pd.DataFrame
    artefacts: pd.DataFrame
    notes: list[str]
    space: MapSpace | None = None
    feature_names: list[str] = field(default_factory=list)
    volumes: Volumes | None = None


class Reader(Protocol):
    """`states` are those of the people's scans, if they have any."""

    def screen(self, plan: Plan) -> Plan:
        """Make every check that needs no voxel. The result lacks whoever fails, and has the problems."""

    def read(
        self, plan: Plan, states: Mapping[str, ScanState], spool: IO[bytes], workers: Workers
    ) -> tuple[Plan, SourceInput]:
        """Read a screened plan's people, less those who fail now. `spool` is a file for large matrices."""

    def rows(
        self,
        source: "SavedSource",
        people: Roster,
        states: Mapping[str, ScanState],
        intake: Intake,
        workers: Workers,
    ) -> Iterator[Row]:
        """New people's features. Whoever lacks them or fails gives no row, and `intake` learns why."""
