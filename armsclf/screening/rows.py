"""Quality control of a table's rows, which never sees the labels.

One wild cell is a matter for the table reader. A row fails when many of its cells are wrong together.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from armsclf.arrays import Booleans, Floats, Integers
from armsclf.screening.columns import earlier_equals, evenly_spaced, quartiles
from armsclf.screening.verdicts import Rule, Verdicts

_MOST_COLUMNS = 256
_FEWEST_ROWS, _FEWEST_CELLS = 8, 3
# A hemisphere is a little under half of a table.
_LARGE_SHARE, _NOTABLE_SHARE = 0.4, 0.15
_LEAST_FILLED = 0.2  # of what the median row has
_USUAL_SDS, _TAIL_SDS, _FAR_SDS = 4.0, 5.0, 8.0
_FEWEST_OF_A_KIND = 5
_UNIT_FACTORS = (1e-6, 1e-3, 1e-2, 1e-1, 1e1, 1e2, 1e3, 1e6)
_QUARTILE_IN_SDS = 0.6745
LIMITS_IN_WORDS = {
    "empty_cells": f"Fails with under {_LEAST_FILLED:.0%} as many values as the median row.",
    "equal_cells": f"Fails from {_LARGE_SHARE:g}, if other rows do not have that value there.",
    "far_cells": f"Warns from {_NOTABLE_SHARE:g}; fails from {_LARGE_SHARE:g}, unless many rows are alike.",
}

_NEARLY_EMPTY = "Of its features, {empty_cells:.0%} are missing."
_FILLED_IN = "Of its features, {equal_cells:.0%} are {filler:g}, which is no measurement."
_FAR_OUT = "Of its features, {far_cells:.0%} lie far outside the other participants'."


class _Oddities(NamedTuple):
    coded: Booleans  # filled with one number that is impossible in those columns
    flat: Booleans  # filled with one number that nobody else has there
    rescaled: Booleans
    far: Booleans


@dataclass(frozen=True, eq=False)
class RowLimits:
    """What the rows of a cohort are like, in some of their columns. Each range has the shape (2, columns)."""

    columns: Integers
    usual: Floats  # four robust SDs around the median
    seen: Floats  # in the rows that are not filled with one number
    wide: Floats  # beyond it a value is far out, even for a skewed column
    filled: float  # the median row's share of cells with a value
    is_continuous: bool  # hardly a row has two equal cells
    # Many odd rows are a kind of people, such as controls without symptoms or a class with a strong effect.
    has_flat_kind: bool = False
    has_far_kind: bool = False

    @classmethod
    def of(cls, rows: Floats) -> "RowLimits":
        """`rows` has the shape (people, columns), with NaN for empty cells."""
        filled = (~np.isnan(rows)).mean(axis=1)
        columns = evenly_spaced(np.arange(rows.shape[1]), _MOST_COLUMNS)
        sound = _sound_rows(rows[:, columns][filled > 0])
        judged = (~np.isnan(sound)).sum(axis=0) >= _FEWEST_ROWS
        columns, sound = columns[judged], sound[:, judged]
        has_ties = _commonest(sound)[1].sum(axis=1) > 1 + len(columns) / 20
        is_continuous = len(columns) >= _FEWEST_ROWS and has_ties.mean() <= 0.1
        usual_filled = np.median(filled[filled > 0]) if filled.any() else 0
        limits = cls(columns, *_ranges(sound), float(usual_filled), bool(is_continuous))

        odd = limits._oddities(rows[:, columns])
        n_flat, n_far = (odd.flat & ~odd.coded).sum(), (odd.far & ~odd.coded & ~odd.rescaled).sum()
        return replace(
            limits,
            has_flat_kind=bool(n_flat > max(2, _NOTABLE_SHARE * len(rows))),
            has_far_kind=bool(n_far >= _FEWEST_OF_A_KIND),
        )

    @classmethod
    def unknown(cls) -> "RowLimits":
        """For want of a cohort: they fail only a row that is nearly empty."""
        return cls(np.empty(0, np.intp), *_ranges(np.empty((0, 0))), filled=1, is_continuous=False)

    def judge(self, rows: Floats) -> Verdicts:
        """Each row's verdict depends on that row alone."""
        values, filled = rows[:, self.columns], (~np.isnan(rows)).mean(axis=1)
        (filler, is_filler), far = _commonest(values), _outside(values, self.wide)
        odd = self._oddities(values)
        measures = {
            "empty_cells": 1 - filled,
            "equal_cells": _share(is_filler, values),
            "far_cells": _share(far, values),
        }
        rules = [
            Rule("fail", filled == 0, "It has no value for any feature."),
            Rule("fail", filled < _LEAST_FILLED * self.filled, _NEARLY_EMPTY),
            Rule("fail", odd.coded | (odd.flat & (not self.has_flat_kind)), _FILLED_IN),
            Rule(
                "fail", odd.rescaled, "Its features seem to be in another unit than the other participants'."
            ),
            Rule("fail", odd.far & (not self.has_far_kind), _FAR_OUT),
            Rule("warn", _is_much(far, values, _NOTABLE_SHARE), _FAR_OUT),
        ]
        return Verdicts.by_first(rules, measures, filler=filler)

    def _oddities(self, values: Floats) -> _Oddities:
        _, is_filler = _commonest(values)
        unseen = is_filler & _outside(values, self.seen)
        is_foreign = _is_much(unseen, values) & (unseen & _outside(values, self.usual)).any(axis=1)
        return _Oddities(
            coded=_is_much(unseen & _outside(values, self.usual), values),
            flat=is_foreign | (self.is_continuous & _is_much(is_filler, values, 0.9)),
            rescaled=_in_other_units(values, self.usual),
            far=_is_much(_outside(values, self.wide), values),
        )


