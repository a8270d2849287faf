"""Grey-matter maps as a source."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import IO, TYPE_CHECKING

import numpy as np

from armsclf.cohort import Roster, is_among
from armsclf.errors import InputError, Problems, ScanError, listing
from armsclf.execution.workers import Workers
from armsclf.learning.maps import MapSpace
from armsclf.learning.sources import MapSource, Row
from armsclf.screening import MapLimits, Reference, find_repeats
from armsclf.settings.sources import MAPS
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
from armsclf.workflows.sources.base import SourceInput
from armsclf.workflows.volumes import sums_table

if TYPE_CHECKING:
    from armsclf.store.classifier import SavedSource

_ARTEFACTS = ["noise", "contrast_to_noise", "motion", "bias", "background_noise", "voxel_mm", "smoothness_mm"]


class MapReader:
    def screen(self, plan: Plan) -> Plan:
        """Look at the headers and sidecars of ready maps, and at the atlas."""
        problems, strays = Problems(), failing({})
        if plan.cohort.images == "maps" and plan.ids and not plan.cohort.problems:
            with problems.gathering():
                maps = images_of(plan.selection.training, plan.selection.unlabelled)
                grids = read_grids(maps)
                strays = failing(stray_maps(grids, maps))
                plan = plan.without(MAPS, failures_in(strays, overruled_people(plan.ids, plan.settings)))
                problems.add(*map_checks.cropping_batch(plan, grids))
            with problems.gathering():
                common_recipe(images_of(plan.selection.training, plan.selection.unlabelled))
        if plan.settings.atlas or plan.settings.atlas_labels:
            from armsclf.imaging.naming import read_atlas

            with problems.gathering():
                read_atlas(plan.settings)
        return plan.with_screened(MAPS, Screened(strays, problems=tuple(problems.found)))

    def read(
        self, plan: Plan, states: Mapping[str, ScanState], spool: IO[bytes], workers: Workers
    ) -> tuple[Plan, SourceInput]:
        maps = maps_of(states, plan.selection.training, plan.selection.unlabelled)
        space = _space_of(maps, plan)
        matrix, facts, unreadable = _spooled(maps, space, spool, workers)

        limits = MapLimits.of([one.measures for one in facts.values()])
        measured = map_checks.map_quality(facts, limits, are_members=True)
        if plan.cohort.images == "scans":
            quality = map_checks.scan_quality(states, measured)
        else:
            quality = joined(plan.screened[MAPS].quality, failing(unreadable), measured)
        failures = failures_in(quality, overruled_people(plan.ids, plan.settings))
        plan = plan.without(MAPS, failures | {who: f"failed: {why}" for who, why in unreadable.items()})
        if failures or unreadable:
            plan.check()

        people, others = plan.selection.training, plan.selection.unlabelled
        ids, used = list(images_of(people)), list(images_of(people, others))
        sketches = np.array([facts[who].measures.sketch for who in ids])
        pairs, points = find_repeats(sketches, people.families_of(MAPS))
        map_checks.refuse_copies({who: facts[who] for who in used})
        problems = Problems()
        problems.add(*repeated_by_content(pairs, "maps", ids, plan.settings.allow))
        problems.add(*map_checks.processing_batches(plan, quality.loc[ids]))
        problems.raise_if_any()

        reference = Reference(
            sorted(each for who in ids for each in facts[who].fingerprints),
            sketches=points,
            map_limits=limits,
        )
        is_used = set(used)
        places = {who: row for row, who in enumerate(facts) if who in is_used}
        rows = (
            Row(person, matrix.take([places[who]])[:, :][0], _in_training(facts[who], reference))
            for person, who in enumerate(others.ids)
            if who in places
        )
        return plan, SourceInput(
            MapSource(
                matrix.take(places.get(who, -1) for who in people.ids), people.present[MAPS].to_numpy()
            ),
            rows,
            reference,
            quality,
            quality.loc[ids].filter(_ARTEFACTS),
            list(quality_notes(quality, used, with_warnings=plan.cohort.images == "maps")),
            space=space,
            volumes=sums_table({who: facts[who].sums for who in used}),
        )

    def rows(
        self,
        source: "SavedSource",
        people: Roster,
        states: Mapping[str, ScanState],
        intake: Intake,
        workers: Workers,
    ) -> Iterator[Row]:
        assert source.space is not None
        maps, resampled = maps_of(states, people), []
        positions = {who: person for person, who in enumerate(people.ids)}
        for who, result in read_rows(maps, source.space, workers):
            if isinstance(result, ScanError):
                intake.add_unreadable(who, str(result))
                continue
            values, facts = result
            if not states:
                intake.add(map_checks.new_map_quality(who, facts, source.reference.map_limits))
            if who not in intake.failures:
                resampled += [who] if facts.is_resampled else []
                yield Row(positions[who], values, _in_training(facts, source.reference))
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
    return MapSpace(grid, mask, plan.settings.smoothing, plan.settings.scaling)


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
