"""Gathering an analysis's maps or features, and telling whether its results already exist."""

import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd

from armsclf.arrays import Floats
from armsclf.cohort import Roster, duplicate_images
from armsclf.errors import InputError, ScanError, listing
from armsclf.workflows.execution import Workers
from armsclf.workflows.hashes import ImageHashes
from armsclf.workflows.map_matrix import (
    MapFacts,
    MapSpace,
    SpooledMatrix,
    common_grid,
    common_recipe,
    read_rows,
    sidecar_of,
)
from armsclf.workflows.participants import ScanState
from armsclf.workflows.plans import Plan, images_of, read_atlas
from armsclf.workflows.provenance import content_hash, provenance
from armsclf.workflows.results import results_folder

_VOLUMES = {"gm_ml": "Grey matter (ml)", "wm_ml": "White matter (ml)", "csf_ml": "CSF (ml)"}
_LEAST_SHARE_IN_MASK = 0.5
_NEGLIGIBLE_CHANCE = 1e-6


@dataclass(frozen=True, eq=False)
class Inputs:
    """`matrix` has a row for each of `plan.ids`. `fingerprints` and `volumes` are the training people's."""

    plan: Plan
    matrix: SpooledMatrix | Floats
    fingerprints: list[str]
    simulated: bool = False
    space: MapSpace | None = None
    recipe: dict[str, Any] | None = None
    volumes: pd.DataFrame = field(default_factory=pd.DataFrame)
    feature_names: list[str] = field(default_factory=list)
    overruled: list[str] = field(default_factory=list)  # included, although they failed quality control


def analyse_once(
    plan: Plan, states: Mapping[str, ScanState], out: Path, folder: Path, workers: Workers, simulated: bool
) -> None:
    """Make the analysis, unless `folder` holds it already."""
    samples = plan.selection.training, plan.selection.unlabelled
    maps = maps_of((plan.cohort.images or "features"), states, *samples)
    regions = plan.settings.atlas and read_atlas(plan.settings).names
    context = plan.selection.left_out, _content(plan.selection.described), regions, simulated
    made = provenance("run", plan.settings, input_hashes(out, maps, states, context, *samples))
    with results_folder(folder, made) as results, tempfile.TemporaryFile(dir=results.scratch) as spool:
        if not results.finished:
            from armsclf.workflows.analysis import analyse

            inputs = _read_maps(plan, maps, states, spool, workers) if maps else _read_features(plan)
            analyse(replace(inputs, simulated=simulated), results, workers)


def maps_of(kind: str, states: Mapping[str, ScanState], *samples: Roster) -> dict[str, Path]:
    """Each person's map: the one made from their scan, or the ready one."""
    images = images_of(*samples)
    return {who: path for who in images if (path := states[who].map)} if kind == "scans" else images


def input_hashes(
    out: Path, maps: Mapping[str, Path], states: Mapping[str, ScanState], context: object, *samples: Roster
) -> dict[str, str]:
    """What a result depends on: each map, and all that was read from tables. No path is part of it."""
    hashes = ImageHashes(out)
    tables = [
        (
            one.ids,
            one.labels,
            one.site,
            one.family,
            [_content(frame) for frame in (one.covariates, one.features)],
        )
        for one in samples
    ]
    of_maps = {who: (who in states and states[who].map_hash) or hashes.of(path) for who, path in maps.items()}
    return {"tables": content_hash([tables, context]), **of_maps}


def _content(frame: pd.DataFrame | None) -> str:
    if frame is None or frame.empty:
        return ""
    return content_hash([list(frame.columns), pd.util.hash_pandas_object(frame).to_numpy()])


def row_fingerprints(features: pd.DataFrame) -> list[str]:
    return [content_hash(row)[:32] for row in features[sorted(features.columns)].to_numpy(np.float32)]


def _rows_tell_people_apart(features: pd.DataFrame) -> bool:
    """Whether a new person is unlikely to match a training row by chance, as happens with a few ratings."""
    by_column = [(column.value_counts(normalize=True) ** 2).sum() for _, column in features.items()]
    return bool(len(features) * np.prod(by_column) < _NEGLIGIBLE_CHANCE and not features.duplicated().any())


def _read_features(plan: Plan) -> Inputs:
    training, unlabelled = plan.selection.training, plan.selection.unlabelled
    table = pd.concat([training.features, unlabelled.features])
    fingerprints = row_fingerprints(training.features) if _rows_tell_people_apart(training.features) else []
    return Inputs(plan, table.to_numpy(float), fingerprints, feature_names=list(table.columns))


def _read_maps(
    plan: Plan, maps: Mapping[str, Path], states: Mapping[str, ScanState], spool: IO[bytes], workers: Workers
) -> Inputs:
    from armsclf.imaging import analysis_mask

    grid = common_grid(maps)
    mask = analysis_mask(grid.shape, grid.affine, plan.settings.template)
    space, matrix = MapSpace(grid, mask, plan.settings.smoothing), SpooledMatrix(spool, int(mask.sum()))
    facts: dict[str, MapFacts] = {}
    failures = {}
    for who, result in read_rows(maps, space, workers):
        if isinstance(result, ScanError):
            failures[who] = f"failed: {result}"
        elif result[1].share_in_mask < _LEAST_SHARE_IN_MASK and not facts:
            raise InputError(
                f"Only {result[1].share_in_mask:.0%} of {maps[who].name} lies in the template's brain. "
                "Ready maps must be grey-matter maps in MNI space."
            )
        else:
            matrix.append(result[0])
            facts[who] = result[1]
    if failures:
        plan = plan.without(failures)
        plan.check()

    of_maps = {who: facts[who].fingerprint for who in plan.ids}
    of_scans = {who: found for who in plan.ids if (found := sidecar_of(maps[who]).get("ScanFingerprint"))}
    _refuse_twins(duplicate_images(of_scans) or duplicate_images(of_maps))
    trained = plan.selection.training.ids
    measures = [states[who].measures if states else {"gm_ml": facts[who].total_ml} for who in trained]
    return Inputs(
        plan,
        matrix,
        [found[who] for found in (of_scans, of_maps) for who in trained if who in found],
        space=space,
        recipe=common_recipe(maps),
        volumes=pd.DataFrame(measures, index=list(trained)).filter(list(_VOLUMES)).rename(columns=_VOLUMES),
        overruled=[who for who in plan.ids if states and states[who].status == "fail"],
    )


def _refuse_twins(groups: list[list[str]]) -> None:
    if groups:
        raise InputError(
            *(
                f"{listing(group)} have the same image, which would leak across folds. "
                "Mend the data, or leave all but one of them out with --exclude."
                for group in groups
            )
        )
