"""Settings that say who is in a study."""

from pathlib import Path
from typing import Literal, Self

from pydantic import Field, PositiveFloat, model_validator

from armsclf.settings.base import Cell, NamedLists, Settings, Several
from armsclf.settings.checks import Check
from armsclf.settings.sources import SourceSpec, parse_sources

Task = Literal["classes", "regression", "survival"]


class TableSettings(Settings):
    """Tables"""

    table: Several[Path] = Field((), description="More tables, whose columns are joined by ID.")
    id_column: str | None = Field(None, description="The column of IDs, where it is not participant_id.")
    missing: Several[str] = Field(
        (), description="Codes for missing values, such as -999, or COLUMN=CODE for one column or pattern."
    )
    allow: Several[Check] = Field((), description="Override these checks. A refusal names its check.")


class CohortSettings(TableSettings):
    """Input"""

    participant_label: Several[str] = Field((), description="Take only these participants.")
    session_label: str | None = Field(None, description="The session whose scans are used.")
    acquisition_label: str | None = Field(None, description="Use only scans with this acq- label.")
    reconstruction_label: str | None = Field(None, description="Use only scans with this rec- label.")
    run_label: str | None = Field(None, description="Use only scans with this run- index.")
    brain_masks: Path | None = Field(None, description="A folder of your own brain masks, one for each scan.")


class SelectionSettings(Settings):
    """Participants and columns of an analysis"""

    target: str = Field("group", description="The column to predict: classes, a number or an event.")
    task: Literal["classes", "regression"] | None = Field(
        None, description="Take the target as 'classes', or as a number: 'regression'. Default: classes."
    )
    classes: Several[Cell] = Field(
        (), description="The classes, in order. Default: all, sorted. With --follow-up: no event, then event."
    )
    follow_up: str | None = Field(
        None, description="The column of times to the event, or to the last contact. Fits a Cox model."
    )
    horizon: PositiveFloat | None = Field(
        None, description="The time by which risks are given. Default: the median follow-up."
    )
    covariates: Several[str] | None = Field(
        None, description="Columns to regress out, or 'none'. Default: age, sex and, from scans, tiv_ml."
    )
    site: str | None = Field(
        None, description="The column of sites or scanners, or 'none'. Default: found by name or in sidecars."
    )
    family: str | None = Field(None, description="The column of families. A family stays in one fold.")
    source: NamedLists = Field(
        (), description="Data to combine: maps, regions, or NAME=PATTERN,PATTERN for columns. Default: maps."
    )
    features: Several[str] = Field((), description="Predict from the columns that match these patterns.")
    where: Several[str] = Field(
        (), description="Keep participants who meet every condition, such as 'age<40'."
    )
    include: Several[str] = Field(
        (), description="Analyse these participants although they failed quality control."
    )
    exclude: Several[str] = Field((), description="Leave these participants out.")
    describe: Several[str] = Field((), description="More columns, or patterns, for the table of groups.")
    subgroups: Several[str] = Field(
        (), description="Also give the performance by these columns, besides site, sex and thirds of age."
    )

    @model_validator(mode="after")
    def _agree(self) -> Self:
        parse_sources(self.source, self.features)
        if self.follow_up and self.task:
            raise ValueError("--follow-up makes the target a time to an event. Leave out --task.")
        if self.horizon and not self.follow_up:
            raise ValueError("--horizon needs --follow-up, the column of times.")
        if self.classes and self.task == "regression":
            raise ValueError("A number has no --classes. To choose participants, use --where.")
        if self.follow_up and len(self.classes) not in (0, 2):
            raise ValueError("With --follow-up, --classes takes two values: no event, then the event.")
        return self

    @property
    def sources(self) -> list[SourceSpec]:
        return parse_sources(self.source, self.features)

    @property
    def kind_of_target(self) -> Task:
        return "survival" if self.follow_up else self.task or "classes"


def named_site(site: str | None) -> str | None:
    """The column that --site names, if it names one."""
    return None if site is None or site.lower() == "none" else site
