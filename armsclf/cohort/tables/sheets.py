"""Turning a delimited text file or a workbook into rows of text."""

import csv
import re
import unicodedata
import warnings
import zipfile
from collections.abc import Iterator
from datetime import datetime, time
from pathlib import Path
from xml.etree.ElementTree import ParseError

from armsclf.errors import InputError

MAX_BYTES = 500_000_000
MAX_CELLS = 30_000_000
MAX_ROWS = 1_000_000
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")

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
    return _visible(text or "")


def readings(path: Path) -> list[tuple[str, Iterator[Row]]]:
    """Each way to see the file as rows, read lazily: one for each separator, or for each worksheet."""
    if path.suffix.lower() in _OTHER_FORMATS:
        raise InputError(f"{path.name} cannot be read as a table. Give a .tsv, .csv or .xlsx file.")
    if path.suffix.lower() in WORKBOOK_SUFFIXES:
        return [(name, iter(rows)) for name, rows in _worksheets(path)]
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


def _visible(text: str) -> str:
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


def _worksheets(path: Path) -> list[tuple[str, list[Row]]]:
    import openpyxl

    try:
        with zipfile.ZipFile(path) as archive:
            check_size(path, n_bytes=sum(member.file_size for member in archive.infolist()))
        with path.open("rb") as stream, warnings.catch_warnings(action="ignore"):  # about styles
            sheets = []
            for sheet in openpyxl.load_workbook(stream, read_only=True, data_only=True).worksheets:
                if sheet.sheet_state == "visible":
                    sheet.reset_dimensions()  # Some programs misstate them.
                    sheets.append((sheet.title, list(_as_text(sheet.iter_rows(values_only=True), path))))
            return sheets
    except InputError:
        raise
    except (OSError, zipfile.BadZipFile, ParseError, KeyError, ValueError, TypeError) as error:
        cause = getattr(error, "strerror", None) or "it is damaged, has a password, or is not a workbook"
        raise InputError(f"{path} cannot be read: {cause}.") from error


def _as_text(rows: Iterator[tuple[object, ...]], path: Path) -> Iterator[Row]:
    n_cells = 0
    for number, values in enumerate(rows, start=1):
        n_cells += len(values)
        check_size(path, n_cells=n_cells)
        if values:
            yield number, [_cell_text(value) for value in values]


def _cell_text(value: object) -> str:
    if isinstance(value, float):
        text = repr(value).removesuffix(".0")
        # A stored 1.234 is certain, so it must not look like a thousand with a separator.
        return text + "0" if re.fullmatch(r"-?\d{1,3}\.\d{3}", text) else text
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    return "" if value is None else _visible(str(value)).strip()
