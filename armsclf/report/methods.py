"""The methods paragraphs, written from the settings that a run really used."""

from collections.abc import Iterator

from armsclf.learning.metrics import Performance
from armsclf.learning.svm.grid import COSTS, GAMMAS
from armsclf.report.content import PredictionContent
from armsclf.report.findings import INPUT_NAMES
from armsclf.report.formats import counted, series
from armsclf.store.metrics import AnalysisMetrics


def analysis_methods(metrics: AnalysisMetrics) -> list[str]:
    paragraphs = (
        [*_people(metrics), *_features(metrics)],
        [*_classifier(metrics), *_validation(metrics)],
        [*_inference(metrics), *_patterns(metrics)],
    )
    return [" ".join(sentences) for sentences in paragraphs]


def prediction_methods(content: PredictionContent) -> str:
    summary = content.summary
    sentences = [
        f"A saved armsclf model (ID {summary.model_id}) of the classes {series(summary.classes)} was "
        f"applied, without retraining, to the {INPUT_NAMES[summary.input_kind]} of "
        f"{counted(summary.n)}."
    ]
    if summary.input_kind == "scans":
        sentences.append("The scans were processed with the imaging settings of the training scans.")
    if summary.corrected_from:
        sentences.append(
            "The cohort’s shift from the training data was estimated from "
            f"{counted(summary.corrected_from, 'local control')} and removed, cross-fitted so that "
            "no control corrected itself."
        )
    if metrics := content.validation:
        sentences.append(
            f"Performance was measured in the {counted(metrics.n_validated)} of known class who were not "
            f"found in the training set. {_intervals(metrics)}"
        )
    return " ".join(sentences)


def _people(metrics: AnalysisMetrics) -> Iterator[str]:
    settings = metrics.settings
    sizes = series(f"{name} (n = {n:,})" for name, n in metrics.class_sizes.items())
    release = metrics.versions["armsclf"]
    yield (
        f"{'Simulated data' if metrics.simulated else 'Data'} of {counted(metrics.n)} in the classes "
        f"{sizes} were analysed with armsclf {release}, following Koutsouleris et al. (2009)."
    )
    if settings.where:
        yield f"Only people with {series(settings.where)} were eligible."
    if metrics.left_out:
        yield f"The analysis left out {counted(len(metrics.left_out))} more."


def _features(metrics: AnalysisMetrics) -> Iterator[str]:
    settings = metrics.settings
    if metrics.input_kind == "features":
        yield (
            f"The {counted(metrics.n_features, 'feature')} were standardised within each training set, "
            "and any missing value was replaced by that set’s mean."
        )
        return
    if metrics.input_kind == "scans":
        yield from _imaging(metrics)
    else:
        yield "Grey-matter maps in MNI space had been made beforehand."
    smoothing = settings.smoothing
    smoothed = f"smoothed by a Gaussian kernel of {smoothing:g} mm FWHM" if smoothing else "not smoothed"
    yield (
        f"The maps were divided by their global grey-matter volume and were {smoothed}. A mask from the "
        f"template alone selected {counted(metrics.n_features, 'voxel')}."
    )


def _imaging(metrics: AnalysisMetrics) -> Iterator[str]:
    settings = metrics.settings
    brain = "masked with the brain masks supplied" if settings.brain_masks else "stripped of the skull"
    yield (
        f"Each T1-weighted scan was aligned affinely, corrected for bias, {brain}, and segmented into "
        "fractions of grey matter, white matter and cerebrospinal fluid by a partial-volume model with "
        "spatial priors."
    )
    image = "tissue image (10/150/250)" if settings.register_on == "tissues" else "T1 image"
    warp = (
        "ANTs’ SyN" if settings.registration == "syn" else "an elastic warp that maximises local correlation"
    )
    yield (
        f"The brain’s {image} was registered to the template ({metrics.template}) by {warp}, and grey "
        "matter was carried along with its volume preserved, giving a RAVENS map of "
        f"{settings.resolution:g} mm voxels."
    )


