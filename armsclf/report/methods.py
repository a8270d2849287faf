"""The methods paragraphs, written from the settings that a run really used."""

from collections.abc import Iterable, Iterator

from armsclf.cohort.tables.quantities import AGE, quantity_of
from armsclf.learning.performance.base import Figures
from armsclf.learning.svm.grid import COSTS, GAMMAS
from armsclf.report.content import PredictionContent
from armsclf.report.findings import BASELINE_NAMES, INPUT_NAMES, data_name
from armsclf.report.formats import counted, series
from armsclf.report.measures import wording
from armsclf.store.metrics import AnalysisMetrics, ClassifierMetrics, Member, SurvivalMetrics


def analysis_methods(metrics: AnalysisMetrics) -> list[str]:
    paragraphs = (
        [*_people(metrics), *_features(metrics)],
        [*_preparation(metrics), *_models(metrics), *_sources(metrics)],
        [*_validation(metrics), *_inference(metrics)],
        [*_patterns(metrics), *_voxelwise(metrics)],
    )
    return [" ".join(sentences) for sentences in paragraphs]


def prediction_methods(content: PredictionContent) -> str:
    summary = content.summary
    subject = f"the classes {series(summary.classes)}" if summary.classes else summary.target
    sentences = [
        f"A saved armsclf model (ID {summary.model_id}) of {subject} was applied, without retraining, to the "
        f"{INPUT_NAMES[summary.input_kind]} of {counted(summary.n)}."
    ]
    if len(summary.sources) > 1:
        sentences.append(f"It combines the sources {series(summary.sources)}, as far as a person had them.")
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
            f"Performance was measured in the {counted(metrics.n_validated)} of known outcome who were not "
            f"found in the training set. {_intervals(metrics)}"
        )
        if metrics.site_chance is not None:
            sentences.append(
                "Guessing, and any AUC, allowed for the site: people were compared within sites."
            )
    if summary.explained:
        sentences.append("Single results were explained by integrated gradients (Sundararajan et al., 2017).")
    return " ".join(sentences)


def _people(metrics: AnalysisMetrics) -> Iterator[str]:
    data = f"{'Simulated data' if metrics.simulated else 'Data'} of {counted(metrics.n)}"
    tool = f"were analysed with armsclf {metrics.versions['armsclf']}"
    if isinstance(metrics, ClassifierMetrics):
        sizes = series(f"{name} (n = {n:,})" for name, n in metrics.class_sizes.items())
        yield f"{data} in the classes {sizes} {tool}, which builds on Koutsouleris et al. (2009)."
    elif isinstance(metrics, SurvivalMetrics):
        yield (
            f"{data} {tool} to predict the time to {metrics.target}. {metrics.n_events:,} had the event, and "
            "the others were censored at their last contact."
        )
    else:
        yield f"{data} {tool} to predict {metrics.target}."
    if metrics.settings.where:
        yield f"Only people with {series(metrics.settings.where)} were eligible."
    if metrics.left_out:
        yield f"The analysis left out {counted(len(metrics.left_out))} more."


def _features(metrics: AnalysisMetrics) -> Iterator[str]:
    if metrics.input_kind == "scans":
        yield from _imaging(metrics)
    elif metrics.input_kind == "maps":
        yield "Grey-matter maps in MNI space had been made beforehand."
    for name, source in metrics.inputs.items():
        if source.kind == "maps":
            yield from _maps(metrics, source.n_features)
            continue
        what = counted(source.n_features, "feature") + (f" of the source “{name}”" if metrics.sources else "")
        if source.kind == "regions":
            amounts = "sums of the maps" if metrics.regions_are_sums else "volumes"
            what = f"{amounts} in {source.n_features} regions of the CerebrA atlas (Manera et al., 2020)"
        yield (
            f"The {what} were standardised within each training set, and any missing value was imputed with "
            "that set’s mean."
        )


