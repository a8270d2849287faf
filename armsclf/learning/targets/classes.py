"""Classes as a target: their pairs, the rule that names one class, and balanced accuracy."""

from dataclasses import dataclass
from functools import reduce
from itertools import combinations

import numpy as np

from armsclf.arrays import Booleans, Floats, Integers
from armsclf.stats.permutations import LogLikelihood, TabledLikelihood


@dataclass(frozen=True, eq=False)
class Classes:
    """`codes` index `names`. A learner gives a decision value for each pair, and `rule` decides by them."""

    codes: Integers
    names: tuple[str, ...]
    rule: str = "largest"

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

    def decide(self, values: Floats) -> Integers:
        return decide(values, len(self.names), self.rule)

    def score(self, values: Floats, codes: Integers) -> Floats:
        """Balanced accuracy, over the classes that have people."""
        members = codes[:, :, None] == np.arange(len(self.names))
        sizes = members.sum(axis=1)
        right = (self.decide(values) == codes).astype(np.float32)
        hits = (right[..., None, :] @ members.astype(np.float32))[..., 0, :]  # whole numbers, so exact
        recalls = hits / np.maximum(sizes, 1)
        return np.asarray(recalls.sum(axis=-1) / np.maximum((sizes > 0).sum(axis=-1), 1))

    def statistics(self, values: Floats, codes: Integers) -> Floats:
        """Balanced accuracy of the whole, then of each pair's own decision value."""

        def recall(right: Booleans, code: int) -> Floats:
            return np.asarray((right & (codes == code)).sum(axis=1) / (codes == code).sum(axis=1))

        columns = [self.score(values, codes)]
        for pair, (first, second) in enumerate(self.pairs):
            columns.append((recall(values[:, pair] <= 0, first) + recall(values[:, pair] > 0, second)) / 2)
        return np.column_stack(columns)

    def movers(self) -> list[Booleans]:
        """A pair is tested by moving its own labels alone, since the other classes may truly differ."""
        everyone = np.ones(len(self.codes), bool)
        if len(self.pairs) == 1:
            return [everyone]
        return [everyone, *(np.isin(self.codes, pair) for pair in self.pairs)]

    def log_likelihood(self, covariates: Floats) -> LogLikelihood:
        """By ridge logistic regression."""
        from sklearn.linear_model import LogisticRegression

        table = LogisticRegression(max_iter=1000).fit(covariates, self.codes).predict_log_proba(covariates)
        return TabledLikelihood(table)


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
