"""`armsclf.load`: a finished result, from its folder alone."""

from dataclasses import replace
from pathlib import Path
from typing import cast

from armsclf.errors import InputError, did_you_mean, listing
from armsclf.store.claims import is_study
from armsclf.store.dataset import is_our_dataset, is_simulated
from armsclf.store.quality import QC_NAME
from armsclf.store.results import refuse_unfinished, results_record
from armsclf.workflows.demo import APPLIED, MAIN_ANALYSIS, RISK, TRAINING_COHORT, VALIDATION, DemoResult
from armsclf.workflows.predict.results import PredictResult
from armsclf.workflows.result_folder import read_cohort, typed_table
from armsclf.workflows.risk import RiskApplyResult, RiskFitResult
from armsclf.workflows.run.results import AnalysisResult, RunResult

_Recorded = AnalysisResult | PredictResult | RiskFitResult | RiskApplyResult
Result = RunResult | DemoResult | _Recorded
_OF_COMMAND: dict[str, type[_Recorded]] = {
    "run": AnalysisResult,
    "predict": PredictResult,
    "risk fit": RiskFitResult,
    "risk apply": RiskApplyResult,
}


def load_result(folder: Path) -> Result:
    try:
        if record := results_record(folder):
            return _opened(_OF_COMMAND[record.command](folder))
        if not is_study(folder):
            raise InputError(_why_nothing_is_there(folder))
        run = _run(folder)
        return _demo(run) if _is_demo(folder) else run.opened()
    except InputError:
        raise
    except (OSError, ValueError, LookupError, TypeError) as error:
        cause = f"{type(error).__name__}: {str(error).splitlines()[0]}"
        raise InputError(
            f"A file in {folder} is missing or was altered ({cause}). Repeat the command that made it."
        ) from error


def _opened[Kind: _Recorded](result: Kind) -> Kind:
    """Read the main files now, so that a damaged folder is refused here and not on some later use."""
    refuse_unfinished(result.folder)
    result.summary()
    return cast(Kind, result.opened())


def _run(out: Path) -> RunResult:
    folders = (folder for folder in sorted(out.glob("analyses/*")) if results_record(folder))
    analyses = {folder.name: _opened(AnalysisResult(folder)) for folder in folders}
    quality = typed_table(out / QC_NAME) if (out / QC_NAME).is_file() else None
    if analyses:
        failed = {who: why for each in analyses.values() for who, why in each.failed.items()}
    elif quality is None:
        raise InputError(f"`armsclf run` was begun in {out}, but finished nothing. Repeat the command.")
    else:
        failed = dict(quality.loc[quality["status"] == "fail", ["participant_id", "reason"]].to_numpy())
    # Array jobs write no cohort.tsv.
    if quality is None or (out / "cohort.tsv").is_file():
        people = read_cohort(out)
    else:
        people = quality[["participant_id", "session_id"]]
    return RunResult(out, people, quality, analyses, failed)


def _is_demo(out: Path) -> bool:
    steps = (out / name for name in (f"analyses/{MAIN_ANALYSIS}", VALIDATION, RISK, APPLIED))
    return is_simulated(out / TRAINING_COHORT) and all(map(results_record, steps))


def _demo(run: RunResult) -> DemoResult:
    more = {name: each for name, each in run.analyses.items() if name != MAIN_ANALYSIS}
    return DemoResult(
        replace(run, analyses={MAIN_ANALYSIS: run.analyses[MAIN_ANALYSIS]}),
        _opened(PredictResult(run.out / VALIDATION)),
        _opened(RiskFitResult(run.out / RISK)),
        _opened(RiskApplyResult(run.out / APPLIED)),
        replace(run, analyses=more),
    )


def _why_nothing_is_there(path: Path) -> str:
    way_out = "Give the output folder of `armsclf run`, `predict`, `risk fit`, `risk apply` or `demo`."
    if not path.exists():
        hint = did_you_mean(path.name, (other.name for other in path.parent.glob("*")))
        return f"{path} does not exist.{hint} {way_out}"
    if not path.is_dir():
        return f"{path} is a file. {way_out}"
    if is_our_dataset(path):
        return f"A command was begun in {path}, but did not finish. Repeat it."
    if (path / "cohort.tsv").is_file():
        return f"{path} has a cohort.tsv, as a dry run leaves it, but no results. Run without dry_run."
    if inside := [one.name for one in sorted(path.iterdir()) if results_record(one) or is_our_dataset(one)]:
        return f"{path} holds no result itself. Choose one of its folders: {listing(inside)}."
    return f"{path} holds no result of armsclf. {way_out}"
