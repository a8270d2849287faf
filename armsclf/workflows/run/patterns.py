"""The files of an analysis's patterns: maps and clusters, or a table's weights."""

from functools import partial
from pathlib import Path

import pandas as pd

from armsclf.arrays import Floats
from armsclf.execution.progress import step
from armsclf.learning.cross_validation import CrossValidation
from armsclf.learning.fitting import SourceFit
from armsclf.learning.maps import MapSpace
from armsclf.learning.patterns import PATTERN_FWHM_MM, cluster_table, source_patterns
from armsclf.store.files import write_tsv
from armsclf.store.metrics import AnalysisMetrics
from armsclf.store.nifti import write_volume
from armsclf.workflows.run.inputs import Inputs
from armsclf.workflows.run.naming import cluster_atlas


@step("Finding the patterns")
def write_patterns(folder: Path, inputs: Inputs, cv: CrossValidation, metrics: AnalysisMetrics) -> None:
    atlas, first = cluster_atlas(inputs), cv.splits[0]
    for name, each in inputs.sources.items():
        folds = [
            partial(SourceFit.of, cv.search, name, holdout.train, combination)
            for holdout, combination in zip(first.folds.holdouts, first.combinations, strict=True)
        ]
        patterns = source_patterns(each.source, cv.fits[name], folds, partial(_smoothed, each.space))
        for contrast, pattern in zip(metrics.contrasts, patterns, strict=True):
            stem = metrics.stem(contrast, name)
            if each.space:
                weights = each.space.volume(pattern.weights)
                consistency = each.space.volume(pattern.consistency)
                write_volume(folder / f"{stem}_pattern.nii.gz", weights, in_template=True)
                write_volume(folder / f"{stem}_consistency.nii.gz", consistency, in_template=True)
                write_tsv(folder / f"{stem}_clusters.tsv", cluster_table(weights, consistency, atlas))
            else:
                columns = {"weight": pattern.weights, "consistency": pattern.consistency}
                table = pd.DataFrame({"feature": each.feature_names, **columns})
                write_tsv(
                    folder / f"{stem}_features.tsv", table.sort_values("weight", key=abs, ascending=False)
                )


def _smoothed(space: MapSpace | None, row: Floats) -> Floats:
    return space.row(space.volume(row), PATTERN_FWHM_MM) if space else row
