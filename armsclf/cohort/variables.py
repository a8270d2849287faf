"""Reading the columns of an analysis: covariates, groups and features."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from armsclf.cohort.tables.cells import name_key, spelling_key
from armsclf.cohort.tables.codes import MISSING_WORDS, Range
from armsclf.cohort.tables.people import People
from armsclf.cohort.tables.reading import ID_NAMES
from armsclf.errors import InputError, listing

COUNTS_ROWS = "it counts the rows; give its full name if it is a measurement"

_NEVER_FEATURES = ID_NAMES | {"sessionid", "t1w", "map", "mask"}
_WITHOUT_COVARIATE = "or choose other --covariates ('none' for none)"


def read_variable(people: People, name: str) -> pd.Series:
    """Numbers, unless the column holds words or codes. Sex is always a category."""
    column = people.column(name)
    if column.is_numeric and not (column.is_sex or column.is_coded):
        return people.numbers(name)
    # To adjust for or describe people by, 'unknown' is as good a category as any.
    people.refuse_codes_as_categories(name, meant=MISSING_WORDS)
    return people.categories(name)


def read_groups(people: People, name: str) -> pd.Series:
    """Sites or families, NA where missing. Their numbers are only names, so 9 beside 1 and 2 is no code."""
    people.refuse_codes_as_categories(name, meant=("0", "7", "8", "9"))
    return people.categories(name)


def read_covariate(people: People, name: str) -> pd.Series:
    if name_key(name) == "age":
        return _read_age(people, name)
    values = read_variable(people, name)
    if values.dtype == "string" and values.nunique() > max(10, len(values) / 2):
        raise InputError(
            f"Covariate '{name}' is text with {values.nunique()} different values, such as "
            f"{listing(values.dropna().unique()[:3])}. Give numbers or few categories, {_WITHOUT_COVARIATE}."
        )
    return values


def _read_age(people: People, name: str, seen: Range | None = None) -> pd.Series:
    column = people.column(name)
    if column.is_coded and len(column.levels) > 1:
        code, level = next(iter(column.levels.items()))
        raise InputError(
            f"Column '{column.name}' of {column.source} holds codes, not ages: {code} means '{level}'. "
            f"Give ages in years, rename the column to use it as categories, {_WITHOUT_COVARIATE}."
        )
    try:
        column.numbers()
    except InputError as error:
        way_out = f"To use age ranges as categories, rename the column; {_WITHOUT_COVARIATE}."
        raise InputError(f"{error} {way_out}") from error
    return people.numbers(name, seen)


def read_model_covariate(
    people: People, name: str, seen: Sequence[str] | None, span: Range | None
) -> pd.Series:
    """A covariate as the model knows it: one of the `seen` categories or, without them, a number."""
    if seen is None:
        return _read_age(people, name, span) if name_key(name) == "age" else people.numbers(name, span)
    values, column = people.categories(name, seen), people.column(name)
    respelt = {spelling_key(category): category for category in seen}
    values = values.replace(
        {one: respelt.get(spelling_key(one), one) for one in set(values.dropna()) - {*seen}}
    )
    if unseen := np.flatnonzero(values.notna() & ~values.isin(seen)).tolist():
        raise InputError(
            f"Column '{name}' has {column.cite(unseen)}, but the model has seen only {listing(seen)}. "
            "Code it as in the training data, or explain its codes by Levels in the table's JSON sidecar, "
            "or leave these participants out with --exclude."
        )
    return values


def feature_names(people: People, patterns: Sequence[str], roles: Mapping[str, str], flag: str) -> list[str]:
    """The columns that `patterns` match, less those with another of the `roles`, text, and row numbers."""
    role_by_key = {name_key(people.title(name)): role for name, role in roles.items() if people.find(name)}
    named = {people.find(pattern) for pattern in patterns}
    names, passed_over = [], []
    counters = people.row_counters
    for name in people.matching(patterns, flag):
        title = people.title(name)
        role = role_by_key.get(name_key(title))
        if role and name in named:
            raise InputError(f"{flag} names '{name}', which is {role}. A column can have only one role.")
        if name not in named and not role:
            if name_key(name) in _NEVER_FEATURES or not people.is_numeric(name):
                role = "not a measurement"
            elif title in counters:
                role = COUNTS_ROWS
        if role:
            passed_over.append(f"{name} ({role})")
        else:
            names.append(name)
    if not names:
        raise InputError(f"{flag} matches no column that can be a feature, only {listing(passed_over)}.")
    if passed_over:
        people.notes.append(
            f"{flag} also matches these columns, which are not used as features: {listing(passed_over)}."
        )
    return names


def read_features(people: People, names: Sequence[str], ranges: Mapping[str, Range]) -> pd.DataFrame:
    if absent := [name for name in names if people.find(name) is None]:
        raise InputError(f"{people.source} lacks {len(absent)} of the model's features: {listing(absent)}.")
    return people.features(names, ranges)
