"""Summaries of many columns at once. Arrays have the shape (people, columns), with NaN for empty cells."""

import numpy as np

from armsclf.arrays import Floats, Integers


def evenly_spaced(items: Integers, most: int) -> Integers:
    return items if len(items) <= most else items[np.linspace(0, len(items) - 1, most).astype(np.intp)]


def quartiles(values: Floats) -> Floats:
    """Three rows. NumPy's `nanquantile` would loop over the columns in Python."""
    ordered = np.sort(values, axis=0)
    places = np.outer([0.25, 0.5, 0.75], np.maximum((~np.isnan(values)).sum(axis=0) - 1, 0))
    below, above = (np.take_along_axis(ordered, at(places).astype(np.intp), 0) for at in (np.floor, np.ceil))
    return np.asarray(below + (above - below) * (places % 1))


def earlier_equals(ordered: Floats) -> Integers:
    """For each cell of sorted columns, how many cells above it have its value."""
    rows = np.arange(len(ordered))[:, None]
    is_first = np.diff(ordered, axis=0, prepend=np.nan) != 0
    return np.asarray(rows - np.maximum.accumulate(rows * is_first, axis=0))


def tie_chances(values: Floats) -> Floats:
    """For each column, the chance that two people with a value have the same one."""
    tied_pairs = earlier_equals(np.sort(values, axis=0)).sum(axis=0)
    filled = (~np.isnan(values)).sum(axis=0)
    return np.asarray(2 * tied_pairs / np.maximum(filled * (filled - 1), 1))


def chance_of_equal_rows(values: Floats) -> float:
    """If the columns were independent. A cohort cannot show that a value is rarer than one of its people."""
    filled = (~np.isnan(values)).mean(axis=0)
    return float(np.minimum(tie_chances(values) * filled**2 + (1 - filled) ** 2 + 1 / len(values), 1).prod())
