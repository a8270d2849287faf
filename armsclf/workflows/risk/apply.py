"""`armsclf risk apply`: probabilities for new people and, given their outcomes, an external validation."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from armsclf import odds
from armsclf.cohort import People, read_people
from armsclf.errors import InputError, Problems, did_you_mean, listing
from armsclf.execution.progress import step
from armsclf.report.formats import counted
from armsclf.report.risk import RiskContent
from armsclf.settings.risk import RiskApplySettings
from armsclf.store.claims import claim
from armsclf.store.dataset import is_simulated
from armsclf.store.hashes import content_hash
from armsclf.store.metrics import left_out_records
from armsclf.store.provenance import provenance
from armsclf.store.risk_metrics import RiskApplyMetrics, RiskValidationMetrics
from armsclf.store.risk_model import MODEL_NAME, read_model
from armsclf.workflows.risk import tables
from armsclf.workflows.risk.outcomes import (
    Outcomes,
    by_horizon,
    categories_among,
    read_outcomes,
    require_both,
)
from armsclf.workflows.risk.overlap import fitted_before
from armsclf.workflows.risk.results import RiskApplyResult
from armsclf.workflows.risk.scans import PREDICT_FILES, read_predictions
from armsclf.workflows.risk.sites import Sites, read_sites
from armsclf.workflows.risk.volumes import joined_by_volumes
from armsclf.workflows.risk.writing import table_inputs, write_results


@step("Applying the risk model")
def apply_risk(model: Path, table: Path, out: Path, settings: RiskApplySettings) -> RiskApplyResult:
    """Multiply the prior odds by the ratio of every result at hand, and name the next stage worth doing."""
    model = model / MODEL_NAME if model.is_dir() else model
    folder = claim(out, "risk apply", model, table, settings)
    problems = Problems()
    with problems.gathering():
        saved = read_model(model)
    with problems.gathering():
        people = read_people(table, settings, settings.session_label)
    problems.raise_if_any()
    tabled, people = (
        people,
        joined_by_volumes(people, table, settings, (one.name for one in saved.informative)),
    )
    # A model without an imaging stage may still take the volumes.
    decisions = settings.imaging if saved.imaging or people is tabled else None
    notes = people.notes
    with problems.gathering():
        findings = _read_findings(people, saved, notes, needed=not settings.imaging)
    with problems.gathering():
        scans = read_predictions(decisions, people, saved.imaging, notes) if decisions else None
    with problems.gathering():
        outcomes = _read_outcomes(people, saved, settings, notes)
    problems.raise_if_any()

    local = saved.model_copy(update={"prior": settings.prior or saved.prior})
    prediction = local.predict(findings, None if scans is None else scans["value"].to_numpy())
    probabilities = tables.probability_table(people.ids, prediction.risks).join(
        tables.advice_table(prediction)
    )
    if scans is not None:
        probabilities = probabilities.join(_scan_columns(scans, notes))
    same_people, sites = False, None
    if outcomes is not None:
        probabilities["outcome"] = outcomes.events.reindex(people.ids).astype("Int64").array
        fitted_on = fitted_before(outcomes, findings, prediction.risks, model, saved, notes)
        same_people = bool(fitted_on) and outcomes.cohort_hash == saved.cohort_hash
        if not same_people:
            outcomes = outcomes.without(dict.fromkeys(fitted_on, "the model was fitted on this participant"))
        outcomes = _without_training_scans(outcomes, scans)
        if odds.has_both(outcomes.events.to_numpy()):
            sites = read_sites(people, outcomes, settings, None)
        else:
            notes.append("There is no validation: without the training participants, an outcome is lacking.")

    metrics = RiskApplyMetrics(
        n=len(people),
        prior=local.prior,
        model_prior=saved.prior,
        same_people=same_people,
        left_out=left_out_records(outcomes.left_out if outcomes else {}),
        notes=notes,
        simulated=saved.simulated or is_simulated(table),
        settings=settings,
    )
    content = RiskContent(metrics, local, {"probabilities": probabilities}, prediction.risks, None)
    if outcomes is not None and odds.has_both(outcomes.events.to_numpy()):
        content = _validated(content, outcomes, sites)
    inputs = table_inputs(table, people, [*findings, settings.outcome, settings.follow_up]) | {"model": model}
    inputs["left out"] = content_hash([metrics.left_out, notes, *([sites.codes.tolist()] if sites else [])])
    if decisions:
        inputs |= {f"imaging {name}": decisions / name for name in PREDICT_FILES}
    made = provenance("risk apply", settings, inputs)
    origins = {
        "Report of the model’s fit": model.parent if saved.cohort_hash else None,
        "Predictions from the scans": settings.imaging,
    }
    write_results(folder, content, made, origins)
    return RiskApplyResult(out, content)


def _read_findings(people: People, model: odds.RiskModel, notes: list[str], needed: bool) -> pd.DataFrame:
    """The model's columns, under its names and in its spelling. A column that is absent is not done yet."""
    predictors = model.informative
    present = {predictor.name: name for predictor in predictors if (name := people.find(predictor.name))}
    unused = [name for name in people.columns if name not in present.values()]
    absent = [predictor.name for predictor in predictors if predictor.name not in present]
    if absent and not present and needed:
        raise InputError(
            f"{people.source} has none of the model's columns: "
            f"{listing(absent)}.{did_you_mean(absent[0], unused)} "
            "Rename the columns, or add a table that has them with --table."
        )
    notes += [
        f"{people.source} has no column '{name}', so it counts as not done.{did_you_mean(name, unused)}"
        for name in absent
    ]
    problems, columns = Problems(), {}
    for predictor in predictors:
        if name := present.get(predictor.name):
            with problems.gathering():
                columns[predictor.name] = (
                    _read_text(people, name, predictor)
                    if predictor.levels
                    else _read_numbers(people, name, predictor, notes)
                )
    problems.raise_if_any()
    return pd.DataFrame(columns, index=pd.Index(people.ids, dtype=object))


