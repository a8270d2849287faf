"""A saved model's verdict on new people, one at a time, with the reasons to distrust it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from armsclf.arrays import Booleans, Floats, Integers
from armsclf.cohort import Sample
from armsclf.learning import SITE
from armsclf.learning.covariates import covariate_columns
from armsclf.learning.external import Shift
from armsclf.workflows.pairs import pair_columns
from armsclf.workflows.saved_model import SavedModel


@dataclass(frozen=True, eq=False)
class Scored:
    """Arrays have a row for each person. `shift` concerns those who were not in the training set."""

    model: SavedModel
    people: Sample
    scores: Floats
    remainders: Floats
    values: Floats
    unlikeness: Floats
    in_training: Booleans
    shift: Shift | None

    @property
    def predicted(self) -> Integers:
        return self.model.classifier.decide(self.values)

    def of_class(self, name: str) -> Booleans:
        """The new people whose true class this is."""
        return np.asarray([label == name for label in self.people.labels] & ~self.in_training)

    def corrected(self, controls: str) -> "Scored":
        classifier = self.model.classifier
        values = self.model.training.corrected_values(
            classifier.machines,
            self.scores,
            self.remainders,
            self.of_class(controls),
            classifier.classes.index(controls),
        )
        return replace(self, values=values)

    def table(self) -> pd.DataFrame:
        classifier = self.model.classifier
        table = pd.DataFrame({"participant_id": self.people.ids})
        if any(self.people.labels):
            table["true"] = self.people.labels
        table["predicted"] = np.array(classifier.classes)[self.predicted]
        raw = pair_columns(classifier.classes, "column", self.values)
        scaled = pair_columns(classifier.classes, "scaled_column", self.values / classifier.machines.scales)
        flags = self.flags()
        texts = ["; ".join(flags.columns[row]) for row in flags.to_numpy()]
        return table.join([raw, scaled]).assign(
            unlikeness=self.unlikeness, in_training=self.in_training, flags=texts
        )

    def flags(self) -> pd.DataFrame:
        """A column of true or false for each warning, headed by its text."""
        covariates, origin = self.people.covariates, self.model.origin
        what = "map unlike the training maps" if self.model.space else "features unlike the training set's"
        flags = {
            "in the training set": self.in_training,
            what: self.model.training.is_unlike(self.unlikeness),
        }
        for name, (low, high) in origin.covariate_ranges.items():
            outside = ~covariates[name].between(low, high).to_numpy()
            flags[f"{name} outside the training range ({low:g} to {high:g})"] = outside
        for name, unseen in self.model.classifier.unseen_levels(covariates, self.people.site).items():
            flags[f"{'site' if name == SITE else name} not seen in training"] = np.resize(
                unseen, len(covariates)
            )
        return pd.DataFrame(flags)


def score_people(
    model: SavedModel, people: Sample, rows: Iterable[Floats], in_training: Sequence[bool] = ()
) -> Scored:
    classifier, n = model.classifier, len(people)
    known = np.array(in_training or [False] * n)
    scores, remainders, distances = np.empty((n, len(classifier.components))), np.empty(n), np.empty(n)
    total = np.zeros(len(classifier.centre))
    for index, row in enumerate(rows):
        one = slice(index, index + 1)
        residuals = classifier.residuals(
            row[None], people.covariates.iloc[one], people.site and people.site[one]
        )
        scores[one] = classifier.project(residuals)
        remainders[one] = classifier.remainders(residuals, scores[one])
        distances[index] = np.linalg.norm(residuals)
        total += 0 if known[index] else residuals[0]

    coded = classifier.coding.encode(covariate_columns(people.covariates, people.site), n)
    design = np.column_stack([np.ones(n), coded - classifier.coded_mean])
    shift = model.training.shift(total / max(1, (~known).sum()), design[~known])
    values = classifier.machines.decision_values(scores, remainders)
    unlikeness = model.training.unlikeness(distances, design)
    return Scored(model, people, scores, remainders, values, unlikeness, known, shift)
