"""`armsclf run`: check everything, make the maps, then make each analysis."""

import logging
import tempfile
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from armsclf import report
from armsclf.cohort import Cohort, cohort_frame, load_cohorts, match_ids, notes_on_headers, with_volumes
from armsclf.cohort.volumes import asks_for_volumes
from armsclf.errors import InputError, Problems
from armsclf.execution.locks import locked
from armsclf.execution.progress import step
from armsclf.execution.workers import Workers, start_workers
from armsclf.imaging.atlas import volume_columns
from armsclf.settings.run import RunSettings
from armsclf.settings.sources import MAPS
from armsclf.store.claims import claim
from armsclf.store.dataset import describe_dataset, is_simulated, refuse_foreign_dataset
from armsclf.store.files import write_tsv
from armsclf.store.output import OutputFolder
from armsclf.store.provenance import provenance
from armsclf.store.results import refuse_other_results, results_folder
from armsclf.store.scans import Recipe, ScanState
from armsclf.workflows.input_hashes import frame_hash, input_hashes
from armsclf.workflows.map_files import failed_scans, maps_of
from armsclf.workflows.participants import (
    not_ready_message,
    process_scans,
    refuse_missing_registration,
)
from armsclf.workflows.run.inputs import Inputs
from armsclf.workflows.run.overview import refresh_overview
from armsclf.workflows.run.plans import Plan
from armsclf.workflows.run.results import AnalysisResult, RunResult
from armsclf.workflows.sources import readers
from armsclf.workflows.volumes import expected_volumes, with_measured_volumes

logger = logging.getLogger(__name__)


@step("armsclf run")
def run_study(source: Path, folder: Path, level: str | None, analyses: Sequence[RunSettings]) -> RunResult:
    settings = analyses[0]
    out = claim(folder, "run", source, *analyses)
    refuse_foreign_dataset(folder)
    cohort, plans = _checked(source, out, level, analyses)
    people = plans[0].selection.frame if plans else cohort_frame(cohort)
    if settings.dry_run:
        return RunResult(folder, people, planned=plans)

    out = out.reading(cohort.files)
    describe_dataset(out, "run")
    simulated = is_simulated(source)
    states: dict[str, ScanState] = {}
    results: dict[str, AnalysisResult] = {}
    with start_workers(settings) as workers:
        if cohort.images == "scans":
            states = process_scans(cohort.usable, out, settings, workers, only_measure=level == "group")
        try:
            for plan in _after_imaging(plans, states, level, workers):
                results[plan.name] = _analyse(plan, states, out, workers, simulated)
        finally:
            if results:
                people = next(iter(results.values())).cohort
            # An array job sees only its own people, and must not pass them off as the cohort.
            if plans or not settings.participant_label:
                _write_cohort(out, people)
            quality = refresh_overview(out, cohort.images, states.values(), simulated)

    if plans and quality is not None and "stage" in quality and quality["gm_ml"].count() > 1:
        from armsclf.report.style import publish

        with out.draft() as draft:
            publish(report.plot_quality(quality), "quality", draft, simulated)
    return RunResult(
        folder, people, quality, results, _failed({} if level == "group" else states, results, settings)
    )


def _failed(
    states: Mapping[str, ScanState], results: Mapping[str, AnalysisResult], settings: RunSettings
) -> dict[str, str]:
    """Every failure that the user has not overruled with --include or --exclude."""
    excluded = set(match_ids(settings.exclude, states).values())
    scans = failed_scans({who: state for who, state in states.items() if who not in excluded}, settings)
    return scans | {who: why for result in results.values() for who, why in result.failed.items()}