def _commonest(values: Floats) -> tuple[Floats, Booleans]:
    """Each row's commonest value, and the cells that hold it."""
    if not values.size:
        return np.full(len(values), np.nan), np.zeros(values.shape, bool)
    ordered = np.sort(values, axis=1)
    commonest = ordered[np.arange(len(values)), earlier_equals(ordered.T).argmax(axis=0)]
    return commonest, values == commonest[:, None]


def _sound_rows(values: Floats) -> Floats:
    """The rows that are not filled with one number. In a table of ratings most are, with 0 or 1."""
    filler, is_filler = _commonest(values)
    is_sound = ~_is_much(is_filler, values)
    fillers, counts = np.unique(filler[~is_sound], return_counts=True)
    for common in fillers[np.argsort(-counts, kind="stable")]:
        if is_sound.sum() >= max(_FEWEST_ROWS, len(values) / 3):
            break
        is_sound |= filler == common
    return np.asarray(values[is_sound])


def _ranges(sound: Floats) -> tuple[Floats, Floats, Floats]:
    """The usual, the seen and the wide range of each column."""
    if not sound.size:
        return np.empty((2, 0)), np.empty((2, 0)), np.empty((2, 0))
    low, centre, high = quartiles(sound)
    least, most = np.fmin.reduce(sound, initial=np.inf), np.fmax.reduce(sound, initial=-np.inf)
    spread = np.maximum(high - centre, centre - low) / _QUARTILE_IN_SDS
    # Where most people have one value, the quartiles say nothing about the others.
    spread = np.where(spread > 0, spread, np.where(most > least, most - least, np.maximum(np.abs(centre), 1)))
    usual, wide = (centre + np.outer([-sds, sds], spread) for sds in (_USUAL_SDS, _FAR_SDS))
    # Laboratory values and counts have a long upper tail, and are about normal on a logarithmic scale.
    growth = 1 + np.divide(high - centre, centre, out=np.ones_like(centre), where=centre > 0)
    tail = np.maximum(centre, spread) * np.minimum(growth, 10) ** (_TAIL_SDS / _QUARTILE_IN_SDS)
    wide[1] = np.maximum(wide[1], np.where(low >= 0, tail, -np.inf))
    # On a scale of ratings, the next step is as likely as those that a small cohort happens to have.
    steps = np.diff(np.sort(sound, axis=0), axis=0)
    step = np.where((steps > 0).sum(axis=0) > 1, steps.min(axis=0, where=steps > 0, initial=np.inf), 0)
    return usual, np.array([least - step, most + step]), wide


def _outside(values: Floats, limits: Floats) -> Booleans:
    return np.asarray((values < limits[0]) | (values > limits[1]))


def _share(cells: Booleans, values: Floats) -> Floats:
    return np.asarray(cells.sum(axis=1) / np.maximum((~np.isnan(values)).sum(axis=1), 1))


def _is_much(cells: Booleans, values: Floats, share: float = _LARGE_SHARE) -> Booleans:
    return np.asarray((cells.sum(axis=1) >= _FEWEST_CELLS) & (_share(cells, values) >= share))


def _in_other_units(values: Floats, sizes: Floats) -> Booleans:
    """Rows that a power of ten would bring back among the others. `sizes` is the range of each column."""
    outside = _outside(values, sizes) & (sizes[0] > 0)
    rows = np.flatnonzero(_is_much(outside, values))
    mended = [outside[rows] & ~_outside(values[rows] * factor, sizes) for factor in _UNIT_FACTORS]
    found = np.zeros(len(values), bool)
    found[rows] = np.max([cells.sum(axis=1) for cells in mended], axis=0) >= 0.9 * outside[rows].sum(axis=1)
    return found
