"""The tables of a model's verdicts, with the reasons to distrust them."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from armsclf.arrays import Booleans, Floats
from armsclf.cohort import Roster
from armsclf.learning.model import AnyReadout
from armsclf.learning.pairs import describe_pairs
from armsclf.learning.residuals import SITE, covariate_columns
from armsclf.learning.scoring import Scored
from armsclf.learning.targets.classes import ClassReadout
from armsclf.learning.targets.numbers import NumberReadout, Numbers
from armsclf.store.classifier import SavedModel


def value_columns(readout: AnyReadout, values: Floats, scaled: Floats) -> dict[str, Floats]:
    """A model's values, of shape (outputs, people), under the names that they have in every table."""
    if not isinstance(readout, ClassReadout):
        return {"predicted" if isinstance(readout, NumberReadout) else "risk_score": values[0]}
    pairs = describe_pairs(readout.classes)
    return {
        "predicted": np.array(readout.classes)[readout.decide(values)],
        **dict(zip((pair.column for pair in pairs), values, strict=True)),
        **dict(zip((pair.scaled_column for pair in pairs), scaled, strict=True)),
    }


def outcome_table(people: Roster) -> pd.DataFrame:
    """The IDs and, if anyone has them, the true outcomes."""
    outcomes = people.outcomes if people.outcomes.notna().any(axis=None) else people.outcomes[[]]
    outcomes = outcomes.astype({"event": "Int64"} if "event" in outcomes else {})
    return outcomes.rename_axis("participant_id").reset_index()


def sources_column(present: Mapping[str, Booleans]) -> dict[str, list[str]]:
    """With several sources, those from which each person was scored."""
    names, table = np.array(list(present)), np.column_stack(list(present.values()))
    return {"sources": [", ".join(names[row]) for row in table]} if len(names) > 1 else {}


def prediction_table(saved: SavedModel, people: Roster, scored: Scored) -> pd.DataFrame:
    """`people` are those who were scored."""
    readout, values, table = saved.model.readout, scored.values, outcome_table(people)
    has_numbers = isinstance(readout, NumberReadout) and "true" in table
    columns = value_columns(readout, values, values / saved.model.scales[:, None])
    columns |= readout.columns(values, Numbers.of(table["true"].to_numpy(float)) if has_numbers else None)
    flags = _flags(saved, people, scored)
    return table.join(pd.DataFrame(columns)).assign(
        **sources_column({name: each.present for name, each in scored.sources.items()}),
        unlikeness=np.fmax.reduce([each.unlikeness for each in scored.sources.values()]),
        in_training=scored.in_training,
        flags=["; ".join(flags.columns[row]) for row in flags.to_numpy()],
    )


def _flags(saved: SavedModel, people: Roster, scored: Scored) -> pd.DataFrame:
    """A column of true or false for each warning, headed by its text."""
    flags = {"in the training set": scored.in_training}
    columns = covariate_columns(people.covariates, people.site)
    for name, source in scored.sources.items():
        what = (
            "map unlike the training maps"
            if saved.sources[name].space
            else f"{name} unlike the training set's"
        )
        flags |= {
            what: source.training.is_unlike(source.unlikeness),
            f"scored without {name}": ~source.present,
        }
    for name, (low, high) in saved.origin.covariate_ranges.items():
        outside = (columns[name] < low) | (columns[name] > high)
        flags[f"{name} outside the training range ({low:g} to {high:g})"] = outside
    for source in scored.sources.values():
        for name, unseen in source.model.coding.unseen(columns, len(people)).items():
            text = f"{'site' if name == SITE else name} not seen in training"
            flags[text] = flags.get(text, False) | (unseen & source.present)
    return pd.DataFrame(flags)
