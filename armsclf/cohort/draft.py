"""A selection in the making: who is still in, and the columns that have been read of them."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from armsclf.cohort import variables
from armsclf.cohort.records import Cohort, Participant, Roster, Selection, Volumes
from armsclf.cohort.sites import Site
from armsclf.cohort.tables.codes import Range
from armsclf.cohort.tables.conditions import failing, parse_where
from armsclf.cohort.tables.identifiers import grouped, id_key, resolve_ids
from armsclf.cohort.tables.people import People
from armsclf.cohort.targets import Outcomes
from armsclf.errors import InputError, Problems, did_you_mean, listing
from armsclf.settings.cohort import SelectionSettings
from armsclf.settings.sources import MAPS

# By source, why each person's data cannot be used. Whatever concerns their image stands under MAPS.
Failures = Mapping[str, Mapping[str, str]]


class Draft:
    """Each step records its problems, and the later steps still run.

    Someone stays in for as long as they have one of the `sources`.
    """

    def __init__(
        self, cohort: Cohort, filters: SelectionSettings, sources: Sequence[str], unusable: Failures
    ) -> None:
        self.notes: list[str] = []
        self.cohort = cohort = replace(cohort, people=cohort.people.noting_in(self.notes))
        self.has_tables = (
            bool(set(cohort.people.columns) - cohort.people.measured) or not cohort.table_problems
        )
        self.problems = Problems()
        self.problems.add(*cohort.problems, *cohort.table_problems)
        absent = {one.participant_id: one.reason for one in cohort.participants if one.reason}
        self.without_image = {**unusable.get(MAPS, {}), **absent}
        self.lacking = {name: dict(unusable.get(name, {})) for name in sources}
        self.is_fused = len(sources) > 1
        self.left_out = {} if self.is_fused else absent
        self.only_scored: dict[str, str] = {}
        self.outcomes = Outcomes()
        self.covariates: dict[str, pd.Series] = {}
        self.groupings: dict[str, pd.Series] = {}
        self.features: dict[str, pd.DataFrame] = {}
        self.subgroups = pd.DataFrame()
        self.site: Site | None = None
        self.other_sites: list[Site] = []
        for name, lacking in self.lacking.items():
            lacking |= self.without_image if name == MAPS or not self.is_fused else {}
        self._apply_filters(filters)
        self.present = cohort.people.take(one.participant_id for one in self.remaining)

    @property
    def remaining(self) -> list[Participant]:
        return [one for one in self.cohort.participants if one.participant_id not in self.left_out]

    @property
    def scans(self) -> dict[str, Path]:
        are_scans = self.cohort.images == "scans"
        return {one.participant_id: one.image for one in self.remaining if one.image and are_scans}

    @property
    def site_column(self) -> str | None:
        return self.site.rule.name if self.site and not self.site.rule.sidecar_keys else None

    def _leave_out(self, reasons: Mapping[str, str]) -> None:
        self.left_out |= {
            one.participant_id: reasons[one.participant_id]
            for one in self.remaining
            if one.participant_id in reasons
        }

    def _apply_filters(self, settings: SelectionSettings) -> None:
        people = self.cohort.people
        with self.problems.gathering():
            resolve_ids(settings.include, people.ids, "--include")
        with self.problems.gathering():
            self._leave_out(dict.fromkeys(resolve_ids(settings.exclude, people.ids, "--exclude"), "excluded"))
        # Values are read only from those still in, so that --exclude gets round a bad cell.
        candidates = people.take(one for one in people.ids if self.left_out.get(one) != "excluded")
        for condition in settings.where if self.has_tables else ():
            with self.problems.gathering():
                if (column := people.find(parse_where(condition).column)) not in self.cohort.awaited:
                    unmet = failing(candidates, condition)
                    known = self.without_image if column in people.measured else {}
                    self._leave_out({one: known.get(one, why) for one, why in unmet.items()})
        self.leave_out_those_without_data()
        if not self.remaining and not self.cohort.problems:
            reasons = listing(sorted(set(self.left_out.values())), most=5)
            self.problems.add(f"Nobody is left to analyse. The reasons are: {reasons}.")

    def leave_out_those_without_data(self) -> None:
        first, *others = self.lacking.values()
        self._leave_out({one: why for one, why in first.items() if all(one in each for each in others)})

    def read_features(self, source: str, names: Sequence[str], ranges: Mapping[str, Range]) -> None:
        """Gaps are imputed. Among several sources, a row without any value is one that its person lacks."""
        table = self.features[source] = variables.read_features(self.present, names, ranges)
        lacking, listed, columns = self.lacking[source], self.present.listed, set(names)
        if columns <= self.present.measured:
            lacking |= self.without_image
        else:
            lacking |= {one: "not in the table" for one in table.index if one not in listed}
        if self.is_fused and columns.isdisjoint(self.cohort.awaited):
            empty = table.index[np.isnan(table.to_numpy(float)).all(axis=1)]
            lacking |= {one: "no value in any source" for one in empty if one not in lacking}

    def read(
        self,
        name: str,
        flag: str | None,
        reader: Callable[[People, str], pd.Series],
        into: dict[str, pd.Series],
    ) -> None:
        if not self.has_tables:
            return
        with self.problems.gathering():
            if flag is None and self.present.find(name) is None:
                raise InputError(
                    f"The model needs the column '{name}', which {self.present.source} does not have."
                    f"{did_you_mean(name, self.present.columns)} Add it, or a --table that has it."
                )
            is_awaited = self.present.resolve(name, flag) in self.cohort.awaited
            into[name] = self.present.numbers(name) if is_awaited else reader(self.present, name)

    def use_site(self, site: Site | None) -> None:
        self.site = site
        if site:
            self.groupings["site"] = site.values
        if site and site.rule.is_found:
            self.notes.append(f"The site is taken from {site.place}: {listing(site.names, most=4)}.")

    def require_complete_values(self, of: Iterable[str]) -> None:
        """A gap is a problem for the people named, and anyone else with one is just not scored.

        Someone without an image has no volumes, and gets their mean as a covariate.
        """
        needed, listed = set(of) - set(self.left_out), self.present.listed
        for values in (*self.covariates.values(), *self.groupings.values()):
            name, ids = str(values.name), list(values.index[values.isna()])
            if self.present.find(name) in self.present.measured:
                continue
            self._leave_out(
                {one: f"no value for {name}" if one in listed else "not in the table" for one in ids}
            )
            if lacking := [one for one in ids if one in needed]:
                without = "the column" if values is not self.groupings.get("site") else "a site (--site none)"
                self.problems.add(
                    f"Column '{name}' of {self.present.source} has no value for {listing(lacking)}. "
                    f"Fill it in, leave these participants out with --exclude, or do without {without}."
                )

    def refuse_shared_files(self) -> None:
        with_image = (one for one in self.remaining if one.image)
        for group in grouped(with_image, lambda one: os.path.normpath(str(one.image))).values():
            if len(group) > 1:
                self.problems.add(
                    f"{listing(one.participant_id for one in group)} have the same image, {group[0].image}, "
                    "which would leak across folds. Correct the manifest, or keep one of them with --exclude."
                )

    def samples(self, trained: Iterable[str]) -> tuple[Roster, Roster]:
        """Those to train on, and the rest. Sorted by ID, so that row order cannot change the folds."""
        ordered, trained = sorted(self.remaining, key=lambda one: id_key(one.participant_id)), set(trained)
        parts = grouped(ordered, lambda one: "in" if one.participant_id in trained else "out")
        return self._sample(parts["in"]), self._sample(parts["out"])

    def _sample(self, participants: Sequence[Participant]) -> Roster:
        ids = pd.Index([one.participant_id for one in participants], dtype=object)
        groupings = {role: tuple(values.loc[ids]) for role, values in self.groupings.items()}
        present = pd.DataFrame(
            {name: ~ids.isin(list(lacking)) for name, lacking in self.lacking.items()}, ids
        )
        return Roster(
            tuple(
                replace(one, image=None) if one.participant_id in self.without_image else one
                for one in participants
            ),
            self.outcomes.table.reindex(ids),
            pd.DataFrame(self.covariates, index=self.present.index).loc[ids],
            groupings.get("site"),
            groupings.get("family"),
            {name: table.loc[ids] for name, table in self.features.items()},
            present,
            self.subgroups.reindex(ids),
        )

    def selection(
        self, training: Roster, others: Roster, described: pd.DataFrame, shown: Iterable[str]
    ) -> Selection:
        frame = cohort_frame(self.cohort, self.left_out | self.only_scored, shown)
        if self.site and not self.site_column:
            frame["scanner_in_sidecar"] = self.site.values.reindex(frame["participant_id"]).array
        used = [*self.covariates, *(name for table in self.features.values() for name in table)]
        measured = tuple(name for name in used if self.present.find(name) in self.present.measured)
        return Selection(
            frame,
            self.outcomes.classes,
            training,
            others,
            self.left_out,
            described,
            notes=(
                *(self.cohort.notes if self.is_fused else self.cohort.all_notes),
                *self.notes,
                *self._notes_on_lacking(),
                *self._notes_on_volumes(measured),
            ),
            problems=(*self.problems.found,),
            measured=measured,
            site=self.site,
            other_sites=(*self.other_sites,),
        )

    def _notes_on_lacking(self) -> Iterable[str]:
        for name, lacking in self.lacking.items():
            if ids := [one.participant_id for one in self.remaining if one.participant_id in lacking]:
                yield f"Without the source '{name}', and scored from the others: {listing(ids)}."

    def _notes_on_volumes(self, measured: Sequence[str]) -> Iterable[str]:
        volumes = self.cohort.volumes or Volumes(pd.DataFrame())
        if measured and volumes.are_sums:
            yield "The regions' values are sums of the maps. They are volumes only if the maps are modulated."
        if ids := [
            one.participant_id for one in self.remaining if one.participant_id in volumes.without_skull
        ]:
            yield (
                "These scans show no skull, so their TIV and CSF are estimated from the brain: "
                f"{listing(ids)}."
            )


def cohort_frame(
    cohort: Cohort, reasons: Mapping[str, str] | None = None, shown: Iterable[str] = ()
) -> pd.DataFrame:
    """The rows of cohort.tsv: why anyone is not included, and the `shown` columns as read."""
    if reasons is None:
        reasons = {one.participant_id: one.reason for one in cohort.participants if one.reason}
    ids = [one.participant_id for one in cohort.participants]
    frame = pd.DataFrame(
        {
            "participant_id": ids,
            "session_id": [one.session_id for one in cohort.participants],
            "image": [one.image and str(one.image) for one in cohort.participants],
            "included": [one not in reasons for one in ids],
            "reason": [reasons.get(one, "") for one in ids],
        }
    )
    for name in shown:
        with suppress(InputError):  # It is among the selection's problems.
            frame[f"{name}_as_read" if name in frame else name] = cohort.people.text(name).loc[ids].array
    return frame
