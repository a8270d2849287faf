"""Making one column of those that several tables have under one name."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from armsclf.cohort.tables.cells import name_key, spelling_key
from armsclf.cohort.tables.columns import Column
from armsclf.cohort.tables.numbers import number_readings
from armsclf.cohort.tables.quantities import quantity_of, unit_key
from armsclf.errors import InputError

# FreeSurfer's programs write the same eTIV with more or fewer digits.
_ROUNDING = 1e-5


def merge(columns: Sequence[Column]) -> Column:
    """The columns must agree wherever two have a value, and they fill each other's gaps.

    A column of lower precedence may disagree. It then fills no gaps, for its codes may mean
    something else. Age is the exception: it differs between sessions, but means the same.
    """
    merged, *others = sorted(columns, key=lambda column: -column.precedence)
    for other in others:
        other = other.converted(merged.units)
        ours, theirs = merged.labels(), other.labels()
        pairs = enumerate(zip(ours, theirs, strict=True))
        differing = [index for index, (a, b) in pairs if a and b and not _agree(merged, a, other, b)]
        gaps = np.array([label is None for label in ours], dtype=bool) & (other.places != "")
        conflict = _conflict_of_sidecars(merged, other) if gaps.any() else ""
        if differing:
            conflict = f"{merged.cite(differing[:1])} against {other.cite(differing[:1])}"
        if conflict and other.precedence == merged.precedence:
            choices = " or ".join(f"'{qualified_name(one.source, one.name)}'" for one in (merged, other))
            raise InputError(
                f"Two columns are called '{merged.name}', and they disagree: {conflict}. Rename one"
                + ("." if merged.source == other.source else f", or ask for {choices}.")
            )
        if not conflict or name_key(merged.name) == "age":
            merged = replace(
                merged,
                cells=np.where(gaps, other.cells, merged.cells),
                places=np.where(gaps, other.places, merged.places),
                levels={**other.levels, **merged.levels},
            )
    return merged


def qualified_name(file_name: str, name: str) -> str:
    """The name that tells a column from its namesakes in other files: bprs.total for total in bprs.tsv."""
    return f"{file_name.rsplit('.', 1)[0]}.{name}"


def _agree(first: Column, ours: str, second: Column, theirs: str) -> bool:
    if first.is_sex:
        return first.decoded(ours) == second.decoded(theirs)
    if ours == theirs or not (number_readings(ours) and number_readings(theirs)):
        return spelling_key(ours) == spelling_key(theirs)
    a, b = (min(number_readings(label).values(), key=abs) for label in (ours, theirs))
    are_whole = ours.isdecimal() and theirs.isdecimal()
    return math.isclose(a, b, rel_tol=0 if are_whole else _ROUNDING)


def _conflict_of_sidecars(first: Column, second: Column) -> str:
    """Why the values of one cannot stand among those of the other, or ""."""
    is_stated = first.units and second.units and not quantity_of(first.name)
    if is_stated and unit_key(first.units) != unit_key(second.units):
        return f"their sidecars give the Units {first.units} and {second.units}"
    for code in sorted(first.levels.keys() & second.levels.keys()):
        ours, theirs = first.decoded(code), second.decoded(code)
        if spelling_key(ours) != spelling_key(theirs):
            return f"their sidecars explain {code} as '{ours}' and as '{theirs}'"
    return ""
