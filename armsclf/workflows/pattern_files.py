"""An analysis's patterns as files: maps and clusters, or a table's weights."""

from functools import partial
from pathlib import Path

import pandas as pd

from armsclf.arrays import Floats
from armsclf.learning import CrossValidation, Fit, Sample, fit_fold
from armsclf.learning.patterns import PATTERN_FWHM_MM, cluster_table, pair_patterns
from armsclf.workflows.analysis_inputs import Inputs
from armsclf.workflows.derivatives import write_volume
from armsclf.workflows.files import write_tsv
from armsclf.workflows.pairs import describe_pairs
from armsclf.workflows.plans import read_atlas


def write_patterns(folder: Path, inputs: Inputs, sample: Sample, cv: CrossValidation, final: Fit) -> None:
    settings, space = inputs.plan.settings, inputs.space
    atlas = read_atlas(settings) if settings.atlas else None

    def smooth(row: Floats) -> Floats:
        return space.row(space.volume(row), PATTERN_FWHM_MM) if space else row

    folds = [partial(fit_fold, sample, settings, cv, fold) for fold in range(len(cv.choices))]
    patterns = pair_patterns(sample.features, final, folds, smooth)
    for pair, pattern in zip(describe_pairs(sample.classes), patterns, strict=True):
        stem = pair["pattern"]
        if space:
            weights, consistency = space.volume(pattern.weights), space.volume(pattern.consistency)
            write_volume(folder / f"{stem}_pattern.nii.gz", weights, in_template=True)
            write_volume(folder / f"{stem}_consistency.nii.gz", consistency, in_template=True)
            write_tsv(folder / f"{stem}_clusters.tsv", cluster_table(weights, consistency, atlas))
        else:
            table = pd.DataFrame(
                {
                    "feature": inputs.feature_names,
                    "weight": pattern.weights,
                    "consistency": pattern.consistency,
                }
            )
            write_tsv(folder / f"{stem}_features.tsv", table.sort_values("weight", key=abs, ascending=False))
