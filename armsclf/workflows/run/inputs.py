"""All that an analysis reads, from each of its sources."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import IO

import pandas as pd

from armsclf.arrays import Floats
from armsclf.cohort import Volumes
from armsclf.execution.workers import Workers
from armsclf.learning.maps import MapSpace
from armsclf.learning.sample import Sample
from armsclf.settings.sources import MAPS
from armsclf.store.scans import Recipe, ScanState
from armsclf.workflows.map_files import common_recipe, images_of, maps_of
from armsclf.workflows.run.plans import Plan
from armsclf.workflows.sources import readers
from armsclf.workflows.sources.base import SourceInput

VOLUME_TITLES = {
    "tiv_ml": "TIV (ml)",
    "gm_ml": "Grey matter (ml)",
    "wm_ml": "White matter (ml)",
    "csf_ml": "CSF (ml)",
    "ventricles_ml": "Ventricles (ml)",
}


@dataclass(frozen=True, eq=False)
class Inputs:
    plan: Plan
    sources: dict[str, SourceInput]
    recipe: Recipe | None
    maps: Mapping[str, Path]

    @classmethod
    def read(
        cls, plan: Plan, states: Mapping[str, ScanState], spool: IO[bytes], workers: Workers
    ) -> "Inputs":
        names, read = [source.name for source in plan.settings.sources], {}
        for name, reader in readers(names).items():
            plan, read[name] = reader.read(plan, states, spool, workers)
        maps = maps_of(states, plan.selection.training, plan.selection.unlabelled)
        return cls(plan, {name: read[name] for name in names}, common_recipe(maps) if maps else None, maps)

    @cached_property
    def sample(self) -> Sample:
        people = self.plan.selection.training
        sources = {name: each.source for name, each in self.sources.items()}
        return Sample(sources, self.plan.target, people.covariates, people.site, people.family)

    @property
    def space(self) -> MapSpace | None:
        return self.sources[MAPS].space if MAPS in self.sources else None

    @property
    def volumes(self) -> Volumes | None:
        """Of everyone whose image was measured."""
        return self.plan.cohort.volumes or (self.sources[MAPS].volumes if MAPS in self.sources else None)

    @property
    def global_volumes(self) -> pd.DataFrame:
        """Of the training people, and empty for those without a usable image."""
        people = self.plan.selection.training
        table = self.volumes.table if self.volumes else pd.DataFrame()
        return table.filter(VOLUME_TITLES).reindex(list(images_of(people))).reindex(list(people.ids))

    @property
    def baseline_tables(self) -> dict[str, Floats]:
        """What else might tell the outcomes: the global volumes, and the data's quality."""
        ids = list(self.plan.selection.training.ids)
        artefacts = pd.concat([each.artefacts.reindex(ids) for each in self.sources.values()], axis=1)
        tables = {"volumes": self.global_volumes, "quality": artefacts}
        varying = {name: table.loc[:, (table.nunique() > 1).to_numpy()] for name, table in tables.items()}
        return {name: table.to_numpy(float) for name, table in varying.items() if not table.empty}
