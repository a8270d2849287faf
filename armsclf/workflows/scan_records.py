"""What is known about each scan in OUT. A scan's record is written last, and vouches for its other files."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from armsclf.cohort import Participant
from armsclf.imaging import METHOD_VERSION, load_template
from armsclf.settings.imaging import ImagingSettings
from armsclf.workflows.derivatives import ScanFiles
from armsclf.workflows.hashes import ImageHashes
from armsclf.workflows.provenance import read_record

Stage = Literal["finished", "failed", "unfinished", "stale"]
Record = dict[str, Any]


@dataclass(frozen=True)
class ScanState:
    """One scan's state for given settings.

    finished: it has a map, which may still have failed quality control.
    failed: it cannot give a map, and trying again would change nothing.
    unfinished: it has not been processed, or its worker died.
    stale: it was processed, but the scan, its mask or the way of making maps has changed since.
    """

    participant_id: str
    session_id: str | None
    stage: Stage
    status: str = "fail"
    reason: str = ""
    measures: dict[str, float] = field(default_factory=dict)
    map: Path | None = None
    map_hash: str | None = None
    picture: Path | None = None
    fingerprint: str | None = None

    @property
    def settled(self) -> bool:
        return self.stage in ("finished", "failed")


def recipe(settings: ImagingSettings) -> dict[str, Any]:
    """All that a map depends on, apart from its scan and mask. The template counts by its content."""
    values = settings.part(ImagingSettings).model_dump(mode="json")
    return values | {"template": load_template(settings).fingerprint, "method_version": METHOD_VERSION}


def input_hashes(person: Participant, hashes: ImageHashes) -> dict[str, str]:
    images = {"scan": person.image, "mask": person.mask}
    return {role: hashes.of(path) for role, path in images.items() if path is not None}


def files_of(person: Participant, out: Path) -> ScanFiles:
    return ScanFiles(out, person.participant_id, person.session_id)


def current_state(person: Participant, out: Path, wanted: dict[str, Any], hashes: ImageHashes) -> ScanState:
    """Compare a person's record with their scan and with the `wanted` recipe."""
    files = files_of(person, out)
    who = person.participant_id, person.session_id
    record = read_record(files.record)
    if not record:
        return ScanState(*who, "unfinished", reason="It has not been processed to the end.")
    if record["stage"] != "unfinished":
        used = {role: source["sha256"] for role, source in record["inputs"].items()}
        changed = _differences(record["recipe"], wanted) or _differences(used, input_hashes(person, hashes))
        if changed:
            return ScanState(*who, "stale", reason=f"It is out of date: {', '.join(changed)} changed.")
    return recorded_state(record | {"participant_id": who[0], "session_id": who[1]}, files.folder)


def recorded_state(record: Record, folder: Path) -> ScanState:
    """The state that a record claims, provided that its files are there."""
    who = record["participant_id"], record["session_id"]
    paths = {role: folder / file["name"] for role, file in record["files"].items()}
    for role, path in paths.items():
        if _size(path) != record["files"][role]["bytes"]:
            return ScanState(*who, "unfinished", reason=f"Its {role} file is missing or was altered.")
    measures = {name: float("nan") if value is None else value for name, value in record["measures"].items()}
    return ScanState(
        *who,
        record["stage"],
        record["status"],
        record["reason"],
        measures,
        map=paths.get("map"),
        map_hash=record.get("map_sha256"),
        picture=paths.get("picture"),
        fingerprint=record.get("fingerprint"),
    )


def _differences(then: dict[str, Any], now: dict[str, Any]) -> list[str]:
    return [name for name in then | now if then.get(name) != now.get(name)]


def _size(path: Path) -> int | None:
    try:
        return path.stat().st_size
    except FileNotFoundError:
        return None
