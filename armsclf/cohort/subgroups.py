"""The columns within whose levels the performance is given."""

from collections.abc import Sequence
from contextlib import suppress

import pandas as pd

from armsclf.cohort import variables
from armsclf.cohort.draft import Draft
from armsclf.cohort.sites import likely_sites
from armsclf.cohort.tables.people import People
from armsclf.errors import InputError, listing

_MOST_CATEGORIES = 50


def read_subgroups(draft: Draft, names: Sequence[str], target: str | None) -> pd.DataFrame:
    """The site, sex and age wherever they vary, also if the model ignores them, then the named columns."""
    people = draft.present
    asked: dict[str, pd.Series] = {}
    for name in names:
        draft.read(name, "--subgroups", _read_subgroup, asked)
    usual = _usual(draft, target) if draft.has_tables else {}
    usual = {name: values for name, values in usual.items() if values.nunique() > 1}
    shown = {people.find(name) for name in usual}
    asked = {name: values for name, values in asked.items() if people.find(name) not in shown}
    return pd.DataFrame(usual | asked, index=people.index)


def _usual(draft: Draft, target: str | None) -> dict[str, pd.Series]:
    """Nobody asked for these, so a column that cannot be read stops nothing."""
    people, found = draft.present.noting_in([]), {}
    with suppress(InputError):
        if site := draft.site or next(likely_sites(people, draft.scans, taken=[target]), None):
            found[site.rule.name] = site.values
    for name in ("sex", "age"):
        with suppress(InputError):
            if people.find(name) not in (None, target and people.find(target)):
                found[name] = variables.read_covariate(people, name)
    return found


def _read_subgroup(people: People, name: str) -> pd.Series:
    values = variables.read_variable(people, name)
    if values.dtype == "string" and values.nunique() > _MOST_CATEGORIES:
        raise InputError(
            f"--subgroups: '{name}' is text with {values.nunique()} different values, such as "
            f"{listing(values.dropna().unique()[:3])}. Give numbers or up to {_MOST_CATEGORIES} categories."
        )
    return values
