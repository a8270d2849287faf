"""Finding a batch: something about how the data were made that follows the target."""

from typing import NamedTuple

import numpy as np

from armsclf.arrays import Floats, Integers

_LEAST_CORRELATION = 0.3
_MOST_COLUMNS = 256
_PERMUTATIONS, _AT_ONCE = 4000, 100


class Batch(NamedTuple):
    """The mean of one trait in the people of a `group`, and in the others.

    A group is a class, by its code. For a numeric target it is None, and means the upper half.
    """

    trait: int
    group: int | None
    inside: float
    outside: float


def find_batch(
    traits: Floats,
    target: Integers | Floats,
    sites: Integers | None = None,
    *,
    least_difference: float = 0.0,
    chance: float = 0.002,
) -> Batch | None:
    """The trait that follows the target most closely within sites, if one does so clearly.

    `traits` has the shape (people, traits). `target` holds class codes as integers, or numbers as floats.
    A batch correlates with the target, differs by `least_difference`, and beats the best of the traits under
    permutation with p ≤ `chance`.
    """
    sites = np.zeros(len(target), np.intp) if sites is None else sites
    values, (contrasts, members, groups) = _within(sites, traits), _contrasts(target)
    unit_values, unit_contrasts = _unit(values), _unit(_within(sites, contrasts))
    correlations = np.abs(unit_values.T @ unit_contrasts)
    centred_members = _within(sites, members)
    differences = np.abs(values.T @ centred_members) / np.maximum((centred_members**2).sum(axis=0), 1e-9)
    correlations[(differences < least_difference) | (correlations < _LEAST_CORRELATION)] = 0
    if not correlations.any() or not _is_rare(correlations.max(), unit_values, unit_contrasts, sites, chance):
        return None
    column, contrast = np.unravel_index(correlations.argmax(), correlations.shape)
    trait, inside = traits[:, column], members[:, contrast] > 0
    return Batch(int(column), groups[contrast], float(trait[inside].mean()), float(trait[~inside].mean()))


def find_gap_batch(rows: Floats, target: Integers | Floats, sites: Integers | None = None) -> Batch | None:
    """Empty cells that follow the target. The trait is a column, or -1 for the share of all columns."""
    empty = np.isnan(rows)
    counts = empty.sum(axis=0)
    most_uneven = np.argsort(-counts * (len(rows) - counts), kind="stable")
    columns = most_uneven[: min(_MOST_COLUMNS, np.count_nonzero(counts))]
    if overall := find_batch(empty.mean(axis=1, keepdims=True), target, sites):
        return overall._replace(trait=-1)
    single = find_batch(empty[:, columns].astype(float), target, sites)
    return single and single._replace(trait=int(columns[single.trait]))


def _contrasts(target: Integers | Floats) -> tuple[Floats, Floats, list[int | None]]:
    """What traits are correlated with, the members of each group, and its name."""
    if target.dtype.kind == "f":
        ordered = np.sort(target)
        ranks = (ordered.searchsorted(target, "left") + ordered.searchsorted(target, "right"))[:, None] / 2
        return ranks, (ranks > ranks.mean()).astype(float), [None]
    codes = np.unique(target)
    members = (target[:, None] == codes).astype(float)
    return members, members, codes.tolist()


def _within(sites: Integers, values: Floats) -> Floats:
    """What differs only between sites is regressed out with them, and is no batch."""
    sums = np.zeros((sites.max() + 1, values.shape[1]))
    np.add.at(sums, sites, values)
    return np.asarray(values - (sums / np.maximum(np.bincount(sites), 1)[:, None])[sites])


def _unit(columns: Floats) -> Floats:
    lengths = np.linalg.norm(columns, axis=0)
    return np.asarray(columns / np.where(lengths > 1e-9, lengths, np.inf))


def _is_rare(correlation: float, values: Floats, contrasts: Floats, sites: Integers, chance: float) -> bool:
    rng, order = np.random.default_rng(0), np.argsort(sites, kind="stable")
    values, as_close = values[order], 0
    for _ in range(_PERMUTATIONS // _AT_ONCE):
        shuffled = np.argsort(sites + rng.random((_AT_ONCE, len(sites))), axis=1)
        null = np.abs(np.tensordot(contrasts[shuffled], values, axes=(1, 0))).max(axis=(1, 2))
        as_close += int((null >= correlation - 1e-9).sum())
        if as_close > chance * _PERMUTATIONS:
            return False
    return True
