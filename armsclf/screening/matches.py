"""Whether two tables hold the same people, where each row is too coarse to tell alone."""

from collections import Counter
from collections.abc import Hashable, Sequence

import numpy as np

from armsclf.arrays import Booleans, Floats
from armsclf.screening.columns import chance_of_equal_rows

_CHANCE = 0.005
# Columns go together, so equal rows are commoner than their product says.
_MARGIN = 10


def agree_beyond_chance(agrees: Booleans, chances: Floats) -> bool:
    """Whether all pairs of rows agree, or more than strangers would, who do so with these `chances`."""
    from scipy.special import bdtrc

    return bool(agrees.all() or bdtrc(agrees.sum() - 1, len(agrees), chances.mean()) < _CHANCE)


def shared_rows(known: Sequence[Hashable], new: Sequence[Hashable], values: Floats) -> Booleans:
    """Which `new` rows are among the `known` ones, unless chance would give as many.

    `values` are the new table's numbers, which say how easily two rows are equal.
    """
    from scipy.special import gammainc

    counts, n_pairs = Counter(known), max(len(known) * (len(known) - 1) / 2, 1)
    equal_pairs = sum(count * (count - 1) / 2 for count in counts.values())
    chance = (equal_pairs + min(1, _MARGIN * chance_of_equal_rows(values) * n_pairs)) / n_pairs
    found, expected = len(counts.keys() & set(new)), chance * len(known) * len(new)
    is_beyond_chance = found > 2 * expected and gammainc(found, expected) < _CHANCE
    return np.array([is_beyond_chance and row in counts for row in new], bool)
