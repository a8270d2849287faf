"""What a result depends on, so that a rerun can tell whether it exists already."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from armsclf.cohort import Roster, bids_id
from armsclf.store.hashes import ImageHashes, array_hash, content_hash
from armsclf.store.scans import ScanState


def input_hashes(
    out: Path, maps: Mapping[str, Path], states: Mapping[str, ScanState], context: object, *rosters: Roster
) -> dict[str, str]:
    """Each map, and all that was read from tables. No path is part of it."""
    hashes = ImageHashes(out)
    tables = [(one.ids, one.site, one.family, list(map(frame_hash, _frames_of(one)))) for one in rosters]
    of_maps = {
        bids_id(who): (who in states and states[who].map_hash) or hashes.of(path)
        for who, path in maps.items()
    }
    return {"tables": content_hash([tables, context]), **of_maps}


def frame_hash(frame: pd.DataFrame) -> str:
    if frame.empty:
        return ""
    is_numeric = all(kind == np.float64 for kind in frame.dtypes)  # then quicker as one array, if it is wide
    values = frame.to_numpy() if is_numeric else pd.util.hash_pandas_object(frame).to_numpy()
    return content_hash([list(frame.columns), array_hash(values)])


def _frames_of(people: Roster) -> list[pd.DataFrame]:
    return [people.outcomes, people.covariates, people.present, people.subgroups, *people.features.values()]
