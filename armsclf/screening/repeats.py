"""Finding one person under several IDs, by their measurements.

Two rows are one person if they lie far closer together than their neighbours do. Where people spread over m
dimensions, a stranger comes within a share s of the next neighbour's distance with a chance of s ** m. Both m
and the usual distance are the cohort's own, so few, coarse or correlated columns give no false match.
"""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from armsclf.arrays import Booleans, Floats, Integers
from armsclf.screening.columns import chance_of_equal_rows, evenly_spaced, quartiles, tie_chances

_MOST_COLUMNS = 128
_FEWEST_PEOPLE, _FEWEST_VALUES = 8, 5
# More rows than this, or than a sixth of the cohort, are a kind of people and not one person.
_MOST_VISITS = 8
# Of the distance between neighbours. Relatives and people from one small site lie further apart.
_LARGEST_SHARE = 0.6
_CHANCE_OF_ONE_MATCH, _CHANCE_OF_SEVERAL, _CHANCE_FOR_A_NEW_ROW = 1e-3, 1e-6, 1e-5
_MOST_FALSE_MATCHES = 0.1
_FINE_TIE_CHANCE = 0.15
_QUARTILES_IN_SDS = 1.35
# Many columns tell people apart at a coarse step, which keeps a saved model small.
_FINE_STEPS, _COARSE_STEPS, _MANY_COLUMNS = 256, 8, 32
_EMPTY = -32768
_FAR_APART = 1e15  # beyond any squared distance between points
_ROWS_AT_ONCE = 512


@dataclass(frozen=True, eq=False)
class Sketches:
    """A cohort's people as points, in steps of a small part of each column's spread."""

    columns: Integers
    centre: Floats
    step: Floats
    points: Integers  # (people, columns)
    grain: float  # the squared distance that rounding can hide
    dimensions: float
    usual_distance: float

    def include(self, rows: Floats) -> Booleans:
        """Whether each new row is of one of these people. No row affects another's answer."""
        points = _points(rows[:, self.columns], self.centre, self.step)
        distances, _ = _nearest(points, self.points, self.grain)
        return self._chances(points, distances)[0] < _CHANCE_FOR_A_NEW_ROW

    def _chances(self, points: Integers, distances: Floats) -> tuple[Floats, Integers]:
        """For each point, how likely strangers would come as close as its closest few, and their number."""
        visits = _most_visits(len(self.points))
        shares = distances[:, : visits - 1] / np.minimum(distances[:, 1:visits], self.usual_distance)
        share = shares.min(axis=1)
        dimensions = np.minimum(self.dimensions, 1.5 * _dimensions(distances, visits))
        is_close = (share < _LARGEST_SHARE) & self._are_telling(points)
        return np.where(is_close, np.minimum(share, 1) ** dimensions, 1), shares.argmin(axis=1) + 1

    def _are_telling(self, points: Integers) -> Booleans:
        """Rows that are mostly at the scales' ends, as those of healthy people are, are alike by nature."""
        lowest = self.points.min(axis=0, where=self.points != _EMPTY, initial=-(_EMPTY + 1))
        return np.asarray(((points > lowest) & (points < self.points.max(axis=0))).mean(axis=1) >= 1 / 3)


def find_repeats(
    rows: Floats, families: Sequence[Hashable] | None = None
) -> tuple[list[tuple[int, int]], Sketches | None]:
    """The pairs of rows that are one person, and the sketches by which to know these people later.

    `rows` has the shape (people, columns), with NaN for empty cells. Members of a family may be alike.
    """
    family = (
        np.arange(len(rows)) if families is None else np.unique(np.array(families), return_inverse=True)[1]
    )
    pairs = [(a, b) for a, b in _copies(rows) if family[a] != family[b]]
    columns = _telling_columns(rows)
    if len(np.unique(family)) < _FEWEST_PEOPLE or len(columns) < 2:
        return pairs, None
    values = rows[:, columns]
    low, centre, high = quartiles(values)
    steps_per_spread = _COARSE_STEPS if len(columns) >= _MANY_COLUMNS else _FINE_STEPS
    step = (
        np.where(high > low, (high - low) / _QUARTILES_IN_SDS, np.nanstd(values, axis=0)) / steps_per_spread
    )
    points = _points(values, centre, step)
    # Values on a scale of k steps tie with a chance of 1 / k, and rounding adds 2 / k ** 2 of their variance.
    grain = float((2 * (tie_chances(values) * steps_per_spread) ** 2 + 1 / 6).sum())
    distances, neighbours = _nearest(points, points, grain, family)
    visits = _most_visits(len(rows))
    dimensions = min(float(np.median(_dimensions(distances, visits))), len(columns))
    usual_distance = float(np.median(distances[:, visits - 1]))
    sketches = Sketches(columns, centre, step, points, grain, dimensions, usual_distance)

    chances, counts = sketches._chances(points, distances)
    of_families = np.ones(family.max() + 1)
    np.minimum.at(of_families, family, chances * np.bincount(family)[family])
    for row in np.flatnonzero(chances <= _largest_beyond_chance(of_families)).tolist():
        pairs += [(row, other) for other in neighbours[row, : counts[row]].tolist()]
    return sorted({(min(pair), max(pair)) for pair in pairs}), sketches


def tell_people_apart(rows: Floats) -> bool:
    """Whether a new person is unlikely to match a row by chance, as happens with a few ratings."""
    sample = rows[:, evenly_spaced(np.arange(rows.shape[1]), 8 * _MOST_COLUMNS)]
    has_copies = len({row.tobytes() for row in rows}) < len(rows)
    return bool(len(rows) * chance_of_equal_rows(sample) < _CHANCE_OF_SEVERAL and not has_copies)