@step("Reading and checking the input")
def _checked(
    source: Path, out: OutputFolder, level: str | None, analyses: Sequence[RunSettings]
) -> tuple[Cohort, list[Plan]]:
    """Raise every problem of the settings and tables together. A dry run writes cohort.tsv regardless."""
    settings, problems = analyses[0], Problems()
    cohort, cohorts = load_cohorts(source, analyses, volume_columns())
    problems.add(*cohort.problems)
    if level == "participant" and cohort.images != "scans":
        problems.add(
            f"The participant level processes T1 scans, and {source} gives {cohort.images or 'features'}. "
            "Leave it out."
        )
    if cohort.images:
        with problems.gathering():
            Recipe.of(settings)
    if cohort.images == "scans" and level != "group":
        with problems.gathering():
            refuse_missing_registration(settings)

    plans = [] if level == "participant" else list(map(_planned, analyses, cohorts))
    for plan in plans:
        with problems.gathering():
            plan.check()
            refuse_other_results(_folder_of(plan, out).path, "run")
    for name, count in Counter(plan.name.casefold() for plan in plans).items():
        if count > 1:
            problems.add(f"{count} analyses are called '{name}'. Give each a name of its own.")

    for note in dict.fromkeys(
        [note for plan in plans for note in plan.selection.notes] if plans else cohort.all_notes
    ):
        logger.warning("%s", note)
    if settings.dry_run:
        for note in notes_on_headers(cohort):
            logger.warning("%s", note)
        _write_cohort(out, plans[0].selection.frame if plans else cohort_frame(cohort))
    problems.raise_if_any()
    return cohort, plans


def _planned(settings: RunSettings, cohort: Cohort) -> Plan:
    has_regions = any(source.kind == "regions" for source in settings.sources)
    volumes = expected_volumes(
        cohort, has_regions or asks_for_volumes(cohort.people, settings, volume_columns())
    )
    return _screened(Plan.of(settings, with_volumes(cohort, volumes) if volumes else cohort))


def _screened(plan: Plan) -> Plan:
    for reader in readers(source.name for source in plan.settings.sources).values():
        plan = reader.screen(plan)
    return plan


def _folder_of(plan: Plan, out: OutputFolder) -> OutputFolder:
    return out.within(f"analyses/{plan.name}")


def _write_cohort(out: OutputFolder, people: pd.DataFrame) -> None:
    with out.draft() as draft:
        write_tsv(draft / "cohort.tsv", people)


def _after_imaging(
    plans: Sequence[Plan], states: Mapping[str, ScanState], level: str | None, workers: Workers
) -> list[Plan]:
    """Add the volumes, and leave failed scans out. A group job refuses scans that never finished."""
    problems, ready = Problems(), []
    for plan in plans:
        if plan.cohort.awaits_volumes:
            maps = maps_of(states, plan.selection.training, plan.selection.unlabelled)
            needed = {who: states[who] for who in maps if plan.cohort.images == "scans"}
            if level == "group" and (message := not_ready_message(needed.values())):
                raise InputError(message)
            cohort, failed = with_measured_volumes(
                plan.cohort, maps, needed, failed_scans(needed, plan.settings), workers
            )
            plan = _screened(Plan.of(plan.settings, cohort, {MAPS: failed}))
            with problems.gathering():
                plan.check()
        ready.append(plan)
    problems.raise_if_any()
    return ready


def _analyse(
    plan: Plan, states: Mapping[str, ScanState], out: OutputFolder, workers: Workers, simulated: bool
) -> AnalysisResult:
    """Make the analysis, unless its folder holds it already."""
    folder, rosters = _folder_of(plan, out), (plan.selection.training, plan.selection.unlabelled)
    context = plan.selection.left_out, frame_hash(plan.selection.described), _region_names(plan), simulated
    made = provenance(
        "run", plan.settings, input_hashes(out.path, maps_of(states, *rosters), states, context, *rosters)
    )
    with locked(folder.path, "results"), results_folder(folder, made) as results:
        if not results.finished:
            from armsclf.workflows.run.analysis import analyse

            with tempfile.TemporaryFile(dir=results.scratch) as spool:
                analyse(Inputs.read(plan, states, spool, workers), results, workers, simulated)
    return AnalysisResult(folder.path)


def _region_names(plan: Plan) -> Mapping[int, str] | None:
    if plan.settings.atlas is None:
        return None
    from armsclf.imaging.naming import read_atlas

    return read_atlas(plan.settings).names
