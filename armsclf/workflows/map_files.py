"""People's map files, whether made from their scans or brought ready: finding, checking and reading them."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import numpy as np

from armsclf.arrays import Floats, Grid, Volume
from armsclf.cohort import Roster, image_fingerprint, read_map, read_volume
from armsclf.cohort.grids import moved_to
from armsclf.errors import InputError, ScanError, listing
from armsclf.execution.workers import Workers
from armsclf.imaging.atlas import regional_sums
from armsclf.imaging.template_files import icbm_path
from armsclf.learning.maps import MapSpace
from armsclf.screening import MapGauge, MapMeasures
from armsclf.settings.run import PredictSettings, RunSettings
from armsclf.store.scans import Recipe, ScanState, sidecar_of
from armsclf.workflows.quality import overruled_people


@dataclass(frozen=True, eq=False)
class MapFacts:
    """All but its features that is learnt from reading a map. Only armsclf's own maps tell of their scan.

    A map has regional `sums` unless its scan's volumes stand beside it.
    """

    measures: MapMeasures
    fingerprint: str
    is_from_other_grid: bool
    is_resampled: bool
    scan_fingerprint: str | None
    scan_failure: str
    sums: dict[str, float]

    @property
    def fingerprints(self) -> list[str]:
        return [each for each in (self.fingerprint, self.scan_fingerprint) if each]


def images_of(*rosters: Roster) -> dict[str, Path]:
    return {one.participant_id: one.image for roster in rosters for one in roster.participants if one.image}


def failed_scans(states: Mapping[str, ScanState], settings: RunSettings | PredictSettings) -> dict[str, str]:
    """Why each failed scan is left out. One that has a map stays in if the settings overrule its verdict."""
    included = overruled_people(states, settings)
    return {
        who: f"failed quality control: {state.reason}" if state.map else f"failed: {state.reason}"
        for who, state in states.items()
        if state.status == "fail" and not (state.map and who in included)
    }


def maps_of(states: Mapping[str, ScanState], *rosters: Roster) -> dict[str, Path]:
    """Each person's map: the one made from their scan, or the ready one."""
    return {who: (who in states and states[who].map) or image for who, image in images_of(*rosters).items()}


def read_rows(
    paths: Mapping[str, Path], space: MapSpace, workers: Workers
) -> Iterator[tuple[str, tuple[Floats, MapFacts] | ScanError]]:
    """Yield, in order, each person's features, or why their map cannot be read."""
    files = [path.absolute() for path in paths.values()]
    gauge = MapGauge.on(space.grid, space.mask, template_grey())
    results = workers.map(partial(_read_row, space, gauge), files, "Reading maps", in_order=True)
    for who, (_, result) in zip(paths, results, strict=True):
        yield who, result


@cache
def template_grey() -> Volume:
    """The template's grey matter from 0 to 1, in voxels of 2 mm that each hold the mean over 6 mm."""
    from scipy.ndimage import uniform_filter

    grey = read_volume(icbm_path("gm"))
    coarse = grey.data[::2, ::2, ::2]
    return Volume(uniform_filter(coarse / coarse.max(), 3), grey.affine @ np.diag([2, 2, 2, 1]))


def _read_row(space: MapSpace, gauge: MapGauge, path: Path) -> tuple[Floats, MapFacts] | ScanError:
    try:
        stored = read_map(path)
    except ScanError as error:
        return error
    moved = moved_to(stored, space.grid)
    volume, sidecar = moved or _resampled(stored, space.grid), sidecar_of(path)
    measures, scan = gauge.measure(volume), sidecar and sidecar.quality
    if measures.gm_ml <= 0:
        return ScanError(f"{path.name} lies outside the template's brain: it is not in MNI space.")
    return space.features(volume), MapFacts(
        measures,
        image_fingerprint(volume),
        is_from_other_grid=volume is not stored,
        is_resampled=moved is None,
        scan_fingerprint=sidecar.scan_fingerprint if sidecar else None,
        scan_failure=scan.reason if scan and scan.status == "fail" else "",
        sums={} if sidecar and sidecar.volumes else map_sums(volume),
    )


def map_sums(volume: Volume) -> dict[str, float]:
    return {"gm_ml": volume.total_ml} | regional_sums(volume)


def read_map_on(grid: Grid, path: Path) -> Volume:
    stored = read_map(path)
    return moved_to(stored, grid) or _resampled(stored, grid)


def _resampled(volume: Volume, grid: Grid) -> Volume:
    from armsclf.imaging.sampling import blur_for, resample

    return resample(blur_for(volume, abs(np.linalg.det(grid.affine)) ** (1 / 3)), grid)


def recipe_of(path: Path) -> Recipe | None:
    sidecar = sidecar_of(path)
    return sidecar.recipe if sidecar else None


def common_recipe(paths: Mapping[str, Path]) -> Recipe | None:
    """The imaging settings that made all these maps, or None if another program made them."""
    recipes = {who: recipe_of(path) for who, path in paths.items()}
    commonest = Counter(recipes.values()).most_common(1)[0][0]
    if others := [who for who, recipe in recipes.items() if recipe != commonest]:
        raise InputError(
            f"The maps of {listing(others)} were made with other settings than the rest, going by the .json "
            "files beside them. Make all maps in the same way, and keep each with its .json file."
        )
    return commonest
