"""What loading a cohort and selecting from it return."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeVar

import pandas as pd

from armsclf.cohort.sites import Site
from armsclf.cohort.tables.people import People

ImageKind = Literal["scans", "maps"]
_Item = TypeVar("_Item")


@dataclass(frozen=True)
class Participant:
    """IDs carry their prefixes, `sub-` and `ses-`. `reason` says why there is no image, or is empty."""

    participant_id: str
    session_id: str | None = None
    image: Path | None = None
    mask: Path | None = None
    reason: str = ""


@dataclass(frozen=True, eq=False)
class Cohort:
    """Everyone in the input, or those that `participant_label` names.

    `images` is None where only tables were read. `problems` block all work, and `table_problems` only
    work that needs the tables.
    """

    images: ImageKind | None
    participants: tuple[Participant, ...]
    people: People
    notes: tuple[str, ...]
    problems: tuple[str, ...]
    table_problems: tuple[str, ...]

    @property
    def files(self) -> list[Path]:
        """Everyone's images and masks."""
        return [path for one in self.participants for path in (one.image, one.mask) if path]

    @property
    def usable(self) -> tuple[Participant, ...]:
        return tuple(one for one in self.participants if not one.reason)


@dataclass(frozen=True, eq=False)
class Roster:
    """Some people, with all that a classifier needs apart from their maps. Frames are indexed by ID.

    Numeric covariates are float columns, and categorical ones string columns.
    """

    participants: tuple[Participant, ...]
    labels: tuple[str | None, ...]
    covariates: pd.DataFrame
    site: tuple[str, ...] | None
    family: tuple[str, ...] | None
    features: pd.DataFrame | None

    @property
    def ids(self) -> tuple[str, ...]:
        return tuple(one.participant_id for one in self.participants)

    def __len__(self) -> int:
        return len(self.participants)

    def take(self, rows: list[int]) -> "Roster":
        def some(items: tuple[_Item, ...]) -> tuple[_Item, ...]:
            return tuple(items[row] for row in rows)

        return Roster(
            some(self.participants),
            some(self.labels),
            self.covariates.iloc[rows],
            self.site and some(self.site),
            self.family and some(self.family),
            None if self.features is None else self.features.iloc[rows],
        )


@dataclass(frozen=True, eq=False)
class Selection:
    """Who takes part in an analysis. If there are `problems`, only `frame` and the messages are complete."""

    frame: pd.DataFrame
    classes: tuple[str, ...]
    training: Roster
    unlabelled: Roster
    left_out: dict[str, str]
    described: pd.DataFrame
    notes: tuple[str, ...]
    problems: tuple[str, ...]
    site: Site | None = None
    other_sites: tuple[Site, ...] = ()  # what else looks like a site, and is not allowed for

    @property
    def scored(self) -> Roster:
        """Those who are scored but never trained on. For a saved model, that is everyone."""
        return self.unlabelled
