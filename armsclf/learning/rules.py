"""From each pair's decision value to one class."""

from functools import reduce

import numpy as np

from armsclf.arrays import Floats, Integers
from armsclf.learning.sample import class_pairs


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
