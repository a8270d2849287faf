"""Everything about an analysis that can be checked before any long work."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from armsclf.arrays import Integers
from armsclf.cohort import Cohort, Roster, Selection, match_ids, read_table, read_volume, select
from armsclf.errors import InputError, Problems, ScanError
from armsclf.learning import check_design
from armsclf.settings.run import PredictSettings, RunSettings
from armsclf.workflows.map_matrix import common_grid, common_recipe
from armsclf.workflows.pairs import file_name
from armsclf.workflows.participants import ScanState

if TYPE_CHECKING:
    from armsclf.learning.patterns import Atlas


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
        if not self.cohort.images and (self.settings.smoothing or self.settings.atlas):
            problems.add("--smoothing and --atlas need maps. Leave them out with --features.")
        if training.features is not None and len(training) > 1 and training.features.nunique().max() < 2:
            problems.add("Everyone has the same value in each column that --features names. Choose others.")
        if problems.found and self.failures:
            problems.add(f"This is after leaving out {len(self.failures)} people whose images failed.")
        problems.raise_if_any()

    def check_files(self) -> None:
        """Look at the headers and sidecars of ready maps, and at the atlas."""
        problems = Problems()
        if self.cohort.images == "maps" and self.ids and not self.cohort.problems:
            for check in (common_grid, common_recipe):
                with problems.gathering():
                    check(images_of(self.selection.training, self.selection.unlabelled))
        if self.settings.atlas or self.settings.atlas_labels:
            with problems.gathering():
                read_atlas(self.settings)
        problems.raise_if_any()


def images_of(*samples: Roster) -> dict[str, Path]:
    return {one.participant_id: one.image for sample in samples for one in sample.participants if one.image}


def failed_scans(states: Mapping[str, ScanState], settings: RunSettings | PredictSettings) -> dict[str, str]:
    """Why each failed scan is left out. One that has a map stays in if `settings.include` names it."""
    included = set(match_ids(settings.include, states).values())
    return {
        who: f"failed quality control: {state.reason}" if state.map else f"failed: {state.reason}"
        for who, state in states.items()
        if state.status == "fail" and not (state.map and who in included)
    }


def read_atlas(settings: RunSettings) -> "Atlas":
    """The names come from --atlas-labels or, as in BIDS, from a .tsv file with the image's name."""
    from armsclf.learning.patterns import Atlas

    if settings.atlas is None:
        raise InputError("--atlas-labels needs --atlas, the image that the labels belong to.")
    try:
        regions = read_volume(settings.atlas)
    except ScanError as error:
        raise InputError(f"--atlas: {error}") from None
    if np.abs(regions.data - np.rint(regions.data)).max() > 0.1:
        raise InputError(f"--atlas: {settings.atlas.name} should hold a whole number for each region.")
    beside = settings.atlas.with_name(settings.atlas.name.partition(".nii")[0] + ".tsv")
    if settings.atlas_labels is None and not beside.is_file():
        return Atlas(regions, {})
    table = read_table(settings.atlas_labels or beside, id_columns=("index",))
    names = table.column("name")
    if names is None or not all(index.isdecimal() for index in table.ids):
        raise InputError(f"{table.path} needs a column 'index' of whole numbers and a column 'name'.")
    return Atlas(regions, dict(zip(map(int, table.ids), names, strict=True)))
