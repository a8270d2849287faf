"""One analysis, from its gathered inputs to its files."""

from collections.abc import Callable, Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from armsclf.arrays import Floats
from armsclf.cohort import describe_groups
from armsclf.errors import listing
from armsclf.imaging import load_template
from armsclf.learning import (
    CrossValidation,
    Fit,
    MapFeatures,
    PermutationTest,
    Sample,
    TableFeatures,
    build_model,
    cross_validate,
    fit_fold,
    p_values,
)
from armsclf.learning.external import TrainingSummary
from armsclf.learning.patterns import CLUSTER_THRESHOLD, PATTERN_FWHM_MM
from armsclf.report import analysis_page
from armsclf.settings.learning import LearningSettings
from armsclf.workflows.analysis_inputs import Inputs
from armsclf.workflows.execution import Workers
from armsclf.workflows.files import replacing, write_json, write_text, write_tsv
from armsclf.workflows.map_matrix import SpooledMatrix
from armsclf.workflows.pairs import describe_pairs, pair_columns
from armsclf.workflows.pattern_files import write_patterns
from armsclf.workflows.progress import progress
from armsclf.workflows.provenance import versions
from armsclf.workflows.results import ResultsFolder
from armsclf.workflows.run_results import AnalysisResult
from armsclf.workflows.saved_model import MODEL_NAME, Origin, SavedModel
from armsclf.workflows.scoring import Row, score_people

_FEWEST_PEOPLE_WORTH_WORKERS = 400


def analyse(inputs: Inputs, results: ResultsFolder, workers: Workers) -> None:
    """Cross-validate, test by permutation, then fit the final model and map its patterns."""
    plan, folder = inputs.plan, results.draft
    settings, sample = plan.settings.part(LearningSettings), _sample(inputs)
    cv = _cross_validate(sample, settings, workers)
    null = _permute(sample, settings, cv, results.scratch, workers)
    final = fit_fold(sample, settings, cv)
    model = _saved_model(inputs, sample, final, cv)

    model.save(folder / MODEL_NAME)
    write_patterns(folder / "patterns", inputs, sample, cv, final)
    write_json(folder / "metrics.json", _metrics(inputs, cv, null, model))
    for name, table in _tables(inputs, cv, null, model):
        write_tsv(folder / f"{name}.tsv", table)
    write_text(folder / "report.html", analysis_page(AnalysisResult(folder).content, folder))


def _sample(inputs: Inputs) -> Sample:
    people, matrix = inputs.plan.selection.training, inputs.matrix
    n = len(people)
    return Sample(
        MapFeatures(matrix.first(n)) if isinstance(matrix, SpooledMatrix) else TableFeatures(matrix[:n]),
        inputs.plan.labels,
        inputs.plan.selection.classes,
        people.covariates,
        people.site,
        people.family,
    )


def _cross_validate(sample: Sample, settings: LearningSettings, workers: Workers) -> CrossValidation:
    def on_workers(accuracy: Callable[[int], float], repeats: range) -> Iterator[float]:
        return (found for _, found in workers.map(accuracy, repeats, in_order=True))

    steps = 1 + (settings.repeats if settings.validation == "k-fold" else 1)
    with progress("Cross-validation", steps) as advance:
        return cross_validate(
            sample,
            settings,
            progress=lambda done, _: done and advance(1),
            map_repeats=on_workers if len(sample) >= _FEWEST_PEOPLE_WORTH_WORKERS else map,
        )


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


def _saved_model(inputs: Inputs, sample: Sample, final: Fit, cv: CrossValidation) -> SavedModel:
    settings, people = inputs.plan.settings, inputs.plan.selection.training
    template = settings.template if inputs.recipe else None
    numeric = people.covariates.select_dtypes("number")
    origin = Origin(
        target=settings.target,
        site=settings.site,
        feature_names=inputs.feature_names,
        covariate_ranges={name: [column.min(), column.max()] for name, column in numeric.items()},
        recipe=inputs.recipe,
        template_name=template.name if template else None,
        own_masks=any(one.mask for one in people.participants),
        fingerprints=sorted(inputs.fingerprints),
        simulated=inputs.simulated,
        settings=settings.part(LearningSettings).model_dump(),
        versions=versions(),
    )
    classifier, training = build_model(sample, final), TrainingSummary.of(sample, final, cv)
    return SavedModel(classifier, training, origin, inputs.space, template.read_bytes() if template else b"")


