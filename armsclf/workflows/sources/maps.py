"""Grey-matter maps as a source."""

from collections.abc import Iterator, Mapping
from typing import IO, TYPE_CHECKING

import pandas as pd

from armsclf.cohort import Roster, duplicate_images, is_among
from armsclf.errors import InputError, Problems, ScanError, listing
from armsclf.execution.workers import Workers
from armsclf.learning.maps import MapSpace
from armsclf.learning.sources import MapSource, Row
from armsclf.store.scans import ScanState
from armsclf.store.spool import SpooledMatrix
from armsclf.workflows.map_files import (
    MapFacts,
    common_grid,
    common_recipe,
    images_of,
    maps_of,
    read_rows,
    scan_fingerprint_of,
)
from armsclf.workflows.run.plans import Plan
from armsclf.workflows.sources.base import Inputs

if TYPE_CHECKING:
    from armsclf.store.classifier import SavedModel

_VOLUMES = {"gm_ml": "Grey matter (ml)", "wm_ml": "White matter (ml)", "csf_ml": "CSF (ml)"}
_LEAST_SHARE_IN_MASK = 0.5


class MapReader:
    def check(self, plan: Plan) -> None:
        """Look at the headers and sidecars of ready maps, and at the atlas."""
        problems = Problems()
        if plan.cohort.images == "maps" and plan.ids and not plan.cohort.problems:
            for check in (common_grid, common_recipe):
                with problems.gathering():
                    check(images_of(plan.selection.training, plan.selection.unlabelled))
        if plan.settings.atlas or plan.settings.atlas_labels:
            from armsclf.imaging.naming import read_atlas

            with problems.gathering():
                read_atlas(plan.settings)
        problems.raise_if_any()

    def read(self, plan: Plan, states: Mapping[str, ScanState], spool: IO[bytes], workers: Workers) -> Inputs:
        from armsclf.imaging import analysis_mask

        maps = maps_of(states, plan.selection.training, plan.selection.unlabelled)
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
        of_scans = {who: found for who in plan.ids if (found := scan_fingerprint_of(maps[who]))}
        _refuse_twins(duplicate_images(of_scans) or duplicate_images(of_maps))
        trained = plan.selection.training.ids
        measures = [states[who].measures if states else {"gm_ml": facts[who].total_ml} for who in trained]
        return Inputs(
            plan,
            matrix,
            MapSource(matrix.first(len(trained))),
            [found[who] for found in (of_scans, of_maps) for who in trained if who in found],
            space=space,
            recipe=common_recipe(maps),
            volumes=pd.DataFrame(measures, index=list(trained))
            .filter(list(_VOLUMES))
            .rename(columns=_VOLUMES),
            overruled=[who for who in plan.ids if states and states[who].status == "fail"],
        )

    def rows(
        self,
        model: "SavedModel",
        people: Roster,
        states: Mapping[str, ScanState],
        failures: dict[str, str],
        workers: Workers,
    ) -> Iterator[Row]:
        assert model.space is not None
        maps = maps_of(states, people)
        for person, (who, result) in enumerate(read_rows(maps, model.space, workers)):
            if isinstance(result, ScanError):
                failures[who] = f"failed: {result}"
            else:
                values, facts = result
                fingerprints = filter(None, [facts.fingerprint, scan_fingerprint_of(maps[who])])
                yield Row(
                    person, values, any(is_among(each, model.origin.fingerprints) for each in fingerprints)
                )
        if failures.keys() >= maps.keys():
            raise InputError(*(f"{who} {why}" for who, why in failures.items()))


def _refuse_twins(groups: list[list[str]]) -> None:
    if groups:
        raise InputError(
            *(
                f"{listing(group)} have the same image, which would leak across folds. "
                "Mend the data, or leave all but one of them out with --exclude."
                for group in groups
            )
        )
