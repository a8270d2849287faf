"""Tables 3 and 4 of Koutsouleris et al. 2009, with intervals and each pair's AUC."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from armsclf.arrays import Floats, Integers
from armsclf.learning.folds import Folds
from armsclf.learning.intervals import Estimate, auc_interval, mean_of, proportion
from armsclf.learning.sample import class_pairs

# Everyone trains the models that test the others, which correlates their errors. Set by measured coverage.
CROSS_VALIDATION_INFLATION = 2.5


@dataclass(frozen=True)
class Rates:
    """The figures of a two-by-two table, as shares. None where the people do not define one."""

    tp: int
    tn: int
    fp: int
    fn: int
    sensitivity: Estimate | None
    specificity: Estimate | None
    accuracy: Estimate | None
    balanced_accuracy: Estimate | None
    fpr: Estimate | None
    ppv: Estimate | None
    npv: Estimate | None

    @classmethod
    def from_counts(cls, tp: int, tn: int, fp: int, fn: int, inflation: float = 1) -> "Rates":
        sensitivity, specificity = proportion(tp, tp + fn, inflation), proportion(tn, tn + fp, inflation)
        both = sensitivity and specificity  # with one class only, PPV and NPV are 0 or 1 for any model
        return cls(
            tp,
            tn,
            fp,
            fn,
            sensitivity=sensitivity,
            specificity=specificity,
            accuracy=proportion(tp + tn, tp + tn + fp + fn, inflation),
            balanced_accuracy=mean_of([sensitivity, specificity]),
            fpr=proportion(fp, tn + fp, inflation),
            ppv=proportion(tp, tp + fp, inflation) if both else None,
            npv=proportion(tn, tn + fn, inflation) if both else None,
        )

    def as_dict(self) -> dict[str, Any]:
        counts = {name: getattr(self, name) for name in ("tp", "tn", "fp", "fn")}
        return counts | _flatten(**{name: value for name, value in vars(self).items() if name not in counts})


@dataclass(frozen=True)
class PairPerformance:
    """A pair's own SVM on the people of its two classes."""

    negative: str
    positive: str
    rates: Rates
    auc: Estimate | None

    def as_dict(self) -> dict[str, Any]:
        names = {"negative": self.negative, "positive": self.positive}
        return names | self.rates.as_dict() | _flatten(auc=self.auc)


@dataclass(frozen=True, eq=False)
class Performance:
    """`confusion` is true by predicted. The balanced accuracy is None unless every class has people."""

    classes: tuple[str, ...]
    confusion: Integers
    pairs: tuple[PairPerformance, ...] = ()
    inflation: float = 1

    @property
    def n(self) -> int:
        return int(self.confusion.sum())

    @property
    def accuracy(self) -> Estimate | None:
        return proportion(int(self.confusion.trace()), self.n, self.inflation)

    @property
    def balanced_accuracy(self) -> Estimate | None:
        return mean_of([rates.sensitivity for rates in self.per_class])

    @property
    def per_class(self) -> list[Rates]:
        """Each class against the rest."""
        tp = self.confusion.diagonal()
        fp, fn = self.confusion.sum(axis=0) - tp, self.confusion.sum(axis=1) - tp
        tables = np.column_stack([tp, self.n - tp - fp - fn, fp, fn]).tolist()
        return [Rates.from_counts(tp, tn, fp, fn, self.inflation) for tp, tn, fp, fn in tables]

    def as_dict(self) -> dict[str, Any]:
        """Plain values for JSON. A figure's interval stands under its name with `_ci` added."""
        classes = zip(self.classes, self.per_class, strict=True)
        widened = "" if self.inflation == 1 else f", with {self.inflation:.3g} times the variance"
        return {
            "n": self.n,
            "classes": list(self.classes),
            "confusion": self.confusion.tolist(),
            **_flatten(accuracy=self.accuracy, balanced_accuracy=self.balanced_accuracy),
            "per_class": [{"name": name, **rates.as_dict()} for name, rates in classes],
            "pairs": [pair.as_dict() for pair in self.pairs],
            "interval_methods": {
                "proportions": f"Wilson's score interval{widened}",
                "balanced accuracy": f"MOVER on Wilson's score intervals{widened}",
                "AUC": f"Newcombe's score interval{widened}",
            },
        }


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
    true = np.asarray(true, dtype=np.intp)
    strata: Integers = np.zeros(len(true), np.intp)
    inflation = 1.0
    if folds is not None:
        # Relatives count as one person, which is the worst case.
        inflation = CROSS_VALIDATION_INFLATION * float(np.bincount(folds.families)[folds.families].mean())
        strata = strata if folds.validation == "leave-one-out" else folds.outer

    confusion = np.zeros((len(classes), len(classes)), np.intp)
    np.add.at(confusion, (true, np.asarray(predicted, dtype=np.intp)), 1)
    pairs, indices = [], class_pairs(len(classes))
    by_pair = np.reshape(decision_values, (len(true), len(indices))).T
    for values, (first, second) in zip(by_pair, indices, strict=True):
        negative, positive = true == first, true == second
        tp, fp = int((values[positive] > 0).sum()), int((values[negative] > 0).sum())
        rates = Rates.from_counts(tp, int(negative.sum()) - fp, fp, int(positive.sum()) - tp, inflation)
        groups = [
            (values[negative & (strata == s)], values[positive & (strata == s)]) for s in np.unique(strata)
        ]
        pairs.append(PairPerformance(classes[first], classes[second], rates, _auc(groups, inflation)))
    return Performance(tuple(classes), confusion, tuple(pairs), inflation)


def _auc(groups: list[tuple[Floats, Floats]], inflation: float) -> Estimate | None:
    """The share of comparisons within groups that the positive person wins; a tie is half a win."""
    sizes = [(len(negative), len(positive)) for negative, positive in groups]
    comparisons = sum(m * n for m, n in sizes)
    if comparisons == 0:
        return None
    lead = sum(float(np.sign(positive[:, None] - negative).sum()) for negative, positive in groups)
    return auc_interval((1 + lead / comparisons) / 2, sizes, inflation)


def _flatten(**estimates: Estimate | None) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, estimate in estimates.items():
        flat[name] = estimate and estimate.value
        flat[f"{name}_ci"] = estimate and [estimate.low, estimate.high]
    return flat
