"""Tables 3 and 4 of Koutsouleris et al. 2009, with intervals and each pair's AUC."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from armsclf.arrays import Floats, Integers
from armsclf.learning.folds import Folds
from armsclf.learning.pairs import Pair, describe_pairs
from armsclf.learning.targets.classes import class_pairs
from armsclf.stats.delong import mean_roc, paired_aucs
from armsclf.stats.estimates import Estimate, family_inflation, mean_of_shares, proportion
from armsclf.stats.records import Record
from armsclf.stats.two_by_two import Counts, Rates, accuracy

if TYPE_CHECKING:
    import pandas as pd

# Everyone trains the models that test the others, which correlates their errors. Set by measured coverage.
CROSS_VALIDATION_INFLATION = 2.5


class ClassPerformance(Rates):
    """One class against the rest."""

    name: str


class PairPerformance(Rates, Pair):
    """A pair's own decision value, on the people of its two classes."""

    auc: Estimate
    p_value: float | None = None


class Performance(Record):
    """`confusion` is true by predicted. The balanced accuracy is unknown unless every class has people."""

    n: int
    classes: list[str]
    confusion: list[list[int]]
    accuracy: Estimate
    balanced_accuracy: Estimate
    per_class: list[ClassPerformance]
    pairs: list[PairPerformance]
    interval_methods: dict[str, str]

    @property
    def class_sizes(self) -> dict[str, int]:
        return {name: sum(row) for name, row in zip(self.classes, self.confusion, strict=True)}


def performance(
    true: Integers,
    predicted: Integers,
    decision_values: Floats,
    classes: Sequence[str],
    folds: Folds | None = None,
) -> Performance:
    """Score predictions, with decision values of shape (people, pairs). Classes may be absent from `true`.

    Give `folds` for cross-validated predictions: intervals widen, and AUCs compare people within a fold.
    """
    true, predicted = np.asarray(true, dtype=np.intp), np.asarray(predicted, dtype=np.intp)
    inflation = 1.0 if folds is None else CROSS_VALIDATION_INFLATION * family_inflation(folds.families)
    strata = None if folds is None or folds.validation == "leave-one-out" else folds.outer

    def rates(counts: Counts) -> Rates:
        return accuracy(counts, method="wilson", inflation=inflation)

    confusion = np.zeros((len(classes), len(classes)), np.intp)
    np.add.at(confusion, (true, predicted), 1)
    per_class = [
        ClassPerformance(name=name, **dict(rates(Counts.of(predicted == code, true == code))))
        for code, name in enumerate(classes)
    ]
    pairs, indices = [], class_pairs(len(classes))
    by_pair = np.reshape(decision_values, (len(true), len(indices))).T
    for values, pair, (first, second) in zip(by_pair, describe_pairs(classes), indices, strict=True):
        own = (true == first) | (true == second)
        positive, within = true[own] == second, None if strata is None else strata[own]
        auc = paired_aucs(values[own], positive, within, inflation, by_comparisons=True).newcombe(0)
        pairs.append(
            PairPerformance(**dict(pair), **dict(rates(Counts.of(values[own] > 0, positive))), auc=auc)
        )
    return Performance(
        n=len(true),
        classes=list(classes),
        confusion=confusion.tolist(),
        accuracy=proportion(int(confusion.trace()), len(true), method="wilson", inflation=inflation),
        balanced_accuracy=mean_of_shares([each.sensitivity for each in per_class]),
        per_class=per_class,
        pairs=pairs,
        interval_methods=_interval_methods(inflation),
    )


def pair_roc(pair: Pair, predictions: "pd.DataFrame", by_fold: bool) -> tuple[Floats, Floats]:
    """False-positive rates and sensitivities of the curve whose area is the pair's AUC."""
    own = predictions[predictions["true"].isin([pair.negative, pair.positive])]
    positive, folds = (
        (own["true"] == pair.positive).to_numpy(bool),
        own["fold"].to_numpy() if by_fold else None,
    )
    return mean_roc(own[pair.scaled_column].to_numpy(float), positive, folds, by_comparisons=True)


def _interval_methods(inflation: float) -> dict[str, str]:
    widened = "" if inflation == 1 else f", with {inflation:.3g} times the variance"
    return {
        "proportions": f"Wilson's score interval{widened}",
        "balanced accuracy": f"MOVER on Wilson's score intervals{widened}",
        "AUC": f"Newcombe's score interval{widened}",
    }
