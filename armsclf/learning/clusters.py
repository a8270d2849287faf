"""Tables of the connected places in a map."""

from collections.abc import Callable, Mapping

import numpy as np
import pandas as pd
from nibabel.affines import apply_affine
from scipy import ndimage

from armsclf.arrays import Booleans, Integers, Volume
from armsclf.imaging.naming import Atlas

Voxels = tuple[Integers, ...]


def describe_clusters(
    volume: Volume,
    *,
    less: Booleans,
    more: Booleans,
    measures: Mapping[str, Callable[[Voxels], float]],
    atlas: Atlas | None,
    is_listed: Callable[[Voxels], bool] = lambda _: True,
) -> pd.DataFrame:
    """A row for each connected part of `less` and of `more`, strongest peak of `volume` first."""
    rows = []
    for word, passing in (("less", less), ("more", more)):
        clusters, _ = ndimage.label(passing)
        for where in filter(is_listed, ndimage.value_indices(clusters, ignore_value=0).values()):
            values, points = volume.data[where], apply_affine(volume.affine, np.transpose(where))
            top = np.abs(values).argmax()
            numbers = (len(values) * volume.voxel_ml, values[top], *points[top])
            measured = [measure(where) for measure in measures.values()]
            region = atlas.name(points, int(top)) if atlas else ""
            rows.append([word, *(round(float(number), 3) for number in numbers), *measured, region])
    table = pd.DataFrame(rows, columns=["sign", "size_ml", "peak", "x", "y", "z", *measures, "region"])
    table = table.sort_values("peak", key=abs, ascending=False, kind="stable", ignore_index=True)
    table.insert(0, "cluster", table.index + 1)
    return table
