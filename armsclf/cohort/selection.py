"""Deciding who is trained on, who is only scored, and who is left out."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

import pandas as pd

from armsclf.cohort import variables
from armsclf.cohort.draft import Draft, Failures
from armsclf.cohort.records import Cohort, Roster, Selection
from armsclf.cohort.sites import Site, SiteRule, find_site, likely_sites
from armsclf.cohort.subgroups import read_subgroups
from armsclf.cohort.tables.cells import matches
from armsclf.cohort.tables.codes import Range
from armsclf.cohort.tables.quantities import AGE, quantity_of
from armsclf.cohort.targets import read_model_outcomes, read_outcomes, refuse_recoded_target
from armsclf.cohort.volumes import HEAD_SIZE_COLUMN
from armsclf.errors import InputError, listing
from armsclf.settings.cohort import SelectionSettings, Task
from armsclf.settings.sources import SourceSpec

_COVARIATE = "a covariate"


def select(
    cohort: Cohort, settings: SelectionSettings, unusable: Failures | None = None, head_size: bool = False
) -> Selection:
    """Choose the people and columns of an analysis. `head_size` adds it to the default covariates."""
    sources = settings.sources
    draft = Draft(cohort, settings, [source.name for source in sources], unusable or {})
    if draft.has_tables:
        with draft.problems.gathering():
            draft.outcomes = read_outcomes(draft.cohort.people, draft.present, settings, draft.problems)
    trained = draft.outcomes.known
    wished = (
        [*_usual_covariates(draft, settings, head_size)]
        if settings.covariates is None
        else settings.covariates
    )
    _find_site(draft, settings, wished)
    roles = _assign_roles(draft, settings, wished)
    covariates = [name for name, role in roles.items() if role == _COVARIATE]

    for source in sources if draft.has_tables else ():
        with draft.problems.gathering():
            if source.kind != "maps":
                draft.read_features(source.name, _feature_names(draft, source, roles), {})
    for name in covariates:
        draft.read(name, "--covariates", variables.read_covariate, draft.covariates)
    _read_families(draft, settings.family)
    draft.subgroups = read_subgroups(draft, settings.subgroups, settings.target)
    draft.leave_out_those_without_data()
    draft.require_complete_values(of=trained)
    draft.refuse_shared_files()

    training, unlabelled = draft.samples(trained)
    listed = draft.present.listed
    for one in unlabelled.ids if len(draft.outcomes.table) else ():
        cause = draft.outcomes.why_unknown(one) if one in listed else "not in the table"
        draft.only_scored[one] = f"{cause}: scored, but not trained on"
    for source in sources:
        with draft.problems.gathering():
            if source.name in training.features:
                named = {cohort.people.find(pattern) for pattern in source.patterns}
                refuse_recoded_target(training.features[source.name], training.outcomes, source.flag, named)
    return draft.selection(training, unlabelled, _described(draft, training, settings.describe), roles)


@dataclass(frozen=True)
class Needs:
    """What a saved model needs of new people.

    `sources` has each source's columns, of which maps have none. `covariates` has the categories seen in
    training, or None for a number. `ranges` are the usual ones of features and numeric covariates.
    """

    task: Task
    classes: Sequence[str]
    sources: Mapping[str, Sequence[str]]
    covariates: Mapping[str, Sequence[str] | None]
    site: SiteRule | None = None
    ranges: Mapping[str, Range] = field(default_factory=dict)


def select_for_model(
    cohort: Cohort,
    filters: SelectionSettings,
    needs: Needs,
    target: str | None = None,
    follow_up: str | None = None,
    unusable: Failures | None = None,
) -> Selection:
    """Choose the people whom a saved model can score. An outcome that it does not know is missing."""
    draft = Draft(cohort, filters, list(needs.sources), unusable or {})
    if target:
        with draft.problems.gathering():
            draft.outcomes = read_model_outcomes(draft.present, needs.task, target, follow_up, needs.classes)
    for source, names in needs.sources.items() if draft.has_tables else ():
        is_there = any(map(draft.present.find, names)) if names else bool(cohort.images)
        with draft.problems.gathering():
            if draft.is_fused and not is_there:
                draft.lacking[source] = dict.fromkeys(draft.present.ids, "no value in any source")
            elif names:
                draft.read_features(source, names, needs.ranges)
    for name, seen in needs.covariates.items():
        reader = partial(variables.read_model_covariate, seen=seen, span=needs.ranges.get(name))
        draft.read(name, None, reader, draft.covariates)
    if needs.site and draft.has_tables:
        with draft.problems.gathering():
            draft.use_site(needs.site.read(draft.present, draft.scans))
    elif draft.has_tables:
        with suppress(InputError):  # The model needs no site, but a validation must allow for it.
            draft.other_sites = list(likely_sites(draft.present, draft.scans, taken=[target]))
    draft.subgroups = read_subgroups(draft, filters.subgroups, target)
    draft.leave_out_those_without_data()
    draft.require_complete_values(of=draft.present.ids)
    nobody, scored = draft.samples(trained=())
    if not len(scored) and not draft.problems.found:
        columns = listing(name for names in needs.sources.values() for name in names)
        draft.problems.add(f"Nobody in {draft.present.source} has a value that the model uses: {columns}.")
    shown = filter(None, [target, follow_up, *needs.covariates, draft.site_column])
    return draft.selection(nobody, scored, pd.DataFrame(), shown)


def _usual_covariates(draft: Draft, settings: SelectionSettings, head_size: bool) -> Iterator[str]:
    people = draft.present
    target = people.find(settings.target) or settings.target
    for name in ("age", "sex"):
        is_same_quantity = name == "age" and settings.task == "regression" and quantity_of(target) is AGE
        if (people.find(name) or name) != target and not is_same_quantity:
            yield name
    is_feature = any(matches(HEAD_SIZE_COLUMN, each) for one in settings.sources for each in one.patterns)
    if head_size and not is_feature and _knows_head_sizes(draft):
        yield HEAD_SIZE_COLUMN


def _knows_head_sizes(draft: Draft) -> bool:
    """Without a skull it is estimated from the brain, and removing that would remove a loss."""
    volumes = draft.cohort.volumes
    if volumes is None or volumes.table.empty or HEAD_SIZE_COLUMN not in volumes.table:
        return False
    scanned = [one for one in draft.outcomes.known if one not in draft.without_image]
    return volumes.without_skull.isdisjoint(scanned) and bool(
        draft.present.text(HEAD_SIZE_COLUMN)[scanned].notna().all()
    )


def _find_site(draft: Draft, settings: SelectionSettings, covariates: Sequence[str]) -> None:
    if not draft.has_tables:
        return
    people, among = draft.present, draft.outcomes.known
    taken = [settings.target, settings.family, *(each for one in settings.sources for each in one.patterns)]
    with draft.problems.gathering():
        draft.use_site(find_site(people, settings, draft.scans, among=among, taken=taken))
        if draft.site_column or settings.site:
            others = list(
                likely_sites(people, draft.scans, among=among, taken=[*taken, draft.site_column, *covariates])
            )
            draft.other_sites = others if draft.site else []
            draft.notes += [_unheeded(other) for other in others if not draft.site]


def _unheeded(site: Site) -> str:
    return f"With --site none, {site.place} is not adjusted for, and may confound the result."


def _assign_roles(draft: Draft, settings: SelectionSettings, wished: Sequence[str]) -> dict[str, str]:
    """Give each column one role. A site that is also listed as a covariate is just the site."""
    covariates = [name for name in wished if name.lower() != "none"]
    if covariates and len(covariates) < len(wished):
        draft.problems.add("--covariates takes either 'none' or columns, not both.")
    roles: dict[str, str] = {}
    taken: dict[str, str] = {}
    outcome = [(settings.target, "the target"), (settings.follow_up, "the follow-up")]
    groups = [(draft.site_column, "the site"), (settings.family, "the family")]
    for name, role in [*outcome, *groups, *((name, _COVARIATE) for name in covariates)]:
        if name and (column := draft.present.find(name) or name) not in taken:
            roles[name] = taken[column] = role
        elif name and taken[column] in dict(outcome).values():
            way_out = " Choose other --covariates, or 'none'." if role == _COVARIATE else ""
            draft.problems.add(f"Column '{name}' cannot be both {taken[column]} and {role}.{way_out}")
    return roles


def _feature_names(draft: Draft, source: SourceSpec, roles: Mapping[str, str]) -> list[str]:
    if source.kind == "regions":
        if draft.cohort.volumes is None:
            raise InputError(
                "--source regions needs scans or grey-matter maps. For columns, use --source NAME=PATTERN."
            )
        return [
            name
            for name in draft.cohort.volumes.table
            if name.startswith(("left_", "right_")) and name not in roles
        ]
    return variables.feature_names(draft.present, source.patterns, roles, source.flag)


def _read_families(draft: Draft, name: str | None) -> None:
    found: dict[str, pd.Series] = {}
    if name:
        draft.read(name, "--family", variables.read_groups, found)
    for values in found.values():
        # Someone without a family is a family of one.
        draft.groupings["family"] = values.fillna(pd.Series(values.index + " alone", index=values.index))


def _described(draft: Draft, training: Roster, patterns: Sequence[str]) -> pd.DataFrame:
    """The columns for the table of groups: covariates and site, then those that were asked for."""
    people = draft.cohort.people.take(training.ids)
    read = [*draft.covariates.values(), *([draft.site.values] if draft.site else [])]
    columns = {str(values.name): values.loc[people.ids] for values in read}
    with draft.problems.gathering():
        shown = {people.find(name) for name in columns}
        for name in people.matching(patterns if draft.has_tables else (), "--describe"):
            if name not in shown:
                with draft.problems.gathering():
                    columns[name] = variables.read_variable(people, name)
    return pd.DataFrame(columns, index=people.index)
