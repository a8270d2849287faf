"""Weighing candidates, and then sources, by their held-out values.

Held-out values have the shape (candidates, vectors, outputs, people), and `codes` (vectors, people).
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from armsclf.arrays import Booleans, Floats, Integers
from armsclf.learning.moments import Moments
from armsclf.learning.targets import Target

# A candidate's weight grows e-fold with every 2 units of its t-value.
_TEMPERATURE = 2.0
# A source counts for what its correlation exceeds this many standard errors.
_DOUBT = 0.75
_SHARING = 0.1  # lets sources that say the same share their weight
_SWEEPS = 30


@dataclass(frozen=True, eq=False)
class Blend:
    """The sum of `factors` times the candidates' values, plus `offset`. `weights` are their shares."""

    weights: Floats  # (candidates, vectors, outputs)
    factors: Floats  # likewise
    offset: Floats  # (vectors, outputs)

    def __call__(self, values: Floats) -> Floats:
        return np.asarray(np.einsum("cvo,cvon->von", self.factors, values) + self.offset[..., None])

    def then(self, factor: Floats, offset: Floats | float = 0) -> "Blend":
        return Blend(self.weights, self.factors * factor, self.offset * factor + offset)


def standardised(weights: Floats, moments: Moments, target: Target) -> Blend:
    """The weighted mean of the candidates, each centred and scaled on its held-out values."""
    centre, scale = target.centre_and_scale(moments)
    return Blend(weights, weights / scale, -(weights / scale * centre).sum(axis=0))


def merit_weights(moments: Moments, priors: Floats) -> Floats:
    return np.asarray(softmax(np.log(priors)[:, None, None] + moments.t / _TEMPERATURE, axis=0))


def winner_weights(scores: Floats, n_outputs: int) -> Floats:
    """All weight on the best of the (candidates, vectors) scores, and on the first in a tie."""
    # Rounded, so that equal scores from different counts tie.
    wins = np.arange(len(scores))[:, None] == np.round(scores, 11).argmax(axis=0)
    return np.repeat(wins[..., None], n_outputs, axis=2).astype(float)


def source_blends(
    values: Floats, present: Booleans, target: Target, codes: Integers, times_each: int
) -> list[Blend]:
    """How each source's value enters their weighted mean. `values` and `present` have a row for each source.

    The weights are those of a regression on the standardised values, and cannot be negative. A source is
    judged on the people who have it, so having it says nothing.
    """
    responses = target.responses(codes)
    moments = [
        Moments.of(own[None], np.where(has, responses, np.nan), times_each)
        for own, has in zip(values, present, strict=True)
    ]
    z = np.array(
        [
            (own - each.mean[0, ..., None]) / each.sd[0, ..., None]
            for own, each in zip(values, moments, strict=True)
        ]
    )
    z *= present[:, None, None] & ~np.isnan(responses)
    lengths = np.maximum(np.linalg.norm(z, axis=3), 1e-9)
    overlap = np.einsum("svon,tvon->stvo", z, z) / (lengths[:, None] * lengths)
    strength = np.array([each.correlation[0] - _DOUBT / np.sqrt(each.n) for each in moments])

    weights = np.zeros(strength.shape)
    for _ in range(_SWEEPS):
        for source in range(len(weights)):
            weights[source] = 0
            unexplained = strength[source] - (overlap[source] * weights).sum(axis=0)
            weights[source] = np.maximum(unexplained, 0) / (1 + _SHARING)
    # A trace of each keeps a value for whoever has only sources that seem useless.
    weights += 0.01 * softmax(np.array([each.t[0] for each in moments]) / _TEMPERATURE, axis=0)
    weights /= weights.sum(axis=0)
    return [standardised(own[None], each, target) for own, each in zip(weights, moments, strict=True)]
