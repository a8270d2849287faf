"""The one grid of a cohort's maps, from their headers."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from armsclf.arrays import Grid
from armsclf.cohort import read_grid
from armsclf.cohort.grids import covering, index_map
from armsclf.errors import InputError, ScanError, listing

# More maps than this on other grids are a second way of making them, and no slip.
_MOST_STRAYS, _LARGEST_STRAY_SHARE = 2, 0.1


def read_grids(paths: Mapping[str, Path]) -> dict[str, Grid]:
    """Unreadable maps have none. They fail later, one by one."""
    grids, last_error = {}, None
    for who, path in paths.items():
        try:
            grids[who] = read_grid(path)
        except ScanError as error:
            last_error = error
    if not grids:
        raise InputError(f"None of the maps can be read. {last_error}")
    return grids


def grid_key(grid: Grid) -> tuple[float, ...]:
    return (*grid.shape, *grid.affine.round(3).ravel().tolist())


def common_grid(grids: Mapping[str, Grid]) -> Grid:
    """The grid of most maps. Where each is cropped in its own way, one that holds them all."""
    keys = {who: grid_key(grid) for who, grid in grids.items()}
    counts, distinct = Counter(keys.values()), {keys[who]: grids[who] for who in reversed(keys)}
    (commonest, count), *_ = counts.most_common(1)
    if count > len(grids) / 2:
        return distinct[commonest]
    # The commonest may be that of two strays, so the voxel size that most maps share decides first.
    sizes = {key: round(abs(np.linalg.det(grid.affine)), 2) for key, grid in distinct.items()}
    usual_size = Counter(sizes[key] for key in keys.values()).most_common(1)[0][0]
    base = next(key for key, _ in counts.most_common() if sizes[key] == usual_size)
    return covering(distinct[base], list(distinct.values()))


def stray_maps(grids: Mapping[str, Grid], paths: Mapping[str, Path]) -> dict[str, str]:
    """Why each of a few maps does not lie on the common grid. Many are refused."""
    common = common_grid(grids)
    strays = {
        who: f"{paths[who].name} has {_describe(grid)}, not {_describe(common)}"
        for who, grid in grids.items()
        if not grid.matches(common) and index_map(grid, common) is None
    }
    if len(strays) > max(_MOST_STRAYS, _LARGEST_STRAY_SHARE * len(grids)):
        raise InputError(
            f"The maps of {listing(strays)} are on another grid than the rest: "
            f"{next(iter(strays.values()))}. "
            "Make all maps in the same way, or leave these participants out with --exclude."
        )
    return {
        who: f"It is on another grid than the rest, as a map in native space would be: {difference}."
        for who, difference in strays.items()
    }


def _describe(grid: Grid) -> str:
    steps, origin = (
        ", ".join(f"{x:.4g}" for x in xyz)
        for xyz in (np.linalg.norm(grid.affine[:3, :3], axis=0), grid.affine[:3, 3])
    )
    return f"{' x '.join(map(str, grid.shape))} voxels of ({steps}) mm from ({origin})"
