"""The sites within which a risk model's people are compared."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from armsclf.arrays import Integers
from armsclf.cohort import People, find_site, match_ids
from armsclf.errors import InputError, listing
from armsclf.settings.risk import RiskApplySettings, RiskFitSettings
from armsclf.store.files import read_tsv
from armsclf.workflows.risk.outcomes import Outcomes

_SIDECAR_COLUMN = "scanner_in_sidecar"


@dataclass(frozen=True, eq=False)
class Sites:
    """A number for each person's site. Those without one share a number."""

    name: str
    codes: Integers


def read_sites(
    people: People, outcomes: Outcomes, settings: RiskFitSettings | RiskApplySettings, of_scans: str | None
) -> Sites | None:
    """Unless --site names them, sites matter only to a scan. `of_scans` is the site of the analysis."""
    people = people.take(outcomes.ids)
    if settings.site:
        site = find_site(people, settings)
        values = site.values.rename(site.rule.name) if site else None
    else:
        values = _found(people, outcomes, settings, of_scans) if settings.imaging else None
    if values is None or values.nunique() < 2:
        return None
    codes, events = pd.factorize(values, sort=True, use_na_sentinel=False)[0], outcomes.events.to_numpy()
    if not len(np.intersect1d(codes[events], codes[~events])):
        raise InputError(
            f"No site in '{values.name}' has participants with and without the event, so the outcome is "
            "confounded with site. Name another column with --site, or give --site none."
        )
    if not settings.site:
        counts = (f"'{name}' ({count})" for name, count in values.value_counts().items())
        people.notes.append(
            f"Participants are compared within the sites of '{values.name}': {listing(counts, 4)}."
        )
    return Sites(str(values.name), codes)


def _found(
    people: People, outcomes: Outcomes, settings: RiskFitSettings | RiskApplySettings, of_scans: str | None
) -> pd.Series | None:
    if of_scans and (name := people.find(of_scans)):
        return people.categories(name)
    recorded = _recorded(settings.imaging, people, of_scans) if settings.imaging else None
    if recorded is not None and recorded.nunique() > 1:
        return recorded
    site = find_site(people, settings, taken=[outcomes.definition.column])
    return site.values.rename(site.rule.name) if site else None


def _recorded(folder: Path, people: People, name: str | None) -> pd.Series | None:
    """The scans' site, from the cohort.tsv of their analysis or predictions."""
    if not (path := folder / "cohort.tsv").is_file():
        return None
    cohort = read_tsv(path).set_index("participant_id")
    columns = [column for column in cohort if column in (_SIDECAR_COLUMN, name)]
    if not columns:
        return None
    matches = match_ids(cohort.index, people.ids)
    return cohort[columns[-1]][list(matches)].rename(matches).reindex(people.ids)
