"""Classes as a target: their pairs, the rule that names one class, and balanced accuracy."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from itertools import combinations
from typing import TYPE_CHECKING, Literal, Self

import numpy as np
from pydantic import NonNegativeFloat, model_validator

from armsclf.arrays import Booleans, Floats, Integers
from armsclf.learning.targets.base import Hypothesis, Readout, Target
from armsclf.stats.estimates import Estimate, mean_of_shares, proportion
from armsclf.stats.permutations import LogLikelihood, TabledLikelihood

if TYPE_CHECKING:
    from armsclf.learning.moments import Moments

Rule = Literal["largest", "vote"]
# Above 0, so that even a useless model's probabilities rank the classes as its values do.
_SLOPES = (1e-6, 100.0)


class ClassReadout(Readout):
    """A class's probability is proportional to its share times exp(slope × its score by the rule).

    Models of format 1 have neither a slope nor shares, and give no probabilities.
    """

    task: Literal["classes"] = "classes"
    classes: list[str]
    rule: Rule
    slope: NonNegativeFloat | None = None
    shares: list[NonNegativeFloat] = []

    @model_validator(mode="after")
    def _has_each_class_once(self) -> Self:
        if len(set(self.classes)) < len(self.classes) or len(self.shares) not in (0, len(self.classes)):
            raise ValueError("the classes do not match their shares")
        return self

    def decide(self, values: Floats) -> Integers:
        return decide(values, len(self.classes), self.rule).astype(np.intp)

    def probabilities(self, values: Floats, equal_shares: bool = False) -> Floats:
        """Of shape (classes, people)."""
        from scipy.special import softmax

        log_odds = (self.slope or 0) * np.array(class_scores(values, len(self.classes), self.rule))
        return np.asarray(
            softmax(log_odds if equal_shares else log_odds + np.log(self.shares)[:, None], axis=0)
        )

    def columns(self, values: Floats, target: Target | None) -> dict[str, Floats]:
        if self.slope is None:
            return {}
        return dict(zip(map(probability_column, self.classes), self.probabilities(values), strict=True))


def probability_column(name: str) -> str:
    return f"probability_{name}"


@dataclass(frozen=True, eq=False)
class Classes(Target):
    """`codes` index `names`. A learner gives a decision value for each pair, and `rule` decides by them."""

    codes: Integers
    names: tuple[str, ...]
    rule: Rule = "largest"
    measure = "balanced_accuracy"

    def __post_init__(self) -> None:
        object.__setattr__(self, "codes", np.asarray(self.codes, dtype=np.intp))
        object.__setattr__(self, "names", tuple(self.names))
        if not np.isin(self.codes, range(len(self.names))).all():
            raise ValueError("Codes must be indices into the classes.")

    @property
    def pairs(self) -> list[tuple[int, int]]:
        return class_pairs(len(self.names))

    @property
    def n_outputs(self) -> int:
        return len(self.pairs)

    def take(self, people: Booleans) -> Self:
        return replace(self, codes=self.codes[people])

    def decide(self, values: Floats) -> Integers:
        return decide(values, len(self.names), self.rule)

    def responses(self, codes: Integers) -> Floats:
        """−1 for a pair's first class, and 1 for its second."""
        table = np.full((len(self.pairs), len(self.names)), np.nan)
        np.put_along_axis(table, np.array(self.pairs), [[-1, 1]], axis=1)
        return np.ascontiguousarray(table[:, codes].transpose(1, 0, 2))

    def contrasts(self, codes: Integers) -> Floats:
        """`responses` for least squares: each class is weighted by its inverse size, and the others have 0.

        They sum to 0. A pair that lacks a class has 0 for everyone.
        """
        responses = self.responses(codes)
        sides = np.array([responses < 0, responses > 0])
        sizes = sides.sum(axis=3, keepdims=True)
        first, second = sides / np.maximum(sizes, 1)
        return np.asarray((second - first) * sizes.all(axis=0) * codes.shape[1] / 2)

    def centre_and_scale(self, moments: "Moments") -> tuple[Floats, Floats]:
        """The midpoint of the two classes' means, and the SD within them."""
        return moments.midpoint, moments.residual_sd

    def score(self, values: Floats, codes: Integers) -> Floats:
        return _balanced_accuracy(self.decide(values), codes, range(len(self.names)))

    def influence(self, values: Floats) -> Floats:
        right, sizes = self.decide(values) == self.codes, np.bincount(self.codes)
        recalls = np.bincount(self.codes, right) / np.maximum(sizes, 1)
        freedom = np.sqrt(sizes * np.maximum(sizes - 1, 1))
        return np.asarray((right - recalls[self.codes]) / freedom[self.codes] / np.count_nonzero(sizes))

    def estimate(self, values: Floats, inflation: float = 1) -> Estimate:
        """Unknown unless every class has people."""
        right = self.decide(values) == self.codes
        share = partial(proportion, method="wilson", inflation=inflation)
        classes = (self.codes == code for code in range(len(self.names)))
        return mean_of_shares([share(int(right[own].sum()), int(own.sum())) for own in classes])

    def hypotheses(self) -> list[Hypothesis]:
        """A pair is tested by moving its own labels alone, since the other classes may truly differ."""
        of_pairs = [
            Hypothesis(np.isin(self.codes, pair), partial(_pair_score, output, pair))
            for output, pair in enumerate(self.pairs if len(self.pairs) > 1 else ())
        ]
        return [*super().hypotheses(), *of_pairs]

    def log_likelihood(self, covariates: Floats) -> LogLikelihood:
        """By ridge logistic regression."""
        from sklearn.linear_model import LogisticRegression

        table = LogisticRegression(max_iter=1000).fit(covariates, self.codes).predict_log_proba(covariates)
        return TabledLikelihood(table)

    def readout(self, held_out: Floats) -> ClassReadout:
        """The likeliest slope, after Platt's smoothing of the labels, which keeps it finite."""
        from scipy.optimize import brentq
        from scipy.special import softmax

        n_classes, sizes = len(self.names), np.bincount(self.codes, minlength=len(self.names))
        shares = np.maximum(sizes, 0.5) / np.maximum(sizes, 0.5).sum()
        scores = np.array(class_scores(held_out, n_classes, self.rule))  # (classes, splits, people)
        own = np.arange(n_classes)[:, None, None] == self.codes
        smoothed = (own * sizes[self.codes] + 1) / (sizes[self.codes] + n_classes)

        def gradient(slope: float) -> float:
            fitted = softmax(slope * scores + np.log(shares)[:, None, None], axis=0)
            return float(((fitted - smoothed) * scores).sum())

        least, most = _SLOPES
        if gradient(least) >= 0:
            slope = least
        else:
            slope = most if gradient(most) <= 0 else brentq(gradient, least, most)
        return ClassReadout(classes=list(self.names), rule=self.rule, slope=slope, shares=shares.tolist())


