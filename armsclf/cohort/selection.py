"""Deciding who is trained on, who is only scored, and who is left out."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import pandas as pd

from armsclf.cohort import variables
from armsclf.cohort.records import Cohort, Participant, Roster, Selection
from armsclf.cohort.sites import Site, SiteRule, find_site, likely_sites
from armsclf.cohort.tables.codes import Range
from armsclf.cohort.tables.conditions import failing
from armsclf.cohort.tables.identifiers import grouped, resolve_ids
from armsclf.cohort.tables.people import People
from armsclf.errors import InputError, Problems, did_you_mean, listing
from armsclf.settings.cohort import SelectionSettings


def select(
    cohort: Cohort, settings: SelectionSettings, unusable: Mapping[str, str] | None = None
) -> Selection:
    """Choose the people and columns of an analysis. `unusable` gives a reason for each failed scan."""
    draft = _Draft(cohort, settings, unusable or {})
    classes = draft.read_classes(settings.target, settings.classes)
    draft.trained = {one for one, label in draft.labels.items() if label in classes}
    draft.find_site(settings)
    roles = draft.assign_roles(settings)
    covariates = [name for name, role in roles.items() if role == "a covariate"]

    if settings.features and draft.has_tables:
        with draft.problems.gathering():
            names = variables.feature_names(draft.present, settings.features, roles, draft.notes)
            draft.features = variables.read_features(draft.present, names, {})
    for name in covariates:
        draft.read(name, "--covariates", variables.read_covariate, draft.covariates)
    draft.read_families(settings.family)
    draft.require_complete_values(of=draft.trained)
    draft.refuse_shared_files()

    training, unlabelled = draft.samples()
    draft.explain_untrained(unlabelled)
    if training.features is not None and len(classes) > 1:
        with draft.problems.gathering():
            named = {cohort.people.find(pattern) for pattern in settings.features}
            variables.refuse_recoded_target(training.features, training.labels, named)
    described = draft.described(training, settings.describe, covariates)
    return draft.selection(classes, training, unlabelled, described, roles)


def select_for_model(
    cohort: Cohort,
    settings: SelectionSettings,
    *,
    classes: Sequence[str],
    covariates: Mapping[str, Sequence[str] | None],
    site: SiteRule | None = None,
    features: Sequence[str] = (),
    ranges: Mapping[str, Range] | None = None,
    target: str | None = None,
    unusable: Mapping[str, str] | None = None,
) -> Selection:
    """Choose the people whom a saved model can score; of `settings`, only the filters count.

    `covariates` maps each name to the categories seen in training, or to None for a number.
    `ranges` has the usual range, in training, of features and numeric covariates.
    A person's label is None unless it is one of `classes`.
    """
    draft = _Draft(cohort, settings, unusable or {})
    if target:
        draft.read_known_labels(target, classes)
    if features and draft.has_tables:
        with draft.problems.gathering():
            draft.features = variables.read_features(draft.present, features, ranges or {})
    for name, seen in covariates.items():
        reader = partial(variables.read_model_covariate, seen=seen, span=(ranges or {}).get(name))
        draft.read(name, None, reader, draft.covariates)
    if site and draft.has_tables:
        with draft.problems.gathering():
            draft.use_site(site.read(draft.present, draft.scans))
    draft.require_complete_values(of=draft.present.ids)
    nobody, scored = draft.samples()
    shown = [*filter(None, [target]), *covariates, *filter(None, [draft.site_column])]
    return draft.selection(tuple(classes), nobody, scored, pd.DataFrame(), shown)


class _Draft:
    """A selection in the making. Each step records its problems, and the later steps still run."""

    def __init__(self, cohort: Cohort, settings: SelectionSettings, unusable: Mapping[str, str]) -> None:
        self.notes: list[str] = []
        self.cohort = cohort = replace(cohort, people=cohort.people.noting_in(self.notes))
        self.has_tables = bool(cohort.people.columns) or not cohort.table_problems
        self.problems = Problems()
        self.problems.add(*cohort.problems, *cohort.table_problems)
        self.left_out = {one.participant_id: one.reason for one in cohort.participants if one.reason}
        self.only_scored: dict[str, str] = {}
        self.labels: dict[str, str | None] = {}
        self.trained: set[str] = set()
        self.covariates: dict[str, pd.Series] = {}
        self.groupings: dict[str, pd.Series] = {}
        self.features: pd.DataFrame | None = None
        self.site: Site | None = None
        self.other_sites: list[Site] = []
        self._apply_filters(settings, unusable)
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

    def _apply_filters(self, settings: SelectionSettings, unusable: Mapping[str, str]) -> None:
        people = self.cohort.people
        with self.problems.gathering():
            resolve_ids(settings.include, people.ids, "--include")
        with self.problems.gathering():
            self._leave_out(dict.fromkeys(resolve_ids(settings.exclude, people.ids, "--exclude"), "excluded"))
        # Values are read only from those still in, so that --exclude gets round a bad cell.
        candidates = people.take(one for one in people.ids if self.left_out.get(one) != "excluded")
        for condition in settings.where if self.has_tables else ():
            with self.problems.gathering():
                self._leave_out(failing(candidates, condition))
        self._leave_out(unusable)
        if not self.remaining and not self.cohort.problems:
            reasons = listing(sorted(set(self.left_out.values())), most=5)
            self.problems.add(f"Nobody is left to analyse. The reasons are: {reasons}.")

    def assign_roles(self, settings: SelectionSettings) -> dict[str, str]:
        """Give each column one role. A site that is also listed as a covariate is just the site."""
        covariates = [name for name in settings.covariates if name.lower() != "none"]
        if covariates and len(covariates) < len(settings.covariates):
            self.problems.add("--covariates takes either 'none' or columns, not both.")
        roles: dict[str, str] = {}
        taken: dict[str, str] = {}
        wishes = [
            (settings.target, "the target"),
            (self.site_column, "the site"),
            (settings.family, "the family"),
        ]
        for name, role in [*wishes, *((name, "a covariate") for name in covariates)]:
            if name and (column := self.present.find(name) or name) not in taken:
                roles[name] = taken[column] = role
            elif name and taken[column] == "the target":
                way_out = " Choose other --covariates, or 'none'." if role == "a covariate" else ""
                self.problems.add(f"Column '{name}' cannot be both the target and {role}.{way_out}")
        return roles

    def read_classes(self, target: str, typed: Sequence[str]) -> tuple[str, ...]:
        classes: tuple[str, ...] = ()
        if not self.has_tables:
            return classes
        with self.problems.gathering():
            everyone = self.cohort.people.column(self.cohort.people.resolve(target, "--target"))
            # The whole table decides the spellings, so that they do not depend on who is left out.
            labels = dict(
                zip(self.cohort.people.ids, everyone.categories(decode=False, named=typed), strict=True)
            )
            self.labels = {one: labels[one] for one in self.present.ids}
            classes = variables.read_classes(everyone, typed) or (
                *sorted(set(filter(None, self.labels.values()))),
            )
            if not typed and (lost := sorted(set(filter(None, labels.values())) - {*classes})) and classes:
                self.notes.append(f"Nobody is left in class {listing(lost)}, so it is not analysed.")
            if not typed:
                variables.check_untyped_classes(self.present, target)
            if self.labels:
                variables.check_classes(target, classes, set(self.labels.values()))
        return classes

    def read_known_labels(self, target: str, classes: Sequence[str]) -> None:
        with self.problems.gathering():
            column = self.present.column(self.present.resolve(target, "--target"))
            labels = column.categories(decode=False, named=classes)
            known = variables.as_model_classes(column, set(filter(None, labels)), classes, self.notes)
            self.labels = {
                one: known.get(label or "") for one, label in zip(self.present.ids, labels, strict=True)
            }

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
            self.present.resolve(name, flag)
            into[name] = reader(self.present, name)

    def find_site(self, settings: SelectionSettings) -> None:
        if not self.has_tables:
            return
        taken = [settings.target, settings.family, *settings.features]
        with self.problems.gathering():
            self.use_site(find_site(self.present, settings, self.scans, among=self.trained, taken=taken))
            if self.site_column or settings.site:
                taken += [self.site_column, *settings.covariates]
                others = list(likely_sites(self.present, self.scans, among=self.trained, taken=taken))
                self.other_sites = others if self.site else []
                self.notes += [_unheeded(other) for other in others if not self.site]

    def use_site(self, site: Site | None) -> None:
        self.site = site
        if site:
            self.groupings["site"] = site.values
        if site and site.rule.is_found:
            self.notes.append(f"The site is taken from {site.place}: {listing(site.names, most=4)}.")

    def read_families(self, name: str | None) -> None:
        found: dict[str, pd.Series] = {}
        if name:
            self.read(name, "--family", variables.read_groups, found)
        for values in found.values():
            # Someone without a family is a family of one.
            self.groupings["family"] = values.fillna(pd.Series(values.index + " alone", index=values.index))

    def require_complete_values(self, of: Iterable[str]) -> None:
        """A gap is a problem for the people named, and anyone else with one is just not scored.

        Gaps in features are imputed, so only those who have no row at all are left out for them.
        """
        needed, listed = set(of), self.present.listed
        for values in (*self.covariates.values(), *self.groupings.values()):
            name, ids = str(values.name), list(values.index[values.isna()])
            self._leave_out(
                {one: f"no value for {name}" if one in listed else "not in the table" for one in ids}
            )
            if lacking := [one for one in ids if one in needed]:
                without = "the column" if values is not self.groupings.get("site") else "a site (--site none)"
                self.problems.add(
                    f"Column '{name}' of {self.present.source} has no value for {listing(lacking)}. "
                    f"Fill it in, leave these people out with --exclude, or do without {without}."
                )
        if self.features is not None:
            self._leave_out({one: "not in the table" for one in self.present.ids if one not in listed})

    def refuse_shared_files(self) -> None:
        with_image = (one for one in self.remaining if one.image)
        for group in grouped(with_image, lambda one: os.path.normpath(str(one.image))).values():
            if len(group) > 1:
                self.problems.add(
                    f"{listing(one.participant_id for one in group)} have the same image, {group[0].image}, "
                    "which would leak across folds. Mend the manifest, or keep one of them with --exclude."
                )

    def samples(self) -> tuple[Roster, Roster]:
        """Those to train on, and the rest. Sorted by ID, so that row order cannot change the folds."""
        ordered = sorted(self.remaining, key=lambda one: one.participant_id)
        parts = grouped(ordered, lambda one: "in" if one.participant_id in self.trained else "out")
        return self._sample(parts["in"]), self._sample(parts["out"])

    def _sample(self, participants: Sequence[Participant]) -> Roster:
        ids = [one.participant_id for one in participants]
        groupings = {role: tuple(values.loc[ids]) for role, values in self.groupings.items()}
        return Roster(
            tuple(participants),
            tuple(self.labels.get(one) for one in ids),
            pd.DataFrame(self.covariates, index=self.present.index).loc[ids],
            groupings.get("site"),
            groupings.get("family"),
            None if self.features is None else self.features.loc[ids],
        )

    def described(self, training: Roster, patterns: Sequence[str], covariates: Sequence[str]) -> pd.DataFrame:
        """The columns for the table of groups: covariates and site, then those that were asked for."""
        people = self.cohort.people.take(training.ids)
        read = [self.covariates[name] for name in covariates if name in self.covariates]
        read += [self.site.values] if self.site else []
        columns = {str(values.name): values.loc[people.ids] for values in read}
        with self.problems.gathering():
            shown = {people.find(name) for name in columns}
            for name in people.matching(patterns if self.has_tables else (), "--describe"):
                if name not in shown:
                    with self.problems.gathering():
                        columns[name] = variables.read_variable(people, name)
        return pd.DataFrame(columns, index=people.index)

    def explain_untrained(self, others: Roster) -> None:
        listed = self.present.listed
        for one, label in zip(others.ids, others.labels, strict=True):
            cause = f"class '{label}' is not analysed" if label else "no label"
            self.only_scored[one] = (
                f"{cause if one in listed else 'not in the table'}: scored, but not trained on"
            )

    def selection(
        self,
        classes: tuple[str, ...],
        training: Roster,
        others: Roster,
        described: pd.DataFrame,
        shown: Iterable[str],
    ) -> Selection:
        frame = cohort_frame(self.cohort, self.left_out | self.only_scored, shown)
        notes = (*self.cohort.notes, *self.notes)
        if self.site and not self.site_column:
            frame["scanner_in_sidecar"] = self.site.values.reindex(frame["participant_id"]).array
        findings = notes, (*self.problems.found,), self.site, (*self.other_sites,)
        return Selection(frame, classes, training, others, self.left_out, described, *findings)


def _unheeded(site: Site) -> str:
    return f"With --site none, {site.place} is not allowed for. If it follows the classes, so may the result."


def cohort_frame(
    cohort: Cohort, reasons: Mapping[str, str] | None = None, shown: Iterable[str] = ()
) -> pd.DataFrame:
    """The rows of cohort.tsv: why anyone is not included, and the `shown` columns as read."""
    reasons = {one.participant_id: one.reason for one in cohort.participants if one.reason} | {
        **(reasons or {})
    }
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
