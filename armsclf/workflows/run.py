"""`armsclf run`: check everything, make the maps, then make each analysis."""

import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from armsclf import report
from armsclf.cohort import Cohort, cohort_frame, load_cohort, match_ids
from armsclf.errors import InputError, Problems
from armsclf.settings.run import RunSettings
from armsclf.workflows.derivatives import describe_dataset, refuse_foreign_dataset
from armsclf.workflows.execution import Workers, start_workers
from armsclf.workflows.files import read_json, read_tsv, refuse_unusable_folder, write_text, write_tsv
from armsclf.workflows.locks import locked
from armsclf.workflows.participants import ScanState, not_ready_message, process_scans, scan_states
from armsclf.workflows.plans import Plan, failed_scans
from armsclf.workflows.quality import refresh_qc
from armsclf.workflows.results import RECORD_NAME
from armsclf.workflows.run_results import AnalysisResult, RunResult
from armsclf.workflows.scan_records import recipe
from armsclf.workflows.simulated import is_simulated

logger = logging.getLogger(__name__)


def run_study(source: Path, out: Path, level: str | None, analyses: Sequence[RunSettings]) -> RunResult:
    settings = analyses[0]
    cohort, plans = _checked(source, out, level, analyses)
    people = plans[0].selection.frame if plans else cohort_frame(cohort)
    if settings.dry_run:
        return RunResult(out, people, planned=plans)

    describe_dataset(out)
    simulated = is_simulated(source)
    states: dict[str, ScanState] = {}
    results: dict[str, AnalysisResult] = {}
    with start_workers(settings) as workers:
        if cohort.images == "scans" and level == "group":
            states = scan_states(cohort.usable, out, settings)
        elif cohort.images == "scans":
            states = process_scans(cohort.usable, out, settings, workers)
        try:
            for plan in _after_imaging(plans, states, level):
                results[plan.name] = _analyse(plan, states, out, workers, simulated)
        finally:
            if results:
                people = next(iter(results.values())).cohort
            # An array job sees only its own people, and must not pass them off as the cohort.
            if plans or not settings.participant_label:
                write_tsv(out / "cohort.tsv", people)
            quality = _refresh_overview(out, cohort, states, simulated)

    if plans and quality is not None and quality["gm_ml"].count() > 1:
        from armsclf.report.style import publish

        publish(report.plot_quality(quality), "quality", out, simulated)
    return RunResult(
        out, people, quality, results, _failed({} if level == "group" else states, results, settings)
    )


def _failed(
    states: Mapping[str, ScanState], results: Mapping[str, AnalysisResult], settings: RunSettings
) -> dict[str, str]:
    """Every failure that the user has not overruled with --include or --exclude."""
    excluded = set(match_ids(settings.exclude, states).values())
    scans = failed_scans({who: state for who, state in states.items() if who not in excluded}, settings)
    return scans | {who: why for result in results.values() for who, why in result.failed.items()}


def _checked(
    source: Path, out: Path, level: str | None, analyses: Sequence[RunSettings]
) -> tuple[Cohort, list[Plan]]:
    """Raise every problem of the settings and tables together. A dry run writes cohort.tsv regardless."""
    settings, problems = analyses[0], Problems()
    refuse_unusable_folder(out)
    refuse_foreign_dataset(out)
    if (out / RECORD_NAME).exists():
        raise InputError(
            f"{out} holds the results of another command. Give `armsclf run` a folder of its own."
        )
    cohorts = {
        names: load_cohort(source, settings, not names) for names in {each.features for each in analyses}
    }
    cohort = cohorts.get((), cohorts[settings.features])
    problems.add(*cohort.problems)
    if level == "participant" and cohort.images != "scans":
        problems.add(
            f"The participant level processes T1 scans, and {source} gives {cohort.images or 'features'}. "
            "Leave it out."
        )
    if cohort.images:
        with problems.gathering():
            recipe(settings)

    plans = [] if level == "participant" else [Plan.of(each, cohorts[each.features]) for each in analyses]
    for plan in plans:
        for check in (plan.check, plan.check_files):
            with problems.gathering():
                check()
    for name, count in Counter(plan.name.casefold() for plan in plans).items():
        if count > 1:
            problems.add(f"{count} analyses are called '{name}'. Give each a name of its own.")

    for note in dict.fromkeys([*cohort.notes, *(note for plan in plans for note in plan.selection.notes)]):
        logger.warning("%s", note)
    if settings.dry_run:
        write_tsv(out / "cohort.tsv", plans[0].selection.frame if plans else cohort_frame(cohort))
    problems.raise_if_any()
    return cohort, plans


def _after_imaging(plans: Sequence[Plan], states: Mapping[str, ScanState], level: str | None) -> list[Plan]:
    """Leave the failed scans out. A group job refuses to go on without scans that never finished."""
    problems, ready = Problems(), []
    for plan in plans:
        if plan.cohort.images == "scans":
            needed = {who: states[who] for who in plan.ids}
            if level == "group" and (message := not_ready_message(needed.values())):
                raise InputError(message)
            plan = plan.without(failed_scans(needed, plan.settings))
            with problems.gathering():
                plan.check()
        ready.append(plan)
    problems.raise_if_any()
    return ready


def _analyse(
    plan: Plan, states: Mapping[str, ScanState], out: Path, workers: Workers, simulated: bool
) -> AnalysisResult:
    from armsclf.workflows.analysis_inputs import analyse_once

    folder = out / "analyses" / plan.name
    analyse_once(plan, states, out, folder, workers, simulated)
    return AnalysisResult(folder)


def _refresh_overview(
    out: Path, cohort: Cohort, states: Mapping[str, ScanState], simulated: bool
) -> pd.DataFrame | None:
    """Write qc.tsv and report.html from all that OUT holds, whichever job made it."""
    with locked(out, "report.html"):
        quality = (
            refresh_qc(out, states.values()) if cohort.images == "scans" or any(out.glob("sub-*")) else None
        )
        people = read_tsv(out / "cohort.tsv") if (out / "cohort.tsv").exists() else None
        analyses = {path.parent.name: read_json(path) for path in sorted(out.glob("analyses/*/metrics.json"))}
        kind = (cohort.images or "features") if quality is None else "scans"
        write_text(
            out / "report.html",
            report.study_page(report.StudyContent(kind, people, quality, analyses, simulated), out),
        )
    return quality