def _metrics(inputs: Inputs, cv: CrossValidation, null: Floats, model: SavedModel) -> dict[str, Any]:
    plan, selection = inputs.plan, inputs.plan.selection
    overall_p, *pair_ps = p_values(cv.statistics, null) if len(null) else [None] * len(cv.statistics)
    performance = cv.performance.as_dict()
    peak, peak_accuracy = cv.peak
    return {
        "name": plan.name,
        "target": plan.settings.target,
        "input_kind": (plan.cohort.images or "features"),
        "simulated": inputs.simulated,
        **performance,
        "pairs": [
            names | figures | {"p_value": p}
            for names, figures, p in zip(
                describe_pairs(selection.classes), performance["pairs"], pair_ps, strict=True
            )
        ],
        "p_value": overall_p,
        "n_permutations": len(null),
        "chance": null[:, 0].mean() if len(null) else None,
        "repeats": cv.split_accuracies,
        "covariates": list(selection.training.covariates.columns),
        "covariates_only": cv.covariates_accuracy,
        "peak": {"balanced_accuracy": peak_accuracy, **asdict(peak)},
        "by_components": [
            {"components": count, "balanced_accuracy": accuracy}
            for count, accuracy in cv.accuracy_by_components.items()
        ],
        "n_features": inputs.matrix.shape[1],
        "n_candidates": cv.n_candidates,
        "n_training_sets": cv.n_training_sets,
        "n_searches_per_permutation": 1 if len(pair_ps) == 1 else 1 + len(pair_ps),
        "folds": [
            {"fold": fold + 1, "n_test": (cv.fold == fold).sum(), **asdict(choice)}
            for fold, choice in enumerate(cv.choices)
        ],
        "model": asdict(cv.final_choice),
        "model_id": model.model_id,
        "template": inputs.space and load_template(plan.settings).name,
        "pattern_fwhm": PATTERN_FWHM_MM,
        "cluster_threshold": CLUSTER_THRESHOLD,
        "n_unlabelled": len(selection.unlabelled),
        "left_out": [{"participant_id": who, "reason": why} for who, why in selection.left_out.items()],
        "failed": list(plan.failures),
        "notes": [*selection.notes, *_notes(inputs, cv)],
        "settings": plan.settings.model_dump(exclude={"jobs", "scheduler", "dry_run"}),
        "versions": versions(),
    }


def _notes(inputs: Inputs, cv: CrossValidation) -> Iterator[str]:
    if unseen := np.array(inputs.plan.selection.training.ids)[cv.unseen_levels].tolist():
        yield (
            f"The site or another category of {listing(unseen)} was not in their training set, "
            "so they got the mean of the known categories' effects."
        )
    if inputs.overruled:
        yield f"Included on request, although they failed quality control: {listing(inputs.overruled)}."


def _tables(
    inputs: Inputs, cv: CrossValidation, null: Floats, model: SavedModel
) -> Iterator[tuple[str, pd.DataFrame]]:
    selection = inputs.plan.selection
    people, classes = selection.training, selection.classes
    known = pd.DataFrame({"participant_id": people.ids, "true": people.labels})

    predictions = known.assign(predicted=np.array(classes)[cv.predicted])
    predictions.insert(1, "fold", cv.fold + 1)
    raw, scaled = (("column", cv.decision_values), ("scaled_column", cv.scaled_values))
    predictions = predictions.join([pair_columns(classes, *raw), pair_columns(classes, *scaled)])
    yield "predictions", predictions.assign(family=people.family) if people.family else predictions

    fold, person = np.nonzero(cv.fold != np.arange(len(cv.choices))[:, None])
    calibration = known.iloc[person].reset_index(drop=True)
    calibration.insert(0, "outer_fold", fold + 1)
    yield (
        "calibration",
        calibration.join(pair_columns(classes, "scaled_column", cv.calibration[fold, person])),
    )

    yield "cohort", selection.frame
    yield (
        "groups",
        describe_groups(pd.concat([selection.described, inputs.volumes], axis=1), people.labels, classes),
    )
    if len(null):
        yield (
            "permutations",
            pd.DataFrame({"balanced_accuracy": null[:, 0]}).join(
                pair_columns(classes, "column", null[:, 1:])
            ),
        )
    if len(selection.unlabelled):
        rest = range(len(people), inputs.matrix.shape[0])
        rows = (Row(person, inputs.matrix[row : row + 1, :][0]) for person, row in enumerate(rest))
        scored = score_people(model, selection.unlabelled, rows).table()
        yield "unlabelled", scored.drop(columns="true", errors="ignore")