def _classifier(metrics: AnalysisMetrics) -> Iterator[str]:
    settings = metrics.settings
    if names := metrics.removed_columns:
        who = f"the {settings.controls} class of " if settings.controls else ""
        yield (
            f"The effects of {series(names)} were removed by linear regression, fitted on {who}each "
            "training set."
        )
    else:
        yield "No covariate was removed."
    if settings.components == "none":
        yield "No principal component analysis was applied."
    else:
        fixed = (
            ""
            if settings.components == "search"
            else f", keeping {counted(settings.components, 'component')}"
        )
        scaled = "scaled to unit variance" if settings.scale_components else "left unscaled"
        yield (
            f"Principal component analysis was fitted on each training set{fixed}, and the scores were "
            f"{scaled}."
        )
    kernel = "radial basis function" if settings.kernel == "rbf" else "linear"
    several = len(metrics.pairs) > 1
    for_each = " for each pair of classes" if several else ""
    yield (
        f"A support vector machine (SVM) with a {kernel} kernel was "
        f"trained{for_each}, with the classes weighted by their inverse size."
    )
    if several and settings.rule == "largest":
        yield "The SVM with the largest absolute decision value decided the class."
    elif several:
        yield "A majority vote of the SVMs decided the class, with ties broken by the summed decision values."


def _validation(metrics: AnalysisMetrics) -> Iterator[str]:
    settings = metrics.settings
    design = {
        "k-fold": f"stratified {settings.folds}-fold cross-validation",
        "leave-one-out": f"leave-one-{'family-' if settings.family else ''}out cross-validation",
        "leave-one-site-out": f"leave-one-site-out cross-validation over {len(metrics.folds)} sites",
    }[settings.validation]
    yield f"Performance was estimated by {design} (seed {settings.seed})."
    if settings.family:
        yield "Relatives were kept in one fold."
    searched = [f"C ({_listed(COSTS)})"]
    if settings.kernel == "rbf":
        searched.append(f"gamma ({_listed(GAMMAS)}, divided by the mean squared distance)")
    if settings.components == "search":
        counts = [each.components or 0 for each in metrics.by_components]
        searched.insert(0, f"the number of components ({counted(len(counts), 'value')} up to {max(counts)})")
    yield (
        f"Within each training set, inner folds chose {series(searched)} by balanced accuracy, from "
        f"{counted(metrics.n_candidates, 'candidate')}."
    )
    if len(metrics.repeats) > 1:
        yield (
            f"The result is that of the first of {len(metrics.repeats)} random splits; the others show "
            "its spread."
        )
    if metrics.covariates_only is not None:
        yield (
            "For comparison, an SVM was tuned and tested on the same folds with the covariates as its only "
            "features."
        )


def _inference(metrics: AnalysisMetrics) -> Iterator[str]:
    settings = metrics.settings
    if n := metrics.n_permutations:
        yield (
            f"Balanced accuracy was tested with {counted(n, 'permutation')} of the labels, each repeating "
            "the whole search; p = (b + 1) / (n + 1), where b of n permutations did at least as well."
        )
        limits = "the stratified folds and sites" if metrics.site else "the stratified folds"
        families = ", and only between whole families or within one" if settings.family else ""
        yield f"Labels moved only within {limits}{families}."
        if metrics.covariates:
            yield (
                "Their dependence on the covariates, as modelled by ridge logistic regression, was "
                "preserved (conditional permutation test; Berrett et al., 2020), so the null hypothesis is "
                f"that the {INPUT_NAMES[metrics.input_kind]} add nothing to the covariates."
            )
        if len(metrics.pairs) > 1:
            yield (
                "Each pair was tested by permuting only its own labels, without correction for the number "
                "of pairs."
            )
    else:
        yield "No permutation test was run."
    if settings.validation != "leave-one-out":
        yield "ROC curves and their areas were averaged over the folds."
    yield _intervals(metrics)


def _intervals(metrics: Performance) -> str:
    methods = "; ".join(f"for {what}, {method}" for what, method in metrics.interval_methods.items())
    return f"The 95% confidence intervals were: {methods}."


def _patterns(metrics: AnalysisMetrics) -> Iterator[str]:
    is_table = metrics.input_kind == "features"
    steps = "the features" if is_table else f"the voxels, smoothed by {metrics.pattern_fwhm:g} mm FWHM"
    yield (
        "For the patterns, each support vector of a final model, trained on everyone, was paired with the "
        f"nearest of the other class; the mean difference was projected back to {steps} and scaled to [−1, "
        "1]."
    )
    if not is_table:
        yield (
            f"Clusters are connected voxels beyond ±{metrics.cluster_threshold:g}, a descriptive threshold."
        )


def _listed(values: tuple[float, ...]) -> str:
    return ", ".join(f"{value:g}" for value in values)
