"""The conditional permutation test's labels (Berrett, Wang, Barber and Samworth 2020).

Labels swap with the odds that the covariates give them, so each permutation depends on the covariates as
the true labels do. A reversible chain runs from the true labels to a hub, and from the hub afresh for each
permutation, which makes all of them exchangeable however well the chain mixes.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from armsclf.arrays import Floats, Integers

_SWEEPS = 20
_TIE = 1e-9

# Of people and outcome codes, both of one shape.
LogLikelihood = Callable[[Integers, Integers], Floats]
# Levels, each a list of blocks, each a list of like units of people.
Exchangeable = list[list[list[Integers]]]


@dataclass(frozen=True, eq=False)
class TabledLikelihood:
    table: Floats  # (people, codes)

    def __call__(self, people: Integers, codes: Integers) -> Floats:
        return np.asarray(self.table[people, codes])


def equally_likely(people: Integers, codes: Integers) -> Floats:
    return np.zeros(people.shape)


def p_values(observed: Floats, null: Floats) -> Floats:
    """(b + 1) / (n + 1) for each statistic, where b permutations of n did at least as well."""
    return np.asarray(((null >= observed - _TIE).sum(axis=0) + 1) / (len(null) + 1))


class _Level:
    """Blocks of like units, laid out so that one sweep proposes disjoint swaps in all of them."""

    def __init__(self, blocks: list[list[Integers]]) -> None:
        units = [unit for block in blocks for unit in block]
        # A smaller family fills its row with its last member, who counts once.
        width = max(map(len, units))
        self.members = np.array([np.pad(unit, (0, width - len(unit)), "edge") for unit in units])
        self.counted = np.arange(width) < np.array([len(unit) for unit in units])[:, None]
        sizes = np.array([len(block) for block in blocks])
        self.block = np.repeat(np.arange(len(blocks)), sizes)
        starts = sizes.cumsum() - sizes
        self.left = np.concatenate([at + np.arange(0, n - 1, 2) for at, n in zip(starts, sizes, strict=True)])

    def sweep(self, codes: Integers, log_likelihood: LogLikelihood, rng: np.random.Generator) -> None:
        order = np.argsort(self.block + rng.random(len(self.block)) / 2)
        a, b = self.members[order[self.left]], self.members[order[self.left + 1]]
        of_a, of_b = codes[a], codes[b]
        after = log_likelihood(a, of_b) + log_likelihood(b, of_a)
        before = log_likelihood(a, of_a) + log_likelihood(b, of_b)
        swap = rng.logistic(size=len(a)) < ((after - before) * self.counted[order[self.left]]).sum(axis=1)
        codes[a[swap]], codes[b[swap]] = of_b[swap], of_a[swap]


class Shuffler:
    """Permutes outcome codes. A permutation depends on the seed and its index."""

    def __init__(
        self, codes: Integers, log_likelihood: LogLikelihood, exchangeable: Exchangeable, seed: int
    ) -> None:
        self._log_likelihood, self._seed = log_likelihood, seed
        self._levels = [_Level(blocks) for blocks in exchangeable]
        self._hub = self._walk(codes, (2,))

    def permutation(self, index: int) -> Integers:
        return self._walk(self._hub, (3, index))

    def _walk(self, start: Integers, stream: tuple[int, ...]) -> Integers:
        rng = np.random.default_rng(np.random.SeedSequence(self._seed, spawn_key=stream))
        codes = start.copy()
        # Levels in random order, as a fixed order would not be reversible.
        for draw in rng.random(_SWEEPS * len(self._levels)):
            self._levels[int(draw * len(self._levels))].sweep(codes, self._log_likelihood, rng)
        return codes
