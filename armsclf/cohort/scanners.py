"""What the BIDS sidecars of scans say about their scanners."""

import json
import os
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path

import pandas as pd

FIELD_STRENGTH, SERIAL_NUMBER = "MagneticFieldStrength", "DeviceSerialNumber"
PLACE_KEYS = ("InstitutionName", "StationName")
KEYS = ("Manufacturer", "ManufacturersModelName", FIELD_STRENGTH, SERIAL_NUMBER, *PLACE_KEYS)
_WITHHELD = {"", "n/a", "none", "unknown", "anonymous", "anonymized", "anonymised", "removed", "deidentified"}


def read_scanners(scans: Mapping[str, Path]) -> pd.DataFrame:
    """A row for each ID and a column for each of KEYS, with NA where no sidecar has it.

    As in BIDS, a scan inherits from the sidecars in the folders above it, and the nearest counts most.
    """
    sidecars_in, stated_in = cache(_sidecars_in), cache(_stated_in)
    rows = []
    for scan in scans.values():
        entities, stated = set(scan.name.partition(".")[0].split("_")), dict[str, str]()
        for folder in _folders_down_to(scan):
            for name in sidecars_in(folder):
                if entities.issuperset(name.removesuffix(".json").split("_")):
                    stated |= stated_in(folder / name)
        rows.append(stated or stated_in(scan.with_name(scan.name.partition(".")[0] + ".json")))
    return pd.DataFrame(rows, index=pd.Index(list(scans), dtype=object), columns=KEYS, dtype="string")


def _folders_down_to(scan: Path) -> list[Path]:
    """From the root of the data set. A scan outside a BIDS tree has none."""
    folders = list(scan.parents[:4])
    depth = next((depth for depth, folder in enumerate(folders) if folder.name.startswith("sub-")), None)
    return [] if depth is None else folders[depth + 1 :: -1]


def _sidecars_in(folder: Path) -> list[str]:
    """The least specific first."""
    with suppress(OSError), os.scandir(folder) as entries:
        return sorted((entry.name for entry in entries if entry.name.endswith("T1w.json")), key=len)
    return []


def _stated_in(sidecar: Path) -> dict[str, str]:
    """Sidecars are optional, so one that cannot be read states nothing."""
    with suppress(OSError, ValueError, TypeError):
        content = json.loads(sidecar.read_bytes())
        spelt = {key: _spelt(key, content[key]) for key in KEYS if key in content}
        return {key: text for key, text in spelt.items() if text not in _WITHHELD}
    return {}


def _spelt(key: str, value: object) -> str:
    """One scanner is SIEMENS or Siemens Healthineers, and has 2.89 or 3 tesla, by the converter's version."""
    words = str(value).casefold().replace("_", " ").split()
    if key == FIELD_STRENGTH:
        with suppress(ValueError, OverflowError):
            return f"{round(2 * float(''.join(words).removesuffix('t'))) / 2:g} T"
    return " ".join(words[:1] if key == "Manufacturer" else words)
