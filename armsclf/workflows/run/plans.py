"""Everything about an analysis that can be checked before any long work."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from armsclf.arrays import Integers
from armsclf.cohort import Cohort, Selection, select
from armsclf.errors import Problems
from armsclf.learning import check_design
from armsclf.learning.pairs import file_name
from armsclf.settings.run import RunSettings


@dataclass(frozen=True, eq=False)
class Plan:
    """One analysis's people and settings. `failures` are the scans and maps that cannot be used, with why."""

    settings: RunSettings
    cohort: Cohort
    selection: Selection
    failures: Mapping[str, str]

    @classmethod
    def of(cls, settings: RunSettings, cohort: Cohort) -> "Plan":
        return cls(settings, cohort, select(cohort, settings), {})

    def without(self, failures: Mapping[str, str]) -> "Plan":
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

    def check(self) -> None:
        problems, training = Problems(), self.selection.training
        problems.add(*self.selection.problems)
        if len(self.selection.classes) > 1 and len(set(training.labels)) == len(self.selection.classes):
            with problems.gathering():
                n_features = None if training.features is None else training.features.shape[1]
                design = self.labels, self.selection.classes, self.settings, training.site, training.family
                check_design(*design, training.covariates.shape[1], n_features)
        if self.name.strip(". ") != self.name or len(self.name) > 100 or set(self.name) & set('/\\:*?"<>|\0'):
            problems.add(
                f"--name becomes a folder, so '{self.name}' will not do. Try '{file_name(self.name)}'."
            )
        if problems.found and self.failures:
            problems.add(f"This is after leaving out {len(self.failures)} people whose images failed.")
        problems.raise_if_any()
