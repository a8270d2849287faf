"""Settings that say who is in a study."""

from pathlib import Path

from pydantic import Field

from armsclf.settings.base import Settings, Several
from armsclf.settings.checks import Check


class TableSettings(Settings):
    """Tables"""

    table: Several[Path] = Field((), description="More tables, whose columns are joined by ID.")
    id_column: str | None = Field(None, description="The column of IDs, where it is not participant_id.")
    missing: Several[str] = Field(
        (), description="Codes for missing values, such as -999, or COLUMN=CODE for one column or pattern."
    )
    allow: Several[Check] = Field((), description="Overrule these checks. A refusal names its check.")


class CohortSettings(TableSettings):
    """Input"""

    participant_label: Several[str] = Field((), description="Take only these participants.")
    session_label: str | None = Field(None, description="The session whose scans are used.")
    acquisition_label: str | None = Field(None, description="Use only scans with this acq- label.")
    reconstruction_label: str | None = Field(None, description="Use only scans with this rec- label.")
    run_label: str | None = Field(None, description="Use only scans with this run- index.")
    brain_masks: Path | None = Field(None, description="A folder of your own brain masks, one for each scan.")


class SelectionSettings(Settings):
    """People and columns of an analysis"""

    target: str = Field("group", description="The column of class labels.")
    classes: Several[str] = Field((), description="The classes, in order. Default: all, sorted.")
    covariates: Several[str] = Field(("age", "sex"), description="Columns to regress out, or 'none'.")
    site: str | None = Field(
        None, description="The column of sites or scanners, or 'none'. Default: found by name or in sidecars."
    )
    family: str | None = Field(None, description="The column of families. A family stays in one fold.")
    features: Several[str] = Field((), description="Classify from the columns that match these patterns.")
    where: Several[str] = Field((), description="Keep people who meet every condition, such as 'age<40'.")
    include: Several[str] = Field(
        (), description="Analyse these people although they failed quality control."
    )
    exclude: Several[str] = Field((), description="Leave these people out.")
    describe: Several[str] = Field((), description="More columns, or patterns, for the table of groups.")


def named_site(site: str | None) -> str | None:
    """The column that --site names, if it names one."""
    return None if site is None or site.lower() == "none" else site
