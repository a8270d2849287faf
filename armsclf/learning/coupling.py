"""Putting the values of several pairs of classes on one scale, so that the largest of them can decide.

A pair's SVMs never saw the other classes, and may give their people any value. With three classes in a row,
an old person's widest margin would be "middle-aged, not young".

No value may count against the class that it favours. In matched groups, held-out values point the wrong way,
and a coupling that could learn to reverse them would score well on features that say nothing.
"""

import numpy as np

from armsclf.arrays import Floats, Integers
from armsclf.learning.moments import Moments
from armsclf.learning.targets.classes import Classes

# In SDs between a pair's classes: beyond these, its say grows no more, and its boundary hardly matters.
_CLEAR_DISTANCE, _SAFE_DISTANCE = 3.0, 8.0


def couple_pairs(values: Floats, codes: Integers, target: Classes, times_each: int) -> tuple[Floats, Floats]:
    """The matrix and intercept that turn each pair's value into the difference of its classes' scores.

    A class's score is the mean of its leads over the others, each weighted by how well that pair is told
    apart. `values` are held out, of shape (vectors, pairs, people), and everyone stands in them `times_each`.
    The results' shapes are (vectors, pairs, pairs) and (vectors, pairs). A pair that lacks a class gives 0.
    """
    responses, classes = target.responses(codes), np.eye(len(target.names))
    signs = np.array([classes[second] - classes[first] for first, second in target.pairs])
    own = Moments.of(values[None], responses, times_each)
    has_both = own.response_variance > 0
    say = (own.distance[0].clip(0, _CLEAR_DISTANCE) + 2 / np.sqrt(own.n)) / own.residual_sd[0]
    matrix = signs @ signs.T / len(classes) * say[:, None] * has_both[..., None]

    # Each class's score gets an offset, which puts the boundaries midway, those of close pairs first.
    coupled = Moments.of((matrix @ values)[None], responses)
    closeness = np.exp(-(coupled.distance[0].clip(0, _SAFE_DISTANCE) ** 2) / 8) * has_both
    weighted = signs.T * closeness[:, None]
    offsets = np.linalg.solve(weighted @ signs + 1e-9 * classes, weighted @ coupled.midpoint[0, ..., None])
    return matrix, -(signs @ offsets)[..., 0] * has_both
