"""`armsclf predict`: a saved model on new people and, with their labels, an external validation."""

import logging
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from armsclf.arrays import Booleans
from armsclf.cohort import Cohort, Roster, Selection, load_cohort, select_for_model
from armsclf.errors import InputError, Problems, did_you_mean, listing
from armsclf.execution.locks import locked
from armsclf.execution.workers import Workers, start_workers
from armsclf.learning import performance
from armsclf.learning.pairs import describe_pairs
from armsclf.learning.residuals import SITE
from armsclf.learning.scoring import Scored, score_people
from armsclf.report import PredictionContent, StudyContent, prediction_page, study_page
from armsclf.settings.cohort import SelectionSettings
from armsclf.settings.run import PredictSettings
from armsclf.store.claims import claim
from armsclf.store.classifier import MODEL_NAME, SavedModel, load_model
from armsclf.store.dataset import describe_dataset, is_simulated, refuse_foreign_dataset
from armsclf.store.files import (
    PRIVATE_FOLDER,
    replacing,
    write_json,
    write_text,
    write_tsv,
)
from armsclf.store.metrics import (
    METRICS_NAME,
    CohortShift,
    PredictionSummary,
    ValidationMetrics,
    left_out_records,
)
from armsclf.store.output import OutputFolder
from armsclf.store.provenance import provenance
from armsclf.store.quality import QC_NAME, as_written
from armsclf.store.results import ResultsFolder, results_folder
from armsclf.store.scans import Recipe, ScanState
from armsclf.workflows.input_hashes import input_hashes
from armsclf.workflows.map_files import failed_scans, images_of, maps_of, recipe_of
from armsclf.workflows.participants import process_scans, refresh_qc
from armsclf.workflows.predict.results import PredictResult
from armsclf.workflows.predictions import prediction_table
from armsclf.workflows.quality import Intake, overruled_people, quality_notes
from armsclf.workflows.sources import reader_for

FEWEST_CONTROLS = 5

logger = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class _Job:
    model: SavedModel
    cohort: Cohort
    settings: PredictSettings
    simulated: bool

    def select(self, failures: Mapping[str, str]) -> Selection:
        origin, coding, settings = self.model.origin, self.model.classifier.coding, self.settings

        def if_present(column: str | None) -> str | None:
            return column if column and self.cohort.people.find(column) else None

        levels = {name: seen for name, seen in coding.levels.items() if name != SITE}
        selection = select_for_model(
            self.cohort,
            SelectionSettings(where=settings.where, include=settings.include, exclude=settings.exclude),
            classes=self.model.classifier.classes,
            covariates={**dict.fromkeys(coding.numeric), **levels},
            site=origin.site_rule,
            features=origin.feature_names,
            ranges=self.model.classifier.usual_ranges(origin.feature_names),
            target=settings.target or if_present(origin.target),
            unusable=failures,
        )
        if selection.problems:
            raise InputError(*selection.problems)
        return selection


def predict_cohort(model_path: Path, source: Path, folder: Path, settings: PredictSettings) -> PredictResult:
    model_file = model_path / MODEL_NAME if model_path.is_dir() else model_path
    out = claim(folder, "predict", model_file, source, settings)
    model = load_model(model_path)
    cohort = load_cohort(source, settings, not model.origin.feature_names, settings.where)
    job = _Job(model, cohort, settings, model.origin.simulated or is_simulated(source))
    selection = _checked(job, folder)
    out = out.reading(cohort.files)

    with start_workers(settings) as workers:
        states = _process(job, selection, out, workers) if cohort.images == "scans" else {}
        failures = failed_scans(states, settings)
        selection = job.select(failures)
        maps = maps_of(states, selection.scored)
        inputs = input_hashes(folder, maps, states, [selection.left_out, job.simulated], selection.scored)
        made = provenance("predict", settings, {"model": model_file, **inputs})
        with locked(folder, "results"), results_folder(out, made) as results:
            if not results.finished:
                people = selection.scored
                intake = Intake(overruled_people(people.ids, settings), dict(failures))
                rows = reader_for(model.space is None).rows(model, people, states, intake, workers)
                scored = score_people(model.classifier, model.training, rows, people.covariates, people.site)
                selection = selection if intake.failures == failures else job.select(intake.failures)
                _write(results, job, selection, _corrected(job, selection.scored, scored), intake)
    return PredictResult(folder)


def _of_class(name: str | None, people: Roster, scored: Scored) -> Booleans:
    """The new people whose true class this is."""
    return np.asarray([name is not None and label == name for label in people.labels] & ~scored.in_training)


def _corrected(job: _Job, people: Roster, scored: Scored) -> Scored:
    if (name := job.settings.correct_shift) is None:
        return scored
    controls = _of_class(name, people, scored)
    _check_controls(job, int(controls.sum()))
    return scored.corrected(controls, job.model.classifier.classes.index(name))


def _checked(job: _Job, out: Path) -> Selection:
    problems = Problems()
    if job.cohort.images == "scans":
        with problems.gathering():
            refuse_foreign_dataset(out)
        if job.model.origin.recipe is None:
            problems.add(
                "The model was trained on another program's maps, so armsclf cannot make matching ones from "
                "scans. Make the maps in the same way, and list them in the 'map' column of a manifest."
            )
    with problems.gathering():
        selection = job.select({})
        if job.settings.correct_shift:
            with problems.gathering():
                _check_controls(job, selection.scored.labels.count(job.settings.correct_shift))
        if job.cohort.images == "maps":
            _check_maps(job.model, images_of(selection.scored))
    problems.raise_if_any()
    for note in selection.notes:
        logger.warning("%s", note)
    return selection


