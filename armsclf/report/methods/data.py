"""The methods' sentences on the participants, their data and its preparation."""

from collections.abc import Iterator

from armsclf.report.formats import counted, series
from armsclf.store.metrics import AnalysisMetrics, ClassifierMetrics, SurvivalMetrics


def describe_people(metrics: AnalysisMetrics) -> Iterator[str]:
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
        yield f"Only participants with {series(metrics.settings.where)} were eligible."
    if eligible := [person for person in metrics.left_out if person.was_eligible]:
        yield f"The analysis left out {counted(len(eligible))} more."


def describe_features(metrics: AnalysisMetrics) -> Iterator[str]:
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


def describe_preparation(metrics: AnalysisMetrics) -> Iterator[str]:
    settings = metrics.settings
    if names := metrics.removed_names:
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
