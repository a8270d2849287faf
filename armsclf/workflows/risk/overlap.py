"""Telling whether the people of a validation were used to fit the model."""

from pathlib import Path

import numpy as np
import pandas as pd

from armsclf.arrays import Floats
from armsclf.cohort import match_ids
from armsclf.errors import listing
from armsclf.odds import RiskModel, Risks
from armsclf.store.files import read_tsv
from armsclf.workflows.risk.outcomes import Outcomes

# Two studies often number their people alike. The same people also have the same outcomes and findings,
# give or take a few corrections.
_AGREEING = 0.8


def clinical_log_ratios(risks: Risks, model: RiskModel) -> Floats:
    return np.asarray(risks.log_ratios[:, : len(model.stages)].sum(axis=1))


def _training_people(path: Path, model: RiskModel) -> pd.DataFrame | None:
    """Those whom the model at `path` was fitted on, if its probabilities.tsv still lies beside it."""
    beside = path.with_name("probabilities.tsv")
    if model.cohort_hash is None or not beside.is_file():
        return None
    try:
        table = read_tsv(beside).set_index("participant_id")
        events, findings = table["outcome"].isin(["1"]), table["apparent_clinical_log_lr"].astype(float)
    except (KeyError, ValueError):
        return None
    if Outcomes(model.outcome, events, {}).cohort_hash != model.cohort_hash:
        return None
    return pd.DataFrame({"event": events, "findings": findings})


def fitted_before(
    outcomes: Outcomes, findings: pd.Series | None, path: Path, model: RiskModel, notes: list[str]
) -> list[str]:
    """The training people's IDs. `findings` are the clinical log ratios, or None if columns are lacking."""
    if (training := _training_people(path, model)) is None:
        if outcomes.cohort_hash == model.cohort_hash:
            return outcomes.ids
        notes.append(
            "Without the probabilities.tsv of `armsclf risk fit` beside the model, it cannot be checked "
            "whether some of these people were used to fit it."
        )
        return []
    if not (matches := match_ids(training.index, outcomes.ids)):
        return []
    shared, training = list(matches.values()), training.loc[list(matches)]
    before, now = training["event"].to_numpy(), outcomes.events[shared].to_numpy()
    checks = [now[before], ~now[~before]]
    if findings is not None:
        checks.append(np.isclose(findings[shared], training["findings"], atol=1e-4))
    if all(agrees.sum() >= _AGREEING * len(agrees) for agrees in checks):
        return shared
    notes.append(
        f"The IDs {listing(shared)} are also in the model's training table, but many have other "
        "outcomes or findings, so they count as other people. If they are the same, "
        "this is no external validation."
    )
    return []