def _check_controls(job: _Job, count: int) -> None:
    name, classes = str(job.settings.correct_shift), job.model.classifier.classes
    if name not in classes:
        raise InputError(
            f"--correct-shift: '{name}' is not one of the model's classes, {listing(classes)}."
            f"{did_you_mean(name, classes)}"
        )
    if count < FEWEST_CONTROLS:
        raise InputError(
            f"--correct-shift needs at least {FEWEST_CONTROLS} new people labelled '{name}', and there "
            f"are {count}. Name the column of labels with --target, or add controls."
        )


def _check_maps(model: SavedModel, maps: Mapping[str, Path]) -> None:
    wanted = model.origin.recipe
    if wanted and (others := [who for who, path in maps.items() if recipe_of(path) != wanted]):
        found = recipe_of(maps[others[0]])
        cause = (
            f"differs in {listing(wanted.differences(found))}"
            if found
            else "has no .json file from armsclf beside it"
        )
        raise InputError(
            f"The maps of {listing(others)} were not made with the model's settings: {maps[others[0]].name} "
            f"{cause}. Give the T1 scans instead, and they are processed as the model's were."
        )


def _process(job: _Job, selection: Selection, out: OutputFolder, workers: Workers) -> dict[str, ScanState]:
    """Make the maps as the model's were made, with the user's own template if it carries one."""
    origin, template = job.model.origin, None
    if origin.template_name:
        template = out.path / PRIVATE_FOLDER / "templates" / Path(origin.template_name).name
        with replacing(template) as draft:
            draft.write_bytes(job.model.template)
    assert origin.recipe is not None
    imaging = origin.recipe.settings(template)
    if differences := origin.recipe.differences(Recipe.of(imaging)):
        raise InputError(
            f"This armsclf cannot make maps as the model's were made: the {listing(differences)} differs. "
            f"Process the scans with armsclf {origin.versions['armsclf']}, or train the model again."
        )
    describe_dataset(out, "predict")
    states = process_scans(selection.scored.participants, out, imaging, workers)
    content = StudyContent(
        "scans", selection.frame, refresh_qc(out, states.values()), simulated=job.simulated
    )
    with out.draft() as draft:
        write_text(draft / "quality.html", study_page(content, out.path))
    return states


def _summary(job: _Job, selection: Selection, scored: Scored, intake: Intake) -> PredictionSummary:
    classes, people = job.model.classifier.classes, selection.scored
    return PredictionSummary(
        n=len(people),
        classes=list(classes),
        pairs=describe_pairs(classes),
        model_id=job.model.model_id,
        simulated=job.simulated,
        input_kind=job.cohort.images or "features",
        counts={name: int((scored.predicted == index).sum()) for index, name in enumerate(classes)},
        shift=CohortShift.model_validate(scored.shift, from_attributes=True) if scored.shift else None,
        corrected_from=int(_of_class(job.settings.correct_shift, people, scored).sum()),
        left_out=left_out_records(selection.left_out),
        failed=list(intake.failures),
        notes=[
            *selection.notes,
            *_notes(job, people),
            *intake.notes,
            *quality_notes(intake.quality, people.ids),
        ],
        allow=job.settings.allow,
    )


def _notes(job: _Job, people: Roster) -> Iterator[str]:
    origin, reference = job.model.origin, job.model.reference
    if not reference.fingerprints:
        yield "The features are too few to recognise training people by. Make sure that none is among these."
    elif reference.sketches is None:
        yield "This model recognises its training data, but not a second scan or visit of a training person."
    if job.cohort.images == "maps" and origin.recipe is None:
        yield "The model was trained on another program's maps: no setting can be compared."
    if job.cohort.images == "scans" and origin.own_masks != any(one.mask for one in people.participants):
        yield "These scans and the training scans got their brain masks in different ways."
    if job.settings.correct_shift:
        yield (
            f"The correction makes the local '{job.settings.correct_shift}' class score as it did in "
            "cross-validation, on average. Its own hit rate is therefore no independent evidence."
        )


def _write(results: ResultsFolder, job: _Job, selection: Selection, scored: Scored, intake: Intake) -> None:
    folder, people = results.draft, selection.scored
    results.summary = summary = _summary(job, selection, scored, intake)
    table, metrics = prediction_table(job.model, people, scored), _validation(people, scored, summary)
    write_tsv(folder / "cohort.tsv", selection.frame)
    write_tsv(folder / "predictions.tsv", table)
    if job.cohort.images != "scans":
        write_tsv(folder / QC_NAME, as_written(intake.quality))
    if metrics:
        write_json(folder / METRICS_NAME, metrics)
    write_text(folder / "report.html", prediction_page(PredictionContent(summary, table, metrics), folder))


def _validation(people: Roster, scored: Scored, summary: PredictionSummary) -> ValidationMetrics | None:
    """People whom the model was trained on would flatter it, so they do not count."""
    if not any(people.labels):
        return None
    members = np.array([_of_class(name, people, scored) for name in summary.classes])
    counted = members.any(axis=0)
    true = members.argmax(axis=0)[counted]
    return ValidationMetrics.of(
        summary, performance(true, scored.predicted[counted], scored.values[counted], summary.classes)
    )
