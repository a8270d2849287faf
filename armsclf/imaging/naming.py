"""Naming places in MNI space by an atlas."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from nibabel.affines import apply_affine
from scipy import ndimage

from armsclf.arrays import Floats, Volume
from armsclf.cohort import read_table, read_volume
from armsclf.errors import InputError, ScanError
from armsclf.settings.run import MapSettings


@dataclass(frozen=True, eq=False)
class Atlas:
    regions: Volume
    names: Mapping[int, str]

    def name(self, points: Floats) -> str:
        """The regions that hold a tenth or more of these points (n x 3, in mm), largest share first."""
        voxels = apply_affine(np.linalg.inv(self.regions.affine), points).T
        found = np.rint(ndimage.map_coordinates(self.regions.data, voxels, order=0, mode="grid-constant"))
        shares = pd.Series(found[found != 0].astype(int)).value_counts() / len(found)
        shown = shares[(shares >= 0.1) | (np.arange(len(shares)) == 0)]
        return "; ".join(f"{self.names.get(index, index)} ({share:.0%})" for index, share in shown.items())


def read_atlas(settings: MapSettings) -> Atlas:
    """The names come from --atlas-labels or, as in BIDS, from a .tsv file with the image's name."""
    if settings.atlas is None:
        raise InputError("--atlas-labels needs --atlas, the image that the labels belong to.")
    try:
        regions = read_volume(settings.atlas)
    except ScanError as error:
        raise InputError(f"--atlas: {error}") from None
    if np.abs(regions.data - np.rint(regions.data)).max() > 0.1:
        raise InputError(f"--atlas: {settings.atlas.name} should hold a whole number for each region.")
    beside = settings.atlas.with_name(settings.atlas.name.partition(".nii")[0] + ".tsv")
    if settings.atlas_labels is None and not beside.is_file():
        return Atlas(regions, {})
    table = read_table(settings.atlas_labels or beside, id_columns=("index",))
    names = table.column("name")
    if names is None or not all(index.isdecimal() for index in table.ids):
        raise InputError(f"{table.path} needs a column 'index' of whole numbers and a column 'name'.")
    return Atlas(regions, dict(zip(map(int, table.ids), names, strict=True)))
