"""Reading the columns of an analysis: classes, covariates and features."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np
import pandas as pd

from armsclf.cohort.tables.cells import name_key, spelling_key
from armsclf.cohort.tables.columns import Column
from armsclf.cohort.tables.people import People
from armsclf.cohort.tables.reading import ID_NAMES
from armsclf.errors import InputError, Problems, listing

_MOST_CLASSES = 20
_TELLING_VALUES = 8
_NEVER_FEATURES = ID_NAMES | {"sessionid", "t1w", "map", "mask"}
_WITHOUT_COVARIATE = "or choose other --covariates ('none' for none)"


def read_classes(target: Column, typed: Sequence[str]) -> tuple[str, ...]:
    """The classes that `typed` names, spelt as in the table."""
    problems = Problems()
    classes = []
    for name in typed:
        with problems.gathering():
            classes.append(target.category(name, "--classes", decode=False, distinct=typed))
    if len(set(classes)) < len(classes):
        problems.add(f"--classes names a class twice: {listing(typed)}.")
    problems.raise_if_any()
    return tuple(classes)


def check_classes(target: str, classes: Sequence[str], labels: Collection[str | None]) -> None:
    if empty := [name for name in classes if name not in labels]:
        raise InputError(
            f"Nobody is left in class {listing(empty)} of column '{target}'. cohort.tsv says why."
        )
    if len(classes) < 2:
        found = f"only the class '{classes[0]}'" if classes else "no label"
        raise InputError(
            f"The people to analyse have {found} in column '{target}'. A classifier needs two classes: "
            "check --target, --classes and --where."
        )
    if len(classes) > _MOST_CLASSES:
        raise InputError(
            f"Column '{target}' has {len(classes)} values ({listing(classes, most=5)}), and the limit "
            f"is {_MOST_CLASSES} classes. Choose a column of groups with --target, or some with --classes."
        )


def as_model_classes(
    target: Column, labels: set[str], classes: Sequence[str], notes: list[str]
) -> dict[str, str]:
    """Map each label that stands for one of a saved model's classes to that class."""
    known = {}
    for label in labels:
        spellings = {spelling_key(label), spelling_key(target.decoded(label))}
        alike = [label] if label in classes else [name for name in classes if spelling_key(name) in spellings]
        if len(alike) == 1:
            known[label] = alike[0]
    if others := sorted(labels - known.keys()):
        message = (
            f"Column '{target.name}' has {listing(others)}, but the model's classes are {listing(classes)}."
        )
        if not known:
            raise InputError(f"{message} Use the model's labels, or leave out --target.")
        notes.append(f"{message} People with another label are scored, but do not count in the validation.")
    return known


def read_variable(people: People, name: str) -> pd.Series:
    """Numbers, unless the column holds words or codes. Sex is always a category."""
    column = people.column(name)
    is_category = column.is_sex or column.is_coded or not column.is_numeric
    return people.categories(name) if is_category else people.numbers(name)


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


def _read_age(people: People, name: str) -> pd.Series:
    column = people.column(name)
    if column.is_coded and len(column.levels) > 1:
        code, level = next(iter(column.levels.items()))
        raise InputError(
            f"Column '{column.name}' of {column.source} holds codes, not ages: {code} means '{level}'. "
            f"Give ages in years, rename the column to use it as categories, {_WITHOUT_COVARIATE}."
        )
    try:
        ages = people.numbers(name)
    except InputError as error:
        way_out = f"To use age ranges as categories, rename the column; {_WITHOUT_COVARIATE}."
        raise InputError(f"{error} {way_out}") from error
    if impossible := np.flatnonzero((ages < 0) | ages.isin([999, 9999])).tolist():
        raise InputError(
            f"Column '{name}' has {column.cite(impossible)}, which is no age. Write n/a if missing."
        )
    return ages


def read_model_covariate(people: People, name: str, seen: Sequence[str] | None) -> pd.Series:
    """A covariate as the model knows it: numbers if `seen` is None, otherwise one of those categories."""
    if seen is None:
        return _read_age(people, name) if name_key(name) == "age" else people.numbers(name)
    values, column = people.categories(name), people.column(name)
    respelt = {spelling_key(category): category for category in seen}
    values = values.replace(
        {one: respelt.get(spelling_key(one), one) for one in set(values.dropna()) - {*seen}}
    )
    if unseen := np.flatnonzero(values.notna() & ~values.isin(seen)).tolist():
        raise InputError(
            f"Column '{name}' has {column.cite(unseen)}, but the model has seen only {listing(seen)}. "
            "Code it as in the training data, or explain its codes by Levels in the table's JSON sidecar, "
            "or leave these people out with --exclude."
        )
    return values


def feature_names(
    people: People, patterns: Sequence[str], roles: Mapping[str, str], notes: list[str]
) -> list[str]:
    """The columns that `patterns` match, less those with another of the `roles` and those of text."""
    role_by_key = {
        name_key(people.column(name).name): role for name, role in roles.items() if people.find(name)
    }
    named = {people.find(pattern) for pattern in patterns}
    names, passed_over = [], []
    for name in people.matching(patterns, "--features"):
        column = people.column(name)
        role = role_by_key.get(name_key(column.name))
        if role and name in named:
            raise InputError(f"--features names '{name}', which is {role}. A column can have only one role.")
        if name not in named and not role:
            role = "not a measurement" if name_key(name) in _NEVER_FEATURES or not column.is_numeric else None
        if role:
            passed_over.append(f"{name} ({role})")
        else:
            names.append(name)
    if not names:
        raise InputError(f"--features matches no column that can be a feature, only {listing(passed_over)}.")
    if passed_over:
        notes.append(
            f"--features also matches these columns, which are not used as features: {listing(passed_over)}."
        )
    return names


def read_features(people: People, names: Sequence[str]) -> pd.DataFrame:
    problems = Problems()
    if absent := [name for name in names if people.find(name) is None]:
        problems.add(f"{people.source} lacks {len(absent)} of the model's features: {listing(absent)}.")
    columns = {}
    for name in names:
        if name not in absent and len(problems.found) < 10:
            with problems.gathering():
                columns[name] = people.column(name).numbers()
    problems.raise_if_any()
    return pd.DataFrame(columns, index=people.index)


def refuse_repeated_rows(features: pd.DataFrame) -> None:
    """Two people can share a few ratings, but not many different measurements."""
    repeated = features[features.duplicated(keep=False)]
    if ids := list(repeated.index[repeated.nunique(axis=1) >= _TELLING_VALUES]):
        raise InputError(
            f"{listing(ids)} have the same features as one another. One person under two IDs would leak "
            "across folds. Mend the table, or keep one of each with --exclude."
        )


def refuse_recoded_target(
    features: pd.DataFrame, labels: Sequence[str | None], exempt: Collection[object]
) -> None:
    """A pattern such as '*' easily takes in the diagnosis under another name, and then scores perfectly."""
    by_class = features.groupby(np.array(labels, dtype=object))
    lowest, highest = by_class.min(), by_class.max()
    is_code = (lowest == highest).all() & (lowest.max() > lowest.min()) & (len(features) >= 3 * len(lowest))
    if codes := [name for name in features.columns[is_code] if name not in exempt]:
        raise InputError(
            f"--features matches {listing(codes)}, which has one value in each class: it is the target under "
            "another name. Narrow the pattern, or give the column's full name if it really is a measurement."
        )
