"""metrics.json of an analysis, from its cross-validation."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

import numpy as np

from armsclf.arrays import Floats
from armsclf.cohort.tables.quantities import HEAD_SIZE, quantity_of
from armsclf.cohort.volumes import HEAD_SIZE_COLUMN
from armsclf.errors import listing
from armsclf.imaging import load_template
from armsclf.imaging.atlas import ATLAS_NAME
from armsclf.learning.cross_validation import CrossValidation
from armsclf.learning.patterns import CLUSTER_THRESHOLD, PATTERN_FWHM_MM
from armsclf.learning.performance.base import SourceResult, baseline, gain_over, inflation_of
from armsclf.learning.performance.classes import ClassesPerformance
from armsclf.learning.performance.figures import figures_of
from armsclf.learning.rivals import alone, without
from armsclf.learning.svm.grid import uses_least_squares
from armsclf.learning.voxelwise import FWHM_MM, MOST_PERMUTATIONS
from armsclf.stats.permutations import p_values
from armsclf.store.classifier import SavedModel
from armsclf.store.metrics import (
    SCHEMAS,
    AnalysisMetrics,
    Choice,
    ComponentPeak,
    CurvePoint,
    FoldChoice,
    Member,
    Peak,
    SourceSummary,
    VoxelwiseSummary,
    left_out_records,
)
from armsclf.store.provenance import versions
from armsclf.workflows.run.inputs import Inputs
from armsclf.workflows.run.naming import is_in_mni, regional_volumes


def analysis_metrics(inputs: Inputs, cv: CrossValidation, null: Floats, model: SavedModel) -> AnalysisMetrics:
    plan, selection, target = inputs.plan, inputs.plan.selection, cv.sample.target
    inflation, by_site = inflation_of(cv.folds), cv.settings.validation == "leave-one-site-out"
    figures = figures_of(target, cv.values, cv.scaled_values, cv.columns, inflation, plan.sites)
    overall_p, *pair_ps = p_values(cv.statistics, null).tolist() if len(null) else [None] * len(cv.statistics)
    fields: dict[str, Any] = dict(figures)
    if isinstance(figures, ClassesPerformance):
        tested = zip(figures.pairs, pair_ps or [overall_p], strict=True)
        fields |= {"pairs": [pair.model_copy(update={"p_value": p}) for pair, p in tested], **_peaks(cv)}
        fields["least_squares"] = uses_least_squares(cv.settings, len(cv.sample))
    of_sources = {name(source) for source in cv.sample.sources for name in (alone, without)}
    baselines = {
        name: baseline(target, cv.values, values, inflation)
        for name, values in cv.rivals.items()
        if name not in of_sources
    }
    sizes = {name: source.shape[1] for name, source in cv.sample.sources.items()}
    return SCHEMAS[plan.settings.kind_of_target](
        **fields,
        name=plan.name,
        target=plan.settings.target,
        input_kind=plan.cohort.images or "features",
        simulated=model.origin.simulated,
        p_value=overall_p,
        n_permutations=len(null),
        chance=abs(null[:, 0].mean()) if len(null) else None,
        repeats=[target.estimate(split.values).value for split in cv.splits],
        auc_within="site" if len(set(selection.training.site or ())) > 1 else None,
        covariates=list(selection.training.covariates.columns),
        found_site=selection.site.rule.name if selection.site and selection.site.rule.is_found else None,
        covariates_only=baselines["covariates"].score.value if "covariates" in baselines else None,
        baselines=baselines,
        inputs={
            each.name: SourceSummary(kind=each.kind, n_features=sizes[each.name])
            for each in plan.settings.sources
        },
        sources=_sources(cv, inflation),
        learning_curve=[
            CurvePoint(
                n_train=points[:, 0].mean(),
                mean=points[:, 1].mean(),
                least=points[:, 1].min(),
                greatest=points[:, 1].max(),
            )
            for points in cv.learning_curve.swapaxes(0, 1)
        ],
        n_features=sum(sizes.values()),
        n_candidates=cv.search.n_candidates,
        n_training_sets=sum(len(folds.inner_training_sets) + len(folds.holdouts) for folds in cv.folds),
        n_searches_per_permutation=len(cv.statistics),
        folds=list(_fold_choices(cv, by_site)),
        model=Choice(**asdict(cv.heaviest(cv.final)[1])),
        members=list(_members(cv)),
        model_id=model.model_id,
        template=load_template(plan.settings).name if inputs.space else None,
        pattern_fwhm=PATTERN_FWHM_MM,
        cluster_threshold=CLUSTER_THRESHOLD,
        atlas=_atlas_name(inputs),
        voxelwise=_voxelwise(inputs),
        n_unlabelled=len(selection.unlabelled),
        left_out=left_out_records(selection.left_out),
        failed=list(plan.failed),
        notes=[*selection.notes, *_notes(inputs, cv)],
        settings=plan.settings,
        versions=versions(),
    )


def _atlas_name(inputs: Inputs) -> str | None:
    if own := inputs.plan.settings.atlas:
        return own.name
    return ATLAS_NAME if is_in_mni(inputs) else None


def _voxelwise(inputs: Inputs) -> VoxelwiseSummary:
    settings, regions = inputs.plan.settings, regional_volumes(inputs)
    return VoxelwiseSummary(
        n_permutations=min(settings.permutations, MOST_PERMUTATIONS),
        fwhm=max(FWHM_MM, settings.smoothing),
        regions=("sums" if regions.are_sums else "volumes") if regions else None,
    )


def _peaks(cv: CrossValidation) -> dict[str, Any]:
    """The best single candidates in the outer folds, which some studies report."""
    if len(cv.sample.sources) > 1:
        return {}
    (source,) = cv.search.sources.values()
    candidates, scores = source.learner.candidates, cv.candidate_scores.tolist()
    best: dict[int | None, float] = {}
    for candidate, score in zip(candidates, scores, strict=True):
        best[candidate.components] = max(score, best.get(candidate.components, 0))
    return {
        "peak": Peak(balanced_accuracy=max(scores), **asdict(candidates[scores.index(max(scores))])),
        "by_components": [
            ComponentPeak(components=count, balanced_accuracy=score) for count, score in best.items()
        ],
    }


def _sources(cv: CrossValidation, inflation: float) -> dict[str, SourceResult]:
    target, rivals = cv.sample.target, cv.rivals
    return {
        name: SourceResult(
            measure=target.measure,
            score=target.take(source.present).estimate(rivals[alone(name)][:, source.present], inflation),
            n=source.present.sum(),
            weight=cv.final.source_weights[name].mean(),
            **dict(gain_over(rivals[without(name)], target, cv.values, inflation)),
        )
        for name, source in cv.sample.sources.items()
        if len(cv.sample.sources) > 1
    }


def _fold_choices(cv: CrossValidation, by_site: bool) -> Iterator[FoldChoice]:
    first, sites = cv.splits[0], cv.sample.sites
    for fold, combination in enumerate(first.combinations):
        tested = np.flatnonzero(first.folds.outer == fold)
        site = sites[tested[0]] if by_site and sites is not None else None
        yield FoldChoice(fold=fold + 1, n_test=len(tested), site=site, **asdict(cv.heaviest(combination)[1]))


def _members(cv: CrossValidation) -> Iterator[Member]:
    for name, blend in cv.final.blends.items():
        weights = blend.weights.mean(axis=(1, 2))
        for candidate, weight in zip(cv.search.sources[name].learner.candidates, weights, strict=True):
            if weight:
                yield Member(source=name, weight=weight, **asdict(candidate))


def _notes(inputs: Inputs, cv: CrossValidation) -> Iterator[str]:
    people, settings = inputs.plan.selection.training, inputs.plan.settings
    if settings.validation == "leave-one-site-out":
        yield "A held-out site was not in its training set, so it got the mean of the other sites' effects."
    elif unseen := np.array(people.ids)[cv.unseen_levels].tolist():
        yield (
            f"The site or another category of {listing(unseen)} was not in their training set, "
            "so they got the mean of the known categories' effects."
        )
    kinds = {source.kind for source in settings.sources}
    follows_size = "regions" in kinds or ("maps" in kinds and settings.scaling == "none")
    if follows_size and all(quantity_of(name) is not HEAD_SIZE for name in people.covariates):
        volumes = inputs.plan.cohort.volumes
        is_measured = volumes is not None and not volumes.are_sums and not volumes.without_skull
        column = HEAD_SIZE_COLUMN if is_measured else "a column of intracranial volumes (TIV)"
        yield (
            "No covariate adjusts for head size, so a difference in head size can drive the result. "
            f"Add {column} to --covariates, or use --scaling global."
        )
    for source in inputs.sources.values():
        yield from source.notes
