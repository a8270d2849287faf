"""Turning a file into text, JSON, or rows of text."""

import csv
import json
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from armsclf.errors import InputError

MAX_BYTES = 500_000_000
MAX_CELLS = 30_000_000
MAX_ROWS = 1_000_000

_SEPARATORS = "\t;,|"
_OTHER_FORMATS = (".xls", ".ods", ".sav", ".dta", ".rds", ".mat", ".parquet", ".gz", ".zip", ".nii", ".mgz")
_INVISIBLE = re.compile("[\0\x1a\u200b\u200e\u200f\u2060\ufeff]")

# A row's number as an editor or a spreadsheet shows it, and its cells.
Row = tuple[int, list[str]]


def read_text(path: Path) -> str:
    """Decode by the byte-order mark if there is one, else as UTF-8, else as Windows-1252."""
    if path.is_symlink() and not path.exists():
        raise InputError(f"{path} is a link to a missing file. In a DataLad data set, run 'datalad get'.")
    try:
        check_size(path, n_bytes=path.stat().st_size)
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from error
    from bs4.dammit import UnicodeDammit

    text = UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"]).unicode_markup if content else ""
    return visible(text or "")


def read_edited_json(path: Path, if_empty: str = "") -> Any:
    """JSON that people may have edited."""
    text = read_text(path)
    try:
        return json.loads(
            text if text.strip() else if_empty, object_pairs_hook=partial(without_repeats, path)
        )
    except (json.JSONDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON ({error}). Correct it.") from error


def without_repeats(path: Path, pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """A JSON object. Python would keep the last of a repeated key, without a word."""
    if repeated := [key for key, count in Counter(key for key, _ in pairs).items() if count > 1]:
        raise InputError(f"{path} is damaged: it has the key '{repeated[0]}' twice in one place. Keep one.")
    return dict(pairs)


def splittings(path: Path) -> list[tuple[str, Iterator[Row]]]:
    """Each separator that the file has, and the rows that it gives, read lazily."""
    if path.suffix.lower() in _OTHER_FORMATS:
        raise InputError(f"{path.name} cannot be read as a table. Give a .tsv, .csv or .xlsx file.")
    text = read_text(path)
    counts = {separator: text.count(separator) for separator in _SEPARATORS}
    check_size(path, n_cells=max(counts.values()))
    separators = [separator for separator, count in counts.items() if count] or ["\t"]
    return [(separator, _split(text, separator, path)) for separator in separators]


def check_size(path: Path, *, n_bytes: int = 0, n_rows: int = 0, n_cells: int = 0) -> None:
    if n_bytes > MAX_BYTES or n_rows > MAX_ROWS or n_cells > MAX_CELLS:
        raise InputError(
            f"{path.name} is too large. The limits for a table are {MAX_BYTES // 10**6} MB, "
            f"{MAX_ROWS:,} rows and {MAX_CELLS:,} cells. Keep only the rows and columns that you need."
        )


def visible(text: str) -> str:
    return unicodedata.normalize("NFC", _INVISIBLE.sub("", text))


def _split(text: str, separator: str, path: Path) -> Iterator[Row]:
    lines = (line.group() for line in re.finditer(r"[^\r\n]+(?:\r\n?|\n)?|\r\n?|\n", text))
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    number = 1
    try:
        for cells in reader:
            yield number, list(map(str.strip, cells))
            number = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{path.name}, row {number}, cannot be split into cells ({error}). "
            "Look for a quotation mark that does not enclose a whole cell."
        ) from error
