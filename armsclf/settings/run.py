"""The settings of `run`, `predict` and `demo`, put together from their groups."""

from pathlib import Path
from typing import Literal

from pydantic import Field, NonNegativeInt

from armsclf.settings.base import Settings, Several
from armsclf.settings.cohort import CohortSettings, SelectionSettings
from armsclf.settings.execution import ExecutionSettings
from armsclf.settings.imaging import ImagingSettings
from armsclf.settings.learning import LearningSettings


class MapSettings(Settings):
    """Maps and patterns"""

    scaling: Literal["none", "global"] = Field(
        "none", description="'global' divides each map by its grey-matter volume."
    )
    smoothing: float = Field(0, ge=0, le=30, description="Smooth the maps by this FWHM, in millimetres.")
    atlas: Path | None = Field(
        None, description="A label image in MNI space, to name clusters in place of CerebrA."
    )
    atlas_labels: Path | None = Field(None, description="A table of the atlas's index and name columns.")


class AnalysisSettings(SelectionSettings, LearningSettings, MapSettings):
    """Analysis"""

    name: str | None = Field(
        None, description="The analysis's folder name, or the one to run of a study's. Default: the target."
    )


class RunSettings(AnalysisSettings, CohortSettings, ImagingSettings, ExecutionSettings):
    """Run"""

    dry_run: bool = Field(False, description="Check the settings and tables, write cohort.tsv, and stop.")


class PredictSettings(CohortSettings, ExecutionSettings):
    """Prediction"""

    target: str | None = Field(
        None, description="The column of true outcomes. Default: the model's, if the table has it."
    )
    follow_up: str | None = Field(None, description="Likewise, the column of follow-up times.")
    where: Several[str] = SelectionSettings.model_fields["where"]  # type: ignore[assignment]
    include: Several[str] = SelectionSettings.model_fields["include"]  # type: ignore[assignment]
    exclude: Several[str] = SelectionSettings.model_fields["exclude"]  # type: ignore[assignment]
    subgroups: Several[str] = SelectionSettings.model_fields["subgroups"]  # type: ignore[assignment]
    correct_shift: str | None = Field(
        None, description="Correct a scanner's shift from the local participants of this class, the controls."
    )
    explain: Several[str] = Field(
        (), description="Explain the results of these participants, or of 'all': a page each, in people/."
    )


class DemoSettings(ExecutionSettings):
    """Demo"""

    group_size: int = Field(
        10, ge=5, le=100, description="Simulated participants in each of the three groups."
    )
    permutations: int = Field(1000, ge=0, le=1_000_000, description="Permutations; 0 skips the test.")
    seed: int = Field(
        0, ge=0, lt=2**32, description="Seed of the simulation, the folds and the permutations."
    )


class SimulationSettings(Settings):
    """Simulated cohort"""

    kind: Literal["scans", "maps"] = Field("scans", description="Whole-head T1 scans, or grey-matter maps.")
    groups: dict[str, NonNegativeInt] = Field(
        {"control": 10, "non-transition": 10, "transition": 10},
        min_length=1,
        max_length=3,
        description=(
            "Participants in each group. The second has a temporal loss, the third a frontal one too."
        ),
    )
    effect: float = Field(0.35, ge=0, le=0.6, description="Mean share of grey matter lost at those places.")
    spacing: float = Field(2.0, ge=0.7, le=8, description="Voxel size, in millimetres.")
    unscanned: int = Field(
        0, ge=0, description="More participants of the later groups, with clinical data only."
    )
    seed: int = Field(0, ge=0, lt=2**32, description="Cohorts with different seeds share nobody.")
