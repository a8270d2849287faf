"""Saving a DataFrame as the table that its owner would have saved."""

import csv
import re
from pathlib import Path

import pandas as pd

from armsclf.cohort.bids import IMAGE_SUFFIX
from armsclf.cohort.tables.cells import name_key
from armsclf.cohort.tables.reading import id_position
from armsclf.cohort.tables.sheets import check_size
from armsclf.errors import InputError

_IMAGE_COLUMNS = ("t1w", "map", "mask")
_ID = "participant_id"
_ROWS_AT_ONCE = 1000  # pandas would take a wide table row by row.


def write_frame(frame: pd.DataFrame, path: Path, id_column: str | None) -> bool:
    """Write the columns and a named index, and say whether the IDs are text rather than numbers."""
    if frame.columns.nlevels > 1:
        raise InputError(f"{path.name} has several levels of column names. Give each column one name.")
    check_size(path, n_rows=len(frame), n_cells=frame.size)
    wanted = [id_column or _ID, _ID]
    table = _with_index(frame.set_axis(frame.columns.map(str), axis=1), path, wanted)
    for position, name in enumerate(table.columns):
        if name_key(name) in _IMAGE_COLUMNS:
            table.isetitem(position, table.iloc[:, position].map(_from_working_folder))
    # With quoting, pandas writes numbers twice as fast, but a float32's 0.1 as 0.10000000149.
    has_float32 = any(str(kind).lower() == "float32" for kind in set(table.dtypes))
    table.to_csv(
        path,
        sep="\t",
        index=False,
        chunksize=_ROWS_AT_ONCE,
        quoting=csv.QUOTE_MINIMAL if has_float32 else csv.QUOTE_NONNUMERIC,
    )
    ids = _position_of_ids(table, path, wanted)
    return ids is not None and any(isinstance(one, str) for one in table.iloc[:, ids])


def _with_index(frame: pd.DataFrame, path: Path, wanted: list[str]) -> pd.DataFrame:
    """Where no column holds the IDs, the index does, unless it only numbers the rows."""
    index = frame.index
    levels = [number for number, name in enumerate(index.names) if name and name not in frame]
    table = frame.reset_index(levels) if levels else frame
    has_ids = "index" in table or _position_of_ids(table, path, wanted) is not None  # "index" is an atlas's
    counts_rows = index.name is None and pd.api.types.is_integer_dtype(index)
    return table if has_ids or counts_rows or index.nlevels > 1 else frame.rename_axis(_ID).reset_index()


def _position_of_ids(table: pd.DataFrame, path: Path, wanted: list[str]) -> int | None:
    try:
        return id_position(path, list(map(str, table.columns)), wanted)
    except InputError:  # The reader will say what is wrong.
        return None


def _from_working_folder(cell: object) -> object:
    """A file's paths start from its own folder, and a DataFrame has none."""
    is_image = re.search(f"{IMAGE_SUFFIX}$", text := str(cell).strip(), re.IGNORECASE)
    return str(Path(text).expanduser().absolute()) if is_image else cell