def _pair_score(output: int, pair: tuple[int, int], values: Floats, codes: Integers) -> Floats:
    return _balanced_accuracy(np.where(values[..., output, :] > 0, pair[1], pair[0]), codes, pair)


def _balanced_accuracy(predicted: Integers, codes: Integers, classes: Sequence[int]) -> Floats:
    """Over those of the classes that have people."""
    members = codes[:, :, None] == np.array(classes)
    sizes = members.sum(axis=1)
    right = (predicted == codes).astype(np.float32)
    hits = (right[..., None, :] @ members.astype(np.float32))[..., 0, :]  # whole numbers, so exact
    recalls = hits / np.maximum(sizes, 1)
    return np.asarray(recalls.sum(axis=-1) / np.maximum((sizes > 0).sum(axis=-1), 1))


def class_pairs(n_classes: int) -> list[tuple[int, int]]:
    """Every pair of classes, in the order of decision values. The second of a pair is the positive one."""
    return list(combinations(range(n_classes), 2))


def class_scores(values: Floats, n_classes: int, rule: str) -> list[Floats]:
    """Each class's score, of shape (..., people), for decision values of shape (..., pairs, people).

    By the rule "largest" it is the class's widest win. By "vote" it is the number of wins, plus a fraction
    that grows with the summed decision values and breaks ties.
    """
    leads: list[list[Floats]] = [[] for _ in range(n_classes)]
    for pair, (first, second) in enumerate(class_pairs(n_classes)):
        leads[first].append(-values[..., pair, :])
        leads[second].append(values[..., pair, :])
    if rule == "largest":
        return [reduce(np.maximum, own) for own in leads]
    return [sum(lead > 0 for lead in own) + np.arctan(sum(own), dtype=np.float64) / 4 for own in leads]


def decide(values: Floats, n_classes: int, rule: str) -> Integers:
    """The class with the highest score, and the first of them in a tie."""
    best, *others = class_scores(values, n_classes, rule)
    classes = np.zeros(best.shape, np.int16)
    for label, score in enumerate(others, start=1):  # far quicker than argmax along a short axis
        np.maximum(classes, (score > best) * np.int16(label), out=classes)
        best = np.maximum(best, score)
    return classes
