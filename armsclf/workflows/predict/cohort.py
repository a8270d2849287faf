"""`armsclf predict`: a saved model on new people and, with their outcomes, an external validation."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from armsclf.arrays import Booleans
from armsclf.cohort import Failures, Roster, Selection
from armsclf.errors import InputError, listing
from armsclf.execution.locks import locked
from armsclf.execution.progress import step
from armsclf.execution.workers import Workers, start_workers
from armsclf.learning.scoring import Scored, score_source
from armsclf.report import StudyContent, study_page
from armsclf.report.page import related_pages
from armsclf.settings.run import PredictSettings
from armsclf.settings.sources import MAPS
from armsclf.store.claims import claim
from armsclf.store.classifier import MODEL_NAME, load_model
from armsclf.store.dataset import describe_dataset
from armsclf.store.files import PRIVATE_FOLDER, replacing, write_text
from armsclf.store.output import OutputFolder
from armsclf.store.people import PEOPLE_FOLDER
from armsclf.store.provenance import provenance
from armsclf.store.results import results_folder, results_record
from armsclf.store.scans import Recipe, ScanState
from armsclf.workflows.input_hashes import input_hashes
from armsclf.workflows.map_files import failed_scans, maps_of
from armsclf.workflows.participants import process_scans, refresh_qc
from armsclf.workflows.predict.job import Job
from armsclf.workflows.predict.outputs import Predictions, write_predictions
from armsclf.workflows.predict.results import PredictResult
from armsclf.workflows.quality import Intake, overruled_people
from armsclf.workflows.sources import readers
from armsclf.workflows.volumes import with_measured_volumes


@step("armsclf predict")
def predict_cohort(model_path: Path, source: Path, folder: Path, settings: PredictSettings) -> PredictResult:
    model_file = model_path / MODEL_NAME if model_path.is_dir() else model_path
    out = claim(folder, "predict", model_file, source, settings)
    job = Job.of(load_model(model_path), source, settings)
    selection = job.checked(folder)
    out = out.reading(job.cohort.files)

    with start_workers(settings) as workers:
        states = _process(job, selection, out, workers) if job.cohort.images == "scans" else {}
        failed = failed_scans(states, settings)
        if job.cohort.awaits_volumes:
            maps = maps_of(states, selection.scored)
            cohort, failed = with_measured_volumes(job.cohort, maps, states, failed, workers)
            job = replace(job, cohort=cohort)
        failures = {MAPS: failed}
        selection = job.select(failures)
        maps = maps_of(states, selection.scored)
        inputs = input_hashes(folder, maps, states, [selection.left_out, job.simulated], selection.scored)
        made = provenance("predict", settings, {"model": model_file, **inputs})
        with locked(folder, "results"), results_folder(out, made) as results:
            if not results.finished:
                found = _predictions(job, selection, failures, states, workers)
                pages = _related(model_file, folder, job)
                write_predictions(results, found, related_pages(folder, pages))
                if found.summary.explained:
                    from armsclf.workflows.predict.people import write_people

                    links = related_pages(folder / PEOPLE_FOLDER, pages)
                    write_people(results.draft, found, links, states, workers)
    return PredictResult(folder)


def _related(model_file: Path, folder: Path, job: Job) -> dict[str, Path]:
    """The page of the scans' quality and, if the model still lies in its analysis's folder, that one's."""
    pages = {"Quality of the scans": folder / "quality.html"} if job.cohort.images == "scans" else {}
    record = results_record(model_file.parent)
    if record and record.command == "run" and model_file.name == MODEL_NAME:
        pages["The model’s analysis"] = model_file.with_name("report.html")
    return pages


def _predictions(
    job: Job, selection: Selection, failures: Failures, states: Mapping[str, ScanState], workers: Workers
) -> Predictions:
    """Read and score each source, leave out whoever then has none, and correct a shift if asked to."""
    saved, people, control_class = job.model, selection.scored, job.settings.correct_shift
    model = saved.model.without_shift() if control_class else saved.model
    intakes, scores = {}, {}
    for name, reader in readers(saved.sources).items():
        intakes[name] = Intake(overruled_people(people.ids, job.settings))
        rows = reader.rows(saved.sources[name], people, states, intakes[name], workers)
        scores[name] = score_source(
            model.sources[name],
            saved.sources[name].training,
            rows,
            people.covariates,
            people.site,
            _controls(job, people),
        )
    if any(intake.failures for intake in intakes.values()):
        failures = {
            name: {**failures.get(name, {}), **(intakes[name].failures if name in intakes else {})}
            for name in (*failures, *intakes)
        }
        if not any(each.present.any() for each in scores.values()):
            reasons = [f"{who} {why}" for each in failures.values() for who, why in each.items()]
            raise InputError(
                *reasons[:10],
                "Nobody is left to score. Correct the data, or override quality control with --include.",
            )
        selection = job.select(failures)
    kept = np.isin(people.ids, selection.scored.ids)
    scored = Scored.of(model, {name: scores[name].take(kept) for name in saved.sources})

    if control_class:
        controls = _controls(job, selection.scored) & ~scored.in_training
        code = saved.classes.index(control_class)
        job.check_controls(int(controls.sum()))
        scored = scored.corrected(controls, code, saved.class_values[code] * model.scales)
        saved = saved.model_copy(update={"model": scored.model, "corrected_from": int(controls.sum())})
    return Predictions(job, saved, selection, scored, intakes, failures)


def _controls(job: Job, people: Roster) -> Booleans:
    name = job.settings.correct_shift
    return np.array([name is not None and label == name for label in people.labels])


def _process(job: Job, selection: Selection, out: OutputFolder, workers: Workers) -> dict[str, ScanState]:
    """Make the maps as the model's were made, with the user's own template if it carries one."""
    origin, template = job.model.origin, None
    if origin.template_name:
        template = out.path / PRIVATE_FOLDER / "templates" / Path(origin.template_name).name
        with replacing(template) as draft:
            draft.write_bytes(job.model.template.tobytes())
    assert origin.recipe is not None
    imaging = origin.recipe.settings(template)
    if differences := origin.recipe.differences(Recipe.of(imaging)):
        raise InputError(
            f"This armsclf cannot make maps as the model's were made: the {listing(differences)} differs. "
            f"Process the scans with armsclf {origin.versions['armsclf']}, or train the model again."
        )
    describe_dataset(out, "predict")
    states = process_scans([one for one in selection.scored.participants if one.image], out, imaging, workers)
    content = StudyContent(
        "scans", selection.frame, refresh_qc(out, states.values()), simulated=job.simulated
    )
    with out.draft() as draft:
        write_text(draft / "quality.html", study_page(content, out.path, {"Predictions": "report.html"}))
    return states
