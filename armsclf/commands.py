"""One function for each command. Keywords are the command's flags, with underscores for hyphens.

Workflows are imported on use, so that importing the package and asking for help stay quick.
"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from armsclf.arguments import Frames, Place, Table, analysis_of, optional_path, path_of
from armsclf.errors import InputError, did_you_mean
from armsclf.settings.keywords import takes
from armsclf.settings.risk import RiskApplySettings, RiskFitSettings
from armsclf.settings.run import DemoSettings, PredictSettings, RunSettings, SimulationSettings
from armsclf.settings.study import analyses_for, checked, settings_for

if TYPE_CHECKING:
    from armsclf.workflows.demo import DemoResult
    from armsclf.workflows.load import Result
    from armsclf.workflows.predict.results import PredictResult
    from armsclf.workflows.risk import RiskApplyResult, RiskFitResult
    from armsclf.workflows.run.results import RunResult

LEVELS = ("participant", "group")


@takes(RunSettings)
def run(
    input: Table,
    out: Place,
    /,
    level: Literal["participant", "group"] | None = None,
    *,
    study: Place | None = None,
    **settings: Any,
) -> RunResult:
    """Take a BIDS folder or a manifest to validated classifiers, and write them to `out`.

    Parameters
    ----------
    input : path or DataFrame
        A BIDS folder, or a manifest of scans, grey-matter maps or features.
    out : path
        The folder to write to. Work that it holds already is not repeated.
    level : "participant" or "group"
        Only make each scan's map, or only analyse the maps. Default: both.
    study : path
        A TOML file of settings. Keywords override it.
    """
    if level not in (None, *LEVELS):
        raise InputError(
            f"The level is participant or group, not '{level}'.{did_you_mean(str(level), LEVELS)}"
        )
    with Frames() as frames:
        analyses = analyses_for(optional_path(study, "study"), frames.among(settings))
        from armsclf.workflows.run.study import run_study

        source = frames.written(input, "input", analyses[0])
        return run_study(source, path_of(out, "out"), level, analyses).opened(frames.has_text_ids)


@takes(PredictSettings)
def predict(
    model: Place, input: Table, out: Place, /, *, study: Place | None = None, **settings: Any
) -> PredictResult:
    """Apply a saved classifier to new participants. With their labels, this is an external validation.

    Parameters
    ----------
    model : path or result
        A model.armsclf file, the folder that holds it, or the result of the run or analysis that made it.
    input : path or DataFrame
        A BIDS folder, or a manifest of scans, grey-matter maps or features.
    out : path
        The folder to write to.
    study : path
        A TOML file of settings. Keywords override it.
    """
    saved = path_of(analysis_of(model), "model", "a path or the result of `run`")
    with Frames() as frames:
        chosen = settings_for(PredictSettings, optional_path(study, "study"), frames.among(settings))
        from armsclf.workflows.predict.cohort import predict_cohort

        source = frames.written(input, "input", chosen)
        return predict_cohort(saved, source, path_of(out, "out"), chosen).opened(frames.has_text_ids)


@takes(RiskFitSettings)
def risk_fit(clinical: Table, out: Place, /, *, study: Place | None = None, **settings: Any) -> RiskFitResult:
    """Fit and cross-validate the odds-form risk model on a clinical table or a BIDS folder.

    Parameters
    ----------
    clinical : path or DataFrame
        A table of findings and outcomes, or a BIDS folder.
    out : path
        The folder to write to.
    study : path
        A TOML file of settings. Keywords override it.
    """
    if "imaging" in settings:
        settings["imaging"] = analysis_of(settings["imaging"])
    with Frames() as frames:
        chosen = settings_for(RiskFitSettings, optional_path(study, "study"), frames.among(settings))
        from armsclf.workflows.risk import fit_risk

        source = frames.written(clinical, "clinical", chosen)
        return fit_risk(source, path_of(out, "out"), chosen).opened(frames.has_text_ids)


@takes(RiskApplySettings)
def risk_apply(
    model: Place, clinical: Table, out: Place, /, *, study: Place | None = None, **settings: Any
) -> RiskApplyResult:
    """Give each participant's probability, stage by stage, from a fitted or hand-typed risk model.

    Parameters
    ----------
    model : path or result
        A model.json file, the folder that holds it, or the result of `risk_fit`.
    clinical : path or DataFrame
        A table of findings, or a BIDS folder.
    out : path
        The folder to write to.
    study : path
        A TOML file of settings. Keywords override it.
    """
    # A bare RiskModel is refused: only its folder tells who the training people were.
    saved = path_of(model, "model", "a path, or the result of `risk_fit` itself")
    with Frames() as frames:
        chosen = settings_for(RiskApplySettings, optional_path(study, "study"), frames.among(settings))
        from armsclf.workflows.risk import apply_risk

        source = frames.written(clinical, "clinical", chosen)
        return apply_risk(saved, source, path_of(out, "out"), chosen).opened(frames.has_text_ids)


@takes(DemoSettings)
def demo(out: Place, /, **settings: Any) -> DemoResult:
    """Simulate a cohort of whole heads and run every step on it, offline.

    Parameters
    ----------
    out : path
        The folder to write to.
    """
    chosen = checked(DemoSettings, settings)
    from armsclf.workflows.demo import run_demo

    return run_demo(path_of(out, "out"), chosen)


def load(out: Place, /) -> Result:
    """Open a finished result again, as its command returned it. Nothing is computed or written.

    Parameters
    ----------
    out : path
        The output folder of any command, or the folder of one analysis.
    """
    from armsclf.workflows.load import load_result

    return load_result(path_of(out, "out"))


@takes(SimulationSettings)
def simulate_cohort(out: Place, /, **settings: Any) -> Path:
    """Write a simulated cohort with planted grey-matter loss, as an `input` for `run`.

    Parameters
    ----------
    out : path
        The folder to write to.
    """
    chosen = checked(SimulationSettings, settings)
    from armsclf.workflows.simulate import write_cohort

    return write_cohort(path_of(out, "out"), chosen)