def _maps(metrics: AnalysisMetrics, n_voxels: int) -> Iterator[str]:
    settings = metrics.settings
    scaled = "divided" if settings.scaling == "global" else "not divided"
    further = "" if metrics.input_kind == "scans" else " further"
    smoothed = (
        f"smoothed{further} by a Gaussian kernel of {settings.smoothing:g} mm FWHM"
        if settings.smoothing
        else f"not smoothed{further}"
    )
    yield (
        f"The maps were {scaled} by their global grey-matter volume and were {smoothed}. A mask from the "
        f"template alone selected {counted(n_voxels, 'voxel')}."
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


def _preparation(metrics: AnalysisMetrics) -> Iterator[str]:
    settings = metrics.settings
    if names := metrics.removed_columns:
        who = f"the {settings.controls} class of " if settings.controls else ""
        yield (
            f"The effects of {series(names)} were removed from the features by linear regression, fitted on "
            f"{who}each training set."
        )
    else:
        yield "No covariate was removed."
    if settings.components == "none":
        yield "No principal component analysis was applied."
    elif settings.components != "search":
        yield (
            "Principal component analysis was fitted on each training set, keeping "
            f"{counted(settings.components, 'component')}."
        )
    elif metrics.task == "classes":
        yield "Principal component analysis was fitted on each training set."


def _models(metrics: AnalysisMetrics) -> Iterator[str]:
    if isinstance(metrics, ClassifierMetrics):
        yield from _classifier(metrics)
        return
    model = "Cox models with a ridge penalty" if metrics.task == "survival" else "Ridge regressions"
    yield f"{model} were fitted with {metrics.n_candidates // len(metrics.inputs)} penalties."
    if metrics.settings.selection == "best":
        yield "Inner folds of each training set chose the one whose held-out values were best."
    else:
        yield _ENSEMBLE
    if isinstance(metrics, SurvivalMetrics):
        yield (
            f"Risks by time {metrics.horizon:g} came from a Cox model of the risk score, fitted to nested "
            "held-out scores of each training set."
        )
    else:
        yield "The result was put in the target’s unit by its slope in those inner folds."
        if quantity_of(metrics.target) is AGE:
            yield (
                "The brain-age gap, and no other figure, was corrected for age: by the line of the error on "
                "the true age in the other folds’ held-out predictions."
            )


_ENSEMBLE = (
    "Each was centred and scaled on its held-out values in inner folds of the training set, and they were "
    "averaged with weights that grew with their performance there."
)


def _classifier(metrics: ClassifierMetrics) -> Iterator[str]:
    settings, several = metrics.settings, len(metrics.pairs) > 1
    for_each = " for each pair of classes" if several else ""
    yield (
        f"Support vector machines (SVMs) were trained{for_each}, with the classes weighted by their "
        "inverse size."
    )
    yield _winner(metrics) if settings.selection == "best" else f"{_members(metrics)} {_ENSEMBLE}"
    if several and (settings.selection == "ensemble" or metrics.sources):
        yield (
            "The pairs’ values were made comparable, as log likelihood ratios, by a linear discriminant "
            "analysis of their held-out values in the inner folds."
        )
    if several and settings.rule == "largest":
        yield "The pair with the largest absolute decision value decided the class."
    elif several:
        yield (
            "A majority vote of the pairs decided the class, with ties broken by the summed decision values."
        )
    if metrics.brier is not None:
        yield (
            "Class probabilities, for each training set’s class shares, were calibrated on its nested "
            "held-out values."
        )


def _winner(metrics: ClassifierMetrics) -> str:
    settings, searched = metrics.settings, [f"C ({_listed(COSTS)})"]
    if settings.kernel == "rbf":
        searched.append(f"gamma ({_listed(GAMMAS)}, divided by the mean squared distance)")
    if settings.components == "search":
        searched.insert(0, "the number of components")
    scores = "" if settings.components == "none" else f", on {_scores(metrics)}"
    return (
        f"They had a {'radial basis function' if settings.kernel == 'rbf' else 'linear'} kernel{scores}. "
        f"Within each training set, inner folds chose {series(searched)} by balanced accuracy, from "
        f"{counted(metrics.n_candidates, 'candidate')}."
    )


def _members(metrics: ClassifierMetrics) -> str:
    kinds: dict[tuple[bool, bool], list[Member]] = {}
    for member in metrics.members:
        kinds.setdefault((member.gamma is None, member.components is None), []).append(member)
    phrases = []
    for (is_linear, on_all), members in kinds.items():
        kernel = "linear SVMs" if is_linear else "SVMs with a radial basis function kernel"
        everything = "all features" if metrics.settings.components == "none" else "all components, unscaled"
        features = (
            everything
            if on_all
            else f"the first {_listed(each.components for each in members)} {_scores(metrics)}"
        )
        gamma = (
            ""
            if is_linear
            else f"; gamma {_listed(each.gamma for each in members)}, divided by the mean squared distance"
        )
        phrases.append(f"{kernel} on {features} (C {_listed(each.c for each in members)}{gamma})")
    return f"The ensemble held {', and '.join(phrases)}."


def _scores(metrics: AnalysisMetrics) -> str:
    return "component scores, " + (
        "scaled to unit variance" if metrics.settings.scale_components else "left unscaled"
    )


def _sources(metrics: AnalysisMetrics) -> Iterator[str]:
    if not metrics.sources:
        return
    yield (
        f"Each source ({series(metrics.sources)}) had its own model, and their values were combined with "
        "non-negative weights, fitted to held-out values within each training set."
    )
    if any(source.n < metrics.n for source in metrics.sources.values()):
        yield (
            "Participants who lacked a source were scored from the others, and missingness was not used as "
            "a predictor. What a source adds was measured in those who had another."
        )


def _validation(metrics: AnalysisMetrics) -> Iterator[str]:
    settings = metrics.settings
    design = {
        "k-fold": f"nested {settings.folds}-fold cross-validation",
        "leave-one-out": f"leave-one-{'family-' if settings.family else ''}out cross-validation",
        "leave-one-site-out": f"leave-one-site-out cross-validation over {len(metrics.folds)} sites",
    }[settings.validation]
    yield (
        f"Performance was estimated by {design} (seed {settings.seed}), with folds drawn without regard to "
        "the outcome."
    )
    if settings.family:
        yield "Relatives were kept in one fold."
    if len(metrics.repeats) > 1:
        yield f"Each person’s held-out values were averaged over {len(metrics.repeats)} random splits."
    if metrics.baselines:
        yield (
            "On the same folds, the model was compared with "
            f"{series(BASELINE_NAMES[name] for name in metrics.baselines)} "
            f"by a paired z-test of the {wording(metrics).name}."
        )


def _inference(metrics: AnalysisMetrics) -> Iterator[str]:
    yield from _permutations(metrics) if metrics.n_permutations else ["No permutation test was run."]
    if metrics.task == "classes" and metrics.auc_within:
        yield f"ROC curves and their areas compared people within {metrics.auc_within}s."
    if metrics.task == "survival":
        within = ", and both it and the C-index compared people within sites" if metrics.site else ""
        yield f"The AUC was weighted by the inverse probability of censoring{within}."
    yield _intervals(metrics)


def _permutations(metrics: AnalysisMetrics) -> Iterator[str]:
    outcomes, model = {
        "classes": ("labels", "ridge logistic regression"),
        "regression": ("target’s values", "a Gaussian ridge regression"),
        "survival": ("pairs of time and event", "Cox models of the event and of censoring"),
    }[metrics.task]
    yield (
        f"The {wording(metrics).name} was tested with {counted(metrics.n_permutations, 'permutation')} of "
        f"the {outcomes}, each repeating the whole analysis; p = (b + 1) / (n + 1), where b of n "
        "permutations did at least as well."
    )
    limits = {
        "within sites": metrics.site,
        "between whole families or within one": metrics.settings.family,
        "among people with the same sources": any(
            source.n < metrics.n for source in metrics.sources.values()
        ),
    }
    if any(limits.values()):
        yield f"They moved only {series(limit for limit, applies in limits.items() if applies)}."
    if metrics.covariates:
        yield (
            f"Their dependence on the covariates and their squares, as modelled by {model}, was preserved "
            "(conditional permutation test; Berrett et al., 2020), so the null hypothesis is that the "
            f"{data_name(metrics)} add nothing to the covariates."
        )
    if len(metrics.contrasts) > 1:
        yield (
            "Each pair was tested by permuting only its own labels, without correction for the number of "
            "pairs."
        )


def _intervals(metrics: Figures) -> str:
    methods = "; ".join(f"for {what}, {method}" for what, method in metrics.interval_methods.items())
    return f"The 95% confidence intervals were: {methods}."


def _patterns(metrics: AnalysisMetrics) -> Iterator[str]:
    if metrics.task == "classes":
        mean = (
            ", averaged over the SVMs by their weights," if metrics.settings.selection == "ensemble" else ""
        )
        yield (
            "For the patterns, each support vector of a final model, trained on everyone, was paired with "
            f"the nearest of the other class; the mean difference{mean} was projected back to the features "
            "and scaled to [−1, 1]."
        )
    else:
        yield (
            "The patterns are each feature’s covariance with the final model’s value (Haufe et al., 2014), "
            "negated and scaled to [−1, 1]."
        )
    if any(source.kind == "maps" for source in metrics.inputs.values()):
        yield (
            f"Pattern maps were smoothed by {metrics.pattern_fwhm:g} mm FWHM. Their clusters are connected "
            f"voxels beyond ±{metrics.cluster_threshold:g}, a descriptive threshold."
        )
    if metrics.atlas:
        credit = "" if metrics.settings.atlas else " (Manera et al., 2020)"
        yield f"Clusters were named by the atlas {metrics.atlas}{credit}."


def _voxelwise(metrics: AnalysisMetrics) -> Iterator[str]:
    if not (test := metrics.voxelwise):
        return
    kinds = {source.kind for source in metrics.inputs.values()}
    units = {
        f"each voxel of the maps (smoothed by {test.fwhm:g} mm FWHM)": "maps" in kinds,
        "the maps’ sums in CerebrA’s regions": test.regions == "sums",
        "the volumes of CerebrA’s regions": test.regions == "volumes",
        "each column of features (in the people with a value)": "table" in kinds,
    }
    contrast, effect = {
        "classes": ("each pair of classes" if len(metrics.contrasts) > 1 else "the class", "Cohen’s d"),
        "regression": (metrics.target, "partial correlations"),
        "survival": ("the martingale residuals of the time to the event", "partial correlations"),
    }[metrics.task]
    adjusted = f", adjusting for {series(metrics.removed_columns)}" if metrics.removed_columns else ""
    yield (
        f"Apart from the prediction model, linear models related {contrast} to "
        f"{series(unit for unit, used in units.items() if used)}{adjusted}. Effect sizes are {effect}."
    )
    if not test.n_permutations:
        yield "No correction for multiple tests was made."
        return
    limits = {" within sites": metrics.site, ", moving whole families": metrics.settings.family}
    yield (
        "Two-sided family-wise p-values came from the largest statistic in each of "
        f"{counted(test.n_permutations, 'Freedman–Lane permutation')}"
        f"{''.join(limit for limit, applies in limits.items() if applies)} (Winkler et al., 2014)."
    )
    if "maps" in kinds:
        yield (
            "For voxels, the statistic was the threshold-free cluster enhancement of t (E = 0.5, H = 2; "
            "Smith and Nichols, 2009), computed on voxels up to 4.5 mm apart and interpolated between them."
        )


def _listed(values: Iterable[float | None]) -> str:
    return ", ".join(f"{value:g}" for value in sorted(set(filter(None, values))))
