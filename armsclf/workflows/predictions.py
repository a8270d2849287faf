"""The table of a saved model's verdicts, with the reasons to distrust them."""

import numpy as np
import pandas as pd

from armsclf.cohort import Roster
from armsclf.learning.pairs import describe_pairs
from armsclf.learning.residuals import SITE
from armsclf.learning.scoring import Scored
from armsclf.store.classifier import SavedModel


def prediction_table(model: SavedModel, people: Roster, scored: Scored) -> pd.DataFrame:
    """`people` are those who were scored."""
    classifier = model.classifier
    pairs = describe_pairs(classifier.classes)
    table = pd.DataFrame({"participant_id": people.ids})
    if any(people.labels):
        table["true"] = people.labels
    table["predicted"] = np.array(classifier.classes)[scored.predicted]
    raw = pd.DataFrame(scored.values, columns=[pair.column for pair in pairs])
    scaled = pd.DataFrame(
        scored.values / classifier.machines.scales, columns=[pair.scaled_column for pair in pairs]
    )
    flags = _flags(model, people, scored)
    texts = ["; ".join(flags.columns[row]) for row in flags.to_numpy()]
    return table.join([raw, scaled]).assign(
        unlikeness=scored.unlikeness, in_training=scored.in_training, flags=texts
    )


def _flags(model: SavedModel, people: Roster, scored: Scored) -> pd.DataFrame:
    """A column of true or false for each warning, headed by its text."""
    what = "map unlike the training maps" if model.space else "features unlike the training set's"
    flags = {"in the training set": scored.in_training, what: model.training.is_unlike(scored.unlikeness)}
    for name, (low, high) in model.origin.covariate_ranges.items():
        outside = ~people.covariates[name].between(low, high).to_numpy()
        flags[f"{name} outside the training range ({low:g} to {high:g})"] = outside
    for name, unseen in model.classifier.unseen_levels(people.covariates, people.site).items():
        flags[f"{'site' if name == SITE else name} not seen in training"] = np.resize(unseen, len(people))
    return pd.DataFrame(flags)
