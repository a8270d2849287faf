"""Finding the columns that count a table's rows. In a table sorted by group, they give the group away."""

import math
import re
from collections.abc import Sequence

import numpy as np

from armsclf.arrays import Floats
from armsclf.cohort.tables.quantities import quantity_of

# What R, pandas, Stata and people call such a column.
_COUNTER_NAME = re.compile(
    r"(x|v1|var1|\.+|column1|level|unnamed|index|idx|rows?|row.?(names?|id|no|nr|num|number)|obs|case"
    r"|_?n|#|no|nr|num|number|lfd.*nr)[._ ]*[01]?",
    re.IGNORECASE,
)
_FEWEST_ROWS = 5
_MOST_ROWS = 1_000_000
_SHARE_OF_EQUAL_STEPS = 0.8
_CHANCE_WITHOUT_TIES = 1e-3


def row_counters(numbers: Floats, names: Sequence[str], ids: Sequence[str]) -> set[str]:
    """The names of the columns of `numbers` (rows in the file's order, columns) that count the rows.

    Being sorted proves nothing. A counter climbs in equal steps, repeats the number in the ID, or has
    whole numbers that lie too close together to have been measured without a tie.
    """
    is_gap = np.isnan(numbers)
    is_whole = (is_gap | ((numbers == np.rint(numbers)) & (numbers >= 0))).all(axis=0)
    n_given = len(numbers) - is_gap.sum(axis=0)
    ordered = np.sort(numbers[:, is_whole], axis=0)
    has_ties = np.ones(len(names), dtype=bool)
    has_ties[is_whole] = (ordered[1:] == ordered[:-1]).any(axis=0)
    # Tables that were stacked start counting again.
    climbs = (np.diff(numbers, axis=0) == 1).sum(axis=0) >= _SHARE_OF_EQUAL_STEPS * n_given
    candidates = np.flatnonzero(is_whole & (n_given >= _FEWEST_ROWS) & (climbs | ~has_ties))
    in_ids = np.array([float((re.findall(r"\d{1,15}", one) or ["nan"])[-1]) for one in ids])
    return {
        names[index]
        for index in candidates.tolist()
        if (climbs[index] or _counts(numbers[:, index], names[index], in_ids, len(candidates)))
        and not quantity_of(names[index])
    }


def _counts(column: Floats, name: str, in_ids: Floats, n_candidates: int) -> bool:
    """Whether distinct whole numbers are those of rows."""
    given = ~np.isnan(column)
    values = np.sort(column[given])
    n, span = len(values), values[-1] - values[0] + 1
    if np.array_equal(column[given], in_ids[given]) or (_COUNTER_NAME.fullmatch(name) and span < _MOST_ROWS):
        return True
    steps = values[1:] - values[:-1]
    if n >= 2 * _FEWEST_ROWS and (steps == steps.min()).sum() >= _SHARE_OF_EQUAL_STEPS * n:
        return True
    # The birthday problem: the chance that n values within this span all differ.
    return float(np.log1p(-np.arange(n) / span).sum()) < math.log(_CHANCE_WITHOUT_TIES / n_candidates)
