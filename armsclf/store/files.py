"""Writing output files so that a reader sees a whole file or none."""

import json
import math
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pydantic import BaseModel

from armsclf.errors import InputError
from armsclf.settings.base import FRAME_FOLDER

MISSING = "n/a"
# Hidden, so that BIDS tools pass it by.
PRIVATE_FOLDER = ".armsclf"
# A spreadsheet runs a cell that starts like this, unless the cell is a plain number.
_FORMULA = r"^(?![+-]\d+(?:\.\d+)?$)(?='*[=+\-@\t\r])"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a hidden path with the same suffixes, which takes the place of `path` once the block ends."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".draft-{uuid.uuid4().hex[:12]}-{path.name}")
    try:
        yield draft
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8", newline="")


def plain(value: Any) -> Any:
    """Turn records, arrays, paths and non-finite numbers into what strict JSON can hold."""
    if isinstance(value, BaseModel):
        value = value.model_dump()
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return recorded(value) if isinstance(value, Path) else value


def recorded(path: Path) -> str:
    """A path as records give it. A DataFrame's file is gone by then, so it has only its name."""
    return path.name if path.parent.name.startswith(FRAME_FOLDER) else str(path)


def write_json(path: Path, content: dict[str, Any] | BaseModel) -> None:
    write_text(path, json.dumps(plain(content), indent=2, ensure_ascii=False) + "\n")


def read_json(path: Path) -> dict[str, Any]:
    content: dict[str, Any] = json.loads(path.read_text(encoding="utf-8"))
    return content


def write_tsv(path: Path, table: pd.DataFrame) -> None:
    """Write a BIDS-style table. Text that a spreadsheet would run gets a leading apostrophe."""
    cells = table.copy()
    for name, column in table.items():
        if pd.api.types.is_bool_dtype(column):
            cells[name] = column.map({True: "true", False: "false"})
        elif not pd.api.types.is_numeric_dtype(column):
            cells[name] = column.astype("string").replace("", pd.NA).str.replace(_FORMULA, "'", regex=True)
    cells.columns = cells.columns.astype(str).str.replace(_FORMULA, "'", regex=True)
    write_text(path, cells.to_csv(sep="\t", index=False, na_rep=MISSING, lineterminator="\n"))


def read_tsv(path: Path) -> pd.DataFrame:
    """Read back a table of `write_tsv`, every cell as text and missing cells as NA."""
    cells = pd.read_csv(path, sep="\t", dtype="string", keep_default_na=False, na_values=[MISSING])
    guard = r"^'(?='*[=+\-@\t\r])"
    cells.columns = cells.columns.str.replace(guard, "", regex=True)
    return cells.apply(lambda column: column.str.replace(guard, "", regex=True))


def refuse_unusable_folder(folder: Path) -> None:
    """Raise now, and not after the long work, if nothing can be written to `folder`."""
    nearest = next(path for path in (folder.absolute(), *folder.absolute().parents) if os.path.lexists(path))
    if not nearest.is_dir():
        raise InputError(f"{nearest} is not a folder, so nothing can be written to {folder}. Choose another.")
    if not os.access(nearest, os.W_OK):
        raise InputError(f"You may not write to {nearest}. Choose another output folder.")
