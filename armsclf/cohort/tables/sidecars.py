"""What a table's JSON sidecar says of its columns: BIDS Levels and Units."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from armsclf.cohort.tables.cells import is_blank, name_key, plain_code
from armsclf.cohort.tables.sheets import read_edited_json


class Legend(NamedTuple):
    """The meaning of each of a column's codes, and the unit of its numbers ("" if not stated)."""

    levels: Mapping[str, str] = {}
    units: str = ""


# The legends of a table's columns, by `name_key`.
Sidecar = Mapping[str, Legend]


def read_sidecar(path: Path) -> dict[str, Legend]:
    """Empty if there is no such file, or nothing in it."""
    content = read_edited_json(path, if_empty="{}") if path.is_file() else {}
    entries = content.items() if isinstance(content, dict) else ()
    return {name_key(name): _legend(entry) for name, entry in entries if isinstance(entry, dict)}


def _legend(entry: dict[str, object]) -> Legend:
    fields = {name.casefold(): value for name, value in entry.items()}
    listed, units = fields.get("levels"), fields.get("units", fields.get("unit"))
    levels = {
        plain_code(code): str(level.get("Description", code) if isinstance(level, dict) else level).strip()
        for code, level in (listed.items() if isinstance(listed, dict) else ())
        if not is_blank(code)
    }
    return Legend(levels, units.strip() if isinstance(units, str) else "")
