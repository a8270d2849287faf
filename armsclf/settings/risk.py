"""Settings of the odds-form risk model."""

from pathlib import Path
from typing import Literal

from pydantic import Field, field_validator

from armsclf.settings.base import Cell, NamedLists, Settings, Several
from armsclf.settings.cohort import TableSettings

ONE_ANALYSIS = (
    "The folds of two analyses would leak into each other. Fuse their data in one analysis, with "
    "`armsclf run --source`, and give that"
)


class OutcomeSettings(Settings):
    """Outcome"""

    outcome: str | None = Field(None, description="The column of outcomes.")
    positive: Cell | None = Field(None, description="The outcome's value that is the event to predict.")
    negative: Several[Cell] = Field(
        (), description="The values that count as no event, if the outcome has more than two."
    )
    session_label: str | None = Field(
        None, description="The session whose rows are used, if there are several."
    )
    site: str | None = Field(
        None,
        description=(
            "Compare participants within the sites of this column, or 'none'. With --imaging it is found."
        ),
    )
    follow_up: str | None = Field(None, description="The column of times to the event or the last contact.")
    horizon: float | None = Field(
        None, gt=0, description="Predict the event by this time, in the units of the follow-up column."
    )


class OddsSettings(Settings):
    """Risk model"""

    method: Literal["cautious", "graded", "paper"] = Field(
        "cautious",
        description="Cut-offs with shrunken ratios, ratios that follow each value, or the 2016 procedure.",
    )
    screening: bool = Field(
        True, description="Keep only predictors whose AUC differs from 0.5. Graded keeps all."
    )
    alpha: float = Field(0.05, gt=0, lt=1, description="The p-value below which screening keeps a predictor.")
    prior: float | None = Field(
        None, gt=0, lt=1, description="The probability before any test. Default: the sample's event rate."
    )
    low_risk: float = Field(0.1, gt=0, lt=1, description="Testing stops at or below this probability.")
    high_risk: float = Field(0.9, gt=0, lt=1, description="Testing stops at or above this probability.")
    imaging_ratio: Literal["continuous", "binary"] = Field(
        "continuous", description="A ratio that follows the SVM's decision value, or LR+ and LR-."
    )
    folds: int = Field(5, ge=2, le=20, description="Number of folds, unless --imaging supplies its own.")
    specificity: float = Field(0.9, gt=0, lt=1, description="Report the sensitivity at this specificity.")
    bootstraps: int = Field(2000, ge=100, le=100_000, description="Resamples behind bootstrap intervals.")
    seed: int = Field(0, ge=0, lt=2**32, description="Seed of the folds and the resamples.")


class RiskFitSettings(OddsSettings, OutcomeSettings, TableSettings):
    """Stages"""

    stage: NamedLists = Field((), description="The stages of testing in order, each as NAME=COLUMN,COLUMN.")
    cutoff: Several[str] = Field(
        (), description="Your own definitions of a positive result, such as 'gaf<=50' or 'drug_use=yes'."
    )
    ratios: NamedLists = Field(
        (), description="Published ratios as COLUMN=LR+,LR-. They are neither screened nor shrunk."
    )
    family: str | None = Field(None, description="The column of families. A family stays in one fold.")
    imaging: Path | None = Field(None, description="The folder of an analysis, whose SVM is the last stage.")
    imaging_classes: Several[str] = Field(
        (), description="The analysis's classes without and with the event, if it has more than two."
    )

    @field_validator("imaging", mode="before")
    @classmethod
    def _refuse_several(cls, value: object) -> object:
        if isinstance(value, list | tuple):
            raise ValueError(f"it takes one folder. {ONE_ANALYSIS}")
        return value


class RiskApplySettings(OutcomeSettings, TableSettings):
    """Applying a risk model"""

    prior: float | None = Field(
        None, gt=0, lt=1, description="Your own probability before any test. Default: the model's."
    )
    imaging: Path | None = Field(
        None, description="The output folder of `armsclf predict` for these participants."
    )
