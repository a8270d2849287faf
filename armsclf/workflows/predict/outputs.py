"""The files that `predict` writes."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from armsclf.cohort import Failures, Selection
from armsclf.errors import listing
from armsclf.learning.pairs import describe_pairs
from armsclf.learning.performance.figures import figures_of
from armsclf.learning.performance.subgroups import MISSING_LEVEL, subgroup_table
from armsclf.learning.scoring import Scored
from armsclf.learning.targets import Target
from armsclf.learning.targets.classes import Classes, ClassReadout
from armsclf.learning.targets.numbers import Numbers
from armsclf.learning.targets.survival import RiskReadout, Survival
from armsclf.report import PredictionContent, prediction_page
from armsclf.store.classifier import MODEL_NAME, SavedModel
from armsclf.store.files import write_json, write_text, write_tsv
from armsclf.store.metrics import METRICS_NAME, left_out_records
from armsclf.store.people import file_stems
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

    @cached_property
    def table(self) -> pd.DataFrame:
        table = prediction_table(self.model, self.selection.scored, self.scored)
        if site := self.selection.site or next(iter(self.selection.other_sites), None):
            table["site"] = site.values.reindex(table["participant_id"]).fillna(MISSING_LEVEL).array
        return table

    @cached_property
    def summary(self) -> PredictionSummary:
        return _summary(self, self.table)


def write_predictions(results: ResultsFolder, found: Predictions, links: Mapping[str, str]) -> None:
    folder, job, table, summary = results.draft, found.job, found.table, found.summary
    results.summary = summary
    metrics, subgroups = _validation(found)
    write_tsv(folder / "cohort.tsv", found.selection.frame)
    write_tsv(folder / "predictions.tsv", table)
    if job.cohort.images != "scans":
        quality = of_all_sources({name: intake.quality for name, intake in found.intakes.items()})
        write_tsv(folder / QC_NAME, as_written(quality))
        links = {"Quality of the data": QC_NAME, **links}
    if job.settings.correct_shift:
        found.model.save(folder / MODEL_NAME)
    if metrics:
        write_json(folder / METRICS_NAME, metrics)
    if subgroups is not None:
        write_tsv(folder / "subgroups.tsv", subgroups)
    content = PredictionContent(summary, table, metrics, subgroups)
    write_text(folder / "report.html", prediction_page(content, folder, links))


def _summary(found: Predictions, table: pd.DataFrame) -> PredictionSummary:
    job, model, readout = found.job, found.model, found.model.model.readout
    # A model that is corrected for a scanner expects that scanner's shift.
    shift = None if job.model.corrected_from and not job.settings.correct_shift else found.scored.shift
    return PredictionSummary(
        task=readout.task,
        target=model.origin.target,
        follow_up=model.origin.follow_up,
        sources=list(model.sources),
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
        cross_validation=model.cross_validation,
        explained={
            who: stem for who, stem in file_stems(found.selection.scored.ids).items() if who in job.explained
        },
    )


def _notes(found: Predictions) -> Iterator[str]:
    job, people = found.job, found.selection.scored
    origin, references = job.model.origin, [source.reference for source in job.model.sources.values()]
    if not any(each.fingerprints for each in references):
        yield (
            "The features are too few to recognise every training participant by. "
            "Make sure that none is among these."
        )
    elif not any(each.sketches for each in references):
        yield (
            "This model recognises its training data, "
            "but not a second scan or visit of a training participant."
        )
    if job.cohort.images == "maps" and origin.recipe is None:
        yield "The model was trained on another program's maps: no setting can be compared."
    if job.cohort.images == "scans" and origin.own_masks != any(one.mask for one in people.participants):
        yield "These scans and the training scans got their brain masks in different ways."
    if job.settings.correct_shift:
        yield (
            f"The correction makes the local '{job.settings.correct_shift}' class score as it did in "
            "cross-validation, on average. Its own hit rate is therefore no independent evidence. "
            f"{MODEL_NAME} is the corrected model, for further participants of this scanner."
        )
    elif job.model.corrected_from:
        yield (
            f"This model is corrected for one scanner, by {job.model.corrected_from} of its controls. "
            "Use it for that scanner alone, and do not count those controls in a validation."
        )
    if not job.explains_all and (absent := sorted(job.explained - set(people.ids))):
        yield f"Not explained, because they were left out: {listing(absent)}."
    for intake in found.intakes.values():
        yield from intake.notes
        yield from quality_notes(intake.quality, people.ids)


def _validation(found: Predictions) -> tuple[ValidationMetrics | None, pd.DataFrame | None]:
    """The figures, overall and in subgroups. Training people would flatter them, so they do not count."""
    people, model = found.selection.scored, found.model.model
    known = people.outcomes.notna().all(axis=1).to_numpy() & (not people.outcomes.empty)
    counted = known & ~found.scored.in_training
    if not known.any() or (not found.model.classes and counted.sum() < _FEWEST_TO_VALIDATE):
        return None, None
    outcomes, values, readout = people.outcomes[counted], found.scored.values[:, counted], model.readout
    sites = pd.factorize(found.table["site"][counted])[0] if "site" in found.table else None
    target: Target
    if isinstance(readout, ClassReadout):
        target = Classes(
            pd.Index(readout.classes).get_indexer(outcomes["true"]), tuple(readout.classes), readout.rule
        )
    elif isinstance(readout, RiskReadout):
        target = Survival.of(
            outcomes["time"].to_numpy(), outcomes["event"].to_numpy(), readout.horizon, sites
        )
    else:
        target = Numbers.of(outcomes["true"].to_numpy())
    predicted = target, values, values / model.scales[:, None], readout.columns(values, target)
    metrics = validation_metrics(found.summary, figures_of(*predicted, strata=sites))
    return metrics, subgroup_table(people.subgroups[counted], *predicted, strata=sites)