def _read_text(people: People, name: str, predictor: odds.AnyPredictor) -> pd.Series:
    known = list(predictor.levels)
    labels, spelling = people.categories(name, known), categories_among(people, name, known)
    if unknown := np.flatnonzero(labels.notna() & ~labels.isin(spelling)).tolist():
        raise InputError(
            f"Column '{name}' has {people.column(name).cite(unknown)}, "
            f"but the model knows only {listing(known)}. "
            "Use those values. Where the result is missing, write n/a or name the code with --missing."
        )
    return labels.map(spelling)


def _read_numbers(people: People, name: str, predictor: odds.AnyPredictor, notes: list[str]) -> pd.Series:
    numbers, column = people.numbers(name, predictor.seen), people.column(name)
    if codes := predictor.codes:
        if unknown := np.flatnonzero(numbers.notna() & ~numbers.isin(codes)).tolist():
            raise InputError(
                f"Column '{name}' has {column.cite(unknown)}, "
                f"but the model knows only the codes {codes[0]:g} "
                f"and {codes[1]:g}. Code it alike, name a code for missing values with --missing or, if it "
                "is a count, delete its codes from the model."
            )
    elif predictor.seen and predictor.plausible:
        least, most = predictor.seen
        if outside := np.flatnonzero(numbers.notna() & ~numbers.between(*predictor.plausible)).tolist():
            notes.append(
                f"Column '{name}' has {column.cite(outside)}, but the model was fitted on {least:g} to "
                f"{most:g}. Check the units."
            )
    return numbers


def _read_outcomes(
    people: People, model: odds.RiskModel, settings: RiskApplySettings, notes: list[str]
) -> Outcomes | None:
    """The model's own definition of the outcome fills in whatever the settings leave open."""
    if settings.outcome is None:
        if settings.positive or settings.negative or settings.follow_up or settings.horizon:
            raise InputError("--positive, --negative, --follow-up and --horizon need --outcome.")
        return None
    name, fitted = people.resolve(settings.outcome, "--outcome"), model.outcome
    defaults: dict[str, Any] = {
        "horizon": settings.horizon or (fitted.horizon if settings.follow_up else None)
    }
    if fitted.positive and settings.positive in (None, fitted.positive):
        if categories_among(people, name, [fitted.positive]):
            defaults["positive"] = fitted.positive
        if not settings.negative and len(fitted.negative) > 1:
            defaults["negative"] = tuple(categories_among(people, name, fitted.negative).values())
    if fitted.horizon and defaults["horizon"] != fitted.horizon:
        notes.append(
            f"The model predicts the event by {fitted.horizon:g}, but outcomes were not cut at that time."
        )
    settings = settings.model_copy(update=defaults)
    outcomes = by_horizon(read_outcomes(people, settings, fitted.left_out), people, settings)
    require_both(outcomes, 1, "Leave --outcome out to get probabilities without a validation.")
    return outcomes


def _scan_columns(scans: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    if len(trained := scans.index[scans["in_training"]]):
        notes.append(
            f"The SVM was trained on the scans of {counted(len(trained))}: {listing(trained)}. "
            "Their imaging ratios are too confident, and they never count in a validation."
        )
    if len(flagged := scans.index[scans["flags"].notna() & ~scans["in_training"]]):
        notes.append(f"`armsclf predict` flagged the scans of {listing(flagged)}: see scan_flags.")
    columns = {
        "scanned": scans["value"].notna(),
        "in_training": scans["in_training"],
        "scan_flags": scans["flags"],
    }
    return pd.DataFrame(columns).reset_index(drop=True)


def _without_training_scans(outcomes: Outcomes, scans: pd.DataFrame | None) -> Outcomes:
    trained = [] if scans is None else scans.index[scans["in_training"]]
    return outcomes.without(dict.fromkeys(trained, "the SVM was trained on this participant's scan"))


def _validated(content: RiskContent, outcomes: Outcomes, sites: Sites | None) -> RiskContent:
    model, table = content.model, content.tables["probabilities"]
    counted = table["participant_id"].isin(outcomes.ids).to_numpy()
    risks, events = content.risks.take(counted), outcomes.events.to_numpy()
    if sites:
        risks = replace(risks, sites=sites.codes)
    if follow_up := outcomes.follow_up:
        risks = replace(risks, event_weight=follow_up.event_weight(events))
    threshold = at_threshold = gains = None
    if model.threshold_ratio:
        log_ratio = math.log(model.threshold_ratio)
        threshold = float(odds.posterior(model.prior, log_ratio))
        counts = odds.Counts.of(risks.evidence[:, -1] > log_ratio, events)
        at_threshold = odds.accuracy(counts, event_weight=risks.event_weight)
    if "scanned" in table:
        gains = odds.gain_of_last_stage(risks, events, table["scanned"].to_numpy()[counted])
    metrics = RiskValidationMetrics(
        **dict(content.metrics),
        **dict(odds.assess(risks, events)),
        site=sites.name if sites else None,
        n_validated=len(events),
        n_events=int(events.sum()),
        kaplan_meier=outcomes.kaplan_meier,
        threshold=threshold,
        at_threshold=at_threshold,
        imaging=gains,
    )
    return replace(content, metrics=metrics, risks=risks, events=events)
