"""voxelwise/ of an analysis: the test of each voxel, region and column on its own."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO

import numpy as np
import pandas as pd

from armsclf.arrays import Floats
from armsclf.execution.progress import step
from armsclf.execution.workers import Workers
from armsclf.imaging.naming import Atlas
from armsclf.learning.maps import MapSpace
from armsclf.learning.sources import Matrix
from armsclf.learning.voxelwise import Contrast, MapTest, TableTest, contrasts_of, smoothed_row
from armsclf.settings.sources import MAPS, REGIONS
from armsclf.store.files import write_tsv
from armsclf.store.metrics import AnalysisMetrics
from armsclf.store.nifti import write_volume
from armsclf.store.results import ResultsFolder
from armsclf.store.spool import SpooledMatrix
from armsclf.workflows.map_files import read_map_on
from armsclf.workflows.run.inputs import Inputs
from armsclf.workflows.run.naming import cluster_atlas, regional_volumes
from armsclf.workflows.run.permuting import null_statistics


@step("Testing each feature")
def write_voxelwise(
    results: ResultsFolder, inputs: Inputs, metrics: AnalysisMetrics, workers: Workers
) -> None:
    """Without permutations there are t-values and effect sizes, but no family-wise p-values."""
    regions, with_regions = regional_volumes(inputs), MAPS if MAPS in inputs.sources else REGIONS
    for name, each in inputs.sources.items():
        tests = _Tests(results, metrics, workers, name)
        contrasts = contrasts_of(inputs.sample, each.source.present, metrics.settings.seed)
        if each.space:
            with tempfile.TemporaryFile(dir=results.scratch) as spool:
                voxels = MapTest(_smoothed_maps(inputs, each.space, spool, workers), each.space, contrasts)
            tests.write_maps(voxels, cluster_atlas(inputs))
        if regions and name == with_regions:
            tests.write_columns(regions.table, contrasts)
        if metrics.inputs[name].kind == "table":
            tests.write_columns(inputs.plan.selection.training.features[name], contrasts)


@dataclass(frozen=True)
class _Tests:
    """Of one source."""

    results: ResultsFolder
    metrics: AnalysisMetrics
    workers: Workers
    source: str

    def write_maps(self, test: MapTest, atlas: Atlas | None) -> None:
        null = self._null(test, "voxels")
        for stem, result in zip(self._stems, test.results(null), strict=True):
            write_volume(Path(f"{stem}_t.nii.gz"), result.t, in_template=True)
            if len(null):
                write_volume(Path(f"{stem}_pfwe.nii.gz"), result.p_fwe, in_template=True)
                write_tsv(Path(f"{stem}_clusters.tsv"), result.clusters(atlas))

    def write_columns(self, columns: pd.DataFrame, contrasts: Sequence[Contrast]) -> None:
        test = TableTest(columns.to_numpy(float), contrasts)
        for stem, table in zip(self._stems, test.results(self._null(test, "columns")), strict=True):
            table.insert(0, "region", columns.columns)
            write_tsv(Path(f"{stem}_regions.tsv"), table.sort_values("p", kind="stable"))

    @property
    def _stems(self) -> list[Path]:
        folder = self.results.draft / "voxelwise"
        return [folder / self.metrics.stem(contrast, self.source) for contrast in self.metrics.contrasts]

    def _null(self, test: MapTest | TableTest, units: str) -> Floats:
        assert self.metrics.voxelwise is not None
        if not (count := self.metrics.voxelwise.n_permutations):
            return np.empty((0, len(self._stems)))
        stem = self.results.scratch / f"{units}-{list(self.metrics.inputs).index(self.source)}"
        return null_statistics(test.permutations, count, stem, self.workers, f"Testing {units}")


def _smoothed_maps(inputs: Inputs, space: MapSpace, spool: IO[bytes], workers: Workers) -> Matrix:
    """The maps are read again, since the classifier's rows lack what smoothing brings into the mask."""
    ids = pd.Index(inputs.plan.selection.training.ids)
    with_map = ids[inputs.sources[MAPS].source.present]
    paths = [inputs.maps[who].absolute() for who in with_map]
    matrix = SpooledMatrix(spool, int(space.mask.sum()))
    for _, row in workers.map(partial(_smooth, space), paths, "Smoothing maps", in_order=True):
        matrix.append(row)
    return matrix.take(with_map.get_indexer(ids))


def _smooth(space: MapSpace, path: Path) -> Floats:
    return smoothed_row(space, read_map_on(space.grid, path))
