"""The files that an analysis writes."""

from collections.abc import Iterator
from dataclasses import asdict
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from armsclf.arrays import Floats
from armsclf.cohort import describe_groups
from armsclf.errors import listing
from armsclf.imaging import load_template
from armsclf.imaging.naming import read_atlas
from armsclf.learning import CrossValidation, Fit, Sample, fit_fold
from armsclf.learning.patterns import CLUSTER_THRESHOLD, PATTERN_FWHM_MM, cluster_table, pair_patterns
from armsclf.learning.scoring import score_people
from armsclf.learning.sources import Row
from armsclf.stats.permutations import p_values
from armsclf.store.classifier import SavedModel
from armsclf.store.files import write_tsv
from armsclf.store.metrics import AnalysisMetrics, Choice, ComponentPeak, FoldChoice, Peak, left_out_records
from armsclf.store.nifti import write_volume
from armsclf.store.provenance import versions
from armsclf.store.quality import as_written
from armsclf.workflows.predictions import prediction_table
from armsclf.workflows.sources.base import Inputs


def analysis_metrics(inputs: Inputs, cv: CrossValidation, null: Floats, model: SavedModel) -> AnalysisMetrics:
    plan, selection = inputs.plan, inputs.plan.selection
    overall_p, *pair_ps = p_values(cv.statistics, null).tolist() if len(null) else [None] * len(cv.statistics)
    pairs = [
        pair.model_copy(update={"p_value": p}) for pair, p in zip(cv.performance.pairs, pair_ps, strict=True)
    ]
    peak, peak_accuracy = cv.peak
    return AnalysisMetrics(
        **dict(cv.performance) | {"pairs": pairs},
        name=plan.name,
        target=plan.settings.target,
        input_kind=plan.cohort.images or "features",
        simulated=model.origin.simulated,
        p_value=overall_p,
        n_permutations=len(null),
        chance=null[:, 0].mean() if len(null) else None,
        repeats=cv.split_accuracies.tolist(),
        covariates=list(selection.training.covariates.columns),
        found_site=selection.site.rule.name if selection.site and selection.site.rule.is_found else None,
        covariates_only=cv.covariates_accuracy,
        peak=Peak(balanced_accuracy=peak_accuracy, **asdict(peak)),
        by_components=[
            ComponentPeak(components=count, balanced_accuracy=accuracy)
            for count, accuracy in cv.accuracy_by_components.items()
        ],
        n_features=inputs.matrix.shape[1],
        n_candidates=cv.n_candidates,
        n_training_sets=cv.n_training_sets,
        n_searches_per_permutation=1 if len(pairs) == 1 else 1 + len(pairs),
        folds=[
            FoldChoice(fold=fold + 1, n_test=(cv.fold == fold).sum(), **asdict(choice))
            for fold, choice in enumerate(cv.choices)
        ],
        model=Choice(**asdict(cv.final_choice)),
        model_id=model.model_id,
        template=load_template(plan.settings).name if inputs.space else None,
        pattern_fwhm=PATTERN_FWHM_MM,
        cluster_threshold=CLUSTER_THRESHOLD,
        n_unlabelled=len(selection.unlabelled),
        left_out=left_out_records(selection.left_out),
        failed=list(plan.failures),
        notes=[*selection.notes, *_notes(inputs, cv)],
        settings=plan.settings,
        versions=versions(),
    )


def _notes(inputs: Inputs, cv: CrossValidation) -> Iterator[str]:
    if unseen := np.array(inputs.plan.selection.training.ids)[cv.unseen_levels].tolist():
        yield (
            f"The site or another category of {listing(unseen)} was not in their training set, "
            "so they got the mean of the known categories' effects."
        )
    yield from inputs.notes


