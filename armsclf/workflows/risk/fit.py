"""`armsclf risk fit`: from a clinical table to a cross-validated odds-form model."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from armsclf import odds
from armsclf.arrays import Integers
from armsclf.cohort import People, read_groups, read_people
from armsclf.errors import InputError, Problems, listing
from armsclf.execution.progress import step
from armsclf.report.risk import APPARENT, HELD_OUT, RiskContent
from armsclf.settings.risk import RiskFitSettings
from armsclf.store.claims import claim
from armsclf.store.dataset import is_simulated
from armsclf.store.files import plain
from armsclf.store.hashes import content_hash
from armsclf.store.metrics import left_out_records
from armsclf.store.provenance import provenance
from armsclf.store.risk_metrics import RiskFitMetrics, Yardstick
from armsclf.workflows.risk import tables
from armsclf.workflows.risk.outcomes import Outcomes, by_horizon, read_outcomes, require_both
from armsclf.workflows.risk.overlap import clinical_log_ratios, fingerprints, repeat_problems
from armsclf.workflows.risk.results import RiskFitResult
from armsclf.workflows.risk.scans import ANALYSIS_FILES, SPLITS_NAME, Analysis, read_analysis
from armsclf.workflows.risk.sites import Sites, read_sites
from armsclf.workflows.risk.stages import named_predictors, read_candidates
from armsclf.workflows.risk.volumes import joined_by_volumes
from armsclf.workflows.risk.writing import table_inputs, write_results

_LEAST_OF_EACH_OUTCOME = 3


@dataclass(frozen=True, eq=False)
class _Study:
    outcomes: Outcomes
    sample: odds.RiskSample
    analysis: Analysis | None
    scans: list[odds.Scans]
    sites: Sites | None
    notes: list[str]


@step("Fitting the risk model")
def fit_risk(table: Path, out: Path, settings: RiskFitSettings) -> RiskFitResult:
    """Fit the model on everyone, cross-validate the whole procedure, and write both to `out`."""
    folder = claim(out, "risk fit", table, settings)
    people = read_people(table, settings, settings.session_label)
    people = joined_by_volumes(people, table, settings, named_predictors(people, settings))
    study = _read_study(people, settings)
    events = study.sample.events

    validation = odds.cross_validate_odds(study.sample, settings, study.scans)
    held_out, apparent = validation.held_out.risks(), validation.apparent.risks()
    combinations = {
        HELD_OUT: odds.assess_combinations(validation.held_out, settings),
        APPARENT: odds.assess_combinations(validation.apparent, settings),
    }
    simulated = is_simulated(table) or bool(study.analysis and study.analysis.metrics.simulated)
    model = _saved_model(validation.fit, study, simulated)

    findings = pd.DataFrame({one.name: one.values for one in study.sample.candidates}, study.outcomes.ids)
    probabilities = tables.probability_table(study.outcomes.ids, held_out).join(
        tables.staging_table(held_out)
    )
    probabilities = probabilities.assign(
        apparent_probability=apparent.probability,
        apparent_clinical_log_lr=clinical_log_ratios(apparent, model),
        outcome=events.astype(int),
        fold=validation.folds + 1,
        fingerprint=fingerprints(findings, model),
    )
    if study.scans:
        probabilities["scanned"] = held_out.has_results[:, -1]
    frames = {
        "probabilities": probabilities,
        "predictors": tables.predictor_table(validation, model.stages),
        "combinations": tables.combination_table(combinations),
        "comparisons": tables.comparison_table(combinations),
    }
    metrics = _metrics(study, validation, combinations, model, settings)
    content = RiskContent(
        metrics, model, frames, held_out, events, study.sample.candidates, combinations[HELD_OUT]
    )
    made = provenance("risk fit", settings, _inputs(table, people, study, settings))
    write_results(folder, content, made, {"Imaging analysis": settings.imaging})
    return RiskFitResult(out, content)


def _read_study(people: People, settings: RiskFitSettings) -> _Study:
    problems = Problems()
    if settings.low_risk >= settings.high_risk:
        problems.add("--low-risk must be below --high-risk.")
    if settings.imaging_classes and not settings.imaging:
        problems.add("--imaging-classes needs --imaging, the folder of the analysis.")
    notes, included = people.notes, people
    with problems.gathering():
        analysis = read_analysis(settings.imaging, people, settings) if settings.imaging else None
        outcomes = _usable_outcomes(people, settings, analysis)
        included = people.take(outcomes.ids)
        scans = analysis.scans(outcomes.ids) if analysis else []
        families = _families(included, settings, analysis, scans)
        sites = read_sites(people, outcomes, settings, analysis.metrics.site if analysis else None)
    with problems.gathering():
        candidates = read_candidates(included, settings)
    problems.raise_if_any()
    if analysis and analysis.unmatched:
        notes.append(f"Scanned, but without a row in {people.source}: {listing(analysis.unmatched)}.")
    sample = odds.RiskSample(
        candidates, outcomes.events.to_numpy(), families, outcomes.follow_up, sites.codes if sites else None
    )
    problems.add(*repeat_problems(outcomes.ids, sample, settings.allow))
    problems.raise_if_any()
    return _Study(outcomes, sample, analysis, scans, sites, notes)


def _usable_outcomes(people: People, settings: RiskFitSettings, analysis: Analysis | None) -> Outcomes:
    if analysis is None:
        outcomes = by_horizon(read_outcomes(people, settings), people, settings)
        least = max(settings.folds, _LEAST_OF_EACH_OUTCOME)
        require_both(outcomes, least, "Check --outcome and --positive, add participants, or lower --folds.")
        return outcomes
    outsiders = analysis.outsiders
    insiders = people.take(one for one in people.ids if one not in outsiders)
    recorded = read_outcomes(insiders, settings, analysis.other_classes).without(outsiders)
    outcomes = by_horizon(recorded, insiders, settings)
    # The SVM may have learnt who ever had the event, or who had it by the horizon.
    analysis.check_against(recorded if len(analysis.contradicted_by(outcomes)) else outcomes)
    require_both(outcomes, _LEAST_OF_EACH_OUTCOME, "Check --outcome, --positive and --imaging-classes.")
    return outcomes


def _families(
    people: People, settings: RiskFitSettings, analysis: Analysis | None, scans: list[odds.Scans]
) -> Integers | None:
    """A number for each family, from --family or else as the analysis had them."""
    inherited = analysis.metrics.settings.family if analysis else None
    if name := settings.family or (inherited and people.find(inherited)):
        labels = read_groups(people, people.resolve(name, "--family"))
    elif analysis and "family" in analysis.predictions:
        labels = analysis.predictions["family"].reindex(people.ids)
    else:
        return None
    for one in scans:
        folds = pd.Series(one.folds, index=labels.index)[one.folds >= 0].groupby(labels).nunique()
        if split := list(folds.index[folds > 1]):
            raise InputError(
                f"The analysis's folds split the families {listing(split)}. Rerun it with --family {name}."
            )
    codes = pd.factorize(labels)[0]
    return np.where(codes < 0, len(codes) + np.arange(len(codes)), codes)


def _saved_model(fit: odds.OddsFit, study: _Study, simulated: bool) -> odds.RiskModel:
    model, outcomes = fit.model(), study.outcomes
    return model.model_copy(
        update={
            "outcome": outcomes.definition,
            "simulated": simulated,
            "cohort_hash": outcomes.cohort_hash,
            "imaging": model.imaging
            and study.analysis
            and model.imaging.model_copy(update=study.analysis.source),
        }
    )


def _metrics(
    study: _Study,
    validation: odds.Validation,
    combinations: dict[str, odds.Combinations],
    model: odds.RiskModel,
    settings: RiskFitSettings,
) -> RiskFitMetrics:
    events, candidates = study.sample.events, study.sample.candidates
    held_out, in_sample = validation.held_out.risks(), odds.assess(validation.apparent.risks(), events)
    ridge = odds.ridge_risks(study.sample, settings, validation.splits)
    all_stages = combinations[HELD_OUT].each[-1]
    fewer = int(min(events.sum(), (~events).sum()))
    n_selected = sum(validation.fit.clinical.selected)
    missing = np.array([np.isnan(one.values) for one in candidates]).reshape(len(candidates), len(events))
    return RiskFitMetrics(
        **dict(odds.assess(held_out, events)),
        apparent_auc=in_sample.auc,
        apparent=in_sample,
        ridge=Yardstick(
            **dict(odds.assess(ridge, events)), against_odds_model=odds.gain(held_out, ridge, events)
        ),
        imaging=odds.gain_of_last_stage(held_out, events, held_out.has_results[:, -1])
        if study.scans
        else None,
        classifier=study.analysis.summary([one.name for one in candidates]) if study.analysis else None,
        threshold=plain(combinations[APPARENT].each[-1].threshold),
        at_threshold=all_stages.at_threshold,
        sensitivity_at_specificity=all_stages.sensitivity_at_specificity,
        n=len(events),
        n_events=int(events.sum()),
        n_folds=len(np.unique(validation.folds)),
        n_splits=len(validation.splits),
        site=study.sites.name if study.sites else None,
        families=study.sample.families is not None,
        prior=model.prior,
        kaplan_meier=study.outcomes.kaplan_meier,
        n_candidates=len(candidates),
        n_selected=n_selected,
        events_per_candidate=fewer / len(candidates) if candidates else None,
        events_per_predictor=fewer / n_selected if n_selected else None,
        n_incomplete=int(missing.any(axis=0).sum()),
        missing={
            one.name: int(gaps.sum()) for one, gaps in zip(candidates, missing, strict=True) if gaps.any()
        },
        left_out=left_out_records(study.outcomes.left_out),
        notes=study.notes,
        simulated=model.simulated,
        settings=settings,
    )


def _inputs(table: Path, people: People, study: _Study, settings: RiskFitSettings) -> dict[str, Path | str]:
    family = study.analysis.metrics.settings.family if study.analysis else None
    names = [settings.outcome, settings.follow_up, settings.family or family]
    inputs = table_inputs(table, people, [*names, *(one.name for one in study.sample.candidates)])
    if study.sites:
        inputs["sites"] = content_hash(study.sites.codes.tolist())
    if settings.imaging:
        files = (settings.imaging / name for name in (*ANALYSIS_FILES, SPLITS_NAME))
        inputs |= {f"imaging {path.name}": path for path in files if path.is_file()}
    return inputs
