"""The record of how an output was made, and the key that tells whether it would come out the same again."""

import hashlib
import json
import platform
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from armsclf.errors import InputError
from armsclf.settings.base import Settings
from armsclf.settings.execution import ExecutionSettings
from armsclf.workflows.files import plain, read_json

FORMAT_VERSION = 1
_PACKAGES = "armsclf antspyx nibabel nilearn numba numpy pandas scikit-learn scipy"


@dataclass(frozen=True)
class Provenance:
    """`record` is plain JSON. `key` is the same for two runs with the same release, settings and inputs."""

    command: str
    key: str
    record: dict[str, Any]


def provenance(
    command: str, settings: Settings | Mapping[str, Any], inputs: Mapping[str, Path | str]
) -> Provenance:
    """Describe a run. Each input has a name, and is a file or the hash of something already read.

    Files count by their content and not by their place, also where a setting names them. Neither the number
    of workers nor the scheduler is part of the key.
    """
    values = settings.model_dump() if isinstance(settings, Settings) else dict(settings)
    hashes = {name: file_hash(item) if isinstance(item, Path) else item for name, item in inputs.items()}
    decisive = {name: value for name, value in values.items() if name not in ExecutionSettings.model_fields}
    key = content_hash([command, versions()["armsclf"], _by_content(decisive), hashes])
    places = {name: {"path": item.absolute()} for name, item in inputs.items() if isinstance(item, Path)}
    record = {
        "format_version": FORMAT_VERSION,
        "command": command,
        "key": key,
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "versions": versions(),
        "settings": values,
        "seed": values.get("seed"),
        "inputs": {name: {**places.get(name, {}), "sha256": digest} for name, digest in hashes.items()},
    }
    return Provenance(command, key, plain(record))


def read_record(path: Path) -> dict[str, Any]:
    """A stored record. It is empty where there is none, or the file is not one of ours."""
    try:
        record = read_json(path)
        release, stored_format = record["versions"]["armsclf"], record["format_version"]
    except (FileNotFoundError, ValueError, LookupError, TypeError):
        return {}
    if stored_format > FORMAT_VERSION:
        raise InputError(f"{path} is from a newer armsclf, {release}. Upgrade, or choose another folder.")
    return record


@cache
def versions() -> dict[str, str]:
    return {name: version(name) for name in _PACKAGES.split()} | {"python": platform.python_version()}


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def content_hash(value: object) -> str:
    """The SHA-256 of anything that `files.plain` can turn into JSON, arrays included."""
    return hashlib.sha256(json.dumps(plain(value), sort_keys=True).encode()).hexdigest()


def _by_content(value: Any) -> Any:
    if isinstance(value, Path):
        return file_hash(value) if value.is_file() else "folder"
    if isinstance(value, dict):
        return {name: _by_content(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_by_content(item) for item in value]
    return value
