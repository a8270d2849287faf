"""The record of how an output was made, and the key that tells whether it would come out the same again."""

import platform
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

from armsclf.errors import InputError
from armsclf.settings.base import Settings
from armsclf.settings.execution import ExecutionSettings
from armsclf.stats.records import Record
from armsclf.store.files import plain, read_json, recorded
from armsclf.store.hashes import content_hash, file_hash
from armsclf.store.migrations import current_version, upgraded

_PACKAGES = "armsclf antspyx nibabel nilearn numba numpy pandas scikit-learn scipy"


class InputFile(Record):
    sha256: str
    path: str | None = None


class Provenance(Record):
    """`key` is the same for two runs with the same release, settings and inputs."""

    format_version: int = current_version("record")
    command: str
    key: str
    created: str
    versions: dict[str, str]
    settings: dict[str, Any]
    seed: int | None
    inputs: dict[str, InputFile]


def provenance(
    command: str, settings: Settings | Mapping[str, Any], inputs: Mapping[str, Path | str]
) -> Provenance:
    """Describe a run. Each input has a name, and is a file or the hash of something already read.

    Files count by their content and not by their place, also where a setting names them. Neither the number
    of workers nor the scheduler is part of the key.
    """
    values = settings.model_dump() if isinstance(settings, Settings) else dict(settings)
    hashes = {name: file_hash(item) if isinstance(item, Path) else item for name, item in inputs.items()}
    places = {name: recorded(item.absolute()) for name, item in inputs.items() if isinstance(item, Path)}
    decisive = {name: value for name, value in values.items() if name not in ExecutionSettings.model_fields}
    return Provenance(
        command=command,
        key=content_hash([command, versions()["armsclf"], _by_content(decisive), hashes]),
        created=datetime.now(UTC).isoformat(timespec="seconds"),
        versions=versions(),
        settings=plain(values),
        seed=values.get("seed"),
        inputs={name: InputFile(sha256=digest, path=places.get(name)) for name, digest in hashes.items()},
    )


def read_record[Record: Provenance](path: Path, schema: type[Record]) -> Record | None:
    """A stored record. None where there is none, or the file is not one of ours."""
    try:
        content = read_json(path)
        if "armsclf" in content["versions"]:
            return schema.model_validate(upgraded("record", content, path))
    except InputError:
        raise
    except (FileNotFoundError, IsADirectoryError, NotADirectoryError, ValueError, LookupError, TypeError):
        pass
    return None


@cache
def versions() -> dict[str, str]:
    installed = {}
    for name in _PACKAGES.split():
        with suppress(PackageNotFoundError):  # antspyx is not installed everywhere.
            installed[name] = version(name)
    return installed | {"python": platform.python_version()}


def _by_content(value: Any) -> Any:
    if isinstance(value, Path):
        return file_hash(value) if value.is_file() else "folder"
    if isinstance(value, dict):
        return {name: _by_content(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_by_content(item) for item in value]
    return value
