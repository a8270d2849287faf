"""One analysis, from its gathered inputs to its files."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from armsclf.arrays import Floats
from armsclf.execution.progress import progress, step
from armsclf.execution.workers import Workers
from armsclf.learning.cross_validation import CrossValidation, Extras, Split, cross_validate
from armsclf.learning.external import TrainingSummary
from armsclf.learning.folds import Folds
from armsclf.learning.held_out import CrossValidated, training_groups
from armsclf.learning.permutations import PermutationTest
from armsclf.learning.rivals import baselines, source_rivals
from armsclf.report import analysis_page
from armsclf.settings.learning import LearningSettings
from armsclf.store.classifier import MODEL_NAME, Origin, SavedModel, SavedSource, model_id
from armsclf.store.files import write_json, write_text, write_tsv
from armsclf.store.metrics import METRICS_NAME
from armsclf.store.provenance import versions
from armsclf.store.results import ResultsFolder
from armsclf.store.volumes import write_volumes
from armsclf.workflows.run.inputs import Inputs
from armsclf.workflows.run.metrics import analysis_metrics
from armsclf.workflows.run.patterns import write_patterns
from armsclf.workflows.run.permuting import null_statistics
from armsclf.workflows.run.results import AnalysisResult
from armsclf.workflows.run.tables import analysis_tables
from armsclf.workflows.run.voxelwise import write_voxelwise

_FEWEST_PEOPLE_WORTH_WORKERS = 400
_STUDY_PAGE = {"Study and quality control": "../../report.html"}


def analyse(inputs: Inputs, results: ResultsFolder, workers: Workers, simulated: bool) -> None:
    """Cross-validate, test by permutation, fit the final model, and say where the effect lies."""
    folder = results.draft
    cv = _cross_validate(inputs, workers)
    null = _permute(cv, results.scratch, workers)
    model = _saved_model(inputs, cv, simulated)
    metrics = analysis_metrics(inputs, cv, null, model)

    model.save(folder / MODEL_NAME)
    write_json(folder / METRICS_NAME, metrics)
    write_patterns(folder / "patterns", inputs, cv, metrics)
    write_voxelwise(results, inputs, metrics, workers)
    for name, table in analysis_tables(inputs, cv, null, model).items():
        write_tsv(folder / f"{name}.tsv", table)
    if inputs.volumes and inputs.plan.cohort.images == "maps":
        write_volumes(folder, inputs.volumes)
    with step("Writing the report"):
        write_text(folder / "report.html", analysis_page(AnalysisResult(folder).content, folder, _STUDY_PAGE))


def _cross_validate(inputs: Inputs, workers: Workers) -> CrossValidation:
    sample, title = inputs.sample, "Cross-validation"

    def map_splits(validate: Callable[[Folds], Split], splits: list[Folds]) -> Iterator[Split]:
        if len(sample) >= _FEWEST_PEOPLE_WORTH_WORKERS and len(splits) > 1:
            yield from (split for _, split in workers.map(validate, splits, title, in_order=True))
            return
        with progress(title, len(splits)) as advance:
            for folds in splits:
                yield validate(folds)
                advance(1)

    rivals = baselines(sample, inputs.baseline_tables) | source_rivals(sample)
    extras = Extras(learning_curve=True, rivals=rivals)
    return cross_validate(sample, inputs.plan.settings.part(LearningSettings), extras, map_splits)


def _permute(cv: CrossValidation, scratch: Path, workers: Workers) -> Floats:
    if not cv.settings.permutations:
        return np.empty((0, len(cv.statistics)))
    test = PermutationTest(cv.sample, cv.settings, cv.folds)
    return null_statistics(test, cv.settings.permutations, scratch / "permutations", workers, "Permutations")


@step("Fitting the final model")
def _saved_model(inputs: Inputs, cv: CrossValidation, simulated: bool) -> SavedModel:
    plan, model, target = inputs.plan, cv.model(), cv.sample.target
    settings, selection, people = plan.settings, plan.selection, plan.selection.training
    template = settings.template if inputs.recipe else None
    origin = Origin(
        target=settings.target,
        follow_up=settings.follow_up,
        event_labels=settings.classes if settings.follow_up else (),
        site=selection.site and selection.site.rule,
        covariate_ranges={
            name: (each.min(), each.max()) for name, each in people.covariates.select_dtypes("number").items()
        },
        measured=selection.measured,
        measured_as_sums=bool(plan.cohort.volumes and plan.cohort.volumes.are_sums),
        recipe=inputs.recipe,
        template_name=template.name if template else None,
        own_masks=any(one.mask for one in people.participants),
        simulated=simulated,
        settings=cv.settings.model_dump(),
        versions=versions(),
    )
    sources = {
        name: SavedSource(
            feature_names=each.feature_names,
            space=each.space,
            reference=each.reference,
            training=TrainingSummary.of(each.source, cv.fits[name], target),
        )
        for name, each in inputs.sources.items()
    }
    return SavedModel(
        model_id=model_id(model),
        origin=origin,
        model=model,
        sources=sources,
        class_values=cv.class_values if selection.classes else np.empty((0, target.n_outputs)),
        cross_validation=CrossValidated.of(cv),
        groups=training_groups(cv),
        template=np.frombuffer(template.read_bytes() if template else b"", np.uint8),
    )
