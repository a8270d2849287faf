"""Doubts about a column's values. Each is a judgement, which --allow can overrule."""

import shlex
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from armsclf.arrays import Booleans, Floats
from armsclf.cohort.tables import quantities
from armsclf.cohort.tables.cells import spelling_key
from armsclf.cohort.tables.codes import MISSING_WORDS, Range, codes_among_labels, likely_codes, may_have_codes
from armsclf.cohort.tables.columns import Column
from armsclf.cohort.tables.numbers import number_readings
from armsclf.cohort.tables.quantities import AGE, HEAD_SIZE, Quantity
from armsclf.errors import InputError, listing

# Squares of larger numbers overflow single precision.
LARGEST_NUMBER = 1e18
_MOST_COLUMNS_CITED = 3
_OLDEST_INFANT = 3
_FEWEST_BESIDE_A_MEAN = 3


class Doubt(NamedTuple):
    check: str
    finding: str
    way_out: str


def about_numbers(
    table: Floats,
    names: Sequence[str],
    column: Callable[[str], Column],
    seen: Mapping[str, Range],
    excused: Booleans,
) -> list[Doubt]:
    """Likely codes, impossible ages and impossible head sizes in a table of shape (people, names).

    The `excused` rows raise no doubt. Where a model has `seen` head sizes in another unit than the stated
    one, they are converted in place.
    """
    for position in np.flatnonzero((np.abs(table) > LARGEST_NUMBER).any(axis=0)).tolist():
        _refuse_huge(column(names[position]), table[:, position])
    judged = np.where(excused[:, None], np.nan, table)
    coded = {}
    for position in np.flatnonzero(may_have_codes(judged)).tolist():
        name, numbers = names[position], judged[:, position]
        if codes := likely_codes(numbers, seen.get(name), len(names)):
            coded[column(name)] = is_code = np.isin(numbers, codes)
            numbers[is_code] = np.nan
    doubts = list(_about_codes(coded))
    for position, name in enumerate(names):
        quantity = quantities.quantity_of(name)
        if quantity is AGE:
            doubts += _about_ages(column(name), judged[:, position], seen.get(name))
        elif quantity is HEAD_SIZE:
            factor, unit = _head_units(column(name), judged[:, position], seen.get(name))
            table[:, position] *= factor
            doubts += _about_head_sizes(column(name), judged[:, position] * factor, unit, seen.get(name))
    return doubts


def _refuse_huge(column: Column, numbers: Floats) -> None:
    huge = np.flatnonzero(np.abs(numbers) > LARGEST_NUMBER).tolist()
    raise InputError(
        f"Column '{column.name}' has {column.cite(huge)}, beyond the limit of {LARGEST_NUMBER:.0e}. "
        "Correct it, use a larger unit or, if it means a missing value, name it with --missing."
    )


def _about_codes(found: Mapping[Column, Booleans]) -> Iterator[Doubt]:
    """`found` marks each column's likely codes."""
    if not found:
        return
    cited = [
        f"Column '{column.name}' has {column.cite(np.flatnonzero(marked).tolist())}"
        for column, marked in islice(found.items(), _MOST_COLUMNS_CITED)
    ]
    if len(found) > len(cited):
        cited.append(f"So do {listing(column.name for column in list(found)[len(cited) :])}")
    codes = dict.fromkeys(
        code for column, marked in found.items() for code in _as_typed(column.name, column.cells[marked])
    )
    yield Doubt(
        "codes",
        f"{'. '.join(cited)}. Beside the other values, this looks like a code for a missing value.",
        f"If it is one, add --missing {shlex.join(islice(codes, 20))}.",
    )


def _as_typed(name: str, cells: Iterable[str]) -> Iterator[str]:
    """A short number may be a real value in another column, so it is given for this one alone."""
    for cell in sorted(set(cells)):
        readings = number_readings(cell)
        code = f"{min(readings.values(), key=abs):.12g}" if readings else cell
        yield f"{name}={code}" if readings and len(code) < 3 else code


def about_labels(column: Column, meant: Collection[str]) -> Iterator[Doubt]:
    """Categories that look like codes for a missing value, apart from those that are known to be `meant`."""
    labels = column.labels()
    given = [label for label in labels if label is not None]
    words = {label for label in set(given) if spelling_key(column.decoded(label)) in MISSING_WORDS}
    explained = {code for code in column.levels if code not in words or column.decoded(code) == code}
    keys = {spelling_key(one) for one in meant}
    codes = {
        label
        for label in (codes_among_labels(given) | words) - explained
        if keys.isdisjoint({spelling_key(label), spelling_key(column.decoded(label))})
    }
    return _about_codes({column: np.array([label in codes for label in labels])} if codes else {})


def _about_ages(column: Column, ages: Floats, seen: Range | None) -> Iterator[Doubt]:
    if seen and np.mean(seen) > AGE.most:
        yield Doubt(
            AGE.check,
            f"The model was fitted on '{column.name}' around {np.mean(seen):.0f}, which is not years.",
            "Fit it again on ages in years.",
        )
    elif not _is_centred(ages, seen):
        has_infants = not (ages > 0).any() or ((ages > 0) & (ages < _OLDEST_INFANT)).any()
        possible = AGE.is_possible(ages) & (has_infants | (ages != 0))
        way_out = "Give years, not months or years of birth, or state the Units in the table's JSON sidecar."
        yield from _impossible(AGE, column, ~possible & ~np.isnan(ages), "an age in years", way_out)


def _head_units(column: Column, sizes: Floats, seen: Range | None) -> tuple[float, float]:
    """The factor that takes head sizes to the unit in which they are used, and that unit in ml."""
    stated = quantities.stated_head_unit(column.name, column.units)
    if seen is None:
        return 1.0, stated or quantities.apparent_head_unit(sizes)
    typical = np.mean(seen, keepdims=True)
    fitted = quantities.apparent_head_unit(typical)
    return (stated / fitted if stated and HEAD_SIZE.is_possible(typical * fitted).all() else 1.0), fitted


def _about_head_sizes(column: Column, sizes: Floats, unit: float, seen: Range | None) -> Iterator[Doubt]:
    if not _is_centred(sizes, seen):
        what = f"a head size ({HEAD_SIZE.least / unit:.7g} to {HEAD_SIZE.most / unit:.7g})"
        way_out = f"Give everyone's in {'the unit that the model was fitted on' if seen else 'one unit'}."
        impossible = ~HEAD_SIZE.is_possible(sizes * unit) & ~np.isnan(sizes)
        yield from _impossible(HEAD_SIZE, column, impossible, what, way_out)


def _is_centred(numbers: Floats, seen: Range | None) -> bool:
    """Whether the mean has been taken off, as in z-scores, so that the usual limits do not hold."""
    if seen:
        return abs(seen[0] + seen[1]) < (seen[1] - seen[0]) / 2
    distinct = np.unique(numbers)
    below, above = distinct[distinct < 0], distinct[distinct > 0]
    if min(len(below), len(above)) < _FEWEST_BESIDE_A_MEAN:
        return False
    return bool(abs(np.nanmean(numbers)) < np.nanstd(numbers))


def _impossible(
    quantity: Quantity, column: Column, marked: Booleans, what: str, way_out: str
) -> Iterator[Doubt]:
    if rows := np.flatnonzero(marked).tolist():
        yield Doubt(
            quantity.check,
            f"Column '{column.name}' has {column.cite(rows)}, which cannot be {what}.",
            f"{way_out} Name a code for missing values with --missing.",
        )
