"""From map files to the rows that the classifier sees, kept on disk so that any number of them fits."""

from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np

from armsclf.arrays import Booleans, Floats, Grid, Volume
from armsclf.cohort import image_fingerprint, read_grid, read_map
from armsclf.errors import InputError, ScanError, listing
from armsclf.workflows.execution import Workers
from armsclf.workflows.files import read_json

_FWHM_PER_SIGMA = 2.3548


@dataclass(frozen=True, eq=False)
class MapSpace:
    """The maps' grid, the voxels of it that are used, and how much the maps are smoothed first."""

    grid: Grid
    mask: Booleans
    smoothing: float = 0

    def volume(self, row: Floats) -> Volume:
        data = np.zeros(self.grid.shape, np.float32)
        data[self.mask] = row
        return Volume(data, self.grid.affine)

    def row(self, volume: Volume, fwhm: float) -> Floats:
        from scipy.ndimage import gaussian_filter

        sigma = fwhm / _FWHM_PER_SIGMA / volume.spacing
        return np.asarray((gaussian_filter(volume.data, sigma) if fwhm else volume.data)[self.mask])


@dataclass(frozen=True)
class MapFacts:
    fingerprint: str
    total_ml: float
    share_in_mask: float


def read_rows(
    paths: Mapping[str, Path], space: MapSpace, workers: Workers
) -> Iterator[tuple[str, tuple[Floats, MapFacts] | ScanError]]:
    """Yield, in order, each person's map divided by its grey-matter volume, or why it cannot be read."""
    files = [path.absolute() for path in paths.values()]
    results = workers.map(partial(_read_row, space), files, "Reading maps", in_order=True)
    for who, (_, result) in zip(paths, results, strict=True):
        yield who, result


def _read_row(space: MapSpace, path: Path) -> tuple[Floats, MapFacts] | ScanError:
    try:
        volume = read_map(path)
    except ScanError as error:
        return error
    total_ml = volume.total_ml
    row = space.row(volume, space.smoothing) / np.float32(total_ml)
    return row, MapFacts(image_fingerprint(volume), total_ml, float(row.sum()) * volume.voxel_ml)


class SpooledMatrix:
    """A float32 matrix in a file. A memory map would count towards the job's memory; this does not."""

    def __init__(self, file: IO[bytes], n_columns: int, n_rows: int = 0) -> None:
        self._file, self._n_columns, self._n_rows = file, n_columns, n_rows

    @property
    def shape(self) -> tuple[int, int]:
        return self._n_rows, self._n_columns

    def append(self, row: Floats) -> None:
        self._file.seek(4 * self._n_rows * self._n_columns)
        self._file.write(row.astype(np.float32).data)
        self._n_rows += 1

    def first(self, n_rows: int) -> "SpooledMatrix":
        return SpooledMatrix(self._file, self._n_columns, n_rows)

    def __getitem__(self, key: tuple[slice, slice]) -> Floats:
        rows, columns = range(self._n_rows)[key[0]], range(self._n_columns)[key[1]]
        block = np.empty((len(rows), len(columns)), np.float32)
        for target, row in zip(block, rows, strict=True):
            self._file.seek(4 * (row * self._n_columns + columns.start))
            self._file.readinto(target)  # type: ignore[attr-defined]
        return block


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


def sidecar_of(path: Path) -> dict[str, Any]:
    """The JSON beside a map that armsclf made. Empty for other programs' maps."""
    with suppress(OSError, ValueError, TypeError):
        sidecar = read_json(path.with_name(path.name.partition(".nii")[0] + ".json"))
        if "Recipe" in sidecar:
            return sidecar
    return {}


def common_recipe(paths: Mapping[str, Path]) -> dict[str, Any] | None:
    """The imaging settings that made all these maps, or None if another program made them."""
    recipes = {who: sidecar_of(path).get("Recipe") for who, path in paths.items()}
    commonest = Counter(map(repr, recipes.values())).most_common(1)[0][0]
    if others := [who for who, recipe in recipes.items() if repr(recipe) != commonest]:
        raise InputError(
            f"The maps of {listing(others)} were made with other settings than the rest, going by the .json "
            "files beside them. Make all maps in the same way, and keep each with its .json file."
        )
    return next(iter(recipes.values()))
