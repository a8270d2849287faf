"""Telling whether the people of a validation were used to fit the model."""

from pathlib import Path

import pandas as pd

from armsclf.cohort import match_ids
from armsclf.errors import listing
from armsclf.odds import RiskModel
from armsclf.workflows.files import read_tsv
from armsclf.workflows.risk.outcomes import Outcomes

# Two studies often number their people alike. The same people also have the same outcomes, give or take
# a few that a longer follow-up has changed.
_AGREEING = 0.8


def training_outcomes(path: Path, model: RiskModel) -> pd.Series | None:
    """The outcomes that the model at `path` was fitted on, if its probabilities.tsv still lies beside it."""
    beside = path.with_name("probabilities.tsv")
    if model.cohort_hash is None or not beside.is_file():
        return None
    try:
        events = read_tsv(beside).set_index("participant_id")["outcome"].isin(["1"])
    except (KeyError, ValueError):
        return None
    return events if Outcomes(model.outcome, events, {}).cohort_hash == model.cohort_hash else None


def without_training_people(outcomes: Outcomes, training: pd.Series | None, notes: list[str]) -> Outcomes:
    if training is None:
        notes.append(
            "Without the probabilities.tsv of `armsclf risk fit` beside the model, it cannot be checked "
            "whether some of these people were used to fit it."
        )
        return outcomes
    if not (matches := match_ids(training.index, outcomes.ids)):
        return outcomes
    shared = list(matches.values())
    before, now = training[list(matches)].to_numpy(), outcomes.events[shared].to_numpy()
    if all((before == now)[side].sum() >= _AGREEING * side.sum() for side in (before, ~before)):
        return outcomes.without(dict.fromkeys(shared, "the model was fitted on this person"))
    notes.append(
        f"The IDs {listing(shared)} are also in the model's training table, but many have another outcome, "
        "so they count as other people. If they are the same, this is no external validation."
    )
    return outcomes
