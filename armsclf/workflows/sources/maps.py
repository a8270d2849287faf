"""Grey-matter maps as a source."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import IO, TYPE_CHECKING

import numpy as np
import pandas as pd

from armsclf.cohort import Roster, is_among
from armsclf.errors import InputError, Problems, ScanError, listing
from armsclf.execution.workers import Workers
from armsclf.learning.maps import MapSpace
from armsclf.learning.sources import MapSource, Row
from armsclf.screening import MapLimits, Reference, find_repeats
from armsclf.store.scans import ScanState
from armsclf.store.spool import SpooledMatrix
from armsclf.workflows.map_files import MapFacts, common_recipe, images_of, maps_of, read_rows
from armsclf.workflows.map_grids import common_grid, read_grids, stray_maps
from armsclf.workflows.quality import (
    Intake,
    failing,
    failures_in,
    joined,
    overruled_people,
    quality_notes,
)
from armsclf.workflows.refusals import repeated_by_content
from armsclf.workflows.run.plans import Plan, Screened
from armsclf.workflows.sources import map_checks
from armsclf.workflows.sources.base import Inputs

if TYPE_CHECKING:
    from armsclf.store.classifier import SavedModel

_VOLUMES = {"gm_ml": "Grey matter (ml)", "wm_ml": "White matter (ml)", "csf_ml": "CSF (ml)"}


class MapReader:
    def screen(self, plan: Plan) -> Plan:
        """Look at the headers and sidecars of ready maps, and at the atlas."""
        problems, strays = Problems(), failing({})
        if plan.cohort.images == "maps" and plan.ids and not plan.cohort.problems:
            with problems.gathering():
                maps = images_of(plan.selection.training, plan.selection.unlabelled)
                grids = read_grids(maps)
                strays = failing(stray_maps(grids, maps))
                plan = plan.without(failures_in(strays, overruled_people(plan.ids, plan.settings)))
                problems.add(*map_checks.cropping_batch(plan, grids))
            with problems.gathering():
                common_recipe(images_of(plan.selection.training, plan.selection.unlabelled))
        if plan.settings.atlas or plan.settings.atlas_labels:
            from armsclf.imaging.naming import read_atlas

            with problems.gathering():
                read_atlas(plan.settings)
        return replace(plan, screened=Screened(strays, problems=tuple(problems.found)))

    def read(self, plan: Plan, states: Mapping[str, ScanState], spool: IO[bytes], workers: Workers) -> Inputs:
        maps = maps_of(states, plan.selection.training, plan.selection.unlabelled)
        space = _space_of(maps, plan)
        matrix, facts, unreadable = _spooled(maps, space, spool, workers)

        limits = MapLimits.of([one.measures for one in facts.values()])
        measured = map_checks.map_quality(facts, limits, are_members=True)
        if plan.cohort.images == "scans":
            quality = map_checks.scan_quality(states, measured)
        else:
            quality = joined(plan.screened.quality, failing(unreadable), measured)
        failures = failures_in(quality, overruled_people(plan.ids, plan.settings))
        plan = plan.without(failures | {who: f"failed: {why}" for who, why in unreadable.items()})
        if failures or unreadable:
            plan.check()

        people = plan.selection.training
        pairs, sketches = find_repeats(
            np.array([facts[who].measures.sketch for who in people.ids]), people.family
        )
        map_checks.refuse_copies({who: facts[who] for who in plan.ids})
        problems = Problems()
        problems.add(*repeated_by_content(pairs, "maps", people.ids, plan.settings.allow))
        problems.add(*map_checks.processing_batches(plan, quality))
        problems.raise_if_any()

        fingerprints = [each for who in people.ids for each in facts[who].fingerprints]
        reference = Reference(fingerprints, sketches, map_limits=limits)
        matrix = matrix.take(pd.Index(list(facts)).get_indexer(plan.ids).tolist())
        return Inputs(
            plan,
            matrix,
            MapSource(matrix.take(range(len(people)))),
            reference,
            quality,
            [_in_training(facts[who], reference) for who in plan.selection.unlabelled.ids],
            list(quality_notes(quality, plan.ids, with_warnings=plan.cohort.images == "maps")),
            space=space,
            recipe=common_recipe(maps),
            volumes=quality.loc[list(people.ids)].filter(list(_VOLUMES)).rename(columns=_VOLUMES),
        )

    def rows(
        self,
        model: "SavedModel",
        people: Roster,
        states: Mapping[str, ScanState],
        intake: Intake,
        workers: Workers,
    ) -> Iterator[Row]:
        assert model.space is not None
        maps, resampled = maps_of(states, people), []
        for person, (who, result) in enumerate(read_rows(maps, model.space, workers)):
            if isinstance(result, ScanError):
                intake.add_unreadable(who, str(result))
                continue
            values, facts = result
            if not states:
                intake.add(map_checks.new_map_quality(who, facts, model.reference.map_limits))
            if who not in intake.failures:
                resampled += [who] if facts.is_resampled else []
                yield Row(person, values, _in_training(facts, model.reference))
        intake.require_someone(maps)
        if resampled:
            intake.notes.append(
                f"The maps of {listing(resampled)} were resampled to the model's grid. That blurs them a "
                "little, so maps made on the model's grid are better."
            )


def _space_of(maps: Mapping[str, Path], plan: Plan) -> MapSpace:
    from armsclf.imaging import analysis_mask

    grid = common_grid(read_grids(maps))
    mask = analysis_mask(grid.shape, grid.affine, plan.settings.template)
    if not mask.any():
        raise InputError(
            "The maps lie outside the template's brain. They must be grey-matter maps in MNI space."
        )
    return MapSpace(grid, mask, plan.settings.smoothing)


def _spooled(
    maps: Mapping[str, Path], space: MapSpace, spool: IO[bytes], workers: Workers
) -> tuple[SpooledMatrix, dict[str, MapFacts], dict[str, str]]:
    """The rows of the maps that can be read, their facts in the same order, and why the others cannot."""
    matrix, facts, unreadable = SpooledMatrix(spool, int(space.mask.sum())), {}, {}
    for who, result in read_rows(maps, space, workers):
        if isinstance(result, ScanError):
            unreadable[who] = str(result)
        else:
            matrix.append(result[0])
            facts[who] = result[1]
    if not facts:
        raise InputError(f"None of the maps can be read. {next(iter(unreadable.values()))}")
    return matrix, facts, unreadable


def _in_training(facts: MapFacts, reference: Reference) -> bool:
    if any(is_among(each, reference.fingerprints) for each in facts.fingerprints):
        return True
    return bool(reference.sketches and reference.sketches.include(facts.measures.sketch[None])[0])
