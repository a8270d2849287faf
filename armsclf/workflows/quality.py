"""What follows from the verdicts of quality control, for any source."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field

import pandas as pd

from armsclf.cohort import match_ids
from armsclf.errors import listing
from armsclf.screening import Verdicts
from armsclf.settings.run import PredictSettings, RunSettings
from armsclf.store.quality import RANKS


def failing(reasons: Mapping[str, str]) -> pd.DataFrame:
    """The quality table of people who fail before anything is measured."""
    return Verdicts(["fail"] * len(reasons), list(reasons.values()), {}).table(list(reasons))


def joined(*tables: pd.DataFrame) -> pd.DataFrame:
    """Quality tables as one, sorted by ID. A person's first row counts."""
    table = pd.concat([one for one in tables if len(one)] or [failing({})])
    return table[~table.index.duplicated()].sort_index()


def of_all_sources(tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """Each person's worst status and its reason. With several sources, measures bear their source's name."""
    if len(tables) == 1:
        return next(iter(tables.values()))
    words = ["status", "reason"]
    verdicts = pd.concat(
        table[words].assign(
            reason=table["reason"].mask(
                table["reason"] != "", f"Source {name}: " + table["reason"].astype(str)
            )
        )
        for name, table in tables.items()
    )
    worst = joined(verdicts.sort_values("status", key=lambda statuses: statuses.map(RANKS), kind="stable"))
    return worst.join([table.drop(columns=words).add_prefix(f"{name}_") for name, table in tables.items()])


def overruled_people(ids: Collection[str], settings: RunSettings | PredictSettings) -> set[str]:
    return set(ids) if "quality" in settings.allow else set(match_ids(settings.include, ids).values())


def failures_in(quality: pd.DataFrame, overruled: Collection[str]) -> dict[str, str]:
    reasons = quality["reason"][quality["status"] == "fail"]
    return {who: f"failed quality control: {why}" for who, why in reasons.items() if who not in overruled}


def quality_notes(quality: pd.DataFrame, used: Iterable[str], with_warnings: bool = True) -> Iterator[str]:
    """What a report must say about those who were used."""
    statuses = quality["status"][quality.index.isin(list(used))]
    if overruled := list(statuses.index[statuses == "fail"]):
        yield f"Included on request, although they failed quality control: {listing(overruled)}."
    if with_warnings and (warned := list(statuses.index[statuses == "warn"])):
        yield f"Used, but with a warning from quality control in qc.tsv: {listing(warned)}."


@dataclass(eq=False)
class Intake:
    """What reading one source of new people for a saved model has found so far."""

    overruled: Collection[str]
    failures: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    _tables: list[pd.DataFrame] = field(default_factory=list)

    @property
    def quality(self) -> pd.DataFrame:
        return joined(*self._tables)

    def add(self, quality: pd.DataFrame) -> None:
        self._tables.append(quality)
        self.failures |= failures_in(quality, self.overruled)

    def add_unreadable(self, who: str, reason: str) -> None:
        self._tables.append(failing({who: reason}))
        self.failures[who] = f"failed: {reason}"
