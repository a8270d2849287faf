"""Repeated people: within the table of a risk model, and between it and a validation."""

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from armsclf.arrays import Floats
from armsclf.cohort import match_ids
from armsclf.errors import listing
from armsclf.odds import RiskModel, Risks, RiskSample
from armsclf.screening import agree_beyond_chance, find_repeats, person_key, shared_rows
from armsclf.store.files import read_tsv
from armsclf.store.hashes import content_hash
from armsclf.workflows.refusals import repeated_by_content, repeated_by_id
from armsclf.workflows.risk.outcomes import Outcomes

_DIGITS = 4


def repeat_problems(ids: Sequence[str], sample: RiskSample, allow: Collection[str]) -> Iterator[str]:
    families = None if sample.families is None else sample.families.tolist()
    yield from repeated_by_id(ids, families, allow)
    if sample.candidates:
        pairs, _ = find_repeats(np.column_stack([one.values for one in sample.candidates]), families)
        yield from repeated_by_content(pairs, "findings", ids, allow)


def clinical_log_ratios(risks: Risks, model: RiskModel) -> Floats:
    return np.asarray(risks.log_ratios[:, : len(model.stages)].sum(axis=1))


def fingerprints(findings: pd.DataFrame, model: RiskModel) -> list[str]:
    """A hash of each person's numbers, among the findings that the model uses."""
    # The letter keeps a spreadsheet from reading a number.
    return ["f" + content_hash(row)[:15] for row in _numbers(findings, model)]


def fitted_before(
    outcomes: Outcomes, findings: pd.DataFrame, risks: Risks, path: Path, model: RiskModel, notes: list[str]
) -> list[str]:
    """The IDs of those whom the model at `path` was fitted on. `risks` has the rows of `findings`."""
    if (training := _training_people(path, model)) is None:
        if outcomes.cohort_hash == model.cohort_hash:
            return outcomes.ids
        notes.append(
            "Without the probabilities.tsv of `armsclf risk fit` beside the model, it cannot be checked "
            "whether some of these participants were used to fit it."
        )
        return []
    new = pd.DataFrame({"event": outcomes.events})
    if findings.shape[1] == sum(len(stage.informative) for stage in model.stages):
        new["ratio"] = pd.Series(clinical_log_ratios(risks, model).round(_DIGITS), findings.index)
        new["fingerprint"] = pd.Series(fingerprints(findings, model), findings.index)
    by_id = _by_id(training, new, notes)
    known = {*by_id, *_by_content(training, new.drop(by_id), findings, model)}
    return [one for one in outcomes.ids if one in known]


def _numbers(findings: pd.DataFrame, model: RiskModel) -> Floats:
    names = sorted(one.name for one in model.informative if not one.levels)
    return np.asarray(findings[names].to_numpy(np.float32, na_value=np.nan))


def _training_people(path: Path, model: RiskModel) -> pd.DataFrame | None:
    """From the probabilities.tsv beside the model, if it is still there. 0.1.0 wrote no fingerprints."""
    beside = path.with_name("probabilities.tsv")
    if model.cohort_hash is None or not beside.is_file():
        return None
    try:
        table = read_tsv(beside).set_index("participant_id")
        events, ratios = table["outcome"].isin(["1"]), table["apparent_clinical_log_lr"].astype(float)
    except (KeyError, ValueError):
        return None
    if Outcomes(model.outcome, events, {}).cohort_hash != model.cohort_hash:
        return None
    return table.filter(["fingerprint"]).assign(event=events, ratio=ratios.round(_DIGITS))


def _by_content(
    training: pd.DataFrame, new: pd.DataFrame, findings: pd.DataFrame, model: RiskModel
) -> list[str]:
    if "fingerprint" not in new or "fingerprint" not in training:
        return []
    then, now = (list(zip(one["ratio"], one["fingerprint"], strict=True)) for one in (training, new))
    return list(new.index[shared_rows(then, now, _numbers(findings, model))])


def _by_id(training: pd.DataFrame, new: pd.DataFrame, notes: list[str]) -> list[str]:
    """Two studies often number their people alike, so the data of the shared IDs must agree too."""
    by_person = {person_key(one): one for one in training.index}
    earlier = {one: by_person[key] for one in new.index if (key := person_key(one)) in by_person}
    earlier |= match_ids(new.index, training.index)
    if not earlier:
        return []
    # Both tables may be sorted by outcome, so where there are findings, they must agree beyond the outcomes.
    if "ratio" in new and training["ratio"].nunique() > 1:
        shares = training.groupby("event")["ratio"].value_counts(normalize=True)
    else:
        shares = training[["event"]].value_counts(normalize=True)
    then, now = (
        one[shares.index.names] for one in (training.loc[list(earlier.values())], new.loc[list(earlier)])
    )
    chances = shares.reindex(pd.MultiIndex.from_frame(now), fill_value=0).to_numpy()
    if agree_beyond_chance((then.to_numpy() == now.to_numpy()).all(axis=1), chances):
        return list(earlier)
    notes.append(
        f"The IDs {listing(earlier)} are also in the model's training table, but their outcomes or findings "
        "agree no more than strangers' do, so they count as other participants. If they are the same, "
        "this is no external validation."
    )
    return []
