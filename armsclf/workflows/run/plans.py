"""Everything about an analysis that can be checked before any long work."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import pandas as pd

from armsclf.arrays import Floats, Integers
from armsclf.cohort import Cohort, Failures, Selection, select
from armsclf.cohort.tables.quantities import AGE, quantity_of
from armsclf.errors import InputError, Problems, listing
from armsclf.learning.design import check_design
from armsclf.learning.folds import site_indices
from armsclf.learning.pairs import file_name
from armsclf.learning.targets import Target
from armsclf.learning.targets.classes import Classes
from armsclf.learning.targets.numbers import Numbers
from armsclf.learning.targets.survival import Survival, usual_horizon
from armsclf.screening import Batch, Reference, find_batch
from armsclf.settings.run import RunSettings
from armsclf.workflows.refusals import batch_problem, repeated_by_id


@dataclass(frozen=True, eq=False)
class Screened:
    """What the checks of a source found without a voxel. `quality` has a row for each person judged."""

    quality: pd.DataFrame = field(default_factory=pd.DataFrame)
    reference: Reference = field(default_factory=Reference)
    problems: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Plan:
    """One analysis's people and settings. `failures` says why each scan, map or row cannot be used."""

    settings: RunSettings
    cohort: Cohort
    selection: Selection
    failures: Failures
    screened: Mapping[str, Screened] = field(default_factory=dict)

    @classmethod
    def of(cls, settings: RunSettings, cohort: Cohort, failures: Failures | None = None) -> "Plan":
        head_size = settings.scaling == "none" and any(source.kind != "table" for source in settings.sources)
        return cls(settings, cohort, select(cohort, settings, failures, head_size), failures or {})

    def without(self, source: str, failures: Mapping[str, str]) -> "Plan":
        if not failures:
            return self
        more = {**self.failures, source: {**self.failures.get(source, {}), **failures}}
        return replace(Plan.of(self.settings, self.cohort, more), screened=self.screened)

    def with_screened(self, source: str, screened: Screened) -> "Plan":
        return replace(self, screened={**self.screened, source: screened})

    @property
    def name(self) -> str:
        return self.settings.name or file_name(self.settings.target)

    @property
    def ids(self) -> tuple[str, ...]:
        """Those to train on, then those who are only scored."""
        return self.selection.training.ids + self.selection.unlabelled.ids

    @property
    def failed(self) -> dict[str, str]:
        return {who: why for failures in self.failures.values() for who, why in failures.items()}

    @cached_property
    def target(self) -> Target:
        outcomes, classes, settings = self.selection.training.outcomes, self.selection.classes, self.settings
        if settings.follow_up:
            times = outcomes["time"].to_numpy(float)
            horizon = settings.horizon or usual_horizon(times)
            return Survival.of(times, outcomes["event"].to_numpy(bool), horizon, self.sites)
        if settings.task == "regression":
            return Numbers.of(outcomes["true"].to_numpy(float), is_age=quantity_of(settings.target) is AGE)
        return Classes(pd.Index(classes).get_indexer(outcomes["true"]), classes, settings.rule)

    @property
    def sites(self) -> Integers | None:
        """A number for each training person's site."""
        names = self.selection.training.site
        return site_indices(names, len(names)) if names else None

    @property
    def subject(self) -> str:
        return "the classes" if self.selection.classes else "the target"

    def find_batch(self, traits: pd.DataFrame, find: Any = find_batch, **limits: float) -> Batch | None:
        """Among the training people who have a row of `traits`, which is indexed by ID."""
        ids = pd.Index(self.selection.training.ids)
        has = ids.isin(traits.index)
        if not self._has_target or "batch" in self.settings.allow or not has.any():
            return None
        target, sites = self.target, self.sites
        outcomes: Floats | Integers = target.codes
        if not isinstance(target, Classes):
            outcomes = target.responses(target.codes[None])[0, 0]
        batch: Batch | None = find(
            traits.loc[ids[has]].to_numpy(float),
            outcomes[has],
            None if sites is None else sites[has],
            **limits,
        )
        return batch

    def contrast(self, batch: Batch, inside: str, outside: str) -> str:
        """A batch's two figures in words."""
        if batch.group is not None:
            return f"{inside} in class '{self.selection.classes[batch.group]}' and {outside} in the rest"
        half = "earlier events" if self.settings.follow_up else f"the higher {self.settings.target}"
        return f"{inside} in the half with {half} and {outside} in the rest"

    def check(self) -> None:
        problems, training = Problems(), self.selection.training
        problems.add(*self.selection.problems)
        problems.add(*repeated_by_id(training.ids, training.family, self.settings.allow))
        problems.add(*(problem for each in self.screened.values() for problem in each.problems))
        problems.add(*self._option_problems(), *self._design_problems(), *self._scanner_batches())
        if problems.found and (failed := self.failed):
            reasons = listing((f"{who} {why.rstrip('.')}" for who, why in failed.items()), most=3)
            problems.add(
                f"This is after leaving out {len(failed)} participants: {reasons}. "
                "Correct their data, or override quality control with --include."
            )
        problems.raise_if_any()

    @property
    def _has_target(self) -> bool:
        """Otherwise the selection has said what is wrong with it."""
        training, classes = self.selection.training, self.selection.classes
        if self.settings.kind_of_target == "classes" and self.selection.problems:
            return len(classes) > 1 and len(set(training.labels)) == len(classes)
        return len(training) > 0

    def _option_problems(self) -> Iterator[str]:
        settings = self.settings
        if self.name.strip(". ") != self.name or len(self.name) > 100 or set(self.name) & set('/\\:*?"<>|\0'):
            yield f"--name becomes a folder, so '{self.name}' will not do. Try '{file_name(self.name)}'."
        for_maps = settings.smoothing or settings.atlas or settings.atlas_labels or settings.scaling != "none"
        if for_maps and all(source.kind != "maps" for source in settings.sources):
            yield "--smoothing, --scaling and --atlas need maps. Leave them out with --features."

    def _design_problems(self) -> Iterator[str]:
        if not self._has_target:
            if not self.selection.problems:
                yield (
                    f"Nobody has an outcome in column '{self.settings.target}' to learn from. Check --target."
                )
            return
        site, problems = self.selection.site, self._problems_with(self.selection.training.site)
        yield from problems
        if problems and site and site.rule.is_found and set(problems) - set(self._problems_with(None)):
            yield (
                f"The site was taken from {site.place}. If that makes no difference to the data, "
                f"give --site none; the result may then be one of sites, and not of {self.subject}."
            )
        fewest = 2 * self.settings.folds
        for name, count in (
            self.selection.training.present.sum().items() if len(self.settings.sources) > 1 else ()
        ):
            if count < fewest:
                yield (
                    f"Only {count} of the participants to train on have the source '{name}', "
                    f"and {fewest} are needed."
                )

    def _problems_with(self, sites: Sequence[str] | None) -> tuple[str, ...]:
        training = self.selection.training
        n_features = min((table.shape[1] for table in training.features.values()), default=None)
        try:
            check_design(
                self.target, self.settings, sites, training.family, training.covariates.shape[1], n_features
            )
        except InputError as error:
            return error.problems
        return ()

    def _scanner_batches(self) -> Iterator[str]:
        """A site with two scanners, one for each class, is as bad as two sites."""
        for other in self.selection.other_sites:
            shares = pd.get_dummies(other.values[list(self.selection.training.ids)], dtype=float)
            if batch := self.find_batch(shares):
                figures = self.contrast(batch, f"{batch.inside:.0%}", f"{batch.outside:.0%}")
                yield batch_problem(
                    f"Within the sites, {other.place} is confounded with {self.subject}: "
                    f"the share of '{shares.columns[batch.trait]}' is {figures}.",
                    "Give --site a column that names each scanner of each site.",
                )
