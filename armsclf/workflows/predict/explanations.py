"""`predict --explain`: what each source and each of its regions or columns adds to a person's values."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from armsclf.arrays import Floats, Integers, Volume
from armsclf.cohort import Roster
from armsclf.execution.workers import Workers
from armsclf.imaging.atlas import atlas_regions, atlas_territories, labels_on
from armsclf.learning.contributions import average_values, contributions, deviations
from armsclf.learning.maps import MapSpace
from armsclf.learning.patterns import PATTERN_FWHM_MM
from armsclf.store.classifier import SavedModel
from armsclf.store.nifti import write_volume
from armsclf.store.people import AVERAGE, OWN_CORRECTION
from armsclf.store.scans import ScanState
from armsclf.workflows.quality import Intake
from armsclf.workflows.sources import readers

_ELSEWHERE = "outside the regions"


def explain(
    saved: SavedModel,
    people: Roster,
    map_paths: Mapping[str, Path],
    states: Mapping[str, ScanState],
    workers: Workers,
) -> dict[str, pd.DataFrame]:
    """Each person's rows of contributions.tsv. The maps of their contributions are written on the way."""
    parts: dict[str, list[pd.DataFrame]] = {who: [] for who in people.ids}
    averages = dict.fromkeys(people.ids, saved.model.intercept)
    for name, reader in readers(saved.sources).items():
        model, source = saved.model.sources[name], saved.sources[name]
        coded, average = model.coded(people.covariates, people.site, len(people)), average_values(model)
        brain = source.space and _Brain(source.space)
        for person, row, _ in reader.rows(source, people, states, Intake(overruled=people.ids), workers):
            who, residuals = people.ids[person], model.residuals(row[None], coded[[person]])[0]
            added, deviation = contributions(model, residuals), deviations(model, residuals)
            if brain:
                write_volume(map_paths[who], brain.smoothed(added), in_template=True)
                names, added, deviation = brain.by_region(added, deviation, row - deviation)
            else:
                names, deviation = source.feature_names, np.where(np.isnan(row), np.nan, deviation)
            parts[who].append(_rows(saved, added, source=name, part=names, deviation=deviation))
            averages[who] = averages[who] + average
    return {
        who: pd.concat([*parts[who], _rows(saved, averages[who][:, None], part=AVERAGE)], ignore_index=True)
        for who in people.ids
    }


def with_own_correction(saved: SavedModel, table: pd.DataFrame, values: Floats) -> pd.DataFrame:
    """A local control's `values` come from a correction of the shift that was made without them."""
    rest = values - table[saved.value_columns].sum().to_numpy()
    return pd.concat([table, _rows(saved, rest[:, None], part=OWN_CORRECTION)], ignore_index=True)


def _rows(saved: SavedModel, values: Floats, **described: object) -> pd.DataFrame:
    return pd.DataFrame(described | dict(zip(saved.value_columns, values, strict=True)))


@dataclass(frozen=True, eq=False)
class _Brain:
    """Rows have a value for each voxel of the `space`'s mask."""

    space: MapSpace

    def smoothed(self, rows: Floats) -> Volume:
        """One volume for each row, with the row's sum: nothing is smoothed out of the mask."""
        volumes = [self.space.volume(self._smooth(row / self._kept)).data for row in rows]
        return Volume(np.stack(volumes, axis=-1) if len(rows) > 1 else volumes[0], self.space.grid.affine)

    def by_region(
        self, added: Floats, deviation: Floats, expected: Floats
    ) -> tuple[list[str], Floats, Floats]:
        """The regions, their summed contributions, and their deviations as shares of what is `expected`."""
        names, codes = self._regions
        *sums, excess, amount = (np.bincount(codes, row) for row in (*added, deviation, expected))
        return names, np.array(sums), excess / np.where(amount > 0, amount, np.nan)

    @cached_property
    def _regions(self) -> tuple[list[str], Integers]:
        names = np.full(256, _ELSEWHERE, object)
        for region in atlas_regions():
            names[region.label] = region.name
        codes, found = pd.factorize(names[labels_on(atlas_territories(), self.space.grid)[self.space.mask]])
        return list(found), codes

    @cached_property
    def _kept(self) -> Floats:
        """The share of each voxel's value that smoothing leaves within the mask."""
        return self._smooth(np.ones(self.space.mask.sum()))

    def _smooth(self, row: Floats) -> Floats:
        return self.space.row(self.space.volume(row), PATTERN_FWHM_MM)
