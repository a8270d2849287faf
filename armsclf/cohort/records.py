"""What loading a cohort and selecting from it return."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from itertools import compress
from pathlib import Path
from typing import Literal

import pandas as pd

from armsclf.cohort.sites import Site
from armsclf.cohort.tables.identifiers import grouped
from armsclf.cohort.tables.people import People
from armsclf.errors import listing

ImageKind = Literal["scans", "maps"]


@dataclass(frozen=True)
class Participant:
    """The ID is as given, and the session has its prefix `ses-`. `reason` says why there is no image."""

    participant_id: str
    session_id: str | None = None
    image: Path | None = None
    mask: Path | None = None
    reason: str = ""


@dataclass(frozen=True, eq=False)
class Volumes:
    """`table` is indexed by ID, and has no row while the images are still to be measured.

    With `are_sums`, its columns are ready maps' regional sums, and otherwise the volumes of scans.
    """

    table: pd.DataFrame
    are_sums: bool = False
    without_skull: frozenset[str] = frozenset()


@dataclass(frozen=True, eq=False)
class Cohort:
    """Everyone in the input, or those that `participant_label` names.

    `images` is None where only tables were read. `problems` block all work, and `table_problems` only
    work that needs the tables. `volumes` are those measured in the images, if they were added.
    """

    images: ImageKind | None
    participants: tuple[Participant, ...]
    people: People
    notes: tuple[str, ...]
    problems: tuple[str, ...]
    table_problems: tuple[str, ...]
    volumes: Volumes | None = None

    @property
    def awaits_volumes(self) -> bool:
        return self.volumes is not None and self.volumes.table.empty

    @property
    def awaited(self) -> frozenset[str]:
        """The columns that have no values until the images are measured."""
        return self.people.measured if self.awaits_volumes else frozenset()

    @property
    def all_notes(self) -> list[str]:
        """With those whom the lack of an image leaves out, as it does unless there are other sources."""
        without = grouped((one for one in self.participants if one.reason), lambda one: one.reason)
        left_out = (
            f"Left out, {why}: {listing(one.participant_id for one in group)}."
            for why, group in without.items()
        )
        return [*self.notes, *left_out]

    @property
    def files(self) -> list[Path]:
        """Everyone's images and masks."""
        return [path for one in self.participants for path in (one.image, one.mask) if path]

    @property
    def usable(self) -> tuple[Participant, ...]:
        return tuple(one for one in self.participants if not one.reason)


@dataclass(frozen=True, eq=False)
class Roster:
    """Some people, with all that a model needs apart from their maps. Frames are indexed by ID.

    `outcomes` has the column `true` for a class or a number, or `event` and `time`. Numeric covariates are
    float columns, and categorical ones string columns. `features` has each table source's columns, and
    `present` says for each source who has it. `subgroups` has the columns by which the performance is given.
    """

    participants: tuple[Participant, ...]
    outcomes: pd.DataFrame
    covariates: pd.DataFrame
    site: tuple[str, ...] | None
    family: tuple[str, ...] | None
    features: Mapping[str, pd.DataFrame]
    present: pd.DataFrame
    subgroups: pd.DataFrame

    @property
    def labels(self) -> tuple[str | None, ...]:
        """Each person's class, where the target is one of classes."""
        true = self.outcomes.reindex(columns=["true"])["true"]
        return tuple(label if isinstance(label, str) else None for label in true)

    @property
    def ids(self) -> tuple[str, ...]:
        return tuple(one.participant_id for one in self.participants)

    def __len__(self) -> int:
        return len(self.participants)

    def take(self, ids: Collection[str]) -> "Roster":
        """Some of the people, in the order that they have here."""
        kept = [one in ids for one in self.ids]
        return Roster(
            tuple(compress(self.participants, kept)),
            self.outcomes[kept],
            self.covariates[kept],
            self.site and tuple(compress(self.site, kept)),
            self.family and tuple(compress(self.family, kept)),
            {name: table[kept] for name, table in self.features.items()},
            self.present[kept],
            self.subgroups[kept],
        )

    def features_of(self, source: str) -> pd.DataFrame:
        """Of those who have the source."""
        table, present = self.features[source], self.present[source]
        return table if present.all() else table[present]

    def families_of(self, source: str) -> list[str] | None:
        """Likewise."""
        return list(compress(self.family, self.present[source])) if self.family else None


@dataclass(frozen=True, eq=False)
class Selection:
    """Who takes part in an analysis. If there are `problems`, only `frame` and the messages are complete.

    `classes` are empty unless the target is one of classes. `measured` are the volumes in use.
    """

    frame: pd.DataFrame
    classes: tuple[str, ...]
    training: Roster
    unlabelled: Roster
    left_out: dict[str, str]
    described: pd.DataFrame
    notes: tuple[str, ...]
    problems: tuple[str, ...]
    measured: tuple[str, ...] = ()
    site: Site | None = None
    other_sites: tuple[Site, ...] = ()  # what else looks like a site, and is not allowed for

    @property
    def scored(self) -> Roster:
        """Those who are scored but never trained on. For a saved model, that is everyone."""
        return self.unlabelled
