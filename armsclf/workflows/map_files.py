"""People's map files, whether made from their scans or brought ready: finding, checking and reading them."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from armsclf.arrays import Floats, Grid
from armsclf.cohort import Roster, image_fingerprint, match_ids, read_grid, read_map
from armsclf.errors import InputError, ScanError, listing
from armsclf.execution.workers import Workers
from armsclf.learning.maps import MapSpace
from armsclf.settings.run import PredictSettings, RunSettings
from armsclf.store.scans import Recipe, ScanState, sidecar_of


@dataclass(frozen=True)
class MapFacts:
    fingerprint: str
    total_ml: float
    share_in_mask: float


def images_of(*rosters: Roster) -> dict[str, Path]:
    return {one.participant_id: one.image for roster in rosters for one in roster.participants if one.image}


def failed_scans(states: Mapping[str, ScanState], settings: RunSettings | PredictSettings) -> dict[str, str]:
    """Why each failed scan is left out. One that has a map stays in if `settings.include` names it."""
    included = set(match_ids(settings.include, states).values())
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
    results = workers.map(partial(_read_row, space), files, "Reading maps", in_order=True)
    for who, (_, result) in zip(paths, results, strict=True):
        yield who, result


def _read_row(space: MapSpace, path: Path) -> tuple[Floats, MapFacts] | ScanError:
    try:
        volume = read_map(path)
    except ScanError as error:
        return error
    row = space.features(volume)
    return row, MapFacts(image_fingerprint(volume), volume.total_ml, float(row.sum()) * volume.voxel_ml)


def common_grid(paths: Mapping[str, Path], required: Grid | None = None) -> Grid:
    """The one grid of all maps, from their headers. Unreadable maps fail later, one by one."""
    grids, last_error = {}, None
    for who, path in paths.items():
        try:
            grids[who] = read_grid(path)
        except ScanError as error:
            last_error = error
    if not grids:
        raise InputError(f"None of the maps can be read. {last_error}")
    described = {who: _describe(grid) for who, grid in grids.items()}
    commonest = Counter(described.values()).most_common(1)[0][0]
    wanted = required or next(grids[who] for who in grids if described[who] == commonest)
    if others := [who for who, grid in grids.items() if not grid.matches(wanted)]:
        whose = "the model" if required else "the rest"
        raise InputError(
            f"The maps of {listing(others)} are on another grid than {whose}: "
            f"{paths[others[0]].name} has {described[others[0]]}, not {_describe(wanted)}. "
            "Make all maps in the same way, or leave these people out with --exclude."
        )
    return wanted


def _describe(grid: Grid) -> str:
    steps, origin = (
        ", ".join(f"{x:.4g}" for x in xyz) for xyz in (np.diag(grid.affine)[:3], grid.affine[:3, 3])
    )
    return f"{' x '.join(map(str, grid.shape))} voxels of ({steps}) mm from ({origin})"


def recipe_of(path: Path) -> Recipe | None:
    sidecar = sidecar_of(path)
    return sidecar.recipe if sidecar else None


def scan_fingerprint_of(path: Path) -> str | None:
    sidecar = sidecar_of(path)
    return sidecar.scan_fingerprint if sidecar else None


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
