"""CerebrA's 102 regions in MNI space, and the names of their volumes. This module needs no numba."""

import csv
import re
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import nibabel as nib
import numpy as np
from numpy.typing import NDArray

from armsclf.arrays import Floats, Grid, Volume

ATLAS_NAME = "CerebrA"
ATLAS_FOLDER = Path(__file__).with_name("cerebra")
CISTERNS = 255
GLOBAL_VOLUMES = ("tiv_ml", "gm_ml", "wm_ml", "csf_ml", "ventricles_ml")


class Region(NamedTuple):
    """`kind` says what the volume counts: grey matter in "cortex", tissue in "deep", fluid in "ventricle"."""

    label: int
    name: str
    kind: str

    @property
    def column(self) -> str:
        return re.sub(r"\W", "_", self.name.lower()) + "_ml"


@cache
def atlas_regions() -> tuple[Region, ...]:
    with (ATLAS_FOLDER / "regions.tsv").open(encoding="utf-8") as table:
        rows = csv.DictReader(table, delimiter="\t")
        return tuple(Region(int(row["index"]), row["name"], row["kind"]) for row in rows)


def region_columns() -> list[str]:
    return [region.column for region in atlas_regions()]


def volume_columns() -> list[str]:
    """The names of a scan's volumes, in their order. No image is read."""
    return [*GLOBAL_VOLUMES, *region_columns()]


def labels_of(kind: str) -> list[int]:
    return [region.label for region in atlas_regions() if region.kind == kind]


def atlas_labels() -> Volume:
    """The labels at 1 mm. The cortex's also cover the template's grey matter that CerebrA leaves out."""
    return _read("labels.nii.gz")


def atlas_territories() -> Volume:
    """`atlas_labels`, with the cortex's extended over the white matter and fluid near them.

    One person's cortex, or a smoothed map's, strays from the template's. The fluid that borders on the
    ventricles from outside is `CISTERNS`.
    """
    return _read("territories.nii.gz")


@cache
def _read(name: str) -> Volume:
    image = nib.Nifti1Image.from_filename(ATLAS_FOLDER / name)
    labels = np.asarray(image.dataobj)
    labels.flags.writeable = False
    return Volume(labels, image.affine)


def labels_on(labels: Volume, grid: Grid) -> NDArray[np.uint8]:
    """The nearest label to each voxel of a grid in the same space."""
    voxels = np.indices(grid.shape, np.float32).reshape(3, -1)
    return labels_at(labels, voxels, grid.affine).reshape(grid.shape)


def labels_at(labels: Volume, voxels: NDArray[Any], affine: Floats) -> NDArray[np.uint8]:
    """The nearest label to each of the voxels, (3, n), of a grid with this affine; 0 beyond the labels."""
    padded = np.pad(labels.data, 1)
    to_labels = np.linalg.solve(labels.affine, affine).astype(np.float32)
    # 1 for the padding, a half to round, and a little to break ties alike in any axis order.
    nearest = to_labels[:3, :3] @ voxels.astype(np.float32, copy=False) + (to_labels[:3, 3:] + 1.501)
    places = np.ravel_multi_index(tuple(nearest.astype(np.int32)), padded.shape, "clip")
    return np.asarray(padded.ravel()[places])


def regional_sums(image: Volume) -> dict[str, float]:
    """A map in MNI space, summed over each region and multiplied by its voxel's millilitres.

    The sums are volumes only if the map is modulated.
    """
    labels = _territories_on(image.data.shape, np.asarray(image.affine, np.float64).tobytes())
    sums = np.bincount(labels, image.data.ravel("F"), minlength=256) * image.voxel_ml
    return {region.column: float(sums[region.label]) for region in atlas_regions()}


@lru_cache(maxsize=2)
def _territories_on(shape: tuple[int, int, int], affine: bytes) -> NDArray[np.uint8]:
    """In the order of a NIfTI file's voxels."""
    return labels_on(atlas_territories(), Grid(shape, np.frombuffer(affine).reshape(4, 4))).ravel("F")
