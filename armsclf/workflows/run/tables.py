"""The tables that an analysis writes."""

import numpy as np
import pandas as pd

from armsclf.arrays import Floats
from armsclf.cohort import describe_groups
from armsclf.learning.cross_validation import CrossValidation
from armsclf.learning.pairs import describe_pairs
from armsclf.learning.performance.base import inflation_of
from armsclf.learning.performance.subgroups import subgroup_table
from armsclf.learning.scoring import Scored, score_source
from armsclf.store.classifier import SavedModel
from armsclf.store.quality import as_written
from armsclf.workflows.predictions import outcome_table, prediction_table, sources_column, value_columns
from armsclf.workflows.quality import of_all_sources
from armsclf.workflows.run.inputs import VOLUME_TITLES, Inputs


def analysis_tables(
    inputs: Inputs, cv: CrossValidation, null: Floats, model: SavedModel
) -> dict[str, pd.DataFrame]:
    selection = inputs.plan.selection
    tables = {
        "predictions": _predictions(inputs, cv, model),
        "splits": _splits(inputs, cv, model),
        "cohort": selection.frame,
        "groups": _groups(inputs),
        "subgroups": _subgroups(inputs, cv),
    }
    if model.classes:
        tables["calibration"] = _calibration(inputs, cv, model)
    # Scans have their verdicts in OUT's own table.
    if judged := {
        name: each.quality
        for name, each in inputs.sources.items()
        if not (each.space and inputs.plan.cohort.images == "scans")
    }:
        tables["qc"] = as_written(of_all_sources(judged))
    if len(null):
        tables["permutations"] = _permutations(cv, null, model)
    if len(selection.unlabelled):
        tables["unlabelled"] = _unlabelled(inputs, model)
    return tables


def _predictions(inputs: Inputs, cv: CrossValidation, model: SavedModel) -> pd.DataFrame:
    people = inputs.plan.selection.training
    columns = value_columns(model.model.readout, cv.values, cv.scaled_values) | cv.columns
    table = outcome_table(people).join(pd.DataFrame(columns))
    table.insert(1, "fold", cv.folds[0].outer + 1)
    groups = {name: values for name, values in (("site", people.site), ("family", people.family)) if values}
    return table.assign(
        **sources_column({name: each.present for name, each in cv.sample.sources.items()}), **groups
    )


def _splits(inputs: Inputs, cv: CrossValidation, model: SavedModel) -> pd.DataFrame:
    outcomes, parts = outcome_table(inputs.plan.selection.training), []
    for number, split in enumerate(cv.splits, 1):
        part = outcomes.join(
            pd.DataFrame(value_columns(model.model.readout, split.values, split.scaled_values))
        )
        part.insert(1, "fold", split.folds.outer + 1)
        part.insert(0, "split", number)
        parts.append(part)
    return pd.concat(parts, ignore_index=True)


def _calibration(inputs: Inputs, cv: CrossValidation, model: SavedModel) -> pd.DataFrame:
    """For each fold, its training people's values from models that never saw the fold."""
    outcomes, parts = outcome_table(inputs.plan.selection.training), []
    columns = [pair.scaled_column for pair in describe_pairs(model.classes)]
    for number, split in enumerate(cv.splits, 1):
        fold, person = np.nonzero(split.folds.outer != np.arange(len(split.nested))[:, None])
        places = pd.DataFrame({"split": number, "outer_fold": fold + 1})
        values = pd.DataFrame(split.nested[fold, :, person], columns=columns)
        parts.append(places.join([outcomes.iloc[person].reset_index(drop=True), values]))
    return pd.concat(parts, ignore_index=True)


def _groups(inputs: Inputs) -> pd.DataFrame:
    selection, settings = inputs.plan.selection, inputs.plan.settings
    outcomes, volumes = selection.training.outcomes, inputs.global_volumes
    shown = [
        name for name in volumes if name in selection.described and name in inputs.plan.cohort.people.measured
    ]
    described = pd.concat(
        [selection.described.drop(columns=shown), volumes.rename(columns=VOLUME_TITLES)], axis=1
    )
    if settings.follow_up:
        groups = ["no event", "event"]
        described = pd.concat([outcomes["time"].rename(settings.follow_up), described], axis=1)
        table = describe_groups(described, [groups[int(event)] for event in outcomes["event"]], groups)
        # An event ends the follow-up, so a difference in it says nothing.
        is_time = table["variable"] == settings.follow_up
        table.loc[is_time, ["test", "statistic", "p_value"]] = "", np.nan, np.nan
        return table
    if settings.task == "regression":
        described = pd.concat([outcomes["true"].rename(settings.target), described], axis=1)
        return describe_groups(described, ["all"] * len(outcomes), ["all"])
    return describe_groups(described, selection.training.labels, selection.classes)


def _subgroups(inputs: Inputs, cv: CrossValidation) -> pd.DataFrame:
    variables, held_out = inputs.plan.selection.training.subgroups, (cv.values, cv.scaled_values, cv.columns)
    return subgroup_table(variables, cv.sample.target, *held_out, inflation_of(cv.folds), inputs.plan.sites)


def _permutations(cv: CrossValidation, null: Floats, model: SavedModel) -> pd.DataFrame:
    """The one pair of two classes is the whole. A statistic is negated where lower is better."""
    columns = [cv.sample.target.measure, *(pair.column for pair in describe_pairs(model.classes))]
    return pd.DataFrame(np.broadcast_to(abs(null), (len(null), len(columns))), columns=columns)


def _unlabelled(inputs: Inputs, model: SavedModel) -> pd.DataFrame:
    people = inputs.plan.selection.unlabelled
    scores = {
        name: score_source(
            model.model.sources[name],
            model.sources[name].training,
            each.others,
            people.covariates,
            people.site,
        )
        for name, each in inputs.sources.items()
    }
    table = prediction_table(model, people, Scored.of(model.model, scores))
    return table.drop(columns=people.outcomes.columns, errors="ignore")
