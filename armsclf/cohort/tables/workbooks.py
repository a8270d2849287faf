"""Turning a workbook's visible sheets into rows of text."""

import re
import warnings
import zipfile
from collections.abc import Iterator
from datetime import datetime, time
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError

from armsclf.cohort.tables.cells import UNSAVED_FORMULA, is_spreadsheet_error
from armsclf.cohort.tables.sheets import Row, check_size, visible
from armsclf.errors import InputError

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")


def worksheets(path: Path) -> list[tuple[str, Iterator[Row]]]:
    """Each sheet's name and rows. An error, or a formula without its value, is text that names its cell."""
    import openpyxl

    try:
        with zipfile.ZipFile(path) as archive:
            check_size(path, n_bytes=sum(member.file_size for member in archive.infolist()))
            # Programs that cannot calculate save 0 or nothing for a formula, and ask Excel to do it.
            uncalculated = b'fullCalcOnLoad="1"' in archive.read("xl/workbook.xml")
        with path.open("rb") as stream, warnings.catch_warnings(action="ignore"):  # about styles
            typed, saved = (
                openpyxl.load_workbook(stream, read_only=True, data_only=on) for on in (False, True)
            )
            return [
                (sheet.title, iter(_rows(sheet, saved[sheet.title], uncalculated, path)))
                for sheet in typed.worksheets
                if sheet.sheet_state == "visible"
            ]
    except InputError:
        raise
    except (OSError, zipfile.BadZipFile, ParseError, KeyError, ValueError, TypeError) as error:
        cause = getattr(error, "strerror", None) or "it is damaged, has a password, or is not a workbook"
        raise InputError(f"{path} cannot be read: {cause}.") from error


def _rows(typed: Any, saved: Any, uncalculated: bool, path: Path) -> list[Row]:
    texts: dict[int, list[str]] = {}
    formulas: dict[int, list[int]] = {}
    for number, cells in _numbered(typed, path):
        texts[number] = [_text(cell) for cell in cells]
        if positions := [index for index, cell in enumerate(cells) if cell.data_type == "f"]:
            formulas[number] = positions
    for number, cells in _numbered(saved, path) if formulas else ():
        for index in formulas.get(number, ()):
            cell = cells[index]
            is_unsaved = (cell.value is None and cell.data_type == "n") or (uncalculated and cell.value == 0)
            texts[number][index] = (
                f"{UNSAVED_FORMULA} in cell {cell.coordinate}" if is_unsaved else _text(cell)
            )
    return list(texts.items())


def _numbered(sheet: Any, path: Path) -> Iterator[tuple[int, tuple[Any, ...]]]:
    sheet.reset_dimensions()  # Some programs misstate them.
    n_cells = 0
    for number, cells in enumerate(sheet.iter_rows(), start=1):
        n_cells += len(cells)
        check_size(path, n_cells=n_cells)
        if cells:
            yield number, cells


def _text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, float):
        text = repr(value).removesuffix(".0")
        # A stored 1.234 is certain, so it must not look like a thousand with a separator.
        return text + "0" if re.fullmatch(r"-?\d{1,3}\.\d{3}", text) else text
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    text = "" if value is None else visible(str(value)).strip()
    return f"{text} in cell {cell.coordinate}" if is_spreadsheet_error(text) else text
