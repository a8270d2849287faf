"""The methods paragraphs, written from the settings that a run really used."""

from armsclf.report.content import PredictionContent
from armsclf.report.findings import INPUT_NAMES
from armsclf.report.formats import counted, series
from armsclf.report.methods.data import describe_features, describe_people, describe_preparation
from armsclf.report.methods.inference import (
    describe_inference,
    describe_intervals,
    describe_patterns,
    describe_validation,
    describe_voxelwise,
)
from armsclf.report.methods.models import describe_models, describe_sources
from armsclf.store.metrics import AnalysisMetrics


def analysis_methods(metrics: AnalysisMetrics) -> list[str]:
    paragraphs = (
        [*describe_people(metrics), *describe_features(metrics)],
        [*describe_preparation(metrics), *describe_models(metrics), *describe_sources(metrics)],
        [*describe_validation(metrics), *describe_inference(metrics)],
        [*describe_patterns(metrics), *describe_voxelwise(metrics)],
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
        sentences.append(
            f"It combines the sources {series(summary.sources)}, as far as a participant had them."
        )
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
            f"found in the training set. {describe_intervals(metrics)}"
        )
        if metrics.site_chance is not None:
            sentences.append(
                "Guessing, and any AUC, were adjusted for site: participants were compared within sites."
            )
    if summary.explained:
        sentences.append("Single results were explained by integrated gradients (Sundararajan et al., 2017).")
    return " ".join(sentences)
