"""A saved model's verdict on new people, one at a time, with the reasons to distrust it."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple

import numpy as np
import pandas as pd

from armsclf.arrays import Booleans, Floats, Integers
from armsclf.cohort import Roster
from armsclf.learning import SITE
from armsclf.learning.covariates import covariate_columns
from armsclf.learning.external import Shift
from armsclf.learning.model import BATCH
from armsclf.workflows.pairs import pair_columns
from armsclf.workflows.saved_model import SavedModel


@dataclass(frozen=True, eq=False)
class Scored:
    """Arrays have a row for each person. `shift` concerns those who were not in the training set."""

    model: SavedModel
    people: Roster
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


class Row(NamedTuple):
    """The scaled map or the features of the person at this position."""

    person: int
    values: Floats
    in_training: bool = False


def score_people(model: SavedModel, people: Roster, rows: Iterable[Row]) -> Scored:
    """Score those who have a row, a few at a time. There must be at least one."""
    classifier, rows = model.classifier, iter(rows)
    present, known, parts = list[int](), list[bool](), []
    total = np.zeros(len(classifier.centre))
    while batch := list(islice(rows, BATCH)):
        residuals = np.empty((len(batch), len(total)))
        for residual, row in zip(residuals, batch, strict=True):
            person = people.take([row.person])
            residual[:] = classifier.residuals(row.values[None], person.covariates, person.site)[0]
            total += 0 if row.in_training else residual
            present.append(row.person)
            known.append(row.in_training)
        scores = classifier.project(residuals)
        parts.append((scores, classifier.remainders(residuals, scores), [*map(np.linalg.norm, residuals)]))
    scores, remainders, distances = (np.concatenate(part) for part in zip(*parts, strict=True))

    people, new = people.take(present), ~np.array(known)
    coded = classifier.coding.encode(covariate_columns(people.covariates, people.site), len(people))
    design = np.column_stack([np.ones(len(people)), coded - classifier.coded_mean])
    shift = model.training.shift(total / max(1, new.sum()), design[new])
    values = classifier.machines.decision_values(scores, remainders)
    unlikeness = model.training.unlikeness(distances, design)
    return Scored(model, people, scores, remainders, values, unlikeness, ~new, shift)
