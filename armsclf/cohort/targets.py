"""Reading what is to be predicted: classes, a number, or a time to an event."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from armsclf.arrays import Booleans
from armsclf.cohort.tables.cells import is_blank, spelling_key
from armsclf.cohort.tables.columns import Column
from armsclf.cohort.tables.people import People
from armsclf.errors import InputError, Problems, listing
from armsclf.settings.cohort import SelectionSettings, Task

_MOST_CLASSES = 20
_MOST_NUMBERED_CLASSES = 4
_NO_AND_YES = (("0", "1"), ("no", "yes"), ("n", "y"), ("false", "true"))
_SAME_NUMBER = 0.9999


@dataclass(frozen=True, eq=False)
class Outcomes:
    """`table` is indexed by ID: `true` for a class or a number, or `event` and `time`."""

    table: pd.DataFrame = field(default_factory=pd.DataFrame)
    classes: tuple[str, ...] = ()

    @property
    def known(self) -> pd.Index:
        """Those whose outcome a model can learn from."""
        usable = self.table.isin(self.classes) if self.classes else self.table.notna()
        return self.table.index[usable.all(axis=1)]

    def why_unknown(self, who: str) -> str:
        if not self.classes:
            return "no outcome"
        label = self.table["true"][who]
        return "no label" if pd.isna(label) else f"class '{label}' is not analysed"


def read_outcomes(
    everyone: People, present: People, settings: SelectionSettings, problems: Problems
) -> Outcomes:
    """Of the `present` people. Problems that still leave a table are added to `problems`."""
    target = everyone.resolve(settings.target, "--target")
    if settings.task == "regression":
        return _numbers(present, target)
    if settings.follow_up:
        labels = _typed_classes(everyone.column(target), settings.classes)
        return _times(present, target, settings.follow_up, labels)
    column, typed = everyone.column(target), settings.classes
    # The whole table decides the spellings, so that they do not depend on who is left out.
    labels_of_all = pd.Series(column.categories(decode=False, named=typed), everyone.index, dtype=object)
    true = labels_of_all[present.ids]
    classes = _typed_classes(column, typed) or tuple(sorted(set(true.dropna())))
    with problems.gathering():
        if not typed:
            if classes and (lost := sorted(set(labels_of_all.dropna()) - {*classes})):
                present.notes.append(f"Nobody is left in class {listing(lost)}, so it is not analysed.")
            _check_untyped_classes(present, settings, classes)
        if len(true):
            _check_classes(settings.target, classes, set(true))
    return Outcomes(true.to_frame("true"), classes)


def read_model_outcomes(
    people: People, task: Task, target: str, follow_up: str | None, classes: Sequence[str]
) -> Outcomes:
    """New people's outcomes in a saved model's terms. A label that is none of its `classes` is missing."""
    target = people.resolve(target, "--target")
    if task == "regression":
        return _numbers(people, target)
    if task == "survival":
        if follow_up is None:
            raise InputError(f"The events in '{target}' need their times. Name that column with --follow-up.")
        return _times(people, target, follow_up, classes)
    return Outcomes(_as_classes(people, target, classes).to_frame("true"), tuple(classes))


def evident_yes(people: People, name: str) -> str | None:
    """The value that means yes, in a column of 0 and 1, no and yes, or false and true."""
    labels = {label.casefold() for label in people.column(name).labels() if label is not None}
    return next((yes for no, yes in _NO_AND_YES if labels and labels <= {no, yes}), None)


def read_times(people: People, follow_up: str) -> pd.Series:
    times = people.numbers(name := people.resolve(follow_up, "--follow-up"))
    if negative := np.flatnonzero(times < 0).tolist():
        raise InputError(
            f"Column '{name}' has negative times: {people.column(name).cite(negative)}. Correct them."
        )
    return times


def _numbers(people: People, target: str) -> Outcomes:
    if not people.is_numeric(target):
        raise InputError(
            f"A regression needs numbers, and column '{target}' holds text. Check --target and --task."
        )
    return Outcomes(people.numbers(target).to_frame("true"))


def _times(people: People, target: str, follow_up: str, labels: Sequence[str]) -> Outcomes:
    """`labels` mean no event, then the event. Without them the column must speak for itself."""
    times = read_times(people, follow_up)
    if labels:
        events = _as_classes(people, target, labels).map(list(labels).index, na_action="ignore")
    else:
        written = pd.Series(people.column(target).labels(), people.index, dtype=object)
        if (yes := evident_yes(people, target)) is None and written.notna().any():
            raise InputError(
                f"With --follow-up, column '{target}' must be 0 and 1, or no and yes, but it has "
                f"{listing(sorted(set(written.dropna())))}. Name its values with --classes NO_EVENT EVENT."
            )
        events = written.map(lambda label: label.casefold() == yes, na_action="ignore")
    return Outcomes(pd.DataFrame({"event": events.astype(float), "time": times}))


def _typed_classes(target: Column, typed: Sequence[str]) -> tuple[str, ...]:
    """Spelt as in the table."""
    problems, classes = Problems(), []
    for name in typed:
        with problems.gathering():
            classes.append(target.category(name, "--classes", decode=False, named=typed))
    if len(set(classes)) < len(classes):
        problems.add(f"--classes names a class twice: {listing(typed)}.")
    problems.raise_if_any()
    return tuple(classes)


def _check_classes(target: str, classes: Sequence[str], labels: Collection[str | None]) -> None:
    if empty := [name for name in classes if name not in labels]:
        raise InputError(
            f"Nobody is left in class {listing(empty)} of column '{target}'. cohort.tsv says why."
        )
    if len(classes) < 2:
        found = f"only the class '{classes[0]}'" if classes else "no label"
        raise InputError(
            f"The participants to analyse have {found} in column '{target}'. A classifier needs two classes: "
            "check --target, --classes and --where."
        )
    if len(classes) > _MOST_CLASSES:
        raise InputError(
            f"Column '{target}' has {len(classes)} values ({listing(classes, most=5)}), and the limit "
            f"is {_MOST_CLASSES} classes. Choose a column of groups with --target, or some with --classes."
        )


def _check_untyped_classes(people: People, settings: SelectionSettings, classes: Sequence[str]) -> None:
    """Without --classes, neither a code nor a score may become a class, nor a class a gap unnoticed."""
    target = settings.target
    column = people.column(target)
    gaps = {cell for cell, label in zip(column.cells, column.labels(), strict=True) if label is None}
    if doubtful := sorted(cell for cell in gaps if not is_blank(cell)):
        people.notes.append(
            f"'{doubtful[0]}' in column '{target}' is read as missing. If it is a class, use --classes."
        )
    if settings.task is None and column.is_numeric and not column.is_coded and len(classes) > 2:
        found = f"Column '{target}' holds {len(classes)} different numbers ({listing(classes, most=5)})"
        if len(classes) > _MOST_NUMBERED_CLASSES:
            raise InputError(
                f"{found}. To predict the number, add --task regression. "
                "If they are codes of unordered groups, add --task classes."
            )
        people.notes.append(f"{found}, taken as unordered classes. For a score, use --task regression.")
    people.refuse_codes_as_categories(target)


def _as_classes(people: People, target: str, classes: Sequence[str]) -> pd.Series:
    """Each label that stands for one of the `classes` as that class, and any other as missing."""
    column = people.column(target)
    labels = pd.Series(column.categories(decode=False, named=classes), people.index, dtype=object)
    known = {}
    for label in set(labels.dropna()):
        spellings = {spelling_key(label), spelling_key(column.decoded(label))}
        alike = [label] if label in classes else [name for name in classes if spelling_key(name) in spellings]
        if len(alike) == 1:
            known[label] = alike[0]
    if others := sorted(set(labels.dropna()) - known.keys()):
        message = (
            f"Column '{column.name}' has {listing(others)}, but the model's classes are {listing(classes)}."
        )
        if not known:
            raise InputError(f"{message} Use the model's labels, or leave out --target.")
        people.notes.append(
            f"{message} Participants with another label are scored, but do not count in the validation."
        )
    return labels.map(known).astype(object)


def refuse_recoded_target(
    features: pd.DataFrame, outcomes: pd.DataFrame, flag: str, exempt: Collection[object]
) -> None:
    """A pattern such as '*' easily takes in the outcome under another name, and then scores perfectly."""
    for name, outcome in outcomes.items():
        if outcome.dtype == object or name == "event":
            is_copy, likeness = _has_one_value_in_each(features, outcome), "has one value in each class"
        else:
            is_copy, likeness = _is_proportional(features, outcome), "is proportional to the outcome"
        if copies := [column for column in features.columns[is_copy] if column not in exempt]:
            raise InputError(
                f"{flag} matches {listing(copies)}, which {likeness}: it is the target under another name. "
                "Narrow the pattern, or give the column's full name if it really is a measurement."
            )


def _has_one_value_in_each(features: pd.DataFrame, classes: pd.Series) -> Booleans:
    table = features.to_numpy(float)
    groups = [table[rows] for rows in classes.groupby(classes).indices.values()]
    if len(groups) < 2 or len(table) < 3 * len(groups):
        return np.zeros(table.shape[1], bool)
    lowest = np.array([np.fmin.reduce(group) for group in groups])
    highest = np.array([np.fmax.reduce(group) for group in groups])
    return np.asarray((lowest == highest).all(axis=0) & (lowest.max(axis=0) > lowest.min(axis=0)))


def _is_proportional(features: pd.DataFrame, outcome: pd.Series) -> Booleans:
    table = features.to_numpy(float)
    filled = ~np.isnan(table)
    counts = np.maximum(filled.sum(axis=0), 1)
    x, y = (np.where(filled, each, 0) for each in (table, outcome.to_numpy(float)[:, None]))
    x, y = (filled * (each - each.sum(axis=0) / counts) for each in (x, y))
    squares = (x**2).sum(axis=0) * (y**2).sum(axis=0)
    return np.asarray(((x * y).sum(axis=0) ** 2 > _SAME_NUMBER * squares) & (counts >= 10))