def _copies(rows: Floats) -> list[tuple[int, int]]:
    """Identical rows. Two people can share common ratings, but not many rare values."""
    groups = defaultdict(list)
    for row, values in enumerate(rows):
        groups[values.tobytes()].append(row)
    sample, pairs = rows[:, evenly_spaced(np.arange(rows.shape[1]), _MOST_COLUMNS)], []
    for first, *others in groups.values():
        if others and _chance_of_a_copy(sample, first) * len(rows) ** 2 / 2 < _CHANCE_OF_ONE_MATCH:
            pairs += [(first, other) for other in others]
    return pairs


def _chance_of_a_copy(rows: Floats, row: int) -> float:
    """A value that stands in several of the row's cells counts once, since ratings go together."""
    filled = np.flatnonzero(~np.isnan(rows[row]))
    shares = ((rows == rows[row]).sum(axis=0)[filled] - 1) / (len(rows) - 1)
    order = np.argsort(shares, kind="stable")
    _, rarest = np.unique(rows[row, filled][order], return_index=True)
    return float(shares[order][rarest].prod()) if len(rarest) >= _FEWEST_VALUES else 1.0


def _telling_columns(rows: Floats) -> Integers:
    """Those that vary and are mostly filled. Coarse ones are dropped if fine ones tell more."""
    columns = evenly_spaced(np.arange(rows.shape[1]), 8 * _MOST_COLUMNS)
    values = rows[:, columns]
    varies = np.fmax.reduce(values, initial=-np.inf) > np.fmin.reduce(values, initial=np.inf)
    usable = varies & (np.isnan(values).sum(axis=0) <= len(rows) / 2)
    columns, ties = columns[usable], tie_chances(values[:, usable])
    information, is_fine = -np.log(ties + 1 / max(len(rows), 1)), ties < _FINE_TIE_CHANCE
    if is_fine.sum() > 1 and information[is_fine].sum() > information[~is_fine].sum():
        columns = columns[is_fine]
    return evenly_spaced(columns, _MOST_COLUMNS)


def _points(values: Floats, centre: Floats, step: Floats) -> Integers:
    """A value too far out for 16 bits counts as empty."""
    steps = np.rint((values - centre) / step)
    return np.where(np.abs(steps) < -_EMPTY, steps, _EMPTY).astype(np.int16)


def _most_visits(n_people: int) -> int:
    return min(max(n_people // 6, 2), _MOST_VISITS)


def _nearest(
    points: Integers, others: Integers, grain: float, family: Integers | None = None
) -> tuple[Floats, Integers]:
    """The distances to each point's nearest `others`, in order, and their rows.

    With `family`, the points are the others, and nobody is a neighbour of their own family.
    """
    count = min(3 * _most_visits(len(others)), len(others) - 1)
    theirs, theirs_filled = _values_and_filled(others)
    distances, rows = np.empty((len(points), count)), np.empty((len(points), count), np.intp)
    for start in range(0, len(points), _ROWS_AT_ONCE):
        block = slice(start, start + _ROWS_AT_ONCE)
        squares = _squared_distances(*_values_and_filled(points[block]), theirs, theirs_filled)
        if family is not None:
            squares[family[block, None] == family] = _FAR_APART
        nearest = np.argpartition(squares, count - 1, axis=1)[:, :count]
        squares = np.take_along_axis(squares, nearest, axis=1)
        rows[block] = np.take_along_axis(nearest, squares.argsort(axis=1), axis=1)
        distances[block] = np.sqrt(np.sort(squares, axis=1) + grain)
    return distances, rows


def _values_and_filled(points: Integers) -> tuple[Floats, Floats]:
    filled = (points != _EMPTY).astype(np.float64)
    return points * filled, filled


def _squared_distances(ours: Floats, ours_filled: Floats, theirs: Floats, theirs_filled: Floats) -> Floats:
    """Sums of whole numbers are exact, so no result depends on the other rows or on the machine."""
    squares = (-2 * ours) @ theirs.T
    if ours_filled.all() and theirs_filled.all():
        squares += (ours**2).sum(axis=1, keepdims=True)
        squares += (theirs**2).sum(axis=1)
        return squares
    squares += np.hstack([ours**2, ours_filled]) @ np.hstack([theirs_filled, theirs**2]).T
    shared, n_columns = ours_filled @ theirs_filled.T, ours.shape[1]
    # A few shared cells agree by chance, so such rows count as far apart.
    is_enough = shared >= max(n_columns / 2, min(n_columns, 6))
    return np.where(is_enough, squares * n_columns / np.maximum(shared, 1), _FAR_APART)


def _dimensions(distances: Floats, visits: int) -> Floats:
    """How fast the number of neighbours grows with their distance, beyond those who could be the person."""
    growth = np.log(distances[:, -1] / distances[:, visits - 1])
    return np.asarray((1 / np.arange(visits, distances.shape[1])).sum() / np.maximum(growth, 1e-9))


def _largest_beyond_chance(chances: Floats) -> float:
    """Up to which of the people's chances a match counts. Many fair matches weigh as one very close one."""
    from scipy.special import gammainc

    ordered = np.sort(chances)
    # A match shows in both of its rows.
    found, expected = np.ceil(np.arange(1, len(chances) + 1) / 2), ordered * len(chances) / 2
    limit = np.where(found == 1, _CHANCE_OF_ONE_MATCH, _CHANCE_OF_SEVERAL)
    is_beyond = (expected < _MOST_FALSE_MATCHES * found) & (gammainc(found, expected) < limit)
    return float(ordered[is_beyond].max(initial=-1))
