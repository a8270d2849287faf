"""Who had the event, who did not, and for whom it cannot be told."""

from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from armsclf.cohort import People, evident_yes, id_key, read_times
from armsclf.errors import InputError, listing
from armsclf.odds import FollowUp, Outcome, outcome_by
from armsclf.settings.risk import OutcomeSettings
from armsclf.store.hashes import content_hash


@dataclass(frozen=True, eq=False)
class Outcomes:
    """`events` is true or false for each ID that counts; `left_out` has the reason for each other.

    With a horizon, `times` has the follow-up of those who count and of those who left early.
    """

    definition: Outcome
    events: pd.Series
    left_out: dict[str, str]
    times: pd.Series | None = None

    @property
    def follow_up(self) -> FollowUp | None:
        if self.times is None or self.definition.horizon is None:
            return None
        known, left = self.times[self.ids], self.times.drop(self.ids)
        return FollowUp(self.definition.horizon, known.to_numpy(float), left.to_numpy(float))

    @property
    def kaplan_meier(self) -> float | None:
        return follow_up.risk(self.events.to_numpy()) if (follow_up := self.follow_up) else None

    @property
    def ids(self) -> list[str]:
        return list(self.events.index)

    @property
    def cohort_hash(self) -> str:
        """Tells whether the very same people come back, and names none of them."""
        return content_hash(sorted([id_key(one), bool(event)] for one, event in self.events.items()))

    def without(self, reasons: dict[str, str]) -> "Outcomes":
        kept = self.events[~self.events.index.isin(reasons)]
        times = None if self.times is None else self.times[~self.times.index.isin(reasons)]
        return replace(self, events=kept, left_out=self.left_out | reasons, times=times)


def read_outcomes(people: People, settings: OutcomeSettings, other_groups: Collection[str] = ()) -> Outcomes:
    """The outcomes as recorded, whatever their time. Values in `other_groups` are left out."""
    if settings.outcome is None:
        raise InputError(
            f"Name the column of outcomes with --outcome. There are {listing(people.columns, 20)}."
        )
    name = people.resolve(settings.outcome, "--outcome")
    labels = people.categories(name, named=[settings.positive or "", *settings.negative])
    positive = people.category(name, settings.positive or _evident_positive(people, name), "--positive")
    negative = [people.category(name, typed, "--negative") for typed in settings.negative]
    if positive in negative:
        raise InputError(f"'{positive}' is named by both --positive and --negative.")
    if not negative:
        people.refuse_codes_as_categories(name, meant=[positive, *other_groups])
    negative = negative or _only_other(
        people, name, {positive, *categories_among(people, name, other_groups)}
    )
    counted = labels.isin([positive, *negative])
    left_out = {
        str(one): f"{name} is missing" if pd.isna(label) else f"{name} is '{label}'"
        for one, label in labels[~counted].items()
    }
    others = tuple(sorted({*labels[~counted].dropna(), *other_groups} - {positive, *negative}))
    definition = Outcome(column=name, positive=positive, negative=tuple(negative), left_out=others)
    return Outcomes(definition, (labels[counted] == positive).astype(bool), left_out)


def by_horizon(outcomes: Outcomes, people: People, settings: OutcomeSettings) -> Outcomes:
    """Count only events by the horizon, and leave out those who were not followed that long."""
    if (settings.follow_up is None) != (settings.horizon is None):
        raise InputError("--follow-up COLUMN and --horizon TIME go together. Give both or neither.")
    if settings.follow_up is None or settings.horizon is None:
        return outcomes
    times = read_times(people, settings.follow_up)[outcomes.ids]
    name, horizon = times.name, settings.horizon
    outcomes = outcomes.without(dict.fromkeys(times.index[times.isna()], f"{name} is missing"))
    events, times = outcomes.events.to_numpy(), times.dropna()
    status = pd.Series(outcome_by(horizon, events, times.to_numpy()), index=times.index)
    early = {
        str(one): f"left without the event at {name} {time:g}, before the horizon of {horizon:g}"
        for one, time in times[status.isna()].items()
    }
    return Outcomes(
        outcomes.definition.model_copy(update={"horizon": horizon}),
        status.dropna().astype(bool),
        outcomes.left_out | early,
        times,
    )


def require_both(outcomes: Outcomes, least: int, way_out: str) -> None:
    n_events, definition = int(outcomes.events.sum()), outcomes.definition
    n_others = len(outcomes.events) - n_events
    if min(n_events, n_others) < least:
        when = f" by {definition.horizon:g}" if definition.horizon else ""
        raise InputError(
            f"Column '{definition.column}' has {n_events} participants with the event "
            f"('{definition.positive}'){when} "
            f"and {n_others} without it, in all rows that can be used. At least {least} of each are needed. "
            + way_out
        )


def categories_among(people: People, name: str, typed: Iterable[str]) -> dict[str, str]:
    """For each category of the column that one of `typed` means, that typed value."""
    found = {}
    for one in typed:
        with suppress(InputError):
            found[people.category(name, one, name)] = one
    return found


def _evident_positive(people: People, name: str) -> str:
    if (yes := evident_yes(people, name)) is None:
        values = listing(sorted(people.categories(name).dropna().unique())) or "all missing"
        raise InputError(
            f"Say with --positive which value of column '{name}' is the event. They are {values}."
        )
    return yes


def _only_other(people: People, name: str, taken: set[str]) -> list[str]:
    """A third value may be a typing error or 'lost to follow-up', so it never counts as no event unasked."""
    labels = people.categories(name)
    others = [label for label in labels.value_counts().index if label not in taken]
    if len(others) > 1:
        rows = people.column(name).cite(np.flatnonzero(labels.isin(others[1:])).tolist())
        raise InputError(
            f"Besides the event and '{others[0]}', column '{name}' has {rows}. Correct them, or name the "
            "values that mean no event with --negative; participants with any other value are then left out."
        )
    return others
