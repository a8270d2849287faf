"""Tables 3 and 4 of Koutsouleris et al. 2009, with intervals and each pair's AUC."""

from typing import TYPE_CHECKING

import numpy as np

from armsclf.arrays import Floats, Integers
from armsclf.learning.pairs import Pair, describe_pairs
from armsclf.learning.performance.base import Figures, widened
from armsclf.learning.targets.classes import Classes
from armsclf.stats.calibration import Calibration, measure_calibration
from armsclf.stats.delong import mean_roc, paired_aucs
from armsclf.stats.estimates import Estimate, proportion
from armsclf.stats.roc import has_both
from armsclf.stats.two_by_two import Counts, Rates, accuracy

if TYPE_CHECKING:
    import pandas as pd


class ClassPerformance(Rates):
    """One class against the rest."""

    name: str


class PairPerformance(Rates, Pair):
    """A pair's own decision value, on the people of its two classes."""

    auc: Estimate
    p_value: float | None = None


class ClassCalibration(Calibration):
    """Of one class's probability, against the rest."""

    name: str


class ClassesPerformance(Figures):
    """`confusion` is true by predicted. The balanced accuracy is unknown unless every class has people."""

    measure = "balanced_accuracy"
    classes: list[str]
    confusion: list[list[int]]
    accuracy: Estimate
    balanced_accuracy: Estimate
    per_class: list[ClassPerformance]
    pairs: list[PairPerformance]
    calibration: list[ClassCalibration] = []
    brier: float | None = None

    @property
    def blind_score(self) -> float:
        return 1 / len(self.classes)

    @property
    def n_scarcest(self) -> int:
        return min(self.class_sizes.values())

    @property
    def class_sizes(self) -> dict[str, int]:
        return {name: sum(row) for name, row in zip(self.classes, self.confusion, strict=True)}


def classes_performance(
    target: Classes,
    values: Floats,
    scaled: Floats,
    probabilities: Floats | None = None,
    inflation: float = 1,
    strata: Integers | None = None,
) -> ClassesPerformance:
    """From values of shape (pairs, people) and probabilities of shape (classes, people).

    Classes may have nobody. AUCs are those of the `scaled` values, and compare people within `strata`.
    """
    true, predicted, classes = target.codes, target.decide(values), target.names

    def rates(counts: Counts) -> Rates:
        return accuracy(counts, method="wilson", inflation=inflation)

    confusion = np.zeros((len(classes), len(classes)), np.intp)
    np.add.at(confusion, (true, predicted), 1)
    per_class = [
        ClassPerformance(name=name, **dict(rates(Counts.of(predicted == code, true == code))))
        for code, name in enumerate(classes)
    ]
    pairs = []
    for of_pair, pair, (first, second) in zip(scaled, describe_pairs(classes), target.pairs, strict=True):
        own = (true == first) | (true == second)
        positive, within = true[own] == second, None if strata is None else strata[own]
        auc = paired_aucs(of_pair[own], positive, within, inflation, by_comparisons=True).newcombe(0)
        pairs.append(
            PairPerformance(**dict(pair), **dict(rates(Counts.of(of_pair[own] > 0, positive))), auc=auc)
        )
    return ClassesPerformance(
        n=len(true),
        classes=list(classes),
        confusion=confusion.tolist(),
        accuracy=proportion(int(confusion.trace()), len(true), method="wilson", inflation=inflation),
        balanced_accuracy=target.estimate(values, inflation),
        per_class=per_class,
        pairs=pairs,
        interval_methods=_interval_methods(inflation),
        calibration=[] if probabilities is None else _calibrations(target, probabilities, inflation),
        brier=None if probabilities is None or not len(true) else _brier(target, probabilities),
    )


def _calibrations(target: Classes, probabilities: Floats, inflation: float) -> list[ClassCalibration]:
    """With two classes, the first's says the same as the second's."""
    calibrations = []
    for code in range(1 if len(target.names) == 2 else 0, len(target.names)):
        if has_both(own := target.codes == code):
            found = measure_calibration(probabilities[code].clip(1e-9, 1 - 1e-9), own, inflation)
            calibrations.append(ClassCalibration(name=target.names[code], **dict(found)))
    return calibrations


def _brier(target: Classes, probabilities: Floats) -> float:
    """Half the squared errors of all classes, which for two classes is the usual Brier score."""
    members = target.codes == np.arange(len(target.names))[:, None]
    return float(((probabilities - members) ** 2).sum(axis=0).mean() / 2)


def pair_roc(pair: Pair, predictions: "pd.DataFrame", within: str | None) -> tuple[Floats, Floats]:
    """False-positive rates and sensitivities of the curve whose area is the pair's AUC.

    People are compared `within` the values of that column.
    """
    own = predictions[predictions["true"].isin([pair.negative, pair.positive])]
    positive = (own["true"] == pair.positive).to_numpy(bool)
    folds = own[within].to_numpy() if within else None
    return mean_roc(own[pair.scaled_column].to_numpy(float), positive, folds, by_comparisons=True)


def _interval_methods(inflation: float) -> dict[str, str]:
    return {
        "proportions": f"Wilson's score interval{widened(inflation)}",
        "balanced accuracy": f"MOVER on Wilson's score intervals{widened(inflation)}",
        "AUC": f"Newcombe's score interval{widened(inflation)}",
    }
