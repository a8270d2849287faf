"""Naming places in MNI space by an atlas."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
import pandas as pd
from nibabel.affines import apply_affine
from scipy import ndimage

from armsclf.arrays import Floats, Volume
from armsclf.cohort import read_table, read_volume
from armsclf.errors import InputError, ScanError
from armsclf.imaging.atlas import atlas_labels, atlas_regions
from armsclf.settings.run import MapSettings

_LEAST_SHARE = 0.1
_FEWEST_NAMED_OF_A_WIDE_CLUSTER = 3


@dataclass(frozen=True, eq=False)
class Atlas:
    regions: Volume
    names: Mapping[int, str]

    def name(self, points: Floats, peak: int) -> str:
        """The regions that hold a tenth or more of a cluster's points (n x 3, in mm), largest share first.

        The region of the point numbered `peak` is named in any case, and so is the nearest if there is none.
        """
        voxels = apply_affine(np.linalg.inv(self.regions.affine), points).T
        found = ndimage.map_coordinates(self.regions.data, voxels, float, order=0, mode="grid-constant")
        found = np.rint(found).astype(int)
        shares = pd.Series(found[found != 0]).value_counts() / len(found)
        if shares.empty:
            return self._nearest(points[peak])
        large = shares[shares >= _LEAST_SHARE]
        shown = large if len(large) else shares[:_FEWEST_NAMED_OF_A_WIDE_CLUSTER]
        parts = [f"{self._name_of(index)} ({max(share, 0.01):.0%})" for index, share in shown.items()]
        if large.empty and len(shares) > len(shown):
            parts.append(f"{len(shares) - len(shown)} more")
        if found[peak] and found[peak] not in shown:
            parts.append(f"peak in {self._name_of(found[peak])}")
        return "; ".join(parts)

    def _nearest(self, point: Floats) -> str:
        places, indices = self._surface
        distances = np.linalg.norm(places - point, axis=1)
        nearest = distances.argmin()
        return f"{self._name_of(indices[nearest])} ({distances[nearest]:.0f} mm away)"

    @cached_property
    def _surface(self) -> tuple[Floats, Floats]:
        """The places and indices of the labelled voxels that border on unlabelled ones."""
        inside = np.abs(self.regions.data) > 0.5
        surface = inside & ~ndimage.binary_erosion(inside)
        return apply_affine(self.regions.affine, np.argwhere(surface)), self.regions.data[surface]

    def _name_of(self, index: float) -> str:
        return self.names.get(round(index), str(round(index)))


@cache
def bundled_atlas() -> Atlas:
    return Atlas(atlas_labels(), {region.label: region.name for region in atlas_regions()})


def read_atlas(settings: MapSettings) -> Atlas:
    """The names come from --atlas-labels or, as in BIDS, from a .tsv file with the image's name."""
    if settings.atlas is None:
        raise InputError("--atlas-labels needs --atlas, the image that the labels belong to.")
    try:
        regions = read_volume(settings.atlas)
    except ScanError as error:
        raise InputError(f"--atlas: {error}") from None
    if np.abs(regions.data - np.rint(regions.data)).max() > 0.1 or np.abs(regions.data).max() < 0.5:
        raise InputError(f"--atlas: {settings.atlas.name} should hold a whole number for each region.")
    beside = settings.atlas.with_name(settings.atlas.name.partition(".nii")[0] + ".tsv")
    if settings.atlas_labels is None and not beside.is_file():
        return Atlas(regions, {})
    table = read_table(settings.atlas_labels or beside, id_columns=("index",))
    names = table.column("name")
    if names is None or not all(index.isdecimal() for index in table.ids):
        raise InputError(f"{table.path} needs a column 'index' of whole numbers and a column 'name'.")
    return Atlas(regions, dict(zip(map(int, table.ids), names, strict=True)))
