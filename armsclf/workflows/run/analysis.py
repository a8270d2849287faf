"""One analysis, from its gathered inputs to its files."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from armsclf.arrays import Floats
from armsclf.execution.progress import progress
from armsclf.execution.workers import Workers
from armsclf.learning import (
    Classes,
    CrossValidation,
    Fit,
    PermutationTest,
    Sample,
    build_model,
    cross_validate,
    fit_fold,
)
from armsclf.learning.cross_validation import n_steps
from armsclf.learning.external import TrainingSummary
from armsclf.report import analysis_page
from armsclf.settings.learning import LearningSettings
from armsclf.store.classifier import MODEL_NAME, Origin, SavedModel, model_id
from armsclf.store.files import replacing, write_json, write_text, write_tsv
from armsclf.store.metrics import METRICS_NAME
from armsclf.store.provenance import versions
from armsclf.store.results import ResultsFolder
from armsclf.workflows.run.outputs import analysis_metrics, analysis_tables, write_patterns
from armsclf.workflows.run.results import AnalysisResult
from armsclf.workflows.sources.base import Inputs

_FEWEST_PEOPLE_WORTH_WORKERS = 400


def analyse(inputs: Inputs, results: ResultsFolder, workers: Workers, simulated: bool) -> None:
    """Cross-validate, test by permutation, then fit the final model and map its patterns."""
    plan, folder = inputs.plan, results.draft
    settings, sample = plan.settings.part(LearningSettings), _sample(inputs)
    cv = _cross_validate(sample, settings, workers)
    null = _permute(sample, settings, cv, results.scratch, workers)
    final = fit_fold(sample, settings, cv)
    model = _saved_model(inputs, sample, final, cv, simulated)

    model.save(folder / MODEL_NAME)
    write_patterns(folder / "patterns", inputs, sample, cv, final)
    write_json(folder / METRICS_NAME, analysis_metrics(inputs, cv, null, model))
    for name, table in analysis_tables(inputs, cv, null, model).items():
        write_tsv(folder / f"{name}.tsv", table)
    write_text(folder / "report.html", analysis_page(AnalysisResult(folder).content, folder))


def _sample(inputs: Inputs) -> Sample:
    plan, people = inputs.plan, inputs.plan.selection.training
    target = Classes(plan.labels, plan.selection.classes, plan.settings.rule)
    return Sample(inputs.source, target, people.covariates, people.site, people.family)


def _cross_validate(sample: Sample, settings: LearningSettings, workers: Workers) -> CrossValidation:
    def on_workers(accuracy: Callable[[int], float], repeats: range) -> Iterator[float]:
        return (found for _, found in workers.map(accuracy, repeats, in_order=True))

    map_repeats = on_workers if len(sample) >= _FEWEST_PEOPLE_WORTH_WORKERS else map
    with progress("Cross-validation", n_steps(settings)) as advance:
        return cross_validate(sample, settings, advance=advance, map_repeats=map_repeats)


def _permute(
    sample: Sample, settings: LearningSettings, cv: CrossValidation, scratch: Path, workers: Workers
) -> Floats:
    """The null statistics. Each chunk is stored as it finishes, so that an interrupted test goes on."""
    if not settings.permutations:
        return np.empty((0, len(cv.statistics)))
    test, everything = PermutationTest(sample, settings, cv.folds), range(settings.permutations)
    chunks = [everything[start : start + test.chunk_size] for start in everything[:: test.chunk_size]]
    files = {chunk: scratch / f"permutations-{chunk.start}-{chunk.stop}.npy" for chunk in chunks}
    pending = [chunk for chunk in chunks if not files[chunk].exists()]
    done = len(everything) - sum(map(len, pending))
    for chunk, null in workers.map(test.run, pending, "Permutations", units=len, done=done):
        with replacing(files[chunk]) as draft:
            np.save(draft, null)
    return np.vstack([np.load(file) for file in files.values()])


def _saved_model(
    inputs: Inputs, sample: Sample, final: Fit, cv: CrossValidation, simulated: bool
) -> SavedModel:
    settings, people = inputs.plan.settings, inputs.plan.selection.training
    template = settings.template if inputs.recipe else None
    numeric, site = people.covariates.select_dtypes("number"), inputs.plan.selection.site
    origin = Origin(
        target=settings.target,
        site=site.rule.name if site else None,
        site_is_found=bool(site and site.rule.is_found),
        site_sidecar_keys=site.rule.sidecar_keys if site else (),
        feature_names=inputs.feature_names,
        covariate_ranges={name: (column.min(), column.max()) for name, column in numeric.items()},
        recipe=inputs.recipe,
        template_name=template.name if template else None,
        own_masks=any(one.mask for one in people.participants),
        simulated=simulated,
        settings=settings.part(LearningSettings).model_dump(),
        versions=versions(),
    )
    classifier, training = build_model(sample, final), TrainingSummary.of(sample, final, cv)
    own_template = template.read_bytes() if template else b""
    return SavedModel(
        model_id(*classifier.to_parts()),
        classifier,
        training,
        origin,
        inputs.reference,
        inputs.space,
        own_template,
    )
