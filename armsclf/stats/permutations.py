"""The conditional permutation test's labels (Berrett, Wang, Barber and Samworth 2020).

Labels swap with the odds that the covariates give them, so each permutation depends on the covariates as
the true labels do. A reversible chain runs from the true labels to a hub, and from the hub afresh for each
permutation, which makes all of them exchangeable however well the chain mixes.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from armsclf.arrays import Booleans, Floats, Integers
from armsclf.stats.folds import members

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


def exchangeable(strata: Integers, families: Integers, movers: Booleans, codes: Integers) -> Exchangeable:
    """Whole families swap if their members match in stratum, and in the codes of those who are no `movers`.

    Relatives in one stratum also swap with each other.
    """
    kinds = strata * (codes.max() + 2) + np.where(movers, 0, codes + 1)
    between: dict[tuple[int, ...], list[Integers]] = {}
    within: dict[tuple[int, ...], list[Integers]] = {}
    for family in members(families):
        kin = family[np.argsort(kinds[family], kind="stable")]
        if movers[kin].any():
            between.setdefault(tuple(kinds[kin]), []).append(kin)
        for person in kin[movers[kin]]:
            within.setdefault((families[person], strata[person]), []).append(np.array([person]))
    levels = [[block for block in level.values() if len(block) > 1] for level in (between, within)]
    return [level for level in levels if level]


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

    def sweep(self, codes: Integers, log_likelihood: LogLikelihood, draws: Floats) -> None:
        """Swap in each row of `codes`, by its row of uniform `draws`: one for each unit and each pair."""
        order = np.argsort(self.block + draws[:, : len(self.block)] / 2, axis=1)
        a, b = self.members[order[:, self.left]], self.members[order[:, self.left + 1]]
        rows = np.arange(len(codes))[:, None, None]
        of_a, of_b = codes[rows, a], codes[rows, b]
        after = log_likelihood(a, of_b) + log_likelihood(b, of_a)
        before = log_likelihood(a, of_a) + log_likelihood(b, of_b)
        log_odds = ((after - before) * self.counted[order[:, self.left]]).sum(axis=2)
        chance = draws[:, -len(self.left) :]
        swap = (np.log(chance / (1 - chance)) < log_odds)[..., None]
        codes[rows, a], codes[rows, b] = np.where(swap, of_b, of_a), np.where(swap, of_a, of_b)


class Shuffler:
    """Permutes outcome codes. A permutation depends only on the seed and its index."""

    def __init__(
        self, codes: Integers, log_likelihood: LogLikelihood, units: Exchangeable, seed: int
    ) -> None:
        self._log_likelihood, self._seed = log_likelihood, seed
        levels = [_Level(blocks) for blocks in units]
        # The levels' order reads the same backwards, which keeps the chain reversible.
        self._sweeps = levels * _SWEEPS + levels[:1]
        self._hub = self._walk(codes, [(2,)])[0]

    def permutations(self, indices: Iterable[int]) -> Integers:
        """Of shape (indices, people)."""
        return self._walk(self._hub, [(3, index) for index in indices])

    def _walk(self, start: Integers, streams: list[tuple[int, ...]]) -> Integers:
        generators = [
            np.random.default_rng(np.random.SeedSequence(self._seed, spawn_key=key)) for key in streams
        ]
        codes = np.tile(start, (len(streams), 1))
        for level in self._sweeps:
            draws = np.array([each.random(len(level.block) + len(level.left)) for each in generators])
            level.sweep(codes, self._log_likelihood, draws)
        return codes
