"""Finding who was measured where: by a column that is named for it, or else by the scans' sidecars."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import pandas as pd

from armsclf.cohort.scanners import PLACE_KEYS, SERIAL_NUMBER, read_scanners
from armsclf.cohort.tables.people import People
from armsclf.cohort.variables import read_groups
from armsclf.errors import InputError
from armsclf.settings.cohort import named_site

SITE_COLUMNS = ("site", "scanner", "centre", "center")
_FROM_SIDECARS = "scanner"


class SiteSettings(Protocol):
    @property
    def site(self) -> str | None: ...


@dataclass(frozen=True)
class SiteRule:
    """Where the site stands: in the column `name` or, if there are `sidecar_keys`, under those keys."""

    name: str
    is_found: bool = False  # and not named by the user
    sidecar_keys: tuple[str, ...] = ()

    def read(self, people: People, scans: Mapping[str, Path]) -> "Site | None":
        """New people's site, for a saved model. It need not vary, since one person may be scored."""
        if self.sidecar_keys and scans:
            return _from_sidecars(read_scanners(scans).reindex(people.index), self.sidecar_keys)
        names = [self.name, *SITE_COLUMNS] if self.is_found else [self.name]
        name = next(filter(None, map(people.find, names)), None)
        return _from_column(people, name, self.is_found) if name else None


@dataclass(frozen=True, eq=False)
class Site:
    """`values` are indexed by ID, with NA where missing."""

    rule: SiteRule
    values: pd.Series

    @property
    def names(self) -> list[str]:
        """Each site with its number of people, the largest first."""
        return [f"'{name}' ({count})" for name, count in self.values.value_counts().items()]

    @property
    def place(self) -> str:
        return (
            "the scanner in the scans' sidecars" if self.rule.sidecar_keys else f"column '{self.rule.name}'"
        )


def find_site(
    people: People,
    settings: SiteSettings,
    scans: Mapping[str, Path] | None = None,
    *,
    among: Collection[str] | None = None,
    taken: Collection[str | None] = (),
) -> Site | None:
    """The site that the settings name or else, unless they say 'none', the first of `likely_sites`."""
    if name := named_site(settings.site):
        people.resolve(name, "--site")
        return _from_column(people, name, is_found=False)
    return None if settings.site else next(likely_sites(people, scans, among=among, taken=taken), None)


def likely_sites(
    people: People,
    scans: Mapping[str, Path] | None = None,
    *,
    among: Collection[str] | None = None,
    taken: Collection[str | None] = (),
) -> Iterator[Site]:
    """The columns of SITE_COLUMNS and then the scanner of the `scans`, where they vary `among` these people.

    `taken` names the columns that have another role, such as the target.
    """
    counted = people.index if among is None else people.index[people.index.isin(among)]
    others = {people.find(name) for name in taken if name}
    for name in filter(None, map(people.find, SITE_COLUMNS)):
        if name not in others and _names_groups(people.text(name)[counted]):
            site = _from_column(people, name, is_found=True)
            if _names_groups(site.values[counted]):
                yield site
    if scans:
        scanners = read_scanners(scans).reindex(people.index)
        if keys := _telling_keys(scanners.loc[counted].dropna(how="all")):
            yield _from_sidecars(scanners, keys)


def _names_groups(values: pd.Series) -> bool:
    """A column with a value for nearly each person is a measurement, such as a region's center."""
    return bool(1 < values.nunique() <= max(len(values) / 2, 2))


def _from_column(people: People, name: str, is_found: bool) -> Site:
    try:
        return Site(SiteRule(name, is_found), read_groups(people, name))
    except InputError as error:
        raise InputError(f"{error} Column '{name}' is read as the site.") from error


def _telling_keys(scanners: pd.DataFrame) -> tuple[str, ...]:
    """The keys that name each scanner, or none if there is only one. A key left unstated splits nothing."""
    serial_numbers = scanners[SERIAL_NUMBER]
    if serial_numbers.notna().all() and (serial_numbers.nunique() == 1 or _names_groups(serial_numbers)):
        scanners = scanners.drop(columns=list(PLACE_KEYS))  # These get renamed.
    varying = [key for key, values in scanners.items() if _names_groups(values)]
    shared = [key for key, values in scanners.items() if values.notna().all() and values.nunique() == 1]
    return tuple(key for key in scanners if key in varying + shared) if varying else ()


def _from_sidecars(scanners: pd.DataFrame, keys: Sequence[str]) -> Site:
    names = [", ".join(row) for row in scanners[list(keys)].fillna("unknown").to_numpy()]
    values = pd.Series(names, scanners.index, "string", _FROM_SIDECARS)
    return Site(SiteRule(_FROM_SIDECARS, is_found=True, sidecar_keys=tuple(keys)), values)
