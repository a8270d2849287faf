"""One function for each command. Keywords are the command's flags, with underscores for hyphens.

Workflows are imported on use, so that importing the package and asking for help stay quick.
"""

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from armsclf.errors import InputError, did_you_mean
from armsclf.settings.risk import RiskApplySettings, RiskFitSettings
from armsclf.settings.run import DemoSettings, PredictSettings, SimulationSettings
from armsclf.settings.study import analyses_for, checked, settings_for

if TYPE_CHECKING:
    from armsclf.workflows.demo import DemoResult
    from armsclf.workflows.predict.results import PredictResult
    from armsclf.workflows.risk import RiskApplyResult, RiskFitResult
    from armsclf.workflows.run.results import RunResult

Place = str | PathLike[str]
Level = Literal["participant", "group"]
LEVELS = ("participant", "group")


def run(
    input: Place, out: Place, /, level: Level | None = None, *, study: Place | None = None, **settings: Any
) -> "RunResult":
    """Take a BIDS folder or a manifest to validated classifiers, and write them to `out`.

    The participant level makes each scan's map, and the group level the analyses. Default: both.
    """
    if level not in (None, *LEVELS):
        raise InputError(
            f"The level is participant or group, not '{level}'.{did_you_mean(str(level), LEVELS)}"
        )
    analyses = analyses_for(_optional(study), settings)
    from armsclf.workflows.run.study import run_study

    return run_study(_path(input), _path(out), level, analyses)


def predict(
    model: Place, input: Place, out: Place, /, *, study: Place | None = None, **settings: Any
) -> "PredictResult":
    """Apply a saved classifier to new people. With their labels, this is an external validation."""
    chosen = settings_for(PredictSettings, _optional(study), settings)
    from armsclf.workflows.predict.cohort import predict_cohort

    return predict_cohort(_path(model), _path(input), _path(out), chosen)


def risk_fit(table: Place, out: Place, /, *, study: Place | None = None, **settings: Any) -> "RiskFitResult":
    """Fit and cross-validate the odds-form risk model on a clinical table or a BIDS folder."""
    chosen = settings_for(RiskFitSettings, _optional(study), settings)
    from armsclf.workflows.risk import fit_risk

    return fit_risk(_path(table), _path(out), chosen)


def risk_apply(
    model: Place, table: Place, out: Place, /, *, study: Place | None = None, **settings: Any
) -> "RiskApplyResult":
    """Give each person's probability, stage by stage, from a fitted or hand-typed risk model."""
    chosen = settings_for(RiskApplySettings, _optional(study), settings)
    from armsclf.workflows.risk import apply_risk

    return apply_risk(_path(model), _path(table), _path(out), chosen)


def demo(out: Place, /, **settings: Any) -> "DemoResult":
    """Simulate a cohort of whole heads and run every step on it, offline."""
    chosen = checked(DemoSettings, settings)
    from armsclf.workflows.demo import run_demo

    return run_demo(_path(out), chosen)


def simulate_cohort(out: Place, /, **settings: Any) -> Path:
    """Write a simulated cohort with planted grey-matter loss, and return the INPUT to give to `run`.

    The keywords are those of `SimulationSettings`.
    """
    chosen = checked(SimulationSettings, settings)
    from armsclf.workflows.simulate import write_cohort

    return write_cohort(_path(out), chosen)


def _path(place: Place) -> Path:
    return Path(place).expanduser()


def _optional(place: Place | None) -> Path | None:
    return None if place is None else _path(place)