def analysis_tables(
    inputs: Inputs, cv: CrossValidation, null: Floats, model: SavedModel
) -> dict[str, pd.DataFrame]:
    selection = inputs.plan.selection
    people, described = selection.training, pd.concat([selection.described, inputs.volumes], axis=1)
    tables = {
        "predictions": _predictions(inputs, cv),
        "calibration": _calibration(inputs, cv),
        "cohort": selection.frame,
        "groups": describe_groups(described, people.labels, selection.classes),
    }
    if inputs.plan.cohort.images != "scans":
        tables["qc"] = as_written(inputs.quality)
    if len(null):
        columns = ["balanced_accuracy", *(pair.column for pair in cv.performance.pairs)]
        tables["permutations"] = pd.DataFrame(null, columns=columns)
    if len(selection.unlabelled):
        tables["unlabelled"] = _unlabelled(inputs, model)
    return tables


def _predictions(inputs: Inputs, cv: CrossValidation) -> pd.DataFrame:
    people, pairs = inputs.plan.selection.training, cv.performance.pairs
    predicted = np.array(cv.performance.classes)[cv.predicted]
    table = pd.DataFrame(
        {"participant_id": people.ids, "fold": cv.fold + 1, "true": people.labels, "predicted": predicted}
    )
    raw = pd.DataFrame(cv.decision_values, columns=[pair.column for pair in pairs])
    scaled = pd.DataFrame(cv.scaled_values, columns=[pair.scaled_column for pair in pairs])
    table = table.join([raw, scaled])
    return table.assign(family=people.family) if people.family else table


def _calibration(inputs: Inputs, cv: CrossValidation) -> pd.DataFrame:
    people = inputs.plan.selection.training
    fold, person = np.nonzero(cv.fold != np.arange(len(cv.choices))[:, None])
    ids, labels = np.array(people.ids)[person], np.array(people.labels)[person]
    values = pd.DataFrame(
        cv.calibration[fold, person], columns=[pair.scaled_column for pair in cv.performance.pairs]
    )
    return pd.DataFrame({"outer_fold": fold + 1, "participant_id": ids, "true": labels}).join(values)


def _unlabelled(inputs: Inputs, model: SavedModel) -> pd.DataFrame:
    people = inputs.plan.selection.unlabelled
    rest = range(len(inputs.plan.selection.training), inputs.matrix.shape[0])
    rows = (
        Row(person, inputs.matrix[row : row + 1, :][0], inputs.in_training[person])
        for person, row in enumerate(rest)
    )
    scored = score_people(model.classifier, model.training, rows, people.covariates, people.site)
    return prediction_table(model, people, scored).drop(columns="true", errors="ignore")


def write_patterns(folder: Path, inputs: Inputs, sample: Sample, cv: CrossValidation, final: Fit) -> None:
    """Maps and clusters, or a table's weights."""
    settings, space = inputs.plan.settings, inputs.space
    atlas = read_atlas(settings) if settings.atlas else None

    def smooth(row: Floats) -> Floats:
        return space.row(space.volume(row), PATTERN_FWHM_MM) if space else row

    folds = [partial(fit_fold, sample, settings, cv, fold) for fold in range(len(cv.choices))]
    patterns = pair_patterns(sample.source, final, folds, smooth)
    for pair, pattern in zip(cv.performance.pairs, patterns, strict=True):
        stem = pair.pattern
        if space:
            weights, consistency = space.volume(pattern.weights), space.volume(pattern.consistency)
            write_volume(folder / f"{stem}_pattern.nii.gz", weights, in_template=True)
            write_volume(folder / f"{stem}_consistency.nii.gz", consistency, in_template=True)
            write_tsv(folder / f"{stem}_clusters.tsv", cluster_table(weights, consistency, atlas))
        else:
            columns = {"weight": pattern.weights, "consistency": pattern.consistency}
            table = pd.DataFrame({"feature": inputs.feature_names, **columns})
            write_tsv(folder / f"{stem}_features.tsv", table.sort_values("weight", key=abs, ascending=False))
