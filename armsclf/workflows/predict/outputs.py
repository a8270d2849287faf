"""The files that `predict` writes."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from armsclf.cohort import Failures, Selection
from armsclf.learning.pairs import describe_pairs
from armsclf.learning.performance.figures import figures_of
from armsclf.learning.scoring import Scored
from armsclf.learning.targets import Target
from armsclf.learning.targets.classes import Classes, ClassReadout
from armsclf.learning.targets.numbers import Numbers
from armsclf.learning.targets.survival import RiskReadout, Survival
from armsclf.report import PredictionContent, prediction_page
from armsclf.store.classifier import MODEL_NAME, SavedModel
from armsclf.store.files import write_json, write_text, write_tsv
from armsclf.store.metrics import METRICS_NAME, left_out_records
from armsclf.store.prediction_metrics import (
    CohortShift,
    PredictionSummary,
    ValidationMetrics,
    validation_metrics,
)
from armsclf.store.quality import QC_NAME, as_written
from armsclf.store.results import ResultsFolder
from armsclf.workflows.predict.job import Job
from armsclf.workflows.predictions import prediction_table
from armsclf.workflows.quality import Intake, of_all_sources, quality_notes

_FEWEST_TO_VALIDATE = 3


@dataclass(frozen=True, eq=False)
class Predictions:
    """`model` is the one that gave the values, with any correction of a shift."""

    job: Job
    model: SavedModel
    selection: Selection
    scored: Scored
    intakes: Mapping[str, Intake]
    failures: Failures


def write_predictions(results: ResultsFolder, found: Predictions) -> None:
    folder, job = results.draft, found.job
    table = prediction_table(found.model, found.selection.scored, found.scored)
    results.summary = summary = _summary(found, table)
    metrics = _validation(found, summary)
    write_tsv(folder / "cohort.tsv", found.selection.frame)
    write_tsv(folder / "predictions.tsv", table)
    if job.cohort.images != "scans":
        quality = of_all_sources({name: intake.quality for name, intake in found.intakes.items()})
        write_tsv(folder / QC_NAME, as_written(quality))
    if job.settings.correct_shift:
        found.model.save(folder / MODEL_NAME)
    if metrics:
        write_json(folder / METRICS_NAME, metrics)
    write_text(folder / "report.html", prediction_page(PredictionContent(summary, table, metrics), folder))


def _summary(found: Predictions, table: pd.DataFrame) -> PredictionSummary:
    job, model, readout = found.job, found.model, found.model.model.readout
    # A model that is corrected for a scanner expects that scanner's shift.
    shift = None if job.model.corrected_from and not job.settings.correct_shift else found.scored.shift
    return PredictionSummary(
        task=readout.task,
        target=model.origin.target,
        n=len(table),
        classes=model.classes,
        pairs=describe_pairs(model.classes),
        counts={name: (table["predicted"] == name).sum() for name in model.classes},
        risk_horizon=readout.horizon if isinstance(readout, RiskReadout) else None,
        model_id=model.model_id,
        simulated=job.simulated,
        input_kind=job.cohort.images or "features",
        shift=shift and CohortShift.model_validate(shift, from_attributes=True),
        corrected_from=model.corrected_from if job.settings.correct_shift else 0,
        left_out=left_out_records(found.selection.left_out),
        failed=list({who: None for failures in found.failures.values() for who in failures}),
        notes=[*found.selection.notes, *_notes(found)],
        allow=job.settings.allow,
    )


def _notes(found: Predictions) -> Iterator[str]:
    job, people = found.job, found.selection.scored
    origin, references = job.model.origin, [source.reference for source in job.model.sources.values()]
    if not any(each.fingerprints for each in references):
        yield "The features are too few to recognise training people by. Make sure that none is among these."
    elif not any(each.sketches for each in references):
        yield "This model recognises its training data, but not a second scan or visit of a training person."
    if job.cohort.images == "maps" and origin.recipe is None:
        yield "The model was trained on another program's maps: no setting can be compared."
    if job.cohort.images == "scans" and origin.own_masks != any(one.mask for one in people.participants):
        yield "These scans and the training scans got their brain masks in different ways."
    if job.settings.correct_shift:
        yield (
            f"The correction makes the local '{job.settings.correct_shift}' class score as it did in "
            "cross-validation, on average. Its own hit rate is therefore no independent evidence. "
            f"{MODEL_NAME} is the corrected model, for further people of this scanner."
        )
    elif job.model.corrected_from:
        yield (
            f"This model is corrected for one scanner, by {job.model.corrected_from} of its controls. "
            "Use it for that scanner alone, and do not count those controls in a validation."
        )
    for intake in found.intakes.values():
        yield from intake.notes
        yield from quality_notes(intake.quality, people.ids)


def _validation(found: Predictions, summary: PredictionSummary) -> ValidationMetrics | None:
    """People whom the model was trained on would flatter it, so they do not count."""
    people, model = found.selection.scored, found.model.model
    known = people.outcomes.notna().all(axis=1).to_numpy() & (not people.outcomes.empty)
    counted = known & ~found.scored.in_training
    if not known.any() or (not summary.classes and counted.sum() < _FEWEST_TO_VALIDATE):
        return None
    outcomes, values, readout = people.outcomes[counted], found.scored.values[:, counted], model.readout
    target: Target
    if isinstance(readout, ClassReadout):
        target = Classes(
            pd.Index(readout.classes).get_indexer(outcomes["true"]), tuple(readout.classes), readout.rule
        )
    elif isinstance(readout, RiskReadout):
        sites = np.unique(np.array(people.site)[counted], return_inverse=True)[1] if people.site else None
        target = Survival.of(
            outcomes["time"].to_numpy(), outcomes["event"].to_numpy(), readout.horizon, sites
        )
    else:
        target = Numbers.of(outcomes["true"].to_numpy())
    figures = figures_of(target, values, values / model.scales[:, None], readout.columns(values, target))
    return validation_metrics(summary, figures)
