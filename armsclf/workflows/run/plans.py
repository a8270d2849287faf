"""Everything about an analysis that can be checked before any long work."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from armsclf.arrays import Integers
from armsclf.cohort import Cohort, Selection, select
from armsclf.errors import InputError, Problems, listing
from armsclf.learning import check_design
from armsclf.learning.pairs import file_name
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
    failures: Mapping[str, str]
    screened: Screened = field(default_factory=Screened)

    @classmethod
    def of(cls, settings: RunSettings, cohort: Cohort) -> "Plan":
        return cls(settings, cohort, select(cohort, settings), {})

    def without(self, failures: Mapping[str, str]) -> "Plan":
        if not failures:
            return self
        failures = {**self.failures, **failures}
        return replace(self, selection=select(self.cohort, self.settings, failures), failures=failures)

    @property
    def name(self) -> str:
        return self.settings.name or file_name(self.settings.target)

    @property
    def ids(self) -> tuple[str, ...]:
        """Those to train on, then those who are only scored."""
        return self.selection.training.ids + self.selection.unlabelled.ids

    @property
    def labels(self) -> Integers:
        return np.array(
            [self.selection.classes.index(str(label)) for label in self.selection.training.labels]
        )

    @property
    def sites(self) -> Integers | None:
        """A number for each training person's site."""
        names = self.selection.training.site
        return np.unique(names, return_inverse=True)[1] if names else None

    @property
    def looks_for_batches(self) -> bool:
        return self._has_classes and "batch" not in self.settings.allow

    def contrast(self, batch: Batch, inside: str, outside: str) -> str:
        """A batch's two figures in words."""
        return f"{inside} in class '{self.selection.classes[batch.group or 0]}' and {outside} in the rest"

    def check(self) -> None:
        problems, training = Problems(), self.selection.training
        problems.add(*self.selection.problems)
        problems.add(*repeated_by_id(training.ids, training.family, self.settings.allow))
        problems.add(*self.screened.problems, *self._design_problems(), *self._scanner_batches())
        if self.name.strip(". ") != self.name or len(self.name) > 100 or set(self.name) & set('/\\:*?"<>|\0'):
            problems.add(
                f"--name becomes a folder, so '{self.name}' will not do. Try '{file_name(self.name)}'."
            )
        if problems.found and self.failures:
            reasons = listing((f"{who} {why.rstrip('.')}" for who, why in self.failures.items()), most=3)
            problems.add(
                f"This is after leaving out {len(self.failures)} people: {reasons}. "
                "Mend their data, or overrule quality control with --include."
            )
        problems.raise_if_any()

    @property
    def _has_classes(self) -> bool:
        classes = self.selection.classes
        return len(classes) > 1 and len(set(self.selection.training.labels)) == len(classes)

    def _design_problems(self) -> Iterator[str]:
        if not self._has_classes:
            return
        site, problems = self.selection.site, self._problems_with(self.selection.training.site)
        yield from problems
        if problems and site and site.rule.is_found and set(problems) - set(self._problems_with(None)):
            yield (
                f"The site was taken from {site.place}. If that makes no difference to the data, "
                "give --site none; the result may then be one of sites, and not of the classes."
            )

    def _problems_with(self, sites: tuple[str, ...] | None) -> tuple[str, ...]:
        training = self.selection.training
        n_features = None if training.features is None else training.features.shape[1]
        try:
            design = self.labels, self.selection.classes, self.settings, sites, training.family
            check_design(*design, training.covariates.shape[1], n_features)
        except InputError as error:
            return error.problems
        return ()

    def _scanner_batches(self) -> Iterator[str]:
        """A site with two scanners, one for each class, is as bad as two sites."""
        for other in self.selection.other_sites if self.looks_for_batches else ():
            shares = pd.get_dummies(other.values[list(self.selection.training.ids)], dtype=float)
            if batch := find_batch(shares.to_numpy(), self.labels, self.sites):
                figures = self.contrast(batch, f"{batch.inside:.0%}", f"{batch.outside:.0%}")
                yield batch_problem(
                    f"Within the sites, {other.place} follows the classes: "
                    f"the share of '{shares.columns[batch.trait]}' is {figures}.",
                    "Give --site a column that tells each scanner of each site apart.",
                )
