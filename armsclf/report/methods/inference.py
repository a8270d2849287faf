"""The methods' sentences on validation, tests and patterns."""

from collections.abc import Iterator

from armsclf.learning.performance.base import Figures
from armsclf.report.findings import BASELINE_NAMES, data_name
from armsclf.report.formats import counted, series
from armsclf.report.measures import wording
from armsclf.store.metrics import AnalysisMetrics, ClassifierMetrics


def describe_validation(metrics: AnalysisMetrics) -> Iterator[str]:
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
        yield f"Each participant’s held-out values were averaged over {len(metrics.repeats)} random splits."
    if metrics.baselines:
        yield (
            "On the same folds, the model was compared with "
            f"{series(BASELINE_NAMES[name] for name in metrics.baselines)} by a paired z-test of the "
            f"{wording(metrics).name}."
        )


def describe_inference(metrics: AnalysisMetrics) -> Iterator[str]:
    yield from _permutations(metrics) if metrics.n_permutations else ["No permutation test was run."]
    if metrics.task == "classes" and metrics.auc_within:
        yield f"ROC curves and their areas compared participants within {metrics.auc_within}s."
    if metrics.task == "survival":
        within = ", and both it and the C-index compared participants within sites" if metrics.site else ""
        yield f"The AUC was weighted by the inverse probability of censoring{within}."
    yield describe_intervals(metrics)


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
        "among participants with the same sources": any(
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


def describe_intervals(metrics: Figures) -> str:
    methods = "; ".join(f"for {what}, {method}" for what, method in metrics.interval_methods.items())
    return f"The 95% confidence intervals were: {methods}."


def describe_patterns(metrics: AnalysisMetrics) -> Iterator[str]:
    if isinstance(metrics, ClassifierMetrics) and not metrics.least_squares:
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
            "The patterns are each feature’s covariance with the final model’s values (Haufe et al., 2014), "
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


def describe_voxelwise(metrics: AnalysisMetrics) -> Iterator[str]:
    if not (test := metrics.voxelwise):
        return
    kinds = {source.kind for source in metrics.inputs.values()}
    units = {
        f"each voxel of the maps (smoothed by {test.fwhm:g} mm FWHM)": "maps" in kinds,
        "the maps’ sums in CerebrA’s regions": test.regions == "sums",
        "the volumes of CerebrA’s regions": test.regions == "volumes",
        "each column of features (in the participants with a value)": "table" in kinds,
    }
    contrast, effect = {
        "classes": ("each pair of classes" if len(metrics.contrasts) > 1 else "the class", "Cohen’s d"),
        "regression": (metrics.target, "partial correlations"),
        "survival": ("the martingale residuals of the time to the event", "partial correlations"),
    }[metrics.task]
    adjusted = f", adjusting for {series(metrics.removed_names)}" if metrics.removed_names else ""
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
